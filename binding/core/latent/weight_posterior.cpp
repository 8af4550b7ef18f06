#include "core/latent/weight_posterior.h"

#include "core/latent/expansion.h"
#include "core/latent/noise.h"
#include "core/traversal.h"

namespace pca {
namespace {

// y += factor * each column of `packed` times the same column of x.
void addTimesColumns(HostView<double> y, double factor, HostView<const double> packed,
                     HostView<const double> x) {
  for (Index i = 0; i < x.rows; ++i) {
    double* __restrict total = y[i];
    for (Index j = 0; j < x.rows; ++j) {
      const double *entry = packed[packedAt(std::max(i, j), std::min(i, j))], *by = x[j];
      for (Index c = 0; c < x.cols; ++c) total[c] += factor * entry[c] * by[c];
    }
  }
}

}  // namespace

WeightPosterior::WeightPosterior(const Parameters& start)
    : likelihood(start.likelihood),
      frame(start.frame),
      limits(start.limits),
      relations(start.relations),
      counted(start.counted.empty() ? Vector(start.cols(), 1.0) : start.counted),
      kinds(start.cols(), ColumnKind::varying),
      priors(start.k(), std::ssize(start.precisions)),
      v(start.v) {
  const double cols = static_cast<double>(v.cols);
  const auto weights = std::span(v.values).first(k() * v.cols), bias = v.row(k());
  const double spread =
      std::sqrt(std::max(dot(weights, weights) / static_cast<double>(weights.size()), 1e-4));
  for (Index i = 0; i < k(); ++i) priors.weightRoot[i][i] = spread;
  std::ranges::transform(start.precisions, priors.logPrecisions.begin(),
                         [](double x) { return std::log(x); });
  if (traits().hasRealCells) return;
  priors.biasMean = sum(bias) / cols;
  priors.logBiasVariance = std::log(1 + dot(bias, bias) / cols - priors.biasMean * priors.biasMean);
}

void WeightPosterior::sortColumns(const ColumnCounts& counts) {
  constexpr double kEnoughCells = 100;
  kinds = frame.kinds(counts);
  sharesLevels =
      std::ranges::min(counts.observed) < std::min(kEnoughCells, static_cast<double>(counts.rows) / 2);
  counted = relations.mask(v.cols);
  for (Index j = 0; j < v.cols; ++j) counted[j] *= kinds[j] == ColumnKind::varying;
}

void WeightPosterior::startBiasPrior() {
  const double count = std::max(sum(counted), 1.0);
  priors.biasMean = sum(tabulate(v.cols, [&](Index j) { return counted[j] * frame.origins[j] / count; }));
  const Vector distances =
      tabulate(v.cols, [&](Index j) { return counted[j] * (frame.origins[j] - priors.biasMean); });
  const double unit = unitNear(largestMagnitude(distances));
  const double squares = sum(tabulate(v.cols, [&](Index j) { return std::pow(distances[j] / unit, 2); }));
  priors.logBiasVariance = std::log(squares / count) + 2 * std::log(unit);
  limitBiasVariance();
}

void WeightPosterior::limitBiasVariance() {
  double widest = 0;
  for (Index j = 0; j < std::ssize(frame.units); ++j) widest = std::max(widest, counted[j] * frame.units[j]);
  const double least = std::log(Priors::kLeastBiasVariance) + (widest > 0 ? 2 * std::log(widest) : 0);
  priors.logBiasVariance = std::max(priors.logBiasVariance, least);
}

// A column that does not share the prior has a standard normal one, about its own mean.
WeightPosterior::BiasPriors WeightPosterior::biasPriors() const {
  const double deviation = std::exp(priors.logBiasVariance / 2);
  const bool areReal = traits().hasRealCells;
  const auto shares = [&](Index j) { return sharesLevels && counted[j] > 0; };
  return {
      tabulate(v.cols, [&](Index j) { return shares(j) ? (areReal ? frame.units[j] : 1) / deviation : 1; }),
      tabulate(v.cols, [&](Index j) {
        return shares(j) ? ((areReal ? frame.origins[j] : 0) - priors.biasMean) / deviation : 0;
      })};
}

Vector WeightPosterior::noisePrecisions() const {
  return tabulate(std::ssize(priors.logPrecisions),
                  [&](Index j) { return std::exp(priors.logPrecisions[j]); });
}

Vector WeightPosterior::precisions() const {
  return traits().hasRealCells ? noisePrecisions() : Vector(v.cols, 1.0);
}

Parameters WeightPosterior::parameters() const {
  return {likelihood,
          v,
          covariances,
          priors.rowPrior(),
          frame,
          noisePrecisions(),
          limits,
          relations,
          traits().hasRealCells ? counted : Vector()};
}

ColumnSums WeightPosterior::columnSums() const {
  const auto [rates, offsets] = biasPriors();
  const Index d = v.cols;
  Vector rated(d), ratedSquares(d), offset(d);
  ColumnSums sums;
  sums.shareLevels = sharesLevels;
  // Where the columns have one unit, their rates are equal.
  double rate = 0;
  bool areEqual = true;
  for (Index j = 0; j < d; ++j) {
    if (counted[j] == 0) continue;
    areEqual &= sums.count++ == 0 || rates[j] == rate;
    rated[j] = rate = rates[j];
    ratedSquares[j] = rate * rate;
    offset[j] = rate * offsets[j];
    sums.offsets += offsets[j];
    sums.offsetSquares += offsets[j] * offsets[j];
    sums.logRates += std::log(rate);
  }
  const auto momentsUnder = [&](const Vector& weights) {
    const HostMatrix weighted = withColumnsScaled(v, weights);
    HostMatrix moments(v.rows, v.rows);
    for (Index i = 0; i < v.rows; ++i) {
      for (Index j = 0; j <= i; ++j)
        moments[i][j] = moments[j][i] =
            longDot(covariances.row(packedAt(i, j)), weights) + longDot(weighted.row(i), v.row(j));
    }
    return moments;
  };
  sums.means = v * counted;
  sums.ratedMeans = v * rated;
  sums.offsetMeans = v * offset;
  sums.moments = momentsUnder(counted);
  sums.ratedMoments =
      areEqual ? withRowsScaled(sums.moments, Vector(v.rows, rate * rate)) : momentsUnder(ratedSquares);
  return sums;
}

double WeightPosterior::bound(const LatentOptions& options) const {
  const ColumnSums sums = columnSums();
  return (logDeterminant + sums.count * static_cast<double>(v.rows)) / 2 + priors.logDensity(sums) +
         (options.columnNoise ? logPriorOfNoises(*this) : 0);
}

// A run of columns at a time goes through every step. The rows' kernel inverts: a column is a row with k + 1
// unknowns, and here no right-hand side.
void WeightPosterior::solve(Backend& backend, const SufficientStatistics* statistics, double share) {
  const Index order = v.rows, size = packedSize(order);
  const Vector factors = precisions(), direction = priors.biasDirection();
  const BiasPriors bias = biasPriors();
  const HostMatrix weightPrecision = inverseFromRoot(priors.weightRoot);
  const Vector meanPull = priors.weightMean.empty() ? Vector(k()) : weightPrecision * priors.weightMean;
  HostMatrix beyondStandard = extendWithBias(weightPrecision), outer(order, order);
  beyondStandard[k()][k()] = 0;
  for (Index i = 0; i < order; ++i) beyondStandard[i][i] -= 1;
  addOuter(outer, 1, direction, direction);
  const Vector prior = packed(beyondStandard), biasPrior = packed(outer),
               biasPrecisions = tabulate(v.cols, [&](Index j) { return bias.rates[j] * bias.rates[j]; });
  for (HostMatrix* each : {&curvature, &covariances}) {
    if (each->rows != size) *each = pagedIn<double>(backend, size, v.cols);
  }
  HostMatrix halfLogs(1, v.cols);

  shareOutColumns(backend, size, v.cols, [&](Backend& lane, Index first, Index count) {
    const auto run = [&](auto& matrix) { return matrix.view().colRange(first, count); };
    HostMatrix systems(packedSize(order + 1), count);
    for (Index at = 0; at < size; ++at) {
      double* __restrict held = curvature[at] + first, * __restrict system = systems[at];
      if (statistics) {
        const double* next = statistics->curvature[at] + first;
        for (Index j = 0; j < count; ++j) held[j] = (1 - share) * held[j] + share * next[j];
      }
      for (Index j = 0; j < count; ++j)
        system[j] = held[j] * factors[first + j] + prior[at] + biasPrecisions[first + j] * biasPrior[at];
    }
    const DeviceMatrix moments = toDevice(lane, systems), logs = zeros<double>(lane, 1, count);
    lane.latent64().posterior(moments, zeros<double>(lane, order + 1, count), RowTerm::evidence, logs);
    lane.download(asBytes(moments.rowRange(0, size)), asBytes(run(covariances)));
    lane.download(asBytes(logs.view()), asBytes(run(halfLogs)));
    if (!statistics) return;

    HostMatrix gradient(order, count);
    addTimesColumns(gradient.view(), -1, run(statistics->curvature), run(v));
    Vector biasPull(count);
    for (Index i = 0; i < order; ++i) addInto(biasPull, v.row(i).subspan(first), direction[i]);
    for (Index j = 0, c = first; j < count; ++j, ++c)
      biasPull[j] = bias.rates[c] * (bias.offsets[c] + bias.rates[c] * biasPull[j]);
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0, c = first; j < count; ++j, ++c) {
        gradient[i][j] =
            (gradient[i][j] + statistics->targets[i][c]) * factors[c] - biasPull[j] * direction[i];
        if (i < k() && kinds[c] != ColumnKind::constant) gradient[i][j] += meanPull[i];
      }
      for (Index p = 0; i < k() && p < k(); ++p)
        addInto(gradient.row(i), v.row(p).subspan(first), -weightPrecision[i][p]);
    }
    addTimesColumns(run(v), share, run(covariances), gradient.view());
  });
  logDeterminant = 2 * dot(halfLogs.values, counted);
}

void WeightPosterior::updateCovariances(Backend& backend) { solve(backend, nullptr, 0); }

void WeightPosterior::step(Backend& backend, const SufficientStatistics& statistics, double share) {
  solve(backend, &statistics, share);
  if (!std::isfinite(longDot(v.values, v.values))) throw Error(Code::numerical, "The fit overflowed.");
}

void WeightPosterior::fitPriors(const LatentOptions& options, Precision precision,
                                const SufficientStatistics& statistics, bool isStream) {
  if (traits().hasRealCells) fitNoise(*this, options, precision, statistics, isStream);
  const double rows = statistics.moments.back();
  priors.fitTo(unpacked(v.rows, [&](Index at) { return statistics.moments[at] / rows; }), rows, columnSums());
  limitBiasVariance();
}

// The priors are in the units that most columns have.
void WeightPosterior::reframe(const ColumnFrame& to) {
  Vector ratios;
  for (Index j = 0; j < v.cols; ++j) {
    const double ratio = frame.units[j] / to.units[j];
    v[k()][j] -= (to.origins[j] - frame.origins[j]) / frame.units[j];
    for (Index i = 0; i < v.rows; ++i) v[i][j] *= ratio;
    if (counted[j] > 0) ratios.push_back(ratio);
  }
  frame = to;
  if (ratios.empty()) return;
  const double ratio = median(std::move(ratios));
  for (double& x : priors.weightRoot.values) x *= ratio;
  for (double& x : priors.weightMean) x *= ratio;
  for (Index j = 0; j < v.cols; ++j)
    priors.logPrecisions[j] -= kinds[j] == ColumnKind::constant ? 0 : 2 * std::log(ratio);
}

WeightPosterior::Axes WeightPosterior::relevanceAxes(Backend& backend, double rows) const {
  const double cols = std::max(sum(counted), 1.0);
  const HostMatrix whiten = transposed(priors.latentRoot),
                   root =
                       whiten * (priors.weightMean.empty() ? priors.weightRoot
                                                           : choleskyRoot(priors.weightSecondMoment(cols)));
  const SmallEigen variances(backend, root * transposed(root));
  const HostMatrix means = variances.vectors * whiten * withColumnsScaled(topLeft(v, k(), v.cols), counted);
  const HostMatrix roots = variances.vectors * root;
  const HostMatrix overNoise = withColumnsScaled(means, precisions());
  const HostMatrix overAllRows = withColumnsScaled(overNoise, curvature.row(packedAt(k(), k())));
  return {variances.vectors, tabulate(k(), [&](Index i) {
            if (dot(means.row(i), overNoise.row(i)) < kLeastSignal) return 0.0;
            const double signal = dot(means.row(i), means.row(i)) / cols,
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
  logDeterminant += sum(counted) * logDeterminantFromRoot(priors.latentRoot);
  v = change.weightsToNew * v;
  curvature = transformPacked(backend, change.toNew, curvature.view());
  covariances = transformPacked(backend, change.weightsToNew, covariances.view());
  if (!priors.weightMean.empty())
    priors.weightMean = topLeft(change.weightsToNew, kept, priors.k()) * priors.weightMean;
  priors.latentMean = Vector(kept);
  priors.latentRoot = identityRows(kept, kept);
  priors.weightRoot = choleskyRoot(root * transposed(root));
}

}  // namespace pca
