// The range to which each real column's cells are clipped (winsorised). Under Gaussian noise a few far cells
// would decide the fit, and the gaps of every row would then be filled worse than by the columns' means.
#pragma once

#include "core/latent/cell_sample.h"
#include "core/latent/column_frame.h"
#include "core/task.h"

namespace pca {

// A cell that lies several times as far out as its limit.
struct WildCell {
  Index row = -1, column = -1;
  double value = 0, limit = 0;
  // Its distance beyond the limit, over the width of its column's range.
  double excess = 2;

  void saveTo(ModelState& state) const;
};

struct CellLimits {
  // Tight where a few cells hold much of a column's variance, and otherwise far outside all its cells.
  static CellLimits of(const CellSample& sample, const ColumnMoments& moments);

  bool areSet() const { return range.rows > 0; }
  // Lets go of a column that has outgrown its limits.
  void follow(const ColumnFrame& frame, const ColumnCounts& counts);
  // Moves the limits of each column whose mean has drifted halfway to one of them.
  void recentre(const ColumnFrame& frame);
  // Replaces `wildest` by any cell of these rows that lies further out.
  void findWildest(const Slice& rows, WildCell& wildest) const;

  // Each column's lowest, over its highest. Empty for no limits.
  HostMatrix range;
};

// Where most of a column's or a row's cells lie beyond their limits, the data has moved and none is wild.
enum class Spared { nothing, movedColumns, movedRows };

// The same rows within the limits. It copies them only if a cell has to change.
class ClippedRows {
 public:
  ClippedRows(const Slice& rows, const CellLimits& limits, Spared spared);
  ClippedRows(const ClippedRows&) = delete;

  const Slice& slice() const { return slice_; }

 private:
  Slice slice_;
  Vector values_;
  std::vector<std::int32_t> starts_;
};

}  // namespace pca
