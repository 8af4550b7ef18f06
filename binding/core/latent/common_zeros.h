// Real cells as differences from a row of zeros, so that a sparse row's sums need only its entries.
#pragma once

#include "core/latent/column_frame.h"
#include "core/sparse/sparse_rows.h"

namespace pca {

struct CommonZeros {
  CommonZeros() = default;
  explicit CommonZeros(const ColumnFrame& frame) : frame(frame), cells(frame.origins.size()) {
    // Further out, taking a zero off again would cost a cell its digits. Such a column has next to no zeros.
    constexpr double kFarthestZero = 256;
    for (Index j = 0; j < std::ssize(cells); ++j) {
      const double zero = -frame.origins[j] / frame.units[j];
      if (std::abs(zero) <= kFarthestZero)
        cells[j] = zero;
      else
        outright.push_back(j);
    }
  }

  // visit(column, cell) for each of a row's entries, and for the zeros of the outright columns, in order. The
  // cell is in standard units, or NaN.
  template <class Visit>
  void forOwnCells(SparseRows x, Index row, Visit visit) const {
    const auto take = [&](Index j, double value) {
      visit(j, (value - frame.origins[j]) * (1 / frame.units[j]));
    };
    auto next = outright.begin();
    x.rowRange(row, 1).forEachValue([&](Index j, double value) {
      for (; next != outright.end() && *next <= j; ++next) {
        if (*next < j) take(*next, 0);
      }
      take(j, value);
    });
    for (; next != outright.end(); ++next) take(*next, 0);
  }

  // The rows in standard units, with 0 for missing, are these plus `cells` in every row.
  SparseMatrix differences(SparseRows x) const {
    SparseMatrix rows(x.cols);
    rows.reserve(x.entries());
    for (Index i = 0; i < x.rows; ++i) {
      forOwnCells(x, i, [&](Index j, double y) { rows.add(j, (y == y ? y : 0) - cells[j]); });
      rows.endRow();
    }
    return rows;
  }

  ColumnFrame frame;
  // A zero of each column in standard units, but 0 for those that are taken outright, in rising order.
  Vector cells;
  std::vector<Index> outright;
};

}  // namespace pca
