#include "core/linear/spectrum.h"

#include "core/lanczos.h"
#include "core/linear/deflation.h"
#include "core/linear/rounding_budget.h"
#include "core/linear/squaring.h"
#include "core/linear/subspace_correction.h"
#include "core/sketch.h"

namespace pca {
namespace {

void requireRouteMemory(const Context& context, const SpectrumRequest& request, double bytes) {
  context.memory.require(request.heldBytes + bytes,
                         {"Finding these components accurately takes several more matrices. Lower ",
                          Option{"nComponents"}, ", or use fewer columns."});
}

Eigenpairs topDirectly(const Context& context, DeviceView<double> gram, const SpectrumRequest& request,
                       Index count) {
  requireRouteMemory(context, request, eigensolverBytes(gram.rows, count));
  return topEigenpairs(context.backend, gram, count, request.solverTolerance);
}

// How many values to find, so that the gap after the last kept one can be seen.
Index countWithNext(const SpectrumRequest& request, Index available) {
  return std::min({request.count + (request.leastGap > 0), request.rank, available});
}

bool hasGap(std::span<const double> squares, Index kept, double least) {
  return kept == std::ssize(squares) || squares[kept - 1] - squares[kept] >= least;
}

// Up to the end of a tie, which may be anywhere.
Eigenpairs topWithTies(const Context& context, DeviceView<double> gram, const SpectrumRequest& request) {
  const Index most = std::min(request.rank, gram.rows), count = std::min(request.count + 1, most);
  Eigenpairs pairs = topDirectly(context, gram, request, count);
  if (count == most || request.keepWithTies(pairs.values) < count) return pairs;
  return topDirectly(context, gram, request.holding(matrixBytes(count, gram.rows)), most);
}

// The Krylov solver is given up once it has taken about as long as the direct one would. It reads a result at
// every step, which would stall an asynchronous back end.
Eigenpairs topOfGram(const Context& context, DeviceView<double> gram, const SpectrumRequest& request) {
  Backend& backend = context.backend;
  const Index order = gram.rows, count = countWithNext(request, order);
  if (!backend.capabilities().isAsynchronous && isQuickerByKrylov(order, count)) {
    backend.mirror(gram);
    std::optional<Eigenpairs> pairs =
        lanczos(context, {.order = order, .count = count, .mostProducts = order / 2},
                [&](DeviceView<const double> rows, DeviceView<double> image) {
                  backend.float64().gemm(no, yes, 1, rows, gram, 0, image);
                });
    if (pairs && pairs->count() == count) return std::move(*pairs);
  }
  if (request.findsTies) return topWithTies(context, gram, request);
  return topDirectly(context, gram, request, count);
}

// The eigenpairs of a Gram matrix, if its rounding has not blurred them.
std::optional<Eigenpairs> guardedEigenpairs(const Context& context, DeviceView<double> gram,
                                            const SpectrumRequest& request) {
  std::optional pairs = topOfGram(context, gram, request);
  const Vector& squares = pairs->values;
  const Index kept = request.keepWithTies(squares);
  // The eigensolver is in double, so it can go far lower before its error matches that of single products.
  const double slack = request.products == Precision::float32 ? 1e-4 : 1;
  const bool sharp = squares[kept - 1] > slack * request.leastShare * squares[0];
  if (!sharp || !hasGap(squares, kept, slack * request.leastGap * squares[0])) return {};
  pairs->keepFirst(kept);
  return pairs;
}

// Replaces a tall matrix by its triangle, which has the same spectrum.
DeviceMatrix triangleOf(Backend& backend, DeviceView<double> a) {
  DeviceMatrix triangle(backend, a.cols, a.cols);
  backend.qrTriangle(a, triangle);
  return triangle;
}

struct HostSpectrum {
  Vector values;
  HostMatrix vectors;

  Vector squares() const {
    return tabulate(std::ssize(values), [&](Index i) { return values[i] * values[i]; });
  }

  Spectrum firstOnDevice(Backend& backend, Index count) {
    values.resize(count);
    vectors.rows = count;
    return {values, toDevice(backend, vectors)};
  }
};

// Consumes `a`, so that no copy of it is held during the SVD.
DeviceMatrix columnsOnDevice(Backend& backend, HostMatrix&& a, const std::vector<Index>& order) {
  HostMatrix chosen(a.rows, std::ssize(order));
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < chosen.cols; ++j) chosen[i][j] = a[i][order[j]];
  }
  a = {};
  return toDevice(backend, chosen);
}

// The SVD keeps small values only if the columns come in falling order of norm, and exact zeros only if
// constant columns are left out.
HostSpectrum sortedSvd(Backend& backend, HostMatrix a, const SpectrumRequest& request) {
  const Vector& norms = request.columnNorms;
  const Index cols = a.cols;
  std::vector<Index> order;
  for (Index j = 0; j < cols; ++j) {
    if (norms[j] > 0) order.push_back(j);
  }
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return norms[j]; });

  const bool graded = norms[order.back()] < 1e-5 * norms[order.front()];
  DeviceMatrix reduced = columnsOnDevice(backend, std::move(a), order);
  if (reduced.rows > reduced.cols) reduced = triangleOf(backend, reduced);
  Vector values(reduced.rows);
  const DeviceMatrix vectors(backend, reduced.rows, reduced.cols);
  backend.rightSingular(reduced, graded, values, vectors);
  reduced = {};

  Index count = countWithNext(request, vectors.rows);
  const Index most = request.findsTies ? std::min(request.rank, vectors.rows) : count;
  while (count < most && areTied(values[count - 1], values[count])) ++count;
  values.resize(count);
  // Below this, the ordinary SVD reports its own rounding.
  const double resolution = graded ? 0 : 4 * kEpsilon * values[0];
  for (double& value : values) value = value < resolution ? 0 : value;
  const HostMatrix found = toHost(backend, vectors.rowRange(0, std::ssize(values)));
  HostMatrix unsorted(found.rows, cols);
  for (Index i = 0; i < found.rows; ++i) {
    for (Index j = 0; j < found.cols; ++j) unsorted[i][order[j]] = found[i][j];
  }
  return {std::move(values), std::move(unsorted)};
}

// Whether the first `kept` squared values are well above the rounding in the columns that they are made of,
// and above the next value.
bool areAboveRounding(const Vector& squares, const HostMatrix& vectors, Index kept,
                      const SpectrumRequest& request) {
  const double leastShare =
      request.products == Precision::float32 ? request.leastSingleShare : request.leastShare;
  for (Index i = 0; i < kept; ++i) {
    double madeFrom = 0;
    for (Index j = 0; j < vectors.cols; ++j) madeFrom += std::pow(vectors[i][j] * request.columnNorms[j], 2);
    if (!(squares[i] > leastShare * madeFrom)) return false;
    if (i == kept - 1 && !hasGap(squares, kept, request.leastGap * madeFrom)) return false;
  }
  return true;
}

// Raises the norm of a column of narrow cells that sit on a larger mean, until a few units in their last
// place fall under the noise of the Cholesky factorisation. What is so dropped is as small beside the largest
// column.
Vector normsAboveRounding(const SpectrumRequest& request) {
  constexpr double kShareOfCells = 0.3;
  Vector norms = request.columnNorms;
  const double largest = largestMagnitude(norms);
  for (Index j = 0; j < std::ssize(request.cellNorms); ++j) {
    if (norms[j] > 0) norms[j] = std::max(norms[j], std::min(kShareOfCells * request.cellNorms[j], largest));
  }
  return norms;
}

// A scatter matrix's rounding is relative to each entry's own columns, and a Cholesky factor of it keeps
// that, where an eigensolver's error is relative to the largest column.
GuardedSpectrum spectrumByCholesky(const Context& context, DeviceView<double> scatter,
                                   const SpectrumRequest& request) {
  Backend& backend = context.backend;
  const Vector norms = normsAboveRounding(request);
  const Index d = scatter.rows;
  requireRouteMemory(context, request, svdBytes(d, d));
  const double noise = request.products == Precision::float32 ? 1e-6 : choleskyNoise(d);
  auto [root, rank] = rootOfScatter(backend, scatter, norms, noise);
  if (!request.cellNorms.empty() && rank > 0) root = topLeft(root, rank, d);
  HostSpectrum found = sortedSvd(backend, std::move(root), request);
  for (Index i = rank; i < std::ssize(found.values); ++i) found.values[i] = 0;
  const Vector squares = found.squares();
  const Index kept = request.keepWithTies(squares);
  // What the factorisation left out lowers the values that it found, which only a lenient share can feel.
  const double leftOut = rank < request.rank && request.hasNarrowCells ? noise * dot(norms, norms) : 0;
  const bool accurate = areAboveRounding(squares, found.vectors, kept, request) &&
                        leftOut <= 2 * kNarrowTolerance * squares[kept - 1];
  return {found.firstOnDevice(backend, kept), accurate};
}

// The dominant directions of a deflation, then as many of the rest as are wanted from solveRest(restRequest).
// Nothing if that gives nothing.
template <class SolveRest>
std::optional<Spectrum> spectrumByDeflation(const Context& context, const Deflation& deflation,
                                            const SpectrumRequest& request, SolveRest solveRest) {
  Backend& backend = context.backend;
  const Index m = deflation.count(), dominant = std::min(m, request.count);
  const HostMatrix& top = deflation.topScatter();
  const SpectrumRequest topRequest(tabulate(m, [&](Index i) { return std::sqrt(top[i][i]); }), dominant, m);
  const Spectrum first = spectrumOfScatter(context, toDevice(backend, top), topRequest).spectrum;

  SpectrumRequest restRequest = request;
  restRequest.setMatrix(deflation.restNorms(request.columnNorms), request.count - dominant, request.rank - m);
  const std::optional<Spectrum> rest = restRequest.count > 0 ? solveRest(restRequest) : Spectrum();
  if (!rest) return {};

  Spectrum whole{first.values, DeviceMatrix(backend, dominant + rest->count(), deflation.topBasis().cols)};
  backend.float64().gemm(no, no, 1, first.vectors, toDevice(backend, deflation.topBasis()), 0,
                         whole.vectors.rowRange(0, dominant));
  if (rest->count() > 0) {
    deflation.lift(rest->vectors);
    backend.copy(asBytes(rest->vectors.view()), asBytes(whole.vectors.rowRange(dominant, rest->count())));
    whole.values.insert(whole.values.end(), rest->values.begin(), rest->values.end());
  }
  return whole;
}

// A share of the variance is met by the dominant directions alone, which the quick routes find anyway.
std::optional<Deflation> findDeflation(Backend& backend, DeviceView<double> matrix, Deflation::Form form,
                                       const SpectrumRequest& request) {
  return request.fraction > 0 ? std::nullopt : Deflation::find(backend, matrix, form, request.columnNorms);
}

// The spectrum of what a deflation leaves, from the part of `guess` that is left too.
template <class Correct>
std::optional<Spectrum> correctedInRest(Backend& backend, const Deflation& deflation,
                                        DeviceView<const double> guess, const SpectrumRequest& restRequest,
                                        Index order, Correct correct) {
  const Index m = deflation.count(), count = restRequest.count;
  if (guess.rows != m + count || !isWorthCorrecting(count, order)) return {};
  const DeviceMatrix vectors = copyOf(backend, guess.rowRange(m, count));
  if (!deflation.approximateInRest(vectors)) return {};
  std::optional<Eigenpairs> pairs =
      correct(SubspaceGuess{vectors, Vector(count), std::pow(largestMagnitude(restRequest.columnNorms), 2),
                            restRequest.leastGap, makeProbes(guess.cols)});
  return pairs ? std::optional(withRoots(std::move(*pairs))) : std::nullopt;
}

// Subspace iteration that orthonormalises between a and a', and so resolves values as small as an SVD does.
Spectrum sketchWithoutSquaring(const Context& context, DeviceView<const double> a,
                               const SpectrumRequest& request, const SketchPlan& plan) {
  Backend& backend = context.backend;
  const Index width = std::min({a.rows, a.cols, plan.count + plan.oversampling});
  const SpectrumRequest withBases = request.holding(matrixBytes(width, a.rows + 2 * a.cols));
  requireRouteMemory(context, withBases, svdBytes(width, std::max(a.rows, a.cols)));
  Spectrum right{Vector(width), toDevice(backend, gaussianMatrix(width, a.cols, plan.seed))};
  const DeviceMatrix left(backend, width, a.rows);
  for (int step = 1;; ++step) {
    context.stopIfCancelled();
    backend.rightSingular(product(backend, right.vectors, a, yes), false, right.values, left);
    const DeviceMatrix projected = product(backend, left, a);
    if (step == plan.products) return spectrumBySvd(context, projected, withBases);
    backend.rightSingular(projected, false, right.values, right.vectors);
  }
}

}  // namespace

void SpectrumRequest::setMatrix(Vector norms, Index wanted, Index mostRank) {
  columnNorms = std::move(norms);
  rank = std::min<Index>(mostRank, std::ranges::count_if(columnNorms, [](double norm) { return norm > 0; }));
  count = std::min(wanted, rank);
}

void SpectrumRequest::allowForNarrowCells() {
  constexpr double kLeastNarrowGap = 5e-13;
  hasNarrowCells = true;
  leastShare = kLeastNarrowShare;
  leastGap = std::min(leastGap, kLeastNarrowGap);
  // Of a squared value, so a quarter of the tolerance. Only ties come near this bound.
  solverTolerance = kNarrowTolerance / 2;
}

SpectrumRequest SpectrumRequest::holding(double moreBytes) const {
  SpectrumRequest request = *this;
  request.heldBytes += moreBytes;
  return request;
}

Index SpectrumRequest::keep(std::span<const double> squares) const {
  const Index most = std::min<Index>(count, std::ssize(squares));
  if (fraction == 0) return most;
  double missing = squaresToExceed();
  Index kept = 0;
  while (kept < most && missing >= 0) missing -= squares[kept++];
  return kept;
}

Index SpectrumRequest::keepWithTies(std::span<const double> squares) const {
  Index kept = keep(squares);
  const Index most = findsTies && kept > 0 ? std::min<Index>(rank, std::ssize(squares)) : kept;
  while (kept < most && areTied(std::sqrt(squares[kept - 1]), std::sqrt(squares[kept]))) ++kept;
  return kept;
}

GuardedSpectrum spectrumOfScatter(const Context& context, DeviceView<double> scatter,
                                  const SpectrumRequest& request, DeviceView<const double> guess) {
  Backend& backend = context.backend;
  if (const auto deflation = findDeflation(backend, scatter, Deflation::Form::scatter, request)) {
    bool accurate = true;
    Spectrum spectrum =
        *spectrumByDeflation(context, *deflation, request, [&](const SpectrumRequest& restRequest) {
          deflation->restrictToRest(scatter);
          auto corrected = correctedInRest(
              backend, *deflation, guess, restRequest, scatter.rows,
              [&](const SubspaceGuess& near) { return correctByScatter<double>(context, scatter, near); });
          if (corrected) return corrected;
          GuardedSpectrum rest = spectrumOfScatter(context, scatter, restRequest);
          accurate = rest.accurate;
          return std::optional(std::move(rest.spectrum));
        });
    // The rest may be a small difference of what the columns hold.
    accurate = accurate && survivesSquaring(backend, spectrum, request);
    return {std::move(spectrum), accurate};
  }
  if (auto pairs = guardedEigenpairs(context, scatter, request)) {
    Spectrum spectrum = withRoots(std::move(*pairs));
    const bool accurate =
        request.products == Precision::float64 || survivesSquaring(backend, spectrum, request);
    return {std::move(spectrum), accurate};
  }
  context.stopIfCancelled();
  return spectrumByCholesky(context, scatter, request);
}

bool survivesSquaring(Backend& backend, const Spectrum& spectrum, const SpectrumRequest& request) {
  const Vector squares =
      tabulate(spectrum.count(), [&](Index i) { return spectrum.values[i] * spectrum.values[i]; });
  // No vector is made of more than the largest column, which often spares fetching them.
  if (squares.back() > request.leastSingleShare * std::pow(largestMagnitude(request.columnNorms), 2))
    return true;
  return areAboveRounding(squares, toHost(backend, spectrum.vectors.view()), spectrum.count(), request);
}

std::optional<Spectrum> spectrumByRowGram(const Context& context, DeviceView<double> a,
                                          const SpectrumRequest& request, DeviceView<const double> guess) {
  Backend& backend = context.backend;
  if (const auto deflation = findDeflation(backend, a, Deflation::Form::root, request)) {
    return spectrumByDeflation(context, *deflation, request, [&](const SpectrumRequest& restRequest) {
      const SpectrumRequest withCopy = restRequest.holding(matrixBytes(a.rows, a.cols));
      requireRouteMemory(context, withCopy, rowGramBytes(a.rows, a.cols, withCopy.count));
      const DeviceMatrix rest = copyOf(backend, a);
      deflation->restrictToRest(rest);
      auto corrected =
          correctedInRest(backend, *deflation, guess, restRequest, a.rows, [&](const SubspaceGuess& near) {
            return correctByRows<double>(context, copyOf(backend, rest.view()), near);
          });
      return corrected ? std::move(corrected) : spectrumByRowGram(context, rest, withCopy);
    });
  }
  requireRouteMemory(context, request, rowGramBytes(a.rows, a.cols, request.count));
  auto pairs =
      guardedEigenpairs(context, rowGramIn<double>(backend, a), request.holding(matrixBytes(a.rows, a.rows)));
  if (!pairs) return {};
  Spectrum spectrum = withRoots(std::move(*pairs));
  backend.scale(spectrum.vectors, reciprocals(spectrum.values), {});
  spectrum.vectors = product(backend, spectrum.vectors, a);
  return spectrum;
}

Spectrum spectrumBySvd(const Context& context, DeviceView<double> a, const SpectrumRequest& request) {
  Backend& backend = context.backend;
  requireRouteMemory(context, request, svdBytes(a.rows, a.cols));
  HostMatrix root = a.rows > a.cols ? toHost(backend, triangleOf(backend, a).view()) : toHost(backend, a);
  HostSpectrum found = sortedSvd(backend, std::move(root), request);
  return found.firstOnDevice(backend, request.keepWithTies(found.squares()));
}

Spectrum spectrumBySketch(const Context& context, DeviceView<double> a, const SpectrumRequest& request,
                          std::uint64_t seed) {
  Backend& backend = context.backend;
  const SketchPlan plan{request.count, std::max<Index>(10, request.count / 4), 8, seed};
  // The extra vectors' pairs too, as some may tie with the last.
  const SketchPlan whole{std::min(a.cols, plan.count + plan.oversampling), 0, plan.products, seed};
  requireRouteMemory(context, request, matrixBytes(whole.count, a.rows) + svdBytes(whole.count, a.cols));
  Eigenpairs pairs = sketchEigenpairs(context, a.cols, whole, [&](DeviceView<const double> rows) {
    return product(backend, product(backend, rows, a, Transpose::yes), a);
  });
  pairs.keepFirst(request.keepWithTies(pairs.values));
  // Below this share of the largest, squaring has left a value under six digits.
  constexpr double kLeastShare = 1e-10;
  if (pairs.values.back() > kLeastShare * pairs.values[0]) return withRoots(std::move(pairs));
  const auto deflation = findDeflation(backend, a, Deflation::Form::root, request);
  if (!deflation) return sketchWithoutSquaring(context, a, request, plan);
  return *spectrumByDeflation(context, *deflation, request, [&](const SpectrumRequest& restRequest) {
    deflation->restrictToRest(a);
    return std::optional(spectrumBySketch(context, a, restRequest, seed));
  });
}

}  // namespace pca
