// A latent model's data, held in tiles.
#pragma once

#include "core/latent/cell_limits.h"
#include "core/latent/cells.h"
#include "core/latent/entry_tallies.h"
#include "core/latent/spillable_buffer.h"
#include "core/latent/tile_cells.h"
#include "core/sparse/device_rows.h"

namespace pca {

inline Index latentBlockRows(const Context& context, Index cols, Index tileRows) {
  constexpr Index kUsualEntriesPerRow = 128;
  return blockOfTiles(context.backend, context.worksByEntries() ? kUsualEntriesPerRow : cols, tileRows);
}

// Sparse rows stay sparse. Where their absent zeros are visited, each tile is made dense while it is worked
// on.
class CellTiles {
 public:
  CellTiles(const Context& context, Index cols, Index tileRows, bool areReal);

  void add(const Slice& slice);
  // Of real cells, keeps a sample of those that are added from now on.
  void startSample();
  const CellSample& sample() const { return sample_.value(); }
  // Holds its real cells anew, within the limits, and ends the sample.
  WildCell clip(const CellLimits& limits);
  // Lets go of the cells, but not of their counts.
  void dropTiles();

  // Binary cells need no frame.
  ColumnCounts counts(const ColumnFrame& frame) const {
    return areReal_ ? moments().countsIn(frame) : tallies_ ? tallies_->counts() : counts_;
  }
  ColumnMoments moments() const { return tallies_ ? tallies_->moments() : moments_; }
  Index rows() const { return counts_.rows; }
  Index cols() const { return counts_.cols(); }
  bool areReal() const { return areReal_; }
  Index tileRows() const { return tileRows_; }
  Index tileCount() const { return std::ssize(tiles_); }
  Index rowsOf(Index tile) const { return tiles_[tile].rows; }
  double bytes() const { return bytes_; }
  // The work of a sweep, in rows that have a site in every column.
  Index fullRows() const;

  // Shares the tiles out in at most `mostRuns` runs. Each run calls begin(lane, runIndex) for a
  // function, which it then calls with each of its tiles' number and cells.
  template <class Begin>
  void sweep(int mostRuns, Begin begin) const {
    shareOut(context_.backend, tileCount(), mostRuns, [&](Backend& lane, int index, Index first, Index end) {
      auto visitTile = begin(lane, index);
      for (Index i = first; i < end; ++i) {
        context_.stopIfCancelled();
        const SpillableBuffer::Visit visit =
            tiles_[i].cells ? tiles_[i].cells->read(lane) : SpillableBuffer::Visit();
        Allocation expansion;
        visitTile(i, cellsOf(lane, tiles_[i], visit.address, expansion));
      }
    });
  }

 private:
  struct Tile {
    std::optional<SpillableBuffer> cells;
    Element element;
    Index rows;
    // Of sparse rows, with where they start and the fold that their slice hides.
    std::optional<CsrLayout> layout = {};
    Index firstRow = 0;
    std::optional<Fold> hidden = {};
    // Where they are needed on the host.
    std::optional<SparseMatrix> entries = {};
  };

  void store(HostRows cells, DeviceRows resident);
  void addSparse(const Slice& slice);
  // The result may lie in `expansion`.
  TileCells cellsOf(Backend& lane, const Tile& tile, const void* address, Allocation& expansion) const;

  const Context context_;
  const Index tileRows_;
  const bool areReal_;
  ColumnCounts counts_;
  ColumnMoments moments_;
  // In place of those two, for sparse rows.
  std::optional<EntryTallies> tallies_;
  std::optional<CellSample> sample_;
  // From the first tile's entries, so that shards and batches do not all start with the same draw.
  std::optional<std::uint64_t> firstNumber_;
  std::vector<Tile> tiles_;
  double bytes_ = 0;
};

}  // namespace pca
