// Binary cells under the Jaakkola-Jordan bound, as in Tipping (1999).
#pragma once

#include "core/latent/likelihoods/binary.h"
#include "core/latent/packed_model.h"
#include "core/latent/tensors.h"
#include "core/sparse/device_rows.h"

namespace pca {

class TippingBound final : public BinaryLikelihood {
 public:
  constexpr TippingBound() : BinaryLikelihood(Likelihood::tippingBound, SiteAccuracy::lowerBound, 0.9) {}

  void setSites(Backend& lane, DeviceRows cells, DeviceView<const double> moments,
                const SiteForms<double>& forms, const TileSites<double>& sites) const override {
    lane.latent64().logisticWeights(cells, moments, forms.quadraticForms, sites.weights, sites.targets,
                                    sites.bounds);
  }
  void setSites(Backend& lane, DeviceRows cells, DeviceView<const float> moments,
                const SiteForms<float>& forms, const TileSites<float>& sites) const override {
    lane.latent32().logisticWeights(cells, moments, forms.quadraticForms, sites.weights, sites.targets,
                                    sites.bounds);
  }
  void setEntrySites(Backend& lane, DeviceCsr cells, DeviceView<const double> moments,
                     const SiteForms<double>& forms, const TileSites<double>& sites) const override {
    lane.sparse().sampleProduct(cells, transposed(lane, moments), forms.quadraticForms, sites.weights);
    lane.sparse().entrySites(SiteKind::logistic, cells, {}, sites.weights, sites.targets, sites.bounds);
  }

  bool matches(const ModelState& state) const override { return !hasWeightPosterior(state); }
};

}  // namespace pca
