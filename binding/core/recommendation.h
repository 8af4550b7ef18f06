// The columns that each row lacks, in the order of a model's predictions for them.
#pragma once

#include <cfloat>

#include "core/host_rows.h"
#include "core/sparse/device_rows.h"
#include "core/task.h"

namespace pca {

// A prediction is that of `predictions` * factor[j] + shift[j]. The tile's cells are dense. Its outputs are
// the columns, and then the predictions.
template <class T>
void writeRecommendations(Backend& lane, DeviceView<T> predictions, std::span<const double> factor,
                          std::span<const double> shift, const Slice& tile, bool lacksZeros) {
  const HostRows x = tile.x;
  SparseMatrix held(x.cols);
  withAnyCells(x, [&](const auto* cells) {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index j = 0; j < x.cols; ++j) {
        const double cell = static_cast<double>(cells[i * x.cols + j]);
        if (cell == cell && !(lacksZeros && cell == 0)) held.add(j, 1);
      }
      held.endRow();
    }
  });
  const Allocation memory(lane, checkedBytes(x.rows, x.cols, 8));
  lane.in<T>().restore(predictions, factor, shift, {memory.address(), Element::float64, x.rows, x.cols});
  const Index count = std::min(tile.outputs[0].cols, x.cols);
  const DeviceMatrix largest(lane, x.rows, count), places(lane, x.rows, count);
  lane.sparse().largestInRows({static_cast<double*>(memory.address()), x.rows, x.cols, x.cols},
                              DeviceSparse(lane, held), largest, places);
  const auto found = toHostTogether(lane, largest.view(), places.view());
  const HostMatrix &values = std::get<0>(found), &columns = std::get<1>(found);

  // A prediction of NaN is passed over, so it shows as a list that ends too soon.
  const double most = tile.outputs[1].element == Element::float32 ? FLT_MAX : DBL_MAX;
  for (Index i = 0; i < x.rows; ++i) {
    const Index lacking = std::min(count, x.cols - held.view().rowRange(i, 1).entries());
    if (std::ranges::all_of(values.row(i).first(lacking),
                            [&](double value) { return std::abs(value) <= most; }))
      continue;
    throw Error(Code::numerical, text("The predictions for row ", tile.firstRow + i,
                                      " overflowed. Check the row for values far beyond those fitted."));
  }
  fill(tile.outputs[0], [&](Index i, Index rank) { return rank < count ? columns[i][rank] : -1; });
  fill(tile.outputs[1], [&](Index i, Index rank) { return rank < count ? values[i][rank] : NAN; });
}

}  // namespace pca
