#include "core/linear/squaring.h"

#include "core/small_matrices.h"

namespace pca {
namespace {

// Whether the columns with a factor above 0, once scaled by it, have `count` directions above `share`.
// Cholesky's k-th pivot is what a row has left outside the span of k - 1 others, which is about the sum of
// the eigenvalues from the k-th on. The k-th is at least their mean.
bool hasDirections(Backend& backend, DeviceView<double> rows, const Vector& factors, Index live, Index count,
                   double share) {
  backend.scale(rows, {}, factors);
  const Vector squares = rowSquaresIn<double>(backend, rows);
  const double restShare = static_cast<double>(live - count + 1) / static_cast<double>(live);
  const double leastPivot = 2 * share * restShare * sum(squares) / static_cast<double>(rows.rows);
  HostMatrix root(rows.rows, rows.rows);
  return backend.pivotedCholesky(rowGramIn<double>(backend, rows), leastPivot, root.view()) >= count;
}

// Small columns cannot make up for large ones that are nearly collinear, as their directions may lie under
// those columns' rounding. So columns are admitted in tiers of falling norm, until there are enough.
// has(factors, live, wanted) checks a tier, whose columns' factors give them unit norm.
template <class Has>
bool everyTier(const Vector& columnNorms, Index count, double share, Has has) {
  for (double floor = INFINITY;;) {
    double largest = 0;
    for (const double norm : columnNorms) largest = norm < floor ? std::max(largest, norm) : largest;
    if (largest == 0) return true;
    floor = largest * std::sqrt(share);
    const Vector factors = tabulate(std::ssize(columnNorms), [&](Index j) {
      return columnNorms[j] < floor || columnNorms[j] == 0 ? 0 : 1 / columnNorms[j];
    });
    const Index live = std::ranges::count_if(factors, [](double factor) { return factor > 0; });
    if (!has(factors, live, std::min(live, count))) return false;
    if (live >= count) return true;
  }
}

}  // namespace

bool predictAccurateSquaring(Backend& backend, DeviceView<double> rows, const Vector& columnNorms,
                             Index count, double share) {
  return everyTier(columnNorms, count, share, [&](const Vector& factors, Index live, Index wanted) {
    if (wanted == count) return hasDirections(backend, rows, factors, live, count, share);
    const auto first = rows.rowRange(0, std::min(rows.rows, rowsToCheck(live)));
    return hasDirections(backend, copyOf(backend, first), factors, live, live, share);
  });
}

// With unit columns, a pivot is the share of its column that those before it leave unexplained.
bool isSquaringAccurate(Backend& backend, DeviceView<const double> scatter, const Vector& columnNorms,
                        Index count, double share) {
  return everyTier(columnNorms, count, share, [&](const Vector& factors, Index, Index wanted) {
    const DeviceMatrix correlations = copyOf(backend, scatter);
    backend.scale(correlations, factors, factors);
    HostMatrix root(scatter.rows, scatter.rows);
    return backend.pivotedCholesky(correlations, share, root.view()) >= wanted;
  });
}

PivotedRoot rootOfScatter(Backend& backend, DeviceView<double> scatter, const Vector& columnNorms,
                          double noise) {
  const Vector equalisers = reciprocals(columnNorms);
  backend.scale(scatter, equalisers, equalisers);
  HostMatrix root(scatter.rows, scatter.rows);
  const Index rank = backend.pivotedCholesky(scatter, noise, root.view());
  return {withColumnsScaled(std::move(root), columnNorms), rank};
}

// A squared pivot is what a row has left outside the span of those before it.
double predictLeastVariance(Backend& backend, DeviceView<const double> rows, Index count) {
  constexpr Index kPivots = 8;
  const DeviceMatrix gram = rowGramIn<double>(backend, rows);
  if (!backend.cholesky(gram)) return 0;
  const Index first = rows.rows - kPivots;
  const HostMatrix corner = toHost(backend, gram.rowRange(first, kPivots).colRange(first, kPivots));
  const double left = sum(tabulate(kPivots, [&](Index i) { return corner[i][i] * corner[i][i]; })) / kPivots;
  return left / static_cast<double>(rows.cols - count);
}

// A Nystrom approximation never exceeds its matrix.
double boundLeastEigenvalue(Backend& backend, DeviceView<double> scatter, const Vector& factors, double trace,
                            Index count) {
  // Above the rounding that the matrix may hold, which the inverse would magnify.
  constexpr double kRidge = 1e-7;
  const Index d = scatter.rows, rows = sketchRows(count, d);
  HostMatrix signs(rows, d);
  std::uint64_t seed = 0;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < d; ++j)
      signs[i][j] = factors[j] * (rows == d ? (i == j) * std::sqrt(d) : uniformFrom(seed) < 0.5 ? -1 : 1);
  }
  const DeviceMatrix sketch = toDevice(backend, signs);
  backend.mirror(scatter);
  const DeviceMatrix image = product(backend, sketch, scatter), core = product(backend, image, sketch, yes);
  backend.addToDiagonal(core, kRidge * trace);
  if (!backend.cholesky(core)) return 0;
  backend.scale(image, {}, factors);
  backend.solveTransposed(core, image);
  return std::max(topEigenpairs(backend, rowGramIn<double>(backend, image), count).values.back(), 0.0);
}

}  // namespace pca
