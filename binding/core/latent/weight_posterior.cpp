#include "core/latent/weight_posterior.h"

#include "core/latent/expansion.h"

namespace pca {
namespace {

// A column's own noise counts as having this many more cells, at the mean of the columns' precisions.
constexpr double kNoisePriorCells = 10;

// Each column of `packed` times the same column of x.
HostMatrix timesColumns(const HostMatrix& packed, const HostMatrix& x) {
  HostMatrix y(x.rows, x.cols);
  for (Index i = 0; i < x.rows; ++i) {
    for (Index j = 0; j < x.rows; ++j) {
      const double* entry = packed[packedAt(std::max(i, j), std::min(i, j))];
      for (Index c = 0; c < x.cols; ++c) y[i][c] += entry[c] * x[j][c];
    }
  }
  return y;
}

// The columns that vary, and so have a noise to learn, and the mean of their precisions.
struct NoisyColumns {
  NoisyColumns(const WeightPosterior& posterior, const ColumnCounts& counts) {
    const Vector deviations = posterior.frame.deviations(counts);
    for (Index j = 0; j < counts.cols(); ++j) {
      if (deviations[j] > 0) indices.push_back(j);
    }
    for (const Index j : indices)
      meanPrecision += std::exp(posterior.priors.logPrecisions[j]) / static_cast<double>(indices.size());
  }

  std::vector<Index> indices;
  double meanPrecision = 0;
};

}  // namespace

WeightPosterior::WeightPosterior(const Parameters& start)
    : likelihood(start.likelihood),
      frame(start.frame),
      priors(start.k(), std::ssize(start.precisions)),
      v(start.v) {
  const double cols = static_cast<double>(v.cols);
  const auto weights = std::span(v.values).first(k() * v.cols), bias = v.row(k());
  const double spread =
      std::sqrt(std::max(dot(weights, weights) / static_cast<double>(weights.size()), 1e-4));
  for (Index i = 0; i < k(); ++i) priors.weightRoot[i][i] = spread;
  std::ranges::transform(start.precisions, priors.logPrecisions.begin(),
                         [](double x) { return std::log(x); });
  // Real columns are centred, so their bias keeps a standard normal prior.
  if (traits().hasRealCells) return;
  priors.biasMean = sum(bias) / cols;
  priors.logBiasVariance = std::log(1 + dot(bias, bias) / cols - priors.biasMean * priors.biasMean);
}

Vector WeightPosterior::noisePrecisions() const {
  return tabulate(std::ssize(priors.logPrecisions),
                  [&](Index j) { return std::exp(priors.logPrecisions[j]); });
}

Vector WeightPosterior::precisions() const {
  return traits().hasRealCells ? noisePrecisions() : Vector(v.cols, 1.0);
}

Parameters WeightPosterior::parameters() const {
  return {likelihood, v, covariances, priors.rowPrior(), frame, noisePrecisions()};
}

HostMatrix WeightPosterior::secondMoments() const {
  HostMatrix moments = unpacked(v.rows, [&](Index at) { return sum(covariances.row(at)); });
  addInto(moments.values, (v * transposed(v)).values);
  for (double& x : moments.values) x /= static_cast<double>(v.cols);
  return moments;
}

double WeightPosterior::bound(const LatentOptions& options, const ColumnCounts& counts) const {
  const double cols = static_cast<double>(v.cols);
  const Vector target = priors.columnTarget();
  const double overlap = sum(tabulate(v.rows, [&](Index i) { return target[i] * sum(v.row(i)); })) / cols;
  const double distance = dot(priors.columnPrecision().values, secondMoments().values) - 2 * overlap +
                          priors.biasMean * target.back();
  const double priorLogDeterminant = logDeterminantFromRoot(priors.weightRoot) + priors.logBiasVariance;
  double bound = (logDeterminant + cols * (static_cast<double>(v.rows) - priorLogDeterminant - distance)) / 2;
  if (!options.columnNoise) return bound;
  const NoisyColumns noisy(*this, counts);
  for (const Index j : noisy.indices)
    bound += kNoisePriorCells / 2 * (priors.logPrecisions[j] - std::log(noisy.meanPrecision));
  return bound;
}

// The rows' kernel serves: a column is a row with k + 1 unknowns, and here no right-hand side.
void WeightPosterior::updateCovariances(Backend& backend) {
  HostMatrix beyondStandard = priors.columnPrecision();
  for (Index i = 0; i < v.rows; ++i) beyondStandard[i][i] -= 1;
  const Vector prior = packed(beyondStandard), factors = precisions();
  HostMatrix systems(packedSize(v.rows + 1), v.cols);
  for (Index at = 0; at < curvature.rows; ++at) {
    for (Index j = 0; j < v.cols; ++j) systems[at][j] = curvature[at][j] * factors[j] + prior[at];
  }
  const DeviceMatrix moments = toDevice(backend, systems), halfLogs = zeros<double>(backend, 1, v.cols);
  backend.latent64().posterior(moments, zeros<double>(backend, v.rows + 1, v.cols), RowTerm::evidence,
                               halfLogs);
  covariances = toHost(backend, moments.rowRange(0, curvature.rows));
  logDeterminant = 2 * sum(toHost(backend, halfLogs.view()).values);
}

void WeightPosterior::step(Backend& backend, const SufficientStatistics& statistics, double share) {
  if (share == 1) {
    curvature = statistics.curvature;
  } else {
    for (double& x : curvature.values) x *= 1 - share;
    addInto(curvature.values, statistics.curvature.values, share);
  }
  updateCovariances(backend);
  HostMatrix gradient = statistics.targets;
  addInto(gradient.values, timesColumns(statistics.curvature, v).values, -1);
  gradient = withColumnsScaled(std::move(gradient), precisions());
  addInto(gradient.values, (priors.columnPrecision() * v).values, -1);
  addOuter(gradient, 1, priors.columnTarget(), Vector(v.cols, 1.0));
  addInto(v.values, timesColumns(covariances, gradient).values, share);
  if (!std::isfinite(dot(v.values, v.values))) throw Error(Code::numerical, "The fit overflowed.");
}

void WeightPosterior::fitNoise(const LatentOptions& options, Precision precision,
                               const SufficientStatistics& statistics) {
  // Each column's expected sum of squared residuals.
  Vector residuals = statistics.squares;
  for (Index i = 0; i < v.rows; ++i) {
    for (Index c = 0; c < v.cols; ++c) residuals[c] -= 2 * v[i][c] * statistics.targets[i][c];
    for (Index j = 0; j <= i; ++j) {
      const double *weight = statistics.curvature[packedAt(i, j)], *covariance = covariances[packedAt(i, j)];
      for (Index c = 0; c < v.cols; ++c)
        residuals[c] += (i == j ? 1 : 2) * weight[c] * (covariance[c] + v[i][c] * v[j][c]);
    }
  }
  const auto cells = statistics.curvature.row(packedAt(k(), k()));
  const Vector before = priors.logPrecisions;
  const auto logPrecision = [&](double squares, double count) {
    return -std::log(std::max(squares / count, leastNoise(precision)));
  };
  const NoisyColumns noisy(*this, statistics.counts);
  double allSquares = 0, allCells = 0;
  for (const Index j : noisy.indices) {
    allSquares += residuals[j];
    allCells += cells[j];
  }
  // The other columns keep a precision of 1: their perfect fit would take a shared noise to 0.
  std::ranges::fill(priors.logPrecisions, 0.0);
  for (const Index j : noisy.indices) {
    priors.logPrecisions[j] =
        options.columnNoise
            ? logPrecision(residuals[j] + kNoisePriorCells / noisy.meanPrecision, cells[j] + kNoisePriorCells)
            : logPrecision(allSquares, allCells);
  }
  limitPrecisions(before, precision);
}

void WeightPosterior::limitPrecisions(const Vector& before, Precision precision) {
  constexpr double kLeastShareOfMedian = 0.005;
  // Constant columns have no noise to count.
  Vector learnt;
  std::ranges::copy_if(priors.logPrecisions, std::back_inserter(learnt), [](double x) { return x != 0; });
  if (learnt.empty()) return;
  const auto median = learnt.begin() + (std::ssize(learnt) - 1) / 2;
  std::ranges::nth_element(learnt, median);
  const double most = *median - std::log(kLeastShareOfMedian), ceiling = -std::log(leastNoise(precision));
  for (Index j = 0; j < v.cols; ++j)
    priors.logPrecisions[j] = std::min({priors.logPrecisions[j], std::max(most, before[j]), ceiling});
}

void WeightPosterior::fitPriors(const LatentOptions& options, Precision precision,
                                const SufficientStatistics& statistics) {
  if (traits().hasRealCells) fitNoise(options, precision, statistics);
  const double rows = statistics.moments.back(), cols = static_cast<double>(v.cols);
  priors.fitTo(unpacked(v.rows, [&](Index at) { return statistics.moments[at] / rows; }), rows,
               tabulate(v.rows, [&](Index i) { return sum(v.row(i)) / cols; }), secondMoments(), cols,
               !traits().hasRealCells);
}

void WeightPosterior::reframe(const ColumnFrame& to) {
  for (Index j = 0; j < v.cols; ++j) {
    v[k()][j] -= (to.origins[j] - frame.origins[j]) / frame.units[j];
    for (Index i = 0; i < v.rows; ++i) v[i][j] *= frame.units[j] / to.units[j];
  }
  frame = to;
}

WeightPosterior::Axes WeightPosterior::relevanceAxes(Backend& backend, double rows) const {
  const HostMatrix whiten = transposed(priors.latentRoot), root = whiten * priors.weightRoot;
  const SmallEigen variances(backend, root * transposed(root));
  const HostMatrix means = variances.vectors * whiten * topLeft(v, k(), v.cols);
  const HostMatrix roots = variances.vectors * root;
  const HostMatrix overNoise = withColumnsScaled(means, precisions());
  const HostMatrix overAllRows = withColumnsScaled(overNoise, curvature.row(packedAt(k(), k())));
  return {variances.vectors, tabulate(k(), [&](Index i) {
            if (dot(means.row(i), overNoise.row(i)) < kLeastSignal) return 0.0;
            const double signal = dot(means.row(i), means.row(i)) / static_cast<double>(v.cols),
                         whole = dot(roots.row(i), roots.row(i));
            return signal / std::max(whole - signal, kEpsilon * signal) *
                   dot(means.row(i), overAllRows.row(i)) / rows;
          })};
}

HostMatrix WeightPosterior::Axes::strongerThan(double least) const {
  const Index strongest = std::ranges::max_element(strength) - strength.begin();
  HostMatrix kept(0, rotation.cols);
  for (Index i = 0; i < rotation.rows; ++i) {
    if (strength[i] > least || i == strongest) kept.appendRows(rotation.row(i));
  }
  return kept;
}

CoordinateChange WeightPosterior::changeTo(const HostMatrix& rotation) const {
  const Index kept = rotation.rows;
  const HostMatrix latent = rotation * inverseOfLower(priors.latentRoot),
                   weights = rotation * transposed(priors.latentRoot);
  CoordinateChange change{HostMatrix(kept + 1, k() + 1), HostMatrix(kept + 1, k() + 1)};
  for (Index i = 0; i < kept; ++i) {
    std::ranges::copy(latent.row(i), change.toNew[i]);
    change.toNew[i][k()] = -dot(latent.row(i), priors.latentMean);
    std::ranges::copy(weights.row(i), change.weightsToNew[i]);
  }
  change.toNew[kept][k()] = 1;
  std::ranges::copy(priors.biasDirection(), change.weightsToNew[kept]);
  return change;
}

void WeightPosterior::apply(Backend& backend, const CoordinateChange& change) {
  const Index kept = change.toNew.rows - 1;
  const HostMatrix root = topLeft(change.weightsToNew, kept, k()) * priors.weightRoot;
  logDeterminant += static_cast<double>(v.cols) * logDeterminantFromRoot(priors.latentRoot);
  v = change.weightsToNew * v;
  curvature = transformPacked(backend, change.toNew, curvature.view());
  covariances = transformPacked(backend, change.weightsToNew, covariances.view());
  priors.latentMean = Vector(kept);
  priors.latentRoot = identityRows(kept, kept);
  priors.weightRoot = choleskyRoot(root * transposed(root));
}

}  // namespace pca
