// A site for every cell, summed by matrix products.
#pragma once

#include "core/latent/sites/site_sums.h"

namespace pca {

template <class T>
class DenseSites final : public SiteSums<T> {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  DenseSites(Backend& lane, Index d, Index tileRows)
      : lane_(lane), ops_(lane.in<T>()), weights_(lane, tileRows, d), targets_(lane, tileRows, d) {}

  void setSites(const TileCells& cells, In moments, const SiteForms<T>& forms,
                DeviceView<double> bounds) override {
    isMasked_ = forms.likelihood.traits.hasMaskWeights;
    forms.likelihood.setSites(lane_, cells, moments, forms,
                              {weights(cells.rows), targets(cells.rows), bounds});
  }

  void sumOverRows(const PackedModel<T>& model, Out moments, Out rhs) override {
    timesWeights(yes, model.products, false, moments, moments.cols);
    ops_.gemm(no, yes, 1, model.weightedV.address ? model.weightedV : model.v, targets(moments.cols), 0, rhs);
  }

  void addOverColumns(In moments, PartialStatistics& partial) override {
    const Index rows = moments.cols;
    addInDouble<T>(lane_, partial.curvature,
                   [&](bool adds, Out c) { timesWeights(no, moments, adds, c, rows); });
    addProductInDouble<T>(lane_, no, lastRows(moments, partial.targets.rows), targets(rows), partial.targets);
  }

  void addNestedLikelihoods(const TileCells& cells, const PackedModel<T>& model, In means,
                            DeviceView<double> sums) override {
    forNestedLogits<T>(lane_, means, model.v, weights(cells.rows), [&](Index i) {
      lane_.latent<T>().addLogLikelihood(cells, weights(cells.rows),
                                         sums.rowRange(i, 1).colRange(0, cells.rows));
    });
  }

  // They serve as scratch space too.
  Out weights(Index rows) const { return weights_.rowRange(0, rows); }
  Out targets(Index rows) const { return targets_.rowRange(0, rows); }

 private:
  // c = a * op(the sites' weights), or with `adds` c += that.
  void timesWeights(Transpose tb, In a, bool adds, Out c, Index rows) {
    if (isMasked_) return lane_.latent<T>().maskedSums(tb, a, weights(rows), adds, c);
    ops_.gemm(no, tb, 1, a, weights(rows), adds, c);
  }

  Backend& lane_;
  TypedAlgebra<T>& ops_;
  const DeviceArray<T> weights_, targets_;
  // Whether the current sites' weights are all 0 or 1.
  bool isMasked_ = false;
};

}  // namespace pca
