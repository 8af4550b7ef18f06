// The sites of a tile's observed cells, where the others have no entry. It takes the place of TileInference's
// dense products, in time that grows with the entries.
#pragma once

#include "core/latent/packed_model.h"
#include "core/sparse/device_rows.h"

namespace pca {

class EntrySites {
 public:
  using In = DeviceView<const double>;
  using Out = DeviceView<double>;

  explicit EntrySites(Backend& lane) : lane_(lane), ops_(lane.sparse()) {}

  // `cells` must last until the next call.
  void setSites(DeviceCsr cells, In moments, const SiteForms<double>& forms, Out bounds) {
    cells_ = cells;
    if (weights_.cols < std::max<Index>(cells.entries, 1)) {
      weights_ = entryList(lane_, cells);
      targets_ = entryList(lane_, cells);
    }
    forms.likelihood.setEntrySites(lane_, cells, moments, forms, {weights_, targets_, bounds});
  }

  // For each row, the sum over its sites of weight times `products`, and of target times `v`.
  void sumOverRows(In products, In v, Out moments, Out rhs) const {
    ops_.transpose(product(lane_, cells_.with(weights_), products), moments);
    ops_.transpose(product(lane_, cells_.with(targets_), v), rhs);
  }

  // To those of PartialStatistics.
  void addStatistics(In moments, Out curvature, Out targets) const {
    const DeviceMatrix byRow = transposed(lane_, moments);
    ops_.addTransposedProduct(cells_.with(weights_), byRow, curvature);
    ops_.addTransposedProduct(cells_.with(targets_), lastCols(byRow, targets.cols), targets);
  }

  // As TileInference's, and likewise it uses up the sites.
  void addNestedLikelihoods(In means, In v, Out sums) const {
    const DeviceMatrix byRow = transposed(lane_, means);
    Vector isKept(byRow.cols, 1.0);
    for (Index i = sums.rows - 1; i >= 0; isKept[i--] = 0) {
      lane_.scale(byRow, {}, isKept);
      ops_.sampleProduct(cells_, byRow, v, weights_);
      ops_.addEntryLikelihoods(cells_, weights_, sums.rowRange(i, 1).colRange(0, cells_.rows));
    }
  }

 private:
  static Out lastCols(Out a, Index count) { return a.colRange(a.cols - count, count); }

  Backend& lane_;
  SparseAlgebra& ops_;
  DeviceCsr cells_;
  DeviceMatrix weights_, targets_;
};

}  // namespace pca
