// Let the guess V be turned so that the matrix is a diagonal D within it. With F the block that couples V to
// the rest, and C the rest's own block, the rows of V + X span an invariant subspace when
//   F + X * C - (D + X * F') * X = 0.
// Chebyshev's semi-iteration solves that Riccati equation. X is small, so single precision is enough for it,
// and no step needs an orthonormalisation. docs/methods.md has the whole method.
// On a card, a correction that goes as foreseen waits twice: before its steps, and after them.
#include "core/linear/subspace_correction.h"

namespace pca {
namespace {

constexpr Index kProbeCount = 8;
constexpr double kFirstProbeSteps = 4;
// Up to this k, the host is done with a k x k problem before a card's solver would be.
constexpr Index kMostOrderOnHost = 256;

template <class T>
class Correction {
 public:
  using Array = DeviceArray<T>;
  using In = DeviceView<const T>;

  Correction(const Context& context, const SubspaceGuess& guess)
      : backend_(context.backend),
        small_(guess.vectors.rows <= kMostOrderOnHost ? context.host : backend_),
        ops_(backend_.in<T>()),
        guess_(guess),
        k_(guess.vectors.rows) {}

  // X is held in the data's own columns, and C is the scatter matrix with V projected out of each product.
  std::optional<Eigenpairs> byScatter(DeviceView<double> scatter) {
    backend_.mirror(scatter);
    const In v = rounded(guess_.vectors);
    matrix_ = rounded(scatter);
    const Array coupling = times(v, no, matrix_), within = times(coupling, yes, v);
    ops_.gemm(no, no, -1, within, v, 1, coupling);
    return correct(v, within, coupling);
  }

  // X is held as combinations of the rows' parts outside V, and C is the Gram matrix of those parts.
  std::optional<Eigenpairs> byRows(DeviceView<T> rows) {
    const In v = rounded(guess_.vectors);
    const Array scores = times(v, yes, rows);
    ops_.gemm(yes, no, -1, scores, v, 1, rows);
    outside_ = rows;
    const DeviceMatrix gram = rowGramIn<T>(backend_, rows);
    backend_.mirror(gram);
    matrix_ = rounded(gram);
    return correct(v, times(scores, yes, scores), scores);
  }

 private:
  static constexpr bool kIsDouble = std::is_same_v<T, double>;
  // The residual at which a vector is accepted, relative to its eigenvalue.
  static constexpr double kTolerance = kIsDouble ? 1e-11 : 3e-5;

  bool isByRows() const { return outside_.address != nullptr; }

  // Valid while `a` and this object are.
  In rounded(DeviceView<const double> a) {
    if constexpr (kIsDouble) {
      return a;
    } else {
      const Array& copy = copies_.emplace_back(backend_, a.rows, a.cols);
      ops_.round(a, copy);
      return copy.view();
    }
  }

  Array times(In a, Transpose tb, In b) const {
    Array c(backend_, a.rows, tb == yes ? b.rows : b.cols);
    ops_.gemm(no, tb, 1, a, b, 0, c);
    return c;
  }

  DeviceMatrix squaresOf(In rows) const {
    DeviceMatrix squares(backend_, 1, rows.rows);
    ops_.rowSquares(rows, squares);
    return squares;
  }

  DeviceMatrix plusDiagonal(const HostArray<T>& a, const Vector& diagonal) const {
    HostMatrix total(k_, k_);
    std::ranges::copy(a.values, total.values.begin());
    for (Index i = 0; i < k_; ++i) total[i][i] += diagonal[i];
    return toDevice(small_, total);
  }

  std::optional<Eigenpairs> correct(In v, In within, In coupling) {
    const Array probes = startProbes(v);
    stepProbes(v, probes, kFirstProbeSteps, guess_.scale);
    const auto [inner, couplingSquares, probeSquares] =
        toHostTogether(backend_, within, squaresOf(coupling).view(), squaresOf(probes).view());

    Eigenpairs pairs = topEigenpairs(small_, plusDiagonal(inner, guess_.heldValues), k_);
    values_ = std::move(pairs.values);
    ceiling_ = values_.back() - guess_.gap * values_[0];
    if (!(values_.back() > kLeastCorrectedShare * values_[0] && ceiling_ > 0)) return {};
    const std::optional<double> edge = boundRest(v, probes, probeSquares.values);
    if (!edge) return {};

    const HostMatrix turn = toHost(small_, pairs.vectors.view());
    const DeviceMatrix rotation = toDevice(backend_, turn);
    turned_ = product(backend_, rotation, guess_.vectors);
    coupling_ = times(rounded(rotation), no, coupling);
    across_ = isByRows() ? In(coupling_.view()) : rounded(turned_);
    // As if F's rows were orthogonal, which is near enough to count steps by.
    const Vector squares = tabulate(k_, [&](Index i) {
      double total = 0;
      for (Index j = 0; j < k_; ++j) total += turn[i][j] * turn[i][j] * couplingSquares[0][j];
      return total;
    });
    return solve(*edge, excesses(squares, *edge));
  }

  void keepOutside(In v, DeviceView<T> rows) const {
    if (!isByRows()) ops_.gemm(no, no, -1, times(rows, yes, v), v, 1, rows);
  }

  // With room below them for the step before their last.
  Array startProbes(In v) const {
    HostMatrix start(2 * kProbeCount, matrix_.rows);
    for (Index i = 0; i < kProbeCount; ++i) std::copy_n(guess_.probes[i], start.cols, start[i]);
    Array probes = toDevice<T>(backend_, start);
    keepOutside(v, probes.rowRange(0, kProbeCount));
    return probes;
  }

  // An even number of power steps on C / divisor.
  void stepProbes(In v, DeviceView<T> probes, double steps, double divisor) const {
    auto last = probes.rowRange(0, kProbeCount), before = probes.rowRange(kProbeCount, kProbeCount);
    for (int step = 0; step < steps; ++step) {
      std::swap(last, before);
      ops_.gemm(no, no, static_cast<T>(1 / divisor), before, matrix_, 0, last);
      keepOutside(v, last);
    }
  }

  // Estimates C's largest eigenvalue, if it is below the ceiling. Then, by interlacing, so is every
  // eigenvalue but the top k. Power steps on C / ceiling would keep the probes' parts along an eigenvector
  // above it, and those are as small as kVanished with a probability under 1e-16.
  std::optional<double> boundRest(In v, DeviceView<T> probes, Vector squares) const {
    constexpr double kVanished = 0.02, kMostSteps = 100;
    // The first steps were taken before the ceiling was known.
    const double amend = guess_.scale / ceiling_;
    for (double taken = kFirstProbeSteps;;) {
      const double last = std::sqrt(sum(std::span(squares).first(kProbeCount)));
      const double shrinkage = last == 0 ? 0 : last / std::sqrt(sum(std::span(squares).last(kProbeCount)));
      // Power steps come at the top from below, and too low an estimate costs more than too high.
      const double edge = shrinkage * (taken == kFirstProbeSteps ? amend : 1) * (1 + 1 / taken);
      if (!(edge < 1)) return {};
      const double size = last * std::pow(amend, kFirstProbeSteps);
      if (size < kVanished) return std::max(edge, 1e-6) * ceiling_;
      const double steps = 2 * std::max(1.0, std::ceil(std::log(kVanished / size) / std::log(edge) / 2));
      taken += steps;
      if (!(taken <= kMostSteps)) return {};
      stepProbes(v, probes, steps, ceiling_);
      squares = rowSquaresIn<T>(backend_, probes);
    }
  }

  // By what factor each row of a residual with these squared norms is too large.
  Vector excesses(const Vector& squares, double edge) const {
    return tabulate(k_, [&](Index i) {
      return std::sqrt(squares[i] * (isByRows() ? edge : 1)) / (kTolerance * values_[i]);
    });
  }

  std::optional<Eigenpairs> solve(double edge, Vector excess) {
    const Index order = matrix_.rows;
    const Array residual = copyOf(backend_, coupling_.view()), change = zeros<T>(backend_, k_, order);
    const Array x = zeros<T>(backend_, k_, order), image = zeros<T>(backend_, k_, order);
    const Array feedback = zeros<T>(backend_, k_, k_),
                spanning = isByRows() ? Array() : copyOf(backend_, across_);

    // The quadratic term acts as if C's spectrum reached this far below 0.
    double reach = 0;
    for (Index i = 0; i < k_; ++i) reach = std::max(reach, std::pow(excess[i] * kTolerance, 2) * values_[i]);
    const double radius = edge / 2 + reach, centre = edge / 2 - reach;
    const Vector distances = tabulate(k_, [&](Index i) { return (values_[i] - centre) / radius; });
    const Vector ones(k_, 1.0), negated = tabulate(k_, [&](Index i) { return -values_[i]; });
    Vector ratios(k_), gains(k_), momenta(k_);

    // About what the direct solver costs, in steps.
    const double budget =
        std::min(60.0, (kIsDouble ? 3 : 6) * static_cast<double>(order) / static_cast<double>(k_));
    const auto isSettled = [&](const Vector& squares) {
      excess = excesses(squares, edge);
      return std::ranges::all_of(excess, [](double by) { return by <= 1; });
    };
    for (double taken = 0;;) {
      // Always one step: late in a stream each batch is within the tolerance, but together they are not.
      double steps = 1;
      for (Index i = 0; i < k_; ++i) {
        if (!std::isfinite(excess[i])) return {};
        steps = std::max(steps, std::ceil(std::acosh(std::max(excess[i], 1.0)) / std::acosh(distances[i])));
      }
      if (!(taken + steps <= budget)) return {};
      for (int step = 0; step < steps; ++step, ++taken) {
        for (Index i = 0; i < k_; ++i) {
          const double share = taken == 0 ? 1 : 2, ratio = 1 / (share * distances[i] - ratios[i]);
          gains[i] = share * ratio / radius;
          momenta[i] = ratio * std::exchange(ratios[i], ratio);
        }
        ops_.combineRows(gains, residual, momenta, change);
        ops_.combineRows(ones, change, ones, x);
        if (!isByRows()) ops_.combineRows(ones, change, ones, spanning);
        ops_.gemm(no, no, 1, x, matrix_, 0, image);
        ops_.gemm(no, yes, 1, image, across_, 0, feedback);
        backend_.copy(asBytes(coupling_.view()), asBytes(residual.view()));
        ops_.combineRows(ones, image, ones, residual);
        ops_.combineRows(negated, x, ones, residual);
        // With V + X, this also projects V out of the image.
        ops_.gemm(no, no, -1, feedback, isByRows() ? x : spanning, 1, residual);
      }
      const DeviceMatrix squares = squaresOf(residual);
      // The steps are seldom too few, so a back end that the check would stall goes on without it.
      if (!backend_.capabilities().isAsynchronous && !isSettled(toHost(backend_, squares.view()).values))
        continue;

      const Array imageAndCoupling = copyOf(backend_, image.view());
      ops_.combineRows(ones, coupling_, ones, imageAndCoupling);
      ops_.gemm(no, yes, 1, imageAndCoupling, isByRows() ? image : x, 1, feedback);
      const DeviceMatrix spanned = copyOf(backend_, turned_.view());
      ops_.accumulate(isByRows() ? times(x, no, outside_).view() : x.view(), spanned);
      const auto [found, gram, projected] = toHostTogether(
          backend_, squares.view(), rowGramIn<double>(backend_, spanned).view(), feedback.view());
      if (isSettled(found.values))
        return rayleighRitz(spanned, toDevice(small_, gram), plusDiagonal(projected, values_));
    }
  }

  // Within the rows of V + X, which are not orthonormal.
  std::optional<Eigenpairs> rayleighRitz(DeviceView<const double> spanned, DeviceView<double> gram,
                                         DeviceView<const double> projected) const {
    const DeviceMatrix whitener = toDevice(small_, identityRows(k_, k_));
    if (!small_.cholesky(gram)) return {};
    small_.solveTransposed(gram, whitener);
    Eigenpairs pairs =
        ritzPairs(small_, product(small_, product(small_, whitener, projected), whitener, yes), whitener, k_);
    if (!(pairs.values.back() > ceiling_)) return {};
    pairs.vectors = product(backend_, toDevice(backend_, toHost(small_, pairs.vectors.view())), spanned);
    return pairs;
  }

  Backend& backend_;
  // For k x k problems.
  Backend& small_;
  TypedAlgebra<T>& ops_;
  const SubspaceGuess& guess_;
  const Index k_;
  std::vector<Array> copies_;
  // D, V and F.
  Vector values_;
  DeviceMatrix turned_;
  Array coupling_;
  // The product of X * matrix_ with the rows of across_ is X * F'.
  In matrix_, across_, outside_;
  double ceiling_ = 0;
};

}  // namespace

HostMatrix makeProbes(Index cols) { return gaussianMatrix(kProbeCount, cols, 0x9d2c5680); }

template <class T>
std::optional<Eigenpairs> correctByScatter(const Context& context, DeviceView<double> scatter,
                                           const SubspaceGuess& guess) {
  return Correction<T>(context, guess).byScatter(scatter);
}

template <class T>
std::optional<Eigenpairs> correctByRows(const Context& context, DeviceView<T> rows,
                                        const SubspaceGuess& guess) {
  return Correction<T>(context, guess).byRows(rows);
}

template std::optional<Eigenpairs> correctByScatter<double>(const Context&, DeviceView<double>,
                                                            const SubspaceGuess&);
template std::optional<Eigenpairs> correctByScatter<float>(const Context&, DeviceView<double>,
                                                           const SubspaceGuess&);
template std::optional<Eigenpairs> correctByRows(const Context&, DeviceView<double>, const SubspaceGuess&);
template std::optional<Eigenpairs> correctByRows(const Context&, DeviceView<float>, const SubspaceGuess&);

}  // namespace pca
