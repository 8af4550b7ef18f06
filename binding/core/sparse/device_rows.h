// Sparse rows in one run of device memory.
#pragma once

#include "core/sparse/sparse_rows.h"

namespace pca {

// The values, then the columns, then the starts, each from a cache line of its own.
class CsrLayout {
 public:
  explicit CsrLayout(SparseRows x) : rows_(x.rows), cols_(x.cols), entries_(x.entries()) {}

  Index entries() const { return entries_; }
  Index bytes() const { return startsAt() + 4 * (rows_ + 1); }

  DeviceCsr at(const void* address) const {
    const char* bytes = static_cast<const char*>(address);
    return {reinterpret_cast<const std::int32_t*>(bytes + startsAt()),
            reinterpret_cast<const std::int32_t*>(bytes + columnsAt()),
            static_cast<const double*>(address),
            rows_,
            cols_,
            entries_};
  }

  void upload(Backend& backend, SparseRows x, void* address) const {
    const auto send = [&](const void* from, Index bytes, Index offset) {
      if (bytes == 0) return;
      backend.upload({static_cast<const char*>(from), 1, bytes, bytes},
                     {static_cast<char*>(address) + offset, 1, bytes, bytes});
    };
    std::vector<std::int32_t> starts(x.starts, x.starts + rows_ + 1);
    for (std::int32_t& start : starts) start -= x.starts[0];
    send(x.values + x.starts[0], 8 * entries_, 0);
    send(x.columns + x.starts[0], 4 * entries_, columnsAt());
    send(starts.data(), 4 * (rows_ + 1), startsAt());
  }

 private:
  Index columnsAt() const { return 64 * ceilDiv(8 * entries_, 64); }
  Index startsAt() const { return columnsAt() + 64 * ceilDiv(4 * entries_, 64); }

  Index rows_, cols_, entries_;
};

class DeviceSparse : public DeviceCsr {
 public:
  DeviceSparse(Backend& backend, SparseRows x) : memory_(backend, CsrLayout(x).bytes()) {
    CsrLayout(x).upload(backend, x, memory_.address());
    DeviceCsr::operator=(CsrLayout(x).at(memory_.address()));
  }

  // Of rows that outlast it, which a back end on the host can read where they lie.
  static DeviceSparse ofLasting(Backend& backend, SparseRows x) {
    if (!backend.capabilities().sharesHostMemory) return {backend, x};
    DeviceSparse borrowed;
    borrowed.memory_ = Allocation(backend, 4 * (x.rows + 1));
    auto* starts = static_cast<std::int32_t*>(borrowed.memory_.address());
    for (Index i = 0; i <= x.rows; ++i) starts[i] = x.starts[i] - x.starts[0];
    static_cast<DeviceCsr&>(borrowed) = {
        starts, x.columns + x.starts[0], x.values + x.starts[0], x.rows, x.cols, x.entries()};
    return borrowed;
  }

 private:
  DeviceSparse() = default;

  Allocation memory_;
};

// Rows in tiles of about `tileEntries` entries, each a matrix of its own.
class SparseTiles {
 public:
  SparseTiles(Backend& backend, SparseRows x, Index tileEntries) {
    const auto bytesOf = [](SparseRows part) { return 64 * ceilDiv(CsrLayout(part).bytes(), 64); };
    std::vector<SparseRows> parts;
    Index bytes = 0;
    for (Index first = 0, end = 0; first < x.rows; first = end) {
      end =
          std::lower_bound(x.starts + first + 1, x.starts + x.rows, x.starts[first] + tileEntries) - x.starts;
      bytes += bytesOf(parts.emplace_back(x.rowRange(first, end - first)));
    }
    memory_ = Allocation(backend, bytes);
    char* address = static_cast<char*>(memory_.address());
    for (const SparseRows& part : parts) {
      CsrLayout(part).upload(backend, part, address);
      tiles_.push_back(CsrLayout(part).at(address));
      address += bytesOf(part);
    }
  }

  Index count() const { return std::ssize(tiles_); }
  DeviceCsr operator[](Index tile) const { return tiles_[tile]; }

 private:
  Allocation memory_;
  std::vector<DeviceCsr> tiles_;
};

// Room for a value for each entry.
inline DeviceMatrix entryList(Backend& backend, DeviceCsr pattern) {
  return DeviceMatrix(backend, 1, std::max<Index>(pattern.entries, 1));
}

inline DeviceMatrix product(Backend& backend, DeviceCsr a, DeviceView<const double> b) {
  DeviceMatrix c(backend, a.rows, b.cols);
  backend.sparse().sparseProduct(a, b, c);
  return c;
}

inline DeviceMatrix transposed(Backend& backend, DeviceView<const double> a) {
  DeviceMatrix t(backend, a.cols, a.rows);
  backend.sparse().transpose(a, t);
  return t;
}

}  // namespace pca
