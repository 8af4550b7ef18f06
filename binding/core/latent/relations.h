// Columns that are exact combinations of others, such as a duplicate, a total, or the last of 0/1 columns
// that sum to 1. Along such a combination the rows have no noise, and the likeliest model would then have
// none at all. So one column of each says nothing about a row's scores, and is only predicted.
#pragma once

#include "core/latent/cell_sample.h"

namespace pca {

struct Relations {
  // None if over half the columns are such: the table is then of low rank, and does have no noise.
  static Relations of(const CellSample& sample);

  Index count() const { return terms.rows; }
  Index cols() const { return terms.cols - 2; }
  Index redundantColumn(Index relation) const { return static_cast<Index>(terms[relation][cols() + 1]); }
  // Of these columns, 0 for the redundant and 1 for the others.
  Vector mask(Index cols) const;
  // Whether they are whole, and of so many columns.
  bool areValidFor(Index cols) const;
  // Moves the cells of `filled` that `given` lacks as little as makes every relation hold.
  void impose(HostRows given, HostOutput filled) const;

  // For each: the columns' coefficients, the sum that they give, and the redundant column.
  HostMatrix terms;
};

}  // namespace pca
