#include "core/latent/noise.h"

namespace pca {
namespace {

// A column's own noise counts as having this many more cells, at the mean of the columns' precisions.
constexpr double kNoisePriorCells = 10;

Vector countedLogPrecisions(const WeightPosterior& posterior) {
  Vector logs;
  for (Index j = 0; j < posterior.v.cols; ++j) {
    if (posterior.counted[j] > 0) logs.push_back(posterior.priors.logPrecisions[j]);
  }
  return logs;
}

double meanPrecisionOf(const Vector& logs) {
  return sum(tabulate(std::ssize(logs), [&](Index i) { return std::exp(logs[i]); })) /
         std::max<double>(std::ssize(logs), 1);
}

// Each column's expected sum of squared residuals.
Vector residualSquares(const WeightPosterior& posterior, const SufficientStatistics& statistics) {
  const HostMatrix& v = posterior.v;
  Vector residuals = statistics.squares;
  for (Index i = 0; i < v.rows; ++i) {
    for (Index c = 0; c < v.cols; ++c) residuals[c] -= 2 * v[i][c] * statistics.targets[i][c];
    for (Index j = 0; j <= i; ++j) {
      const double *weight = statistics.curvature[packedAt(i, j)],
                   *covariance = posterior.covariances[packedAt(i, j)];
      for (Index c = 0; c < v.cols; ++c)
        residuals[c] += (i == j ? 1 : 2) * weight[c] * (covariance[c] + v[i][c] * v[j][c]);
    }
  }
  return residuals;
}

}  // namespace

void fitNoise(WeightPosterior& posterior, const LatentOptions& options, Precision precision,
              const SufficientStatistics& statistics, bool isStream) {
  const Index d = posterior.v.cols;
  const Vector residuals = residualSquares(posterior, statistics), before = posterior.priors.logPrecisions,
               logs = countedLogPrecisions(posterior);
  const auto cells = statistics.curvature.row(packedAt(posterior.k(), posterior.k()));
  const auto logPrecision = [&](double squares, double count) {
    return -std::log(std::max(squares / count, leastNoise(precision)));
  };
  const double usual = median(logs), meanPrecision = meanPrecisionOf(logs);
  // Under a given number of components, one column may always have held all of the shared noise.
  const double leastJump = options.choosesComponents ? 10 : std::max(10.0, 2 * static_cast<double>(d));
  const auto hasOutgrown = [&](Index j) {
    constexpr double kLeastCells = 16, kStillApart = 2;
    return isStream && cells[j] >= kLeastCells && before[j] < usual + 1e-9 &&
           residuals[j] / cells[j] * std::exp(usual) > (before[j] < usual - 1e-9 ? kStillApart : leastJump);
  };
  double allSquares = 0, allCells = 0;
  for (Index j = 0; j < d; ++j) {
    if (posterior.counted[j] == 0 || hasOutgrown(j)) continue;
    allSquares += residuals[j];
    allCells += cells[j];
  }
  const double shared = allCells > 0 ? logPrecision(allSquares, allCells) : 0;
  for (Index j = 0; j < d; ++j) {
    double& log = posterior.priors.logPrecisions[j];
    if (posterior.kinds[j] == ColumnKind::constant || logs.empty()) {
      // Its perfect fit would take its noise to 0.
      log = 0;
    } else if (options.columnNoise) {
      log = logPrecision(residuals[j] + kNoisePriorCells / meanPrecision, cells[j] + kNoisePriorCells);
    } else {
      log = hasOutgrown(j) ? logPrecision(residuals[j], cells[j]) : shared;
    }
  }
  limitPrecisions(posterior, before, precision);
}

void limitPrecisions(WeightPosterior& posterior, const Vector& before, Precision precision) {
  constexpr double kLeastShareOfMedian = 0.005;
  if (before.empty()) return;
  // The lower of two medians.
  Vector negated = countedLogPrecisions(posterior);
  for (double& log : negated) log = -log;
  const double most = -median(std::move(negated)) - std::log(kLeastShareOfMedian),
               ceiling = -std::log(leastNoise(precision));
  for (Index j = 0; j < posterior.v.cols; ++j) {
    double& log = posterior.priors.logPrecisions[j];
    log = std::min({log, std::max(most, before[j]), ceiling});
  }
}

double logPriorOfNoises(const WeightPosterior& posterior) {
  const Vector logs = countedLogPrecisions(posterior);
  if (logs.empty()) return 0;
  return kNoisePriorCells / 2 *
         (sum(logs) - static_cast<double>(logs.size()) * std::log(meanPrecisionOf(logs)));
}

}  // namespace pca
