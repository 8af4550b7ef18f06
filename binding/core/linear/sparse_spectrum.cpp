#include "core/linear/sparse_spectrum.h"

#include "core/lanczos.h"
#include "core/sparse/device_rows.h"
#include "core/traversal.h"

namespace pca {
namespace {

using RowsIn = DeviceView<const double>;

// Products with the centred rows M. Here vectors are columns, as the sparse product wants them. Those on the
// side of the data's columns have a last row of scratch, for the shift.
class CentredProducts {
 public:
  CentredProducts(Backend& backend, CentredRows rows)
      : backend_(backend),
        rows_(rows.entries.rows()),
        entries_(rows.entries.entries()),
        shift_(toDevice(backend, HostMatrix(std::move(rows.shift)))) {
    const SparseRows x = rows.entries;
    // A product with the transpose looks up a vector as long as the rows, in no order. If they are many, it
    // is quicker for each lane to add tiles of them into a vector as long as the columns.
    if (!backend.capabilities().isAsynchronous && rows_ >= backend.laneCount() * x.cols) {
      tiles_.emplace(backend, x, std::min(kTileEntries, ceilDiv(entries_, backend.laneCount())));
    } else {
      byRow_.emplace(backend, x);
      byColumn_.emplace(backend, transposed(x));
    }
  }

  Index rows() const { return rows_; }
  Index cols() const { return shift_.cols; }
  Index entries() const { return entries_; }

  // Each of these takes rows to rows: by M' * M, by M * M', and by M. The first two also multiply by
  // `factor`, and the last two are only for fewer rows than columns.
  Multiplier scatter(double factor) const {
    return [this, factor](RowsIn vectors, DeviceView<double> image) {
      const DeviceMatrix columns(backend_, cols() + 1, vectors.rows);
      backend_.sparse().transpose(vectors, columns.rowRange(0, cols()));
      backend_.sparse().transpose(timesBoth(columns, factor).rowRange(0, cols()), image);
    };
  }
  Multiplier gram(double factor) const {
    return [this, factor](RowsIn vectors, DeviceView<double> image) {
      backend_.sparse().transpose(times(timesTransposed(transposed(backend_, vectors), factor)), image);
    };
  }
  DeviceMatrix combinations(RowsIn weights) const {
    return transposed(backend_, timesTransposed(transposed(backend_, weights), 1).rowRange(0, cols()));
  }

 private:
  // They stay in the second cache between their two products.
  static constexpr Index kTileEntries = 1 << 14;

  void setShift(DeviceView<double> x) const {
    backend_.float64().gemm(no, no, -1, shift_, x.rowRange(0, cols()), 0, x.rowRange(cols(), 1));
  }

  DeviceMatrix lessShift(DeviceMatrix x, double factor) const {
    backend_.float64().gemm(yes, no, -factor, shift_, x.rowRange(cols(), 1), factor, x.rowRange(0, cols()));
    return x;
  }

  DeviceMatrix times(DeviceView<double> x) const {
    setShift(x);
    return product(backend_, byRow_.value(), x);
  }

  DeviceMatrix timesTransposed(RowsIn y, double factor) const {
    return lessShift(product(backend_, byColumn_.value(), y), factor);
  }

  DeviceMatrix timesBoth(DeviceView<double> x, double factor) const {
    if (!tiles_) return timesTransposed(times(x), factor);
    setShift(x);
    std::vector<DeviceMatrix> sums(std::min<Index>(backend_.laneCount(), tiles_->count()));
    for (DeviceMatrix& part : sums) part = DeviceMatrix(backend_, x.rows, x.cols);
    shareOut(
        backend_, tiles_->count(), backend_.laneCount(), [&](Backend& lane, int run, Index first, Index end) {
          lane.zero(asBytes(sums[run].view()));
          for (Index tile = first; tile < end; ++tile)
            lane.sparse().addTransposedProduct((*tiles_)[tile], product(lane, (*tiles_)[tile], x), sums[run]);
        });
    for (Index run = 1; run < std::ssize(sums); ++run) backend_.float64().accumulate(sums[run], sums[0]);
    return lessShift(std::move(sums[0]), factor);
  }

  Backend& backend_;
  const Index rows_, entries_;
  const DeviceMatrix shift_;
  // Either these, or the two below.
  std::optional<SparseTiles> tiles_;
  std::optional<DeviceSparse> byRow_, byColumn_;
};

// 1 for each of them, and 0 for the rest.
Vector varyingColumns(const SpectrumRequest& request) {
  return tabulate(std::ssize(request.columnNorms), [&](Index j) { return request.columnNorms[j] > 0; });
}

// Finds the spectrum in stages, each of which locks the values that are near enough to its largest. So a
// column that dwarfs the rest costs them no digits.
class KrylovSpectrum {
 public:
  KrylovSpectrum(const Context& context, CentredRows rows, const SpectrumRequest& request)
      : context_(context), backend_(context.backend), request_(request), matrix_(backend_, std::move(rows)) {}

  std::optional<Spectrum> solve() {
    const Index n = matrix_.rows(), d = matrix_.cols();
    const Vector isVarying = varyingColumns(request_);
    for (Index wanted; (wanted = stillWanted()) > 0;) {
      const Index total = found_.count() + wanted;
      if (request_.fraction > 0 && !suitsKrylov(total, n, d)) return {};
      const bool isByRows = found_.count() == 0 && n < d;
      context_.memory.require(krylovBytes(total, isByRows ? n : std::max(n, d), d, matrix_.entries()),
                              {"Lower ", Option{"nComponents"}, "."});
      const double rest = restSquares();
      if (rest == 0) break;
      Eigenpairs pairs = isByRows ? stageByRows(wanted, rest) : stage(matrix_.scatter(1 / rest), d, wanted);
      if (pairs.count() == 0) break;
      // Rounding may leave a part in a constant column, which is large in a vector of a tiny value.
      backend_.scale(pairs.vectors, {}, isVarying);
      if (pairs.count() < wanted) polish(pairs, rest);
      if (found_.count() > 0 && !orthonormalise(pairs.vectors)) break;
      for (double& value : pairs.values) value *= rest;
      lock(std::move(pairs));
    }
    if (found_.count() == 0) return Spectrum();
    found_.keepFirst(request_.keep(found_.values));
    backend_.scale(found_.vectors, {}, isVarying);
    return withRoots(std::move(found_));
  }

 private:
  Index stillWanted() const {
    constexpr Index kFirstCount = 16;
    const Index count = found_.count(), most = request_.count - count;
    if (request_.fraction == 0 || count == 0)
      return request_.fraction == 0 ? most : std::min(most, kFirstCount);
    const double missing = request_.squaresToExceed() - sum(found_.values);
    if (missing < 0) return 0;
    // No later value is above the last, and each stage starts afresh, so it should be a long one.
    const double least = std::min(missing / found_.values.back(), static_cast<double>(most));
    return std::min(most, std::max(count, static_cast<Index>(least) + 1));
  }

  // At least the sum of squares of the columns, as far as the found vectors do not hold them whole.
  double restSquares() const {
    const Vector& norms = request_.columnNorms;
    if (found_.count() == 0) return dot(norms, norms);
    const Vector held = rowSquaresIn<double>(backend_, transposed(backend_, found_.vectors));
    return sum(
        tabulate(matrix_.cols(), [&](Index j) { return held[j] > 1 - 1e-10 ? 0 : norms[j] * norms[j]; }));
  }

  // The matrix, and so the values, are divided by restSquares().
  Eigenpairs stage(const Multiplier& times, Index order, Index wanted) const {
    // The square of what rounding leaves in a sum down a column.
    const double noise = 1e-26 + 16 * kEpsilon * kEpsilon * static_cast<double>(matrix_.rows());
    std::optional<Eigenpairs> pairs = lanczos(context_, {order, wanted, found_.vectors, noise}, times);
    if (!pairs) {
      throw Error(Code::numerical,
                  {"The Krylov solver did not converge, as the singular values lie very close "
                   "together. Use ",
                   Option{"solver", "svd"}, "."});
    }
    // Where a column repeats one value, its roundings all fall the same way, and grow with the rows.
    const double drift = std::pow(kEpsilon * static_cast<double>(matrix_.rows()) / 4, 2);
    pairs->keepFirst(std::ranges::count_if(pairs->values, [&](double value) { return value > drift; }));
    return std::move(*pairs);
  }

  // Through the Gram matrix of the rows, whose basis is smaller where they are fewer than the columns.
  Eigenpairs stageByRows(Index wanted, double rest) const {
    Eigenpairs pairs = stage(matrix_.gram(1 / rest), matrix_.rows(), wanted);
    if (pairs.count() == 0) return pairs;
    backend_.scale(pairs.vectors,
                   tabulate(pairs.count(), [&](Index i) { return 1 / std::sqrt(pairs.values[i] * rest); }),
                   {});
    pairs.vectors = matrix_.combinations(pairs.vectors);
    if (orthonormalise(pairs.vectors)) return pairs;
    throw Error(Code::numerical, "The Krylov solver lost a direction.");
  }

  // A locked vector must be right in each entry, however small, which one more product makes it. Vectors
  // whose values are hardly more than rounding may collapse under that, and stay as they are.
  void polish(Eigenpairs& pairs, double rest) const {
    DeviceMatrix image(backend_, pairs.count(), matrix_.cols());
    matrix_.scatter(1 / rest)(pairs.vectors, image);
    backend_.scale(image, reciprocals(pairs.values), {});
    if (orthonormalise(image)) pairs.vectors = std::move(image);
  }

  // Each against those before it, as its error lies along them.
  bool orthonormalise(DeviceView<double> vectors) const {
    for (int pass = 0; pass < 2; ++pass) {
      projectOut(backend_, found_.vectors, vectors);
      // What shrinks again was only rounding.
      if (pass > 0 && std::ranges::min(rowSquaresIn<double>(backend_, vectors)) < 0.5) return false;
      const DeviceMatrix triangle = rowGramIn<double>(backend_, vectors);
      if (!backend_.cholesky(triangle)) return false;
      backend_.solveTransposed(triangle, vectors);
    }
    return true;
  }

  // Keeps the values falling, which those of two stages need not be.
  void lock(Eigenpairs pairs) {
    if (found_.count() == 0) {
      found_ = std::move(pairs);
      return;
    }
    const Index count = found_.count() + pairs.count();
    Eigenpairs merged{Vector(count), DeviceMatrix(backend_, count, matrix_.cols())};
    for (Index old = 0, fresh = 0; old + fresh < count;) {
      const bool takesOld =
          fresh == pairs.count() || (old < found_.count() && found_.values[old] >= pairs.values[fresh]);
      const Eigenpairs& from = takesOld ? found_ : pairs;
      const Index to = old + fresh, row = takesOld ? old++ : fresh++;
      merged.values[to] = from.values[row];
      backend_.copy(asBytes(from.vectors.rowRange(row, 1)), asBytes(merged.vectors.rowRange(to, 1)));
    }
    found_ = std::move(merged);
  }

  const Context& context_;
  Backend& backend_;
  const SpectrumRequest& request_;
  const CentredProducts matrix_;
  // With squared values.
  Eigenpairs found_;
};

}  // namespace

std::optional<Spectrum> spectrumByKrylov(const Context& context, CentredRows rows,
                                         const SpectrumRequest& request) {
  context.stopIfCancelled();
  // A statement of its own, so that the host's copy of the entries is gone before the work starts.
  KrylovSpectrum spectrum(context, std::move(rows), request);
  return spectrum.solve();
}

bool isQuickerByEntries(const Backend& backend, SparseRows x, Index count) {
  // In a product, an entry costs about as much as this many cells of the scatter matrix.
  constexpr Index kEntryCost = 6;
  // A smaller matrix, or one on a card, goes to the direct solver.
  return x.rows >= x.cols && !backend.capabilities().isAsynchronous && isQuickerByKrylov(x.cols, count) &&
         kEntryCost * (x.entries() + x.rows) <= x.cols * x.cols;
}

std::optional<Spectrum> spectrumByOneRun(const Context& context, CentredRows rows,
                                         const SpectrumRequest& request) {
  const Index d = std::ssize(request.columnNorms);
  context.memory.require(krylovBytes(request.count, d, d, rows.entries.entries() + rows.entries.rows()),
                         {"Lower ", Option{"nComponents"}, "."});
  const CentredProducts matrix(context.backend, std::move(rows));
  std::optional<Eigenpairs> pairs =
      lanczos(context, {.order = d, .count = request.count, .mostProducts = d / 2}, matrix.scatter(1));
  if (!pairs || pairs->count() < request.count) return {};
  context.backend.scale(pairs->vectors, {}, varyingColumns(request));
  return withRoots(std::move(*pairs));
}

double krylovBytes(Index count, Index rows, Index cols, Index entries) {
  const double n = static_cast<double>(rows), d = static_cast<double>(cols), k = static_cast<double>(count);
  const double basis = static_cast<double>(lanczosRows(count));
  return 6.0 * SparseMatrix::kEntryBytes * static_cast<double>(entries) +
         8 * (basis * (std::min(n, d) + 3 * basis) + (3 * k + 32) * d + (k + 24) * n);
}

}  // namespace pca
