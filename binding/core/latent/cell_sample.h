// Evenly spaced rows of a table of real cells, and each column's extremes over all the rows.
#pragma once

#include "core/sparse/sparse_rows.h"
#include "core/vectors.h"

namespace pca {

class CellSample {
 public:
  CellSample(Index cols, Absent absent)
      : rows_(cols, absent), lowest_(cols, INFINITY), highest_(cols, -INFINITY) {}

  // Of float64 cells.
  void add(HostRows x) {
    for (Index i = 0; i < x.rows; ++i) {
      const double* row = static_cast<const double*>(x.address) + i * x.cols;
      for (Index j = 0; j < x.cols; ++j) widen(j, row[j]);
      if (seen_++ % stride_ != 0) continue;
      for (Index j = 0; j < x.cols; ++j) {
        if (row[j] == row[j]) rows_.add(j, row[j]);
      }
      rows_.endRow();
      thinIfFull();
    }
  }

  void add(SparseRows x) {
    x.forEachValue([&](Index j, double value) { widen(j, value); });
    for (Index i = 0; i < x.rows; ++i) {
      if (seen_++ % stride_ != 0) continue;
      rows_.append(x.rowRange(i, 1));
      thinIfFull();
    }
  }

  SparseRows rows() const { return rows_; }
  // Of the stored cells.
  const Vector& lowest() const { return lowest_; }
  const Vector& highest() const { return highest_; }

 private:
  void widen(Index j, double value) {
    lowest_[j] = value < lowest_[j] ? value : lowest_[j];
    highest_[j] = value > highest_[j] ? value : highest_[j];
  }

  void thinIfFull() {
    constexpr Index kMostRows = 2048, kLeastRows = 128, kMostEntries = 1 << 20;
    if (rows_.rows() <= (rows_.entries() > kMostEntries ? kLeastRows : kMostRows)) return;
    const SparseRows all = rows_;
    SparseMatrix half(all.cols, all.absent);
    for (Index i = 0; i < all.rows; i += 2) half.append(all.rowRange(i, 1));
    rows_ = std::move(half);
    stride_ *= 2;
  }

  SparseMatrix rows_;
  Vector lowest_, highest_;
  Index seen_ = 0, stride_ = 1;
};

}  // namespace pca
