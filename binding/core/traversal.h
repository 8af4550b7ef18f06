// The two ways through a matrix: block after block on the whole device, or tiles side by side on its lanes.
#pragma once

#include "core/host_rows.h"
#include "core/task.h"

namespace pca {

struct Block {
  HostRows host;
  DeviceRows device;
  Index firstRow;
};

// body(block) for each run of rows of x; size(rowsLeft) gives the next run's length. Each block is staged
// while the one before it is worked on.
template <class Size, class Body>
void forBlocks(const Context& context, Backend& backend, HostRows x, Index firstRow, Size size, Body body) {
  const auto blockAt = [&](Index top) { return x.rowRange(top, size(x.rows - top)); };
  std::unique_ptr<Staged> next = x.rows > 0 ? backend.stage(blockAt(0)) : nullptr;
  for (Index top = 0; top < x.rows;) {
    context.stopIfCancelled();
    const HostRows host = blockAt(top);
    const std::unique_ptr<Staged> current = std::move(next);
    if (top + host.rows < x.rows) next = backend.stage(blockAt(top + host.rows));
    body(Block{host, current->rows(), firstRow + top});
    top += host.rows;
  }
}

// The same for sparse rows, of which one run at a time is made dense.
template <class Size, class Body>
void forBlocks(const Context& context, Backend& backend, SparseRows x, Index firstRow, Size size, Body body) {
  for (Index top = 0; top < x.rows;) {
    context.stopIfCancelled();
    const HostMatrix dense = expanded(x.rowRange(top, size(x.rows - top)));
    const std::unique_ptr<Staged> staged = backend.stage(asRows(dense));
    body(Block{asRows(dense), staged->rows(), firstRow + top});
    top += dense.rows;
  }
}

inline auto atMost(Index rows) {
  return [rows](Index rowsLeft) { return std::min(rows, rowsLeft); };
}

// Shares [0, count) out in fixed runs, so that sums taken run by run have the same bits every time.
// body(lane, run, first, end).
template <class Body>
void shareOut(Backend& backend, Index count, int mostRuns, Body body) {
  const int runs = static_cast<int>(std::min<Index>(count, mostRuns));
  if (runs == 0) return;
  backend.forLanes(
      runs, [&](Backend& lane, int run) { body(lane, run, count * run / runs, count * (run + 1) / runs); });
}

// body(lane, first, count) on runs of a matrix's rows, each a whole number of tiles. Where nothing is summed
// the runs can be short, and a lane that is held up then delays little.
template <class Body>
void shareOutRows(Backend& backend, Index rows, Index tileRows, Body body) {
  const Index tiles = ceilDiv(rows, tileRows), lanes = backend.laneCount();
  const Index runs = lanes == 1 ? 1 : std::min(tiles, 8 * lanes);
  backend.forLanes(narrow(runs), [&](Backend& lane, int run) {
    const Index first = tiles * run / runs * tileRows;
    body(lane, first, std::min(rows, tiles * (run + 1) / runs * tileRows) - first);
  });
}

// The same for a read, whose results the host must then finish(first, count). write(lane, first, count,
// written) calls written(first, count) after each tile. On an asynchronous back end, a tile's results travel
// while the next is worked on, and the host's threads finish them at the end.
template <class Write, class Finish>
void shareOutResults(const Context& context, HostOutput out, Index tileRows, Write write, Finish finish) {
  Backend& backend = context.backend;
  const bool defers = backend.capabilities().isAsynchronous;
  const auto written = [&](Index first, Index count) {
    if (!defers) finish(first, count);
  };
  backend.deferResults(defers);
  try {
    shareOutRows(backend, out.rows, tileRows,
                 [&](Backend& lane, Index first, Index count) { write(lane, first, count, written); });
  } catch (const std::exception&) {
    // Nothing may be written once this has returned.
    backend.deferResults(false);
    throw;
  }
  backend.deferResults(false);
  if (!defers) return;
  const Index run = context.host.tileRows(out.rowBytes());
  shareOutRows(context.host, out.rows, run, [&](Backend&, Index first, Index count) {
    for (Index top = first; top < first + count; top += run) finish(top, std::min(run, first + count - top));
  });
}

// body(lane, first, count) on runs of at most 256 of a wide matrix's columns, each of which has `height`
// numbers. A run then stays in the second cache.
template <class Body>
void shareOutColumns(Backend& host, Index height, Index cols, Body body) {
  constexpr Index kGrain = 8, kLeastSharedCells = 1 << 13;
  const Index lanes = height * cols < kLeastSharedCells ? 1 : host.laneCount();
  const Index width = std::min<Index>(ceilDiv(cols, lanes * kGrain) * kGrain, 256);
  shareOut(host, ceilDiv(cols, width), narrow(lanes == 1 ? 1 : 4 * lanes),
           [&](Backend& lane, int, Index first, Index end) {
             for (Index left = first * width; left < end * width; left += width)
               body(lane, left, std::min(width, cols - left));
           });
}

// The last results of a slice overlap with nothing, so where they travel and are wide, it is several blocks
// long.
inline Index wideResultRows(const Backend& backend, Index blockRows) {
  return (backend.capabilities().isAsynchronous ? 3 : 1) * blockRows;
}

// A block that gives every lane the same number of tiles.
inline Index blockOfTiles(const Backend& backend, Index cols, Index tileRows) {
  const Index round = tileRows * backend.laneCount();
  return std::max<Index>(1, backend.blockRows(cols * 8) / round) * round;
}

}  // namespace pca
