// Compressed sparse rows on the host. Within a row the columns rise, and none comes twice.
#pragma once

#include <optional>

#include "backend/buffers.h"

namespace pca {

// What a cell with no entry is. An entry of NaN is a missing cell too, and is stored only under `zero`.
enum class Absent { zero, missing };

// Rows of a SparseMatrix. Row i has the entries from starts[i] up to starts[i + 1].
struct SparseRows {
  const std::int32_t* starts;
  const std::int32_t* columns;
  const double* values;
  Index rows, cols;
  Absent absent;

  Index entries() const { return starts[rows] - starts[0]; }
  std::span<const double> allValues() const { return {values + starts[0], values + starts[rows]}; }
  SparseRows rowRange(Index first, Index count) const {
    return {starts + first, columns, values, count, cols, absent};
  }

  // visit(row, column, value) for each entry, in order.
  template <class Visit>
  void forEach(Visit visit) const {
    for (Index i = 0; i < rows; ++i) {
      for (Index e = starts[i]; e < starts[i + 1]; ++e) visit(i, Index{columns[e]}, values[e]);
    }
  }
  // The same without the row, which is quicker, as the end of a short row is hard to predict.
  template <class Visit>
  void forEachValue(Visit visit) const {
    for (Index e = starts[0], end = starts[rows]; e < end; ++e) visit(Index{columns[e]}, values[e]);
  }
};

// Rows as a caller gave them: in any order within each, and perhaps with duplicates.
struct GivenEntries {
  std::span<const std::int32_t> starts, columns;
  std::span<const double> values;

  // The same rows, if they need no sorting and no entry has to go.
  std::optional<SparseRows> asTheyAre(Index cols, Absent absent) const;
};

class SparseMatrix {
 public:
  static constexpr Index kEntryBytes = 12;

  explicit SparseMatrix(Index cols = 0, Absent absent = Absent::zero) : cols_(cols), absent_(absent) {}
  // The cells of `dense` that are not absent.
  SparseMatrix(const HostMatrix& dense, Absent absent);

  void reserve(Index entries) {
    columns_.reserve(entries);
    values_.reserve(entries);
  }
  // To the open row, in rising order of column.
  void add(Index column, double value) {
    columns_.push_back(static_cast<std::int32_t>(column));
    values_.push_back(value);
  }
  void endRow();
  void append(SparseRows more);
  // Sorts each row, and adds up its duplicates or, where absent cells are missing, refuses them.
  void appendGiven(const GivenEntries& given, Index firstRow);

  Index rows() const { return std::ssize(starts_) - 1; }
  Index entries() const { return std::ssize(values_); }
  double bytes() const { return static_cast<double>(kEntryBytes * entries() + 4 * rows()); }
  SparseRows view() const {
    return {starts_.data(), columns_.data(), values_.data(), rows(), cols_, absent_};
  }
  operator SparseRows() const { return view(); }

  friend SparseMatrix transposed(SparseRows x);

 private:
  Index cols_;
  Absent absent_;
  std::vector<std::int32_t> starts_{0}, columns_;
  std::vector<double> values_;
};

SparseMatrix transposed(SparseRows x);

// With NaN for missing.
HostMatrix expanded(SparseRows x);

// Throws at the first cell that is infinite or missing.
void requireFinite(SparseRows x, Index firstRow);

}  // namespace pca
