// Real cells with Gaussian noise: probabilistic PCA, or with a noise for each column, factor analysis.
#pragma once

#include "core/latent/packed_model.h"
#include "core/latent/tensors.h"

namespace pca {

// The noise precisions are folded into the model, which leaves every observed cell a weight of 1.
class GaussianLikelihood final : public LikelihoodModel {
 public:
  constexpr GaussianLikelihood()
      : LikelihoodModel({.name = Likelihood::gaussian,
                         .hasRealCells = true,
                         .sites = SiteAccuracy::exact,
                         .hasMaskWeights = true,
                         .leastStrength = 1.5}) {}

  StartingPoint start(const Context& context, const LatentOptions& options, const CellTiles& table, Index k,
                      const Vector& counted) const override;

  void setSites(Backend& lane, DeviceRows cells, DeviceView<const double>, const SiteForms<double>& forms,
                const TileSites<double>& sites) const override {
    lane.latent64().gaussianSites(cells, forms.columns, sites.weights, sites.targets, sites.bounds);
  }
  void setSites(Backend& lane, DeviceRows cells, DeviceView<const float>, const SiteForms<float>& forms,
                const TileSites<float>& sites) const override {
    lane.latent32().gaussianSites(cells, forms.columns, sites.weights, sites.targets, sites.bounds);
  }
  void setEntrySites(Backend& lane, DeviceCsr cells, DeviceView<const double>, const SiteForms<double>& forms,
                     const TileSites<double>& sites) const override {
    lane.sparse().entrySites(SiteKind::gaussian, cells, forms.columns, sites.weights, sites.targets,
                             sites.bounds);
  }

  // The link is the identity.
  void applyInverseLink(Backend&, DeviceView<double>) const override {}
  void applyInverseLink(Backend&, DeviceView<float>) const override {}
  Vector informationAtBias(const Parameters& parameters) const override {
    return parameters.countedPrecisions();
  }

  ModelState tensors(const Context& context, const LatentOptions& options, const Parameters& canonical,
                     const SufficientStatistics& assessed, Index k) const override;
  bool matches(const ModelState& state) const override {
    return hasWeightPosterior(state) && !state.has("bias");
  }
  Parameters read(const ModelState& state, Index k) const override;
};

}  // namespace pca
