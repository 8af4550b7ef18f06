#include "core/latent/cell_tiles.h"

#include "core/host_rows.h"

namespace pca {

CellTiles::CellTiles(const Context& context, Index cols, Index tileRows, bool areReal)
    : context_(context), tileRows_(tileRows), areReal_(areReal), counts_(cols, false), moments_(cols) {
  if (context.absent) tallies_.emplace(cols, *context.absent, areReal);
}

void CellTiles::add(const Slice& slice) {
  if (tallies_) return addSparse(slice);
  Backend& backend = context_.backend;
  const Index blockRows = blockOfTiles(backend, cols(), tileRows_);
  for (Index top = 0; top < slice.x.rows; top += blockRows) {
    context_.stopIfCancelled();
    const HostRows block = slice.x.rowRange(top, std::min(blockRows, slice.x.rows - top));
    std::vector<std::optional<EncodedCells>> encoded(ceilDiv(block.rows, tileRows_));
    const Index lanes = std::min<Index>(backend.laneCount(), std::ssize(encoded));
    std::vector<ColumnCounts> laneCounts(lanes, ColumnCounts(cols(), false));
    std::vector<ColumnMoments> laneMoments(areReal_ ? lanes : 0, ColumnMoments(cols()));
    shareOut(
        backend, std::ssize(encoded), backend.laneCount(), [&](Backend&, int lane, Index first, Index end) {
          for (Index i = first; i < end; ++i) {
            const HostRows rows =
                block.rowRange(i * tileRows_, std::min(tileRows_, block.rows - i * tileRows_));
            encoded[i].emplace(rows, slice.firstRow + top + i * tileRows_, areReal_, tileHelpers(context_));
            laneCounts[lane].rows += rows.rows;
            if (areReal_) {
              laneMoments[lane].add(ColumnMoments(encoded[i]->rows()));
            } else {
              encoded[i]->addTo(laneCounts[lane], tileHelpers(context_));
            }
          }
        });
    for (const ColumnCounts& counts : laneCounts) counts_.add(counts);
    for (const ColumnMoments& moments : laneMoments) moments_.add(moments);
    for (Index i = 0; i < std::ssize(encoded); ++i) {
      const HostRows cells = encoded[i]->rows();
      if (sample_) sample_->add(cells);
      store(cells,
            slice.resident.address ? slice.resident.rowRange(top + i * tileRows_, cells.rows) : DeviceRows{});
    }
  }
}

void CellTiles::startSample() {
  if (areReal_) sample_.emplace(cols(), context_.absent.value_or(Absent::missing));
}

WildCell CellTiles::clip(const CellLimits& limits) {
  const Index d = cols();
  bool isAnyBeyond = false;
  for (Index j = 0; j < d; ++j)
    isAnyBeyond |= sample_->lowest()[j] < limits.range[0][j] || sample_->highest()[j] > limits.range[1][j];
  sample_.reset();
  WildCell wildest;
  if (!isAnyBeyond) return wildest;
  std::vector<Tile> tiles = std::exchange(tiles_, {});
  bytes_ = 0;
  counts_ = ColumnCounts(d, false);
  moments_ = ColumnMoments(d);
  if (tallies_) tallies_.emplace(d, *context_.absent, areReal_);
  for (Tile& held : tiles) {
    const Tile tile = std::move(held);
    HostMatrix dense;
    if (!tile.entries) {
      const SpillableBuffer::Visit visit = tile.cells->read(context_.backend);
      dense = toHost(context_.backend,
                     DeviceView<const double>{static_cast<double*>(visit.address), tile.rows, d, d});
    }
    const Slice slice =
        tile.entries ? Slice::of(*tile.entries, rows()) : Slice{asRows(dense), rows(), false, {}};
    limits.findWildest(slice, wildest);
    add(ClippedRows(slice, limits, Spared::nothing).slice());
  }
  return wildest;
}

void CellTiles::store(HostRows cells, DeviceRows resident) {
  Backend& backend = context_.backend;
  bytes_ += static_cast<double>(cells.bytes());
  if (resident.address) {
    // They stay numbers where the host's copy has become bytes.
    SpillableBuffer buffer(backend, resident.bytes());
    if (!buffer.isSpilled()) {
      buffer.assign(backend, resident);
      return tiles_.push_back({std::move(buffer), resident.element, cells.rows});
    }
  }
  tiles_.push_back({SpillableBuffer(backend, cells.bytes()), cells.element, cells.rows});
  SpillableBuffer& buffer = *tiles_.back().cells;
  if (buffer.isSpilled()) return buffer.assign(backend, cells.address);
  buffer.assign(backend, backend.stage(cells)->rows());
}

void CellTiles::addSparse(const Slice& slice) {
  Backend& backend = context_.backend;
  for (Index top = 0; top < slice.x.rows; top += tileRows_) {
    context_.stopIfCancelled();
    const SparseRows x = slice.sparse.value().rowRange(top, std::min(tileRows_, slice.x.rows - top));
    const Index firstRow = slice.firstRow + top;
    requireCells(x, firstRow, areReal_);
    tallies_->add(x, firstRow, slice.hidden);
    counts_.rows += x.rows;

    const auto isFraction = [](double cell) { return cell > 0 && cell < 1; };
    const bool areBinary = !areReal_ && std::ranges::none_of(x.allValues(), isFraction);
    const CsrLayout layout(x);
    Tile& tile = tiles_.emplace_back(
        Tile{{}, areBinary ? Element::binary : Element::float64, x.rows, layout, firstRow, slice.hidden});
    bytes_ += static_cast<double>(layout.bytes());
    if (sample_) sample_->add(x);
    if (sample_ || context_.zeros != Zeros::visited) tile.entries.emplace(cols(), x.absent).append(x);
    if (!firstNumber_) {
      firstNumber_ = 0;
      x.forEachValue(
          [&](Index j, double) { firstNumber_ = splitMix(*firstNumber_ + static_cast<std::uint64_t>(j)); });
    }
    if (context_.zeros != Zeros::visited) continue;
    SpillableBuffer& buffer = tile.cells.emplace(backend, layout.bytes());
    const SpillableBuffer::Visit visit = buffer.overwrite(backend);
    layout.upload(backend, x, visit.address);
    buffer.keep(backend, visit);
  }
}

TileCells CellTiles::cellsOf(Backend& lane, const Tile& tile, const void* address,
                             Allocation& expansion) const {
  if (!tile.layout) return DeviceRows{address, tile.element, tile.rows, cols()};
  if (!tile.cells)
    return {*tile.entries, *firstNumber_ + static_cast<std::uint64_t>(tile.firstRow / tileRows_)};
  if (context_.worksByEntries()) return tile.layout->at(address);
  expansion = Allocation(lane, checkedBytes(tile.rows, cols(), sizeOf(tile.element)));
  const DeviceOutput out{expansion.address(), tile.element, tile.rows, cols()};
  const DeviceRows cells{out.address, out.element, out.rows, out.cols};
  lane.sparse().expand(tile.layout->at(address), out);
  if (tile.hidden) lane.latent64().hideFold(cells, tile.firstRow * cols(), *tile.hidden, out);
  return cells;
}

Index CellTiles::fullRows() const {
  if (!context_.worksByEntries()) return tileCount() * tileRows_;
  Index entries = 0;
  for (const Tile& tile : tiles_) entries += tile.layout.value().entries();
  return entries / cols();
}

void CellTiles::dropTiles() {
  tiles_.clear();
  bytes_ = 0;
}

}  // namespace pca
