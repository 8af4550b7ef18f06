// Which columns' zeros each tile of rows takes. A column with period p is in one of every p tiles, where its
// sites count p times, so every sum stays unbiased. Columns with many ones matter most, and have short
// periods.
#pragma once

#include "core/latent/parameters.h"

namespace pca {

// Few, so that a column's zeros come from many parts of the table.
constexpr Index kDrawnTileRows = 64;
// A tile takes about so many columns for each entry of its average row, and at least so many in all.
constexpr double kDrawnForEachEntry = 24, kLeastDrawn = 256;

// Powers of two. None if the table is small, or so full that drawing would save little.
Vector drawPeriods(const ColumnCounts& counts);

class ColumnDraw {
 public:
  struct Group {
    double period;
    std::vector<Index> columns;
  };

  ColumnDraw() = default;
  explicit ColumnDraw(const Parameters& parameters);

  // The first group has period 1, and holds `certain` too, which must be in rising order. Its own columns
  // rise.
  std::vector<Group> ofTile(std::uint64_t tile, const std::vector<Index>& certain) const;

 private:
  // All the columns of each period, shuffled.
  std::vector<Group> groups_;
};

}  // namespace pca
