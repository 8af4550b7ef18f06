#include "core/latent/likelihoods/binary.h"

#include "core/latent/leading_directions.h"
#include "core/latent/start.h"
#include "core/latent/tensors.h"

namespace pca {
namespace {

// Matches the cells' leading covariances as item response theory does: each cell is read as a threshold on a
// normal variable, whose loadings then convert to logistic weights.
HostMatrix momentMatchedStart(const Context& context, Index k, std::uint64_t seed, const CellTiles& table,
                              double mostCommunality) {
  constexpr double kLogitPerProbit = 1.7;
  const ColumnCounts counts = table.counts({});
  const Index d = table.cols();
  const double rows = static_cast<double>(counts.rows);
  // Half a count each way keeps a constant or empty column's logit finite.
  const Vector means =
      tabulate(d, [&](Index j) { return (counts.sums[j] + 0.5) / (counts.observed[j] + 1); });
  const Eigenpairs pairs = leadingDirections(context, k, seed, table, {means, Vector(d, 1.0)}, {});
  const HostMatrix directions = toHost(context.backend, pairs.vectors.view());

  const double total =
      sum(tabulate(d, [&](Index j) { return counts.observed[j] * means[j] * (1 - means[j]); }));
  const Vector strengths = factorStrengths(pairs.values, meanOfRest(pairs.values, total, d), rows);

  HostMatrix v(k + 1, d);
  for (Index j = 0; j < d; ++j) {
    const double logit = std::log(means[j] / (1 - means[j])), threshold = logit / kLogitPerProbit;
    const double density = std::exp(-threshold * threshold / 2) / std::sqrt(2 * std::numbers::pi);
    const double slope = std::max(density, means[j] * (1 - means[j])) * (counts.observed[j] + 1) / (rows + 1);
    const Vector loadings = tabulate(k, [&](Index i) { return directions[i][j] * strengths[i] / slope; });
    const double communality = dot(loadings, loadings), capped = std::min(communality, mostCommunality);
    const double stretch = 1 / std::sqrt(1 - capped);
    const double shrink = communality > capped ? std::sqrt(capped / communality) : 1;
    for (Index i = 0; i < k; ++i) v[i][j] = kLogitPerProbit * stretch * shrink * loadings[i];
    v[k][j] = logit * stretch;
  }
  return v;
}

Vector devianceRatios(const SufficientStatistics& statistics) {
  const Vector& likelihoods = statistics.likelihoods;
  const ColumnCounts& counts = statistics.counts;
  // Of predicting each column's mean.
  const double null = sum(tabulate(counts.cols(), [&](Index j) {
    return counts.observed[j] > 0
               ? counts.observed[j] * bernoulliLogLikelihood(counts.sums[j] / counts.observed[j])
               : 0;
  }));
  const double explicable = counts.saturatedLogLikelihood - null;
  // Constant columns leave nothing to explain but rounding.
  const bool varies = explicable > 1e-12 * std::abs(null);
  return tabulate(std::ssize(likelihoods), [&](Index i) {
    return varies ? (likelihoods[i] - (i == 0 ? null : likelihoods[i - 1])) / explicable : 0;
  });
}

}  // namespace

StartingPoint BinaryLikelihood::start(const Context& context, const LatentOptions& options,
                                      const CellTiles& table, Index k, const Vector&) const {
  using Start = LatentOptions::Start;
  if (options.start == Start::given) return {{traits.name, options.givenStart}, k};
  if (options.start == Start::random)
    return {{traits.name, gaussianMatrix(k + 1, table.cols(), options.seed)}, k};
  return {{traits.name, momentMatchedStart(context, k, options.seed, table, mostCommunality_)}, k};
}

Vector BinaryLikelihood::informationAtBias(const Parameters& parameters) const {
  const auto bias = parameters.v.row(parameters.k());
  return tabulate(parameters.cols(), [&](Index j) { return 1 / (2 + 2 * std::cosh(bias[j])); });
}

ModelState BinaryLikelihood::tensors(const Context&, const LatentOptions&, const Parameters& canonical,
                                     const SufficientStatistics& statistics, Index k) const {
  const HostMatrix& v = canonical.v;
  ModelState state;
  writeWeightsAndBias(state, v, k);
  state.set("nSamplesSeen", static_cast<double>(statistics.counts.rows));
  Vector ratios = devianceRatios(statistics);
  ratios.resize(k);
  state.set("explainedDevianceRatio", std::move(ratios));
  state.set("resume.totals", statistics.flattened());
  state.set("diagnosis.liveComponents",
            sum(tabulate(canonical.k(), [&](Index i) { return dot(v.row(i), v.row(i)) > kLeastSignal; })));
  state.set("diagnosis.meanCell", statistics.counts.meanCell());
  state.set("diagnosis.hasFractions", statistics.counts.saturatedLogLikelihood < 0 ? 1.0 : 0.0);
  return state;
}

Parameters BinaryLikelihood::read(const ModelState& state, Index k) const {
  const HostMatrix& components = state.unchecked("components");
  Parameters parameters{traits.name, topLeft(components, k, components.cols)};
  parameters.v.appendRows(state.row("bias", components.cols));
  return parameters;
}

}  // namespace pca
