#include "core/latent/posterior_tensors.h"

#include "core/latent/attribute_units.h"
#include "core/latent/expansion.h"

namespace pca {

CoordinateChange makeCanonical(Backend& backend, const LatentOptions& options, const ColumnCounts& counts,
                               WeightPosterior& posterior) {
  const Index k = posterior.k();
  const AttributeUnits units(options, counts, posterior.frame, posterior.noisePrecisions());
  const HostMatrix whitened = withColumnsScaled(
      transposed(posterior.priors.latentRoot) * topLeft(posterior.v, k, posterior.v.cols), units.factors);
  const HostMatrix rotation = orthogonalisingRotation(backend, whitened);
  HostMatrix weights = rotation * whitened;
  const Vector signs = fixSigns(weights),
               variances = tabulate(k, [&](Index i) { return units.varianceAlong(weights.row(i)); });
  std::vector<Index> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return variances[i]; });
  HostMatrix sorted(k, k);
  for (Index i = 0; i < k; ++i) addInto(sorted.row(i), rotation.row(order[i]), signs[order[i]]);
  const CoordinateChange change = posterior.changeTo(sorted);
  posterior.apply(backend, change);
  return change;
}

void dropUnsupported(Backend& backend, double rows, WeightPosterior& posterior) {
  if (std::ranges::max(posterior.relevanceAxes(backend, rows).strength) > kNoStrength) return;
  std::fill_n(posterior.v[0], posterior.k() * posterior.v.cols, 0.0);
  // Nor may the weights' covariance with the bias move a score.
  for (Index i = 0; i < posterior.k(); ++i)
    std::ranges::fill(posterior.covariances.row(packedAt(posterior.k(), i)), 0.0);
}

void concludePosterior(Backend& backend, const LatentOptions& options, const ColumnCounts& counts,
                       double rows, WeightPosterior& posterior) {
  const HostMatrix supported = posterior.relevanceAxes(backend, rows).strongerThan(kNoStrength);
  if (supported.rows < posterior.k()) posterior.apply(backend, posterior.changeTo(supported));
  makeCanonical(backend, options, counts, posterior);
  dropUnsupported(backend, rows, posterior);
}

ModelState posteriorTensors(const Context& context, const LatentOptions& options,
                            const WeightPosterior& canonical, const SufficientStatistics& statistics,
                            const Priors& priors) {
  const Index k = options.choosesComponents ? canonical.k() : options.nComponents;
  ModelState state =
      modelOf(canonical.likelihood).tensors(context, options, canonical.parameters(), statistics, k);
  state.set("weightCovariances", canonical.covariances);
  state.set("resume.priors", priors.flattened());
  return state;
}

}  // namespace pca
