// A caller's rows, of any type and layout, and their conversion into the forms that tasks read.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "core/sparse/sparse_rows.h"

namespace pca {

// Cell (i, j) is element offset + i * rowStep + c * colStep, where c is columns[j], or j without `columns`.
struct InputCells {
  std::span<const char> bytes;
  Element type;
  Index offset, rowStep, colStep;
  std::span<const std::int32_t> columns;

  static InputCells of(HostRows x) {
    return {{static_cast<const char*>(x.address), static_cast<std::size_t>(x.bytes())},
            x.element,
            0,
            x.cols,
            1,
            {}};
  }
};

// Compressed rows. `indices` and `values` are one column each, and begin with the entry at starts[0].
struct InputEntries {
  std::span<const double> starts;
  InputCells indices;
  // Without them, each entry is 1.
  std::optional<InputCells> values;
  // The caller's own number of columns and, where they are matched by name, each one's feature or -1.
  Index cols;
  std::span<const std::int32_t> features;
  Absent absent;
  // For messages.
  Index firstRow;
};

// A checked copy of some rows' entries, in the order that they came in.
struct EntryRun {
  std::vector<std::int32_t> starts{0}, columns;
  std::vector<double> values;

  Index rows() const { return std::ssize(starts) - 1; }
  GivenEntries rowRange(Index first, Index count) const {
    return {std::span(starts).subspan(first, count + 1), columns, values};
  }
};

inline Error inputShrank() {
  return {Code::invalidInput,
          "The input shrank during the call. Do not transfer or resize its buffer until the call settles."};
}

// No method leaves a thread reading the caller's memory. Each throws if that is shorter than it was said to
// be.
struct GivenRows {
  std::variant<InputCells, InputEntries> cells;
  Index rows, cols;

  // A type that holds them exactly once they are dense.
  Element denseType() const;
  // Whether float32 holds every value that was given.
  bool fitsFloat32() const;
  // How many rows one copy should take, so as not to hold the caller's thread.
  Index rowsPerCopy() const;

  // The caller's own memory, if tasks can read it as it is.
  std::optional<HostRows> inPlace(Index count) const;
  // The first rows. `to` is of denseType(), float32 or float64.
  void copyTo(HostOutput to, int threads) const;
  // The first rows, and at least one: all of them if they are sparse, and their absent cells mean the same.
  EntryRun entries(Absent absent) const;
};

}  // namespace pca
