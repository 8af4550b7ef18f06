// Each column is drawn given those before it, about its linear regression on them. The covariance is a
// factor's plus a diagonal, so a Kalman filter over the factor's scores gives those regressions with no d x d
// matrix.
#include "core/latent/stand_ins.h"

#include "core/small_matrices.h"

namespace pca {
namespace {

double meanOf(const Vector& values) { return sum(values) / static_cast<double>(values.size()); }

// The probabilities of a 1, logistic in `expected`, that give cells this mean and this covariance with it.
// The regression itself would leave [0, 1], and cutting it off would weaken the correlations.
Vector probabilitiesOf(const Vector& expected, double mean, double covariance) {
  constexpr int kMostSteps = 30;
  constexpr double kLongestStep = 2, kTolerance = 1e-4;
  const Index n = std::ssize(expected);
  const double rows = static_cast<double>(n), centre = meanOf(expected);
  Vector t = tabulate(n, [&](Index i) { return expected[i] - centre; }), probabilities(n, mean);
  const double spread = std::sqrt(dot(t, t) / rows);
  if (!(spread > 1e-9) || mean <= 0 || mean >= 1) return probabilities;
  for (double& x : t) x /= spread;
  const double target = std::min(covariance / spread, spread);
  double bias = std::log(mean / (1 - mean)), slope = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    // Newton's method. The ridge serves a column that the others settle, whose slope has no bound.
    double biasGap = mean * rows, slopeGap = target * rows, a = 1e-6 * rows, b = 0, c = a;
    for (Index i = 0; i < n; ++i) {
      const double p = probabilities[i] = 1 / (1 + std::exp(-bias - slope * t[i])), weight = p * (1 - p);
      biasGap -= p;
      slopeGap -= p * t[i];
      a += weight;
      b += weight * t[i];
      c += weight * t[i] * t[i];
    }
    const double biasStep = (c * biasGap - b * slopeGap) / (a * c - b * b),
                 slopeStep = (a * slopeGap - b * biasGap) / (a * c - b * b),
                 length = norm(biasStep, slopeStep);
    if (length < kTolerance) break;
    bias += biasStep * std::min(1.0, kLongestStep / length);
    slope += slopeStep * std::min(1.0, kLongestStep / length);
  }
  return probabilities;
}

// `count` of the rows, in random order.
std::vector<Index> chooseRows(Index rows, Index count, std::uint64_t& seed) {
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = 0; i < count; ++i)
    std::swap(order[i], order[i + static_cast<Index>(uniformFrom(seed) * static_cast<double>(rows - i))]);
  order.resize(count);
  return order;
}

// Gives the shown cells exactly this mean and deviation.
void writeReal(const Vector& cells, const std::vector<Index>& shown, double mean, double deviation,
               Index column, HostMatrix& rows) {
  Vector values = tabulate(std::ssize(shown), [&](Index i) { return cells[shown[i]]; });
  const double centre = meanOf(values);
  for (double& x : values) x -= centre;
  scaleToUnitLength(std::span(values));
  const double root = std::sqrt(static_cast<double>(shown.size()));
  for (Index i = 0; i < std::ssize(shown); ++i) rows[shown[i]][column] = mean + values[i] * root * deviation;
}

// Gives the shown cells this mean, to the nearest cell, by flipping the first few that are wrong for it.
void writeBinary(const Vector& cells, const std::vector<Index>& shown, double mean, Index column,
                 HostMatrix& rows) {
  double lacking = std::round(mean * static_cast<double>(shown.size()));
  for (const Index i : shown) lacking -= cells[i];
  for (const Index i : shown) {
    const double cell = lacking > 0 ? 1 : lacking < 0 ? 0 : cells[i];
    lacking -= cell - cells[i];
    rows[i][column] = cell;
  }
}

// Ones at these probabilities. Taking the rows in order of probability and carrying the remainder leaves
// their number, and their sum with any smooth function of the probabilities, next to no noise.
Vector drawBinary(const Vector& probabilities, std::uint64_t& seed) {
  std::vector<Index> order = chooseRows(std::ssize(probabilities), std::ssize(probabilities), seed);
  std::ranges::stable_sort(order, {}, [&](Index i) { return probabilities[i]; });
  Vector cells(probabilities.size());
  double carried = uniformFrom(seed);
  for (const Index i : order) {
    carried += probabilities[i];
    cells[i] = carried >= 1 ? 1 : 0;
    carried -= cells[i];
  }
  return cells;
}

}  // namespace

HostMatrix drawStandIns(const Context& context, const LatentOptions& options, const RowSums& sums,
                        Index copies) {
  const Index n = sums.rows() * copies, d = sums.factor.cols, rank = sums.factor.rows;
  const ColumnFrame frame = sums.frame(options);
  const bool areReal = options.hasRealCells();
  HostMatrix rows(n, d);
  std::ranges::fill(rows.values, std::nan(""));
  // Given the columns so far: each row's mean of the scores, and their covariance.
  HostMatrix scores(n, rank), uncertainty = identityRows(rank, rank);
  std::uint64_t seed = options.seed + static_cast<std::uint64_t>(n);
  for (Index j = 0; j < d; ++j) {
    context.stopIfCancelled();
    const double observed = sums.columns.observed()[j];
    if (observed == 0) continue;
    const double mean = areReal ? sums.columns.means()[j] : std::clamp(sums.columns.means()[j], 0.0, 1.0);
    const double deviation =
        areReal ? sums.columns.norms()[j] / std::sqrt(observed) : std::sqrt(mean * (1 - mean));
    // All that follows is in multiples of the deviation.
    const double unit = deviation / frame.units[j] * std::sqrt(static_cast<double>(sums.rows()));
    Vector loadings = tabulate(rank, [&](Index i) { return unit > 0 ? sums.factor[i][j] / unit : 0; });
    if (dot(loadings, loadings) > 1) scaleToUnitLength(std::span(loadings));
    const Vector overlap = uncertainty * loadings;
    Vector expected = scores * loadings, cells;
    const double explained = std::clamp(dot(loadings, loadings) - dot(loadings, overlap), 0.0, 1 - 1e-9);

    const std::vector<Index> shown = chooseRows(n, static_cast<Index>(observed) * copies, seed);
    if (areReal) {
      cells = expected;
      addInto(cells, gaussianMatrix(1, n, static_cast<std::uint64_t>(uniformFrom(seed) * 0x1p52)).values,
              std::sqrt(1 - explained));
      writeReal(cells, shown, mean, deviation, j, rows);
    } else {
      const Vector shifts = tabulate(n, [&](Index i) { return expected[i] * deviation; });
      cells = drawBinary(probabilitiesOf(shifts, mean, explained * deviation * deviation), seed);
      writeBinary(cells, shown, mean, j, rows);
      for (double& cell : cells) cell = deviation > 0 ? (cell - mean) / deviation : 0;
    }
    // Binary cells keep some noise where the regression claims none, and it must not be magnified.
    addInto(cells, expected, -1);
    const double innovationVariance =
        std::max(1 - explained, areReal ? 0 : dot(cells, cells) / static_cast<double>(n));
    addOuter(scores, 1 / innovationVariance, cells, overlap);
    addOuter(uncertainty, -1 / innovationVariance, overlap, overlap);
  }
  return rows;
}

}  // namespace pca
