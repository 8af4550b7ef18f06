// One tile's sites, and the sums over them. The ways to hold them differ in which cells they visit.
#pragma once

#include "backend/formulas.h"
#include "core/latent/packed_model.h"
#include "core/latent/tile_cells.h"
#include "core/sparse/device_rows.h"

namespace pca {

// One run of tiles' share of a pass's additive statistics.
struct PartialStatistics {
  PartialStatistics(const Context& context, Index k, Index d, Index tileRows)
      : curvature(zerosByColumn(context, packedSize(k + 1), d)),
        targets(zerosByColumn(context, k + 1, d)),
        moments(zeros<double>(context.backend, packedSize(k + 1), 1)),
        bounds(zeros<double>(context.backend, 1, tileRows)) {}

  // Each column's packed normal equations, and their right-hand side. By entries, both are transposed.
  DeviceMatrix curvature, targets;
  DeviceMatrix moments;
  DeviceMatrix bounds;
  // Only once rows are assessed.
  DeviceMatrix likelihoods;
  // Where zeros are summed, the first two still lack a row of these cells for every row.
  Vector commonZeros;

 private:
  static DeviceMatrix zerosByColumn(const Context& context, Index rows, Index d) {
    return context.worksByEntries() ? zeros<double>(context.backend, d, rows)
                                    : zeros<double>(context.backend, rows, d);
  }
};

// `moments` have a column for each row: its packed E[(z, 1)(z, 1)'].
template <class T>
class SiteSums {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  virtual ~SiteSums() = default;

  // `bounds` becomes each row's sum of its cells' terms. The cells and forms must last until the next call.
  virtual void setSites(const TileCells& cells, In moments, const SiteForms<T>& forms,
                        DeviceView<double> bounds) = 0;
  // For each row, the sum over its sites of weight * E[v * v'], and of target * E[v].
  virtual void sumOverRows(const PackedModel<T>& model, Out moments, Out rhs) = 0;
  virtual void addOverColumns(In moments, PartialStatistics& partial) = 0;
  // Row i of `sums` gains each row's log-likelihood under the bias and the first i + 1 components, given its
  // E[(z, 1)]. It uses up the sites. Only binary cells need it.
  virtual void addNestedLikelihoods(const TileCells&, const PackedModel<T>&, In /*means*/,
                                    DeviceView<double> /*sums*/) {}
};

template <class View>
View lastRows(View a, Index count) {
  return a.rowRange(a.rows - count, count);
}
template <class View>
View lastCols(View a, Index count) {
  return a.colRange(a.cols - count, count);
}

// Sums across tiles are in double. product(adds, c) sets c, or with `adds` adds to it.
template <class T, class Product>
void addInDouble(Backend& lane, DeviceView<double> total, Product product) {
  if constexpr (std::is_same_v<T, double>) {
    product(true, total);
  } else {
    const DeviceArray<T> part(lane, total.rows, total.cols);
    product(false, part.view());
    lane.in<T>().accumulate(part, total);
  }
}

// total += a * op(b).
template <class T>
void addProductInDouble(Backend& lane, Transpose tb, DeviceView<const T> a, DeviceView<const T> b,
                        DeviceView<double> total) {
  addInDouble<T>(lane, total,
                 [&](bool adds, DeviceView<T> c) { lane.in<T>().gemm(no, tb, 1, a, b, adds, c); });
}

// then(i) for each component i, once `logits` are those of the bias and the first i + 1 components.
template <class T, class Then>
void forNestedLogits(Backend& lane, DeviceView<const T> means, DeviceView<const T> v, DeviceView<T> logits,
                     Then then) {
  const Index k = means.rows - 1;
  const auto addTerm = [&](Index i, T beta) {
    lane.in<T>().gemm(yes, no, 1, means.rowRange(i, 1), v.rowRange(i, 1), beta, logits);
  };
  addTerm(k, 0);
  for (Index i = 0; i < k; ++i) {
    addTerm(i, 1);
    then(i);
  }
}

}  // namespace pca
