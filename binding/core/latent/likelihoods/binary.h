// What the likelihoods of binary cells share: P(x = 1) = sigmoid(eta), their start and their tensors.
#pragma once

#include "core/latent/likelihoods/likelihood.h"

namespace pca {

class BinaryLikelihood : public LikelihoodModel {
 public:
  StartingPoint start(const Context& context, const LatentOptions& options, const CellTiles& table, Index k,
                      const Vector& counted) const final;

  void applyInverseLink(Backend& lane, DeviceView<double> etas) const final { lane.latent64().sigmoid(etas); }
  void applyInverseLink(Backend& lane, DeviceView<float> etas) const final { lane.latent32().sigmoid(etas); }
  Vector informationAtBias(const Parameters& parameters) const final;

  ModelState tensors(const Context& context, const LatentOptions& options, const Parameters& canonical,
                     const SufficientStatistics& assessed, Index k) const final;
  Parameters read(const ModelState& state, Index k) const final;

 protected:
  // At the start, the factors explain at most `mostCommunality` of a column's variance.
  constexpr BinaryLikelihood(Likelihood name, SiteAccuracy sites, double mostCommunality)
      : LikelihoodModel({.name = name,
                         .hasRealCells = false,
                         .sites = sites,
                         .hasMaskWeights = false,
                         .leastStrength = 0.3}),
        mostCommunality_(mostCommunality) {}
  ~BinaryLikelihood() = default;

 private:
  const double mostCommunality_;
};

}  // namespace pca
