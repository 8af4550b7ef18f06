#pragma once

#include <optional>

#include "backend/sparse_algebra.h"
#include "core/sparse/sparse_rows.h"

namespace pca {

// One tile: all its cells on the device, or only their shape and its entries.
struct TileCells : DeviceRows {
  TileCells(DeviceRows all) : DeviceRows(all) {}
  TileCells(DeviceCsr observed)
      : DeviceRows{nullptr, Element::float64, observed.rows, observed.cols}, entries(observed) {}
  TileCells(SparseRows x, std::uint64_t number)
      : DeviceRows{nullptr, Element::float64, x.rows, x.cols}, amongZeros(x), number(number) {}

  // Where absent cells are missing.
  std::optional<DeviceCsr> entries;
  // Where they are zeros that are not visited: on the host, with the tile's place in a draw of the columns.
  std::optional<SparseRows> amongZeros;
  std::uint64_t number = 0;
};

}  // namespace pca
