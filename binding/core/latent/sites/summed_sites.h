// Gaussian sites where absent cells are zeros. Every row has the sums of a row of zeros, which its entries
// correct: a value changes a target, and only a gap changes a weight.
#pragma once

#include "backend/cell_formulas.h"
#include "core/latent/sites/site_sums.h"

namespace pca {

class SummedSites final : public SiteSums<double> {
 public:
  SummedSites(Backend& lane, In ones) : lane_(lane), ops_(lane.sparse()), ones_(ones) {}

  void setSites(const TileCells& cells, In, const SiteForms<double>& forms, Out bounds) override {
    const SparseRows x = cells.amongZeros.value();
    const HostMatrix& lists = forms.summed.lists;
    zeros_ = &forms.summed.zeros;
    const auto term = [&](Index j, double y) {
      return gaussianTerm(y, lists[kPrecisionRow][j], lists[kLogNormaliserRow][j]);
    };
    SparseMatrix gaps(x.cols);
    HostMatrix terms(Vector(x.rows, forms.summed.bound));
    for (Index i = 0; i < x.rows; ++i) {
      zeros_->forOwnCells(x, i, [&](Index j, double y) {
        terms.values[i] += (y == y ? term(j, y) : 0) - term(j, zeros_->cells[j]);
        if (y != y) gaps.add(j, -1);
      });
      gaps.endRow();
    }
    lane_.upload(asBytes(std::as_const(terms).view()), asBytes(bounds));
    differences_.emplace(lane_, zeros_->differences(x));
    gaps_.emplace(lane_, gaps);
  }

  void sumOverRows(const PackedModel<double>& model, Out moments, Out rhs) override {
    const auto sum = [&](DeviceCsr own, In byColumn, In ofZeros, Out total) {
      if (own.entries > 0) ops_.transpose(product(lane_, own, byColumn), total);
      lane_.float64().gemm(no, no, 1, ofZeros, ones_.colRange(0, total.cols), own.entries > 0, total);
    };
    sum(*gaps_, model.products, model.productsOfZeros, moments);
    sum(*differences_, model.weightedV, model.targetsOfZeros, rhs);
  }

  void addOverColumns(In moments, PartialStatistics& partial) override {
    if (gaps_->entries > 0) ops_.addTransposedProduct(*gaps_, transposed(lane_, moments), partial.curvature);
    ops_.addTransposedProduct(*differences_, transposed(lane_, lastRows(moments, partial.targets.cols)),
                              partial.targets);
    if (partial.commonZeros.empty()) partial.commonZeros = zeros_->cells;
  }

 private:
  Backend& lane_;
  SparseAlgebra& ops_;
  // At least as long as a tile.
  const In ones_;
  const CommonZeros* zeros_ = nullptr;
  std::optional<DeviceSparse> differences_, gaps_;
};

}  // namespace pca
