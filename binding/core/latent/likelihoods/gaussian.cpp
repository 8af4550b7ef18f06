#include "core/latent/likelihoods/gaussian.h"

#include "core/latent/attribute_units.h"
#include "core/latent/leading_directions.h"
#include "core/latent/start.h"

namespace pca {
namespace {

// With a share p of the cells observed, a scatter matrix keeps p of its diagonal but p^2 of the rest. At a
// small p its top directions would be single columns, from which EM finds a poor maximum. So that excess is
// spread evenly over the diagonal, where it counts as noise.
Vector shiftForGaps(const ColumnCounts& counts) {
  constexpr double kSparseShare = 0.2;
  const double rows = static_cast<double>(counts.rows);
  const auto varying =
      static_cast<double>(std::ranges::count_if(counts.squares, [](double x) { return x > 0; }));
  if (varying == 0) return {};
  const double cells =
      sum(tabulate(counts.cols(), [&](Index j) { return counts.squares[j] > 0 ? counts.observed[j] : 0; }));
  if (cells >= kSparseShare * rows * varying) return {};
  const Vector excess =
      tabulate(counts.cols(), [&](Index j) { return counts.squares[j] * (1 - counts.observed[j] / rows); });
  const double mean = sum(excess) / varying;
  return tabulate(counts.cols(), [&](Index j) { return counts.squares[j] > 0 ? mean - excess[j] : 0; });
}

// The first column for which holds(j), or -1.
double firstColumn(Index cols, const auto& holds) {
  for (Index j = 0; j < cols; ++j) {
    if (holds(j)) return static_cast<double>(j);
  }
  return -1;
}

}  // namespace

// The closed form of probabilistic PCA (Tipping and Bishop, 1999), scaled up for each column's gaps.
StartingPoint GaussianLikelihood::start(const Context& context, const LatentOptions& options,
                                        const CellTiles& table, Index k, const Vector& counted) const {
  const Index d = table.cols();
  Parameters start{traits.name, HostMatrix(k + 1, d)};
  start.frame = table.moments().standardFrame(options.scaling());
  start.counted = counted;
  // In a unit without end, a column's cells are all 0.
  ColumnFrame frame = start.frame;
  for (Index j = 0; j < d; ++j) frame.units[j] /= counted[j];
  const ColumnCounts counts = table.counts(frame);
  const Eigenpairs pairs = leadingDirections(context, k, options.seed, table, frame, shiftForGaps(counts));
  const HostMatrix directions = toHost(context.backend, pairs.vectors.view());
  const double rows = static_cast<double>(counts.rows);
  // With no direction left over, the weakest stands for the noise: from none, the fit would barely move.
  const Index varying = std::ranges::count_if(counts.squares, [](double squares) { return squares > 0; });
  const double noise = k < varying ? meanOfRest(pairs.values, sum(counts.squares), varying)
                                   : pairs.values[std::max<Index>(varying - 1, 0)];
  const Vector strengths = factorStrengths(pairs.values, noise, rows);
  for (Index j = 0; j < d; ++j) {
    const Vector loadings = tabulate(
        k, [&](Index i) { return directions[i][j] * strengths[i] * (rows + 1) / (counts.observed[j] + 1); });
    const double explained = dot(loadings, loadings),
                 variance = counts.squares[j] / std::max(counts.observed[j], 1.0);
    for (Index i = 0; i < k; ++i)
      start.v[i][j] = loadings[i] * (explained > variance ? std::sqrt(variance / explained) : 1);
  }
  // Gaps make that noise too high, and a high one fades real components.
  const double cellNoise = noise * static_cast<double>(d) / std::max(sum(counts.observed), 1.0);
  start.precisions = Vector(d, 1 / std::clamp(cellNoise / 2, 1e-6, 0.5));
  // A direction stands out if it has over twice the variance of the last.
  return {std::move(start),
          std::ranges::count_if(pairs.values, [&](double x) { return x > 2 * pairs.values.back(); })};
}

ModelState GaussianLikelihood::tensors(const Context& context, const LatentOptions& options,
                                       const Parameters& canonical, const SufficientStatistics& statistics,
                                       Index k) const {
  const ColumnCounts& counts = statistics.counts;
  const Index kept = canonical.k(), d = counts.cols();
  const AttributeUnits units(options, counts, canonical.frame, canonical.precisions);
  const ColumnFrame& frame = canonical.frame;
  const HostMatrix weights = withColumnsScaled(topLeft(canonical.v, kept, d), units.factors);

  HostMatrix components(0, d);
  Vector variances(k), scoreScales(k);
  for (Index i = 0; i < kept; ++i) {
    const double norm = std::sqrt(dot(weights.row(i), weights.row(i)));
    if (norm == 0) break;
    components.appendRows(tabulate(d, [&](Index j) { return weights[i][j] / norm; }));
    variances[i] = units.varianceAlong(weights.row(i));
    scoreScales[i] = norm * units.unit;
  }
  const Index live = components.rows;
  completeRows(components, k);
  const double rows = static_cast<double>(counts.rows),
               total = dot(weights.values, weights.values) + sum(units.noise);
  const auto inDataUnits = [&](const Vector& squares, double factor) {
    return tabulate(std::ssize(squares),
                    [&](Index i) { return squares[i] * factor * units.unit * units.unit; });
  };
  const Vector columnNoise = inDataUnits(units.noise, 1);

  ModelState state;
  state.set("components", std::move(components));
  state.set("mean",
            tabulate(d, [&](Index j) { return frame.origins[j] + canonical.v[kept][j] * frame.units[j]; }));
  if (options.scale) state.set("scale", units.divisors);
  state.set("explainedVariance", inDataUnits(variances, rows / std::max(rows - 1, 1.0)));
  state.set("explainedVarianceRatio",
            tabulate(k, [&](Index i) { return total > 0 ? variances[i] / total : 0; }));
  state.set("columnNoise", columnNoise);
  state.set("noiseVariance", sum(columnNoise) / static_cast<double>(d));
  state.set("nSamplesSeen", rows);
  state.set("scoreScales", std::move(scoreScales));
  state.set("weights", canonical.v);
  state.set("columnOrigins", frame.origins);
  state.set("columnUnits", frame.units);
  state.set("noisePrecisions", canonical.precisions);
  if (canonical.limits.areSet()) state.set("cellLimits", canonical.limits.range);
  if (canonical.relations.count() > 0) state.set("relations", canonical.relations.terms);
  state.set("resume.totals", statistics.flattened());
  state.set("diagnosis.liveComponents", static_cast<double>(live));
  state.set("diagnosis.emptyColumn", firstColumn(d, [&](Index j) { return counts.observed[j] == 0; }));
  state.set("diagnosis.dwarfedColumn", firstColumn(d, [&](Index j) {
              return units.deviations[j] > 0 &&
                     std::pow(units.deviations[j] / frame.units[j], 2) < 100 * leastNoise(context.precision);
            }));
  return state;
}

Parameters GaussianLikelihood::read(const ModelState& state, Index k) const {
  const Index d = state.unchecked("components").cols;
  Parameters parameters{.likelihood = traits.name,
                        .v = state.matrix("weights", k + 1, d),
                        .frame = {state.row("columnOrigins", d), state.row("columnUnits", d)},
                        .precisions = state.row("noisePrecisions", d)};
  if (state.has("cellLimits")) parameters.limits = {state.matrix("cellLimits", 2, d)};
  if (state.has("relations")) parameters.relations = {state.matrix("relations", ModelState::kAnySize, d + 2)};
  parameters.counted = parameters.relations.mask(d);
  return parameters;
}

}  // namespace pca
