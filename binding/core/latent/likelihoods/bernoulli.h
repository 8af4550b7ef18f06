// Binary cells under their expected log-likelihood, with eta taken as Gaussian (Khan and Lin, 2017).
#pragma once

#include "core/latent/likelihoods/binary.h"
#include "core/latent/packed_model.h"
#include "core/latent/tensors.h"
#include "core/sparse/device_rows.h"

namespace pca {

class BernoulliLikelihood final : public BinaryLikelihood {
 public:
  // Newton's steps are safe only from small weights.
  constexpr BernoulliLikelihood() : BinaryLikelihood(Likelihood::bernoulli, SiteAccuracy::local, 0.5) {}

  void setSites(Backend& lane, DeviceRows cells, DeviceView<const double> moments,
                const SiteForms<double>& forms, const TileSites<double>& sites) const override {
    setDenseSites(lane, cells, moments, forms, sites);
  }
  void setSites(Backend& lane, DeviceRows cells, DeviceView<const float> moments,
                const SiteForms<float>& forms, const TileSites<float>& sites) const override {
    setDenseSites(lane, cells, moments, forms, sites);
  }
  void setEntrySites(Backend& lane, DeviceCsr cells, DeviceView<const double> moments,
                     const SiteForms<double>& forms, const TileSites<double>& sites) const override {
    const DeviceMatrix byRow = transposed(lane, moments);
    const Index order = forms.k + 1;
    lane.sparse().sampleProduct(cells, byRow, forms.quadraticForms, sites.weights);
    lane.sparse().sampleProduct(cells, byRow.colRange(byRow.cols - order, order), forms.v, sites.targets);
    lane.sparse().entrySites(SiteKind::bernoulli, cells, {}, sites.weights, sites.targets, sites.bounds);
  }

  void predict(Backend& lane, DeviceView<const double> moments, const SiteForms<double>& forms,
               DeviceView<double> etas, DeviceView<double> scratch) const override {
    takeExpectedSigmoid(lane, moments, forms, etas, scratch);
  }
  void predict(Backend& lane, DeviceView<const float> moments, const SiteForms<float>& forms,
               DeviceView<float> etas, DeviceView<float> scratch) const override {
    takeExpectedSigmoid(lane, moments, forms, etas, scratch);
  }

  // As many balanced cells as would say as much.
  double effectiveCells(double observed, double sum) const override {
    return observed == 0 ? 0 : 4 * sum * (1 - sum / observed);
  }

  bool matches(const ModelState& state) const override {
    return hasWeightPosterior(state) && state.has("bias");
  }

 private:
  template <class T>
  static void setDenseSites(Backend& lane, DeviceRows cells, DeviceView<const T> moments,
                            const SiteForms<T>& forms, const TileSites<T>& sites) {
    const Index order = forms.k + 1;
    lane.in<T>().gemm(yes, no, 1, moments, forms.quadraticForms, 0, sites.weights);
    lane.in<T>().gemm(yes, no, 1, moments.rowRange(moments.rows - order, order), forms.v, 0, sites.targets);
    lane.latent<T>().bernoulliSites(cells, sites.weights, sites.targets, sites.bounds);
  }

  template <class T>
  static void takeExpectedSigmoid(Backend& lane, DeviceView<const T> moments, const SiteForms<T>& forms,
                                  DeviceView<T> etas, DeviceView<T> squares) {
    lane.in<T>().gemm(yes, no, 1, moments, forms.quadraticForms, 0, squares);
    lane.latent<T>().expectedSigmoid(etas, squares);
  }
};

}  // namespace pca
