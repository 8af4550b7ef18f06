// The sites of a tile's observed cells, where the others have no entry.
#pragma once

#include "core/latent/sites/site_sums.h"

namespace pca {

class EntrySites final : public SiteSums<double> {
 public:
  explicit EntrySites(Backend& lane) : lane_(lane), ops_(lane.sparse()) {}

  void setSites(const TileCells& cells, In moments, const SiteForms<double>& forms, Out bounds) override {
    cells_ = cells.entries.value();
    if (weights_.cols < std::max<Index>(cells_.entries, 1)) {
      weights_ = entryList(lane_, cells_);
      targets_ = entryList(lane_, cells_);
    }
    forms.likelihood.setEntrySites(lane_, cells_, moments, forms, {weights_, targets_, bounds});
  }

  void sumOverRows(const PackedModel<double>& model, Out moments, Out rhs) override {
    ops_.transpose(product(lane_, cells_.with(weights_), model.products), moments);
    ops_.transpose(product(lane_, cells_.with(targets_), model.weightedV.address ? model.weightedV : model.v),
                   rhs);
  }

  void addOverColumns(In moments, PartialStatistics& partial) override {
    const DeviceMatrix byRow = transposed(lane_, moments);
    ops_.addTransposedProduct(cells_.with(weights_), byRow, partial.curvature);
    ops_.addTransposedProduct(cells_.with(targets_), lastCols(byRow.view(), partial.targets.cols),
                              partial.targets);
  }

  void addNestedLikelihoods(const TileCells&, const PackedModel<double>& model, In means, Out sums) override {
    const DeviceMatrix byRow = transposed(lane_, means);
    Vector isKept(byRow.cols, 1.0);
    for (Index i = sums.rows - 1; i >= 0; isKept[i--] = 0) {
      lane_.scale(byRow, {}, isKept);
      ops_.sampleProduct(cells_, byRow, model.v, weights_);
      ops_.addEntryLikelihoods(cells_, weights_, sums.rowRange(i, 1).colRange(0, cells_.rows));
    }
  }

 private:
  Backend& lane_;
  SparseAlgebra& ops_;
  DeviceCsr cells_;
  DeviceMatrix weights_, targets_;
};

}  // namespace pca
