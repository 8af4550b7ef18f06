#include "core/linear/diagnosis.h"

#include "core/linear/residual_spectrum.h"
#include "core/monitoring/limit_summary.h"
#include "core/small_matrices.h"

namespace pca {

// The column to blame is the one whose correction alone would raise the row's density the most: the
// reconstruction-based contribution of Alcala and Qin (2009).
LinearDiagnosis::LinearDiagnosis(Backend& backend, const ModelState& state, Precision precision)
    : components_(state.components(ModelState::kAnySize)),
      mean_(state.row("mean", components_.cols)),
      inFactors_(reciprocals(state.scale(components_.cols))),
      whitening_(state.row("whiteningFactors", components_.rows)) {
  const Index k = components_.rows, d = components_.cols, live = liveScores(state);
  components_ =
      withRowsScaled(std::move(components_), tabulate(k, [&](Index i) { return whitening_[i] != 0; }));
  onDevice_ = toDevice(backend, components_);
  hasResidual_ = live < d;
  const ResidualVariance residual(state, precision);
  const double leastVariance = live > 0 ? std::pow(largestMagnitude(whitening_), -2) : 0;
  // Each column of an exact relation explains its breach equally well. With some noise, T^2 decides among
  // them.
  const double own = hasResidual_
                         ? std::max(residual.total, residual.rounding) / static_cast<double>(d - live)
                         : leastVariance;
  noise_ = std::max(own, 1e-6 * leastVariance);
  // With less, the first component's share of the system for the gaps would be lost in rounding.
  const double fillNoise = live > 0 ? std::max(own, 1e-12 / whitening_[0] / whitening_[0]) : own;
  addedNoiseShare_ = fillNoise > 0 ? 1 - own / fillNoise : 0;
  within_ = tabulate(k, [&](Index i) { return std::pow(whitening_[i] * std::sqrt(fillNoise), 2); });

  Vector outside(d, 1.0), inside(d);
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j < d; ++j) {
      outside[j] -= std::pow(components_[i][j], 2);
      inside[j] += std::pow(components_[i][j] * whitening_[i] * std::sqrt(noise_), 2);
    }
  }
  for (double& share : outside) share = hasResidual_ ? std::max(share, 4 * kEpsilon) : 0;
  blameFactors_ = tabulate(d, [&](Index j) { return 1 / std::sqrt(inside[j] + outside[j]); });
  noiseShares_ = columnNoises(state);
  const double total = dot(noiseShares_, outside);
  for (double& share : noiseShares_) share = total > 0 ? share / total : 0;
  const double spread =
      sum(tabulate(d, [&](Index j) { return noiseShares_[j] * noiseShares_[j] * outside[j]; }));
  complete_ = {{static_cast<double>(live), static_cast<double>(live)},
               {std::max(residual.total, residual.rounding), spread > 0 ? 1 / spread : 0}};
}

LinearDiagnosis::Remainder LinearDiagnosis::fillGaps(std::span<double> row) const {
  std::vector<Index> gaps;
  for (Index j = 0; j < std::ssize(row); ++j) {
    if (!std::isnan(row[j])) continue;
    gaps.push_back(j);
    row[j] = 0;
  }
  const Index k = components_.rows, count = std::ssize(gaps);
  if (count == 0 || count == std::ssize(row)) return complete_;
  HostMatrix loadings(count, k);
  for (Index g = 0; g < count; ++g) {
    for (Index i = 0; i < k; ++i) loadings[g][i] = components_[i][gaps[g]];
  }
  // The gaps' block of the inverse covariance, and its part that makes Q.
  const HostMatrix weighted = withColumnsScaled(loadings, within_);
  HostMatrix outside(count, count), precision(count, count);
  for (Index g = 0; g < count; ++g) {
    for (Index h = 0; h <= g; ++h) {
      outside[g][h] = outside[h][g] = hasResidual_ ? (g == h) - longDot(loadings.row(g), loadings.row(h)) : 0;
      precision[g][h] = outside[g][h] + longDot(weighted.row(g), loadings.row(h));
    }
  }
  const HostMatrix root = choleskyRoot(precision), inverse = inverseFromRoot(root);
  Vector scores = tabulate(k, [&](Index i) { return longDot(components_.row(i), row); });
  const Vector slopes = tabulate(k, [&](Index i) { return scores[i] * (hasResidual_ - within_[i]); });
  const Vector values = solveByRoot(root, loadings * slopes);
  // With noise that the model lacks, the filling trades some Q for T^2, and would break an exact relation.
  // This is that much, with room for its rounding.
  for (Index g = 0; g < count; ++g) addInto(scores, loadings.row(g), values[g]);
  Vector pull = values;
  addInto(pull, loadings * scores, -1);
  const double traded = 4 * addedNoiseShare_ * dot(pull, inverse * pull);
  // Each gap takes one degree of freedom, partly from each statistic.
  double degrees = complete_.t2.degrees, share = 1;
  for (Index g = 0; g < count; ++g) {
    row[gaps[g]] = values[g];
    const double fromQ = std::clamp(dot(inverse.row(g), outside.row(g)), 0.0, 1.0);
    degrees -= 1 - fromQ;
    share -= fromQ * noiseShares_[gaps[g]];
  }
  return {{degrees, degrees}, {share * complete_.q.mean, share * complete_.q.degrees}, traded};
}

// The residual itself is formed: the difference of two squared norms would lose a small one to rounding.
void LinearDiagnosis::write(Backend& lane, const Block& tile, const Slice& results) const {
  const Index rows = tile.host.rows, d = components_.cols;
  const DeviceMatrix residual(lane, rows, d), scores(lane, rows, components_.rows);
  lane.float64().centre(tile.device, {mean_, Vector(d), inFactors_}, residual);
  std::vector<Remainder> remainders(rows, complete_);
  HostMatrix withGaps;
  if (findNonFinite(tile.host) >= 0) {
    requireFinite(tile.host, results.firstRow, Gaps::allowed);
    HostMatrix filled = withGaps = toHost(lane, residual.view());
    for (Index i = 0; i < rows; ++i) remainders[i] = fillGaps(filled.row(i));
    lane.upload(asBytes(std::as_const(filled).view()), asBytes(residual.view()));
  }
  lane.float64().gemm(no, yes, 1, residual, onDevice_, 0, scores);
  lane.float64().gemm(no, no, -1, scores, onDevice_, 1, residual);
  Vector q = rowSquaresIn<double>(lane, residual);
  for (Index i = 0; i < rows; ++i) q[i] = std::max(q[i] - remainders[i].addedQ, 0.0);
  lane.scale(scores, {}, whitening_);
  const Vector t2 = rowSquaresIn<double>(lane, scores);
  fill(results.outputs[0],
       [&](Index i, Index) { return asIfComplete(t2[i], remainders[i].t2, complete_.t2); });
  fill(results.outputs[1],
       [&](Index i, Index) { return hasResidual_ ? asIfComplete(q[i], remainders[i].q, complete_.q) : 0; });

  lane.scale(scores, {}, tabulate(scores.cols, [&](Index i) { return noise_ * whitening_[i]; }));
  lane.float64().gemm(no, no, 1, scores, onDevice_, hasResidual_, residual);
  lane.scale(residual, {}, blameFactors_);
  HostMatrix blame = toHost(lane, residual.view());
  for (std::size_t at = 0; at < withGaps.values.size(); ++at) {
    if (std::isnan(withGaps.values[at])) blame.values[at] = NAN;
  }
  for (Index i = 0; i < rows; ++i) writeBlame(blame.row(i), results, i);
}

}  // namespace pca
