#include "core/linear/row_runs.h"

#include "core/small_matrices.h"

namespace pca {

Index RowRuns::runOf(Index row) const {
  return std::ranges::upper_bound(runs_, row, {}, &Run::end) - runs_.begin();
}

DeviceMatrix RowRuns::sample(Backend& backend, DeviceView<const double> root, const Centring& mean,
                             Index most) const {
  const Index d = root.cols, step = ceilDiv(root.rows, most);
  HostMatrix shifts(std::ssize(runs_), d);
  for (Index r = 0; r < shifts.rows; ++r) {
    for (Index j = 0; j < d; ++j)
      shifts[r][j] =
          ((runs_[r].origin[j] - mean.origin[j]) + (runs_[r].offset[j] - mean.offset[j])) * mean.factor[j];
  }

  std::vector<Index> order(root.rows);
  std::iota(order.begin(), order.end(), 0);
  if (step > 1) {
    // Rows are taken at even steps along a fixed direction, so their cells choose them and their places do
    // not.
    const HostMatrix direction = gaussianMatrix(1, d, 0);
    const Vector ofRuns = shifts * direction.row(0);
    Vector along = toHost(backend, product(backend, toDevice(backend, direction), root, yes).view()).values;
    for (Index i = 0; i < root.rows; ++i) along[i] += ofRuns[runOf(i)];
    std::ranges::sort(order, {}, [&](Index i) { return along[i]; });
  }

  DeviceMatrix chosen(backend, root.rows / step, d);
  HostMatrix membership(chosen.rows, shifts.rows);
  for (Index i = 0; i < chosen.rows; ++i) {
    const Index row = order[i * step + step / 2];
    backend.copy(asBytes(root.rowRange(row, 1)), asBytes(chosen.rowRange(i, 1)));
    membership[i][runOf(row)] = 1;
  }
  if (shifts.rows > 1)
    backend.float64().gemm(no, no, 1, toDevice(backend, membership), toDevice(backend, shifts), 1, chosen);
  return chosen;
}

}  // namespace pca
