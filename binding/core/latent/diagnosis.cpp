#include "core/latent/diagnosis.h"

#include "core/latent/complete_row.h"
#include "core/latent/tensors.h"
#include "core/monitoring/limit_summary.h"

namespace pca {
namespace {

// 0 for a column that is constant or redundant, which adds nothing to a clean row's Q.
Vector noisyColumns(const ModelState& model, const Parameters& parameters) {
  if (!model.has(LimitSummary::kFitted) && !model.has(LimitSummary::kCalibrated)) return parameters.counted;
  return tabulate(parameters.cols(), [&](Index j) {
    // A fit leaves a constant column's precision at exactly 1.
    const bool hasWeights =
        largestMagnitude(tabulate(parameters.k(), [&](Index i) { return parameters.v[i][j]; })) > 1e-9;
    return parameters.counted[j] * (hasWeights || parameters.precisions[j] != 1);
  });
}

// The posterior mean, against the spread that such means have in rows with the same gaps.
double hotelling(const Vector& mean, HostMatrix covariance) {
  // A row with fewer cells than components leaves some directions no spread.
  constexpr double kRidge = 1e-6;
  for (double& x : covariance.values) x = -x;
  for (Index i = 0; i < covariance.rows; ++i) covariance[i][i] += 1 + kRidge;
  const Vector whitened = inverseOfLower(choleskyRoot(covariance)) * mean;
  return dot(whitened, whitened);
}

}  // namespace

// In the model's scaled units, where the residuals' covariance is diag(noise) - gain' * gain.
ResidualMoments latentResidualMoments(const ModelState& model) {
  const Parameters parameters = readParameters(model);
  const Index d = parameters.cols();
  const CompleteRow row(parameters);
  const Vector scale = model.scale(d), isNoisy = noisyColumns(model, parameters);
  // With no noise at all, a cell must still have moved by more than its rounding.
  const bool hasNoise = sum(isNoisy) > 0;
  Vector factors = tabulate(
      d, [&](Index j) { return (hasNoise ? isNoisy[j] : 1e-6) * parameters.frame.units[j] / scale[j]; });
  const double unit = unitNear(largestMagnitude(factors));
  for (double& factor : factors) factor /= unit;
  const Vector noise =
      tabulate(d, [&](Index j) { return factors[j] * factors[j] / parameters.precisions[j]; });
  const HostMatrix gain = withColumnsScaled(row.gain, factors), gram = gain * transposed(gain),
                   weighted = withColumnsScaled(gain, noise) * transposed(gain);
  const auto diagonal = [&](int power) {
    return sum(
        tabulate(d, [&](Index j) { return std::pow(noise[j], power) * (1 - power * row.leverage(j)); }));
  };
  return ResidualMoments::fromTraces(
      model.weight(), unit, diagonal(1), diagonal(2) + dot(gram.values, gram.values),
      diagonal(3) + 3 * dot(weighted.values, gram.values) - dot((gram * gram).values, gram.values));
}

LatentDiagnosis::LatentDiagnosis(Backend&, const ModelState& state)
    : parameters_(readParameters(state)),
      isOld_(!state.has(LimitSummary::kFitted) && !state.has(LimitSummary::kCalibrated)) {
  if (!parameters_.hasRealCells()) throw Error(Code::invalidOption, "Only real cells can be diagnosed.");
  const Index d = parameters_.cols();
  const CompleteRow row(parameters_);
  const Vector scale = state.scale(d), isNoisy = noisyColumns(state, parameters_);
  toScaled_ = tabulate(d, [&](Index j) { return parameters_.frame.units[j] / scale[j]; });
  leverages_ = tabulate(d, [&](Index j) { return row.leverage(j); });
  noises_ = tabulate(
      d, [&](Index j) { return isNoisy[j] * toScaled_[j] * toScaled_[j] / parameters_.precisions[j]; });
  complete_ = residualOver(Vector(d), sum(leverages_));
}

ChiSquare LatentDiagnosis::residualOver(std::span<const double> residuals, double takenDegrees) const {
  const double unit = unitNear(largestMagnitude(noises_));
  double leverage = 0, first = 0, second = 0;
  for (std::size_t j = 0; j < residuals.size(); ++j) leverage += std::isnan(residuals[j]) ? 0 : leverages_[j];
  for (std::size_t j = 0; j < residuals.size(); ++j) {
    if (std::isnan(residuals[j])) continue;
    const double left = leverage > 0 ? std::max(1 - leverages_[j] * takenDegrees / leverage, 0.0) : 1,
                 noise = noises_[j] / unit;
    first += noise * left;
    second += noise * noise * left;
  }
  return {first * unit, second > 0 ? first * first / second : 0};
}

HostMatrix LatentDiagnosis::pullsOnWeights(Backend& backend, const HostMatrix& moments) const {
  const Index k = parameters_.k();
  HostMatrix forms(moments.cols, moments.rows);
  for (Index row = 0; row < forms.rows; ++row) {
    for (Index i = 0; i <= k; ++i) {
      for (Index j = 0; j <= i; ++j)
        forms[row][packedAt(i, j)] =
            (i == j ? 1 : 2) * moments[packedAt(k, i)][row] * moments[packedAt(k, j)][row];
    }
  }
  return withColumnsScaled(productOn(backend, forms, parameters_.covariances), parameters_.precisions);
}

double LatentDiagnosis::addBrokenRelations(std::span<const double> cells, Vector& pulls,
                                           Vector& curvatures) const {
  const Relations& relations = parameters_.relations;
  const Vector& units = parameters_.frame.units;
  const Index d = parameters_.cols();
  double q = 0;
  for (Index r = 0; r < relations.count(); ++r) {
    const auto terms = relations.terms.row(r);
    const Index own = relations.redundantColumn(r);
    // How far the redundant cell is from what the others make it, in its own unit. NaN if one is missing.
    double miss = -terms[d];
    for (Index j = 0; j < d; ++j) miss += terms[j] == 0 ? 0 : terms[j] * cells[j];
    miss /= terms[own] * units[own];
    const double precision = parameters_.precisions[own];
    if (!(precision * miss * miss > 1)) continue;
    q += std::pow(miss * toScaled_[own], 2);
    for (Index j = 0; j < d; ++j) {
      const double slope = terms[j] * units[j] / (terms[own] * units[own]);
      pulls[j] += precision * slope * miss;
      curvatures[j] += precision * slope * slope;
    }
  }
  return q;
}

void LatentDiagnosis::write(Backend& backend, const Slice& tile, const HostMatrix& moments,
                            const HostMatrix& predictions, ReadOptions read) const {
  const Index k = parameters_.k(), d = parameters_.cols();
  const ColumnFrame& frame = parameters_.frame;
  const HostMatrix followed = read.wereFitted ? pullsOnWeights(backend, moments) : HostMatrix();
  Vector cells(d), residuals(d), pulls(d), curvatures(d), t2(tile.x.rows), q(tile.x.rows);
  for (Index row = 0; row < tile.x.rows; ++row) {
    withAnyCells(tile.x.rowRange(row, 1), [&](const auto* given) {
      for (Index j = 0; j < d; ++j) cells[j] = static_cast<double>(given[j]);
    });
    double observed = 0, pull = 0;
    bool hasGaps = false;
    for (Index j = 0; j < d; ++j) {
      double residual =
          parameters_.counted[j] * ((cells[j] - frame.origins[j]) / frame.units[j] - predictions[row][j]);
      const double share = read.wereFitted ? std::min(followed[row][j], 0.5) : 0;
      residuals[j] = residual /= 1 - share;
      pulls[j] = parameters_.precisions[j] * residual;
      curvatures[j] =
          parameters_.counted[j] * parameters_.precisions[j] * std::max(1 - leverages_[j], kEpsilon);
      hasGaps |= std::isnan(residual) && noises_[j] > 0;
      if (std::isnan(residual)) continue;
      q[row] += std::pow(residual * toScaled_[j], 2);
      observed += noises_[j] > 0;
      pull += noises_[j] > 0 ? share : 0;
    }
    const Vector mean = tabulate(k, [&](Index i) { return moments[packedAt(k, i)][row]; });
    HostMatrix covariance = unpacked(k, [&](Index at) { return moments[at][row]; });
    addOuter(covariance, -1, mean, mean);
    t2[row] = hotelling(mean, covariance) / (1 - pull / std::max(observed, 1.0));
    if (hasGaps && !isOld_ && !read.keepsPlainSums) {
      const double taken = sum(tabulate(k, [&](Index i) { return 1 - covariance[i][i]; })),
                   most = static_cast<double>(k);
      q[row] = asIfComplete(q[row], residualOver(residuals, taken), complete_);
      t2[row] = asIfComplete(t2[row], {observed, observed}, {most, most});
    }
    q[row] += addBrokenRelations(cells, pulls, curvatures);
    for (Index j = 0; j < d; ++j) pulls[j] /= curvatures[j] > 0 ? std::sqrt(curvatures[j]) : 1;
    writeBlame(pulls, tile, row);
  }
  fill(tile.outputs[0], [&](Index row, Index) { return t2[row]; });
  fill(tile.outputs[1], [&](Index row, Index) { return q[row]; });
}

}  // namespace pca
