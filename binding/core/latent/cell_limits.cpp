#include "core/latent/cell_limits.h"

#include <cfloat>

#include "core/host_rows.h"

namespace pca {
namespace {

// In standard deviations: where far limits lie, and how near its limits a column may spread.
constexpr double kFarLimit = 20, kNearestLimit = 4;

// visit(row, column, place, value) for each stored cell. `place` counts them from 0.
template <class Visit>
void forStoredCells(const Slice& rows, Visit visit) {
  Index place = 0;
  if (rows.sparse)
    return rows.sparse->forEach([&](Index i, Index j, double value) { visit(i, j, place++, value); });
  withAnyCells(rows.x, [&](const auto* cells) {
    for (Index i = 0; i < rows.x.rows; ++i) {
      for (Index j = 0; j < rows.x.cols; ++j, ++place) visit(i, j, place, static_cast<double>(cells[place]));
    }
  });
}

// An infinite cell is left to be refused.
bool isBeyond(const HostMatrix& range, Index j, double value) {
  return (value < range[0][j] || value > range[1][j]) && std::isfinite(value);
}

double clipped(const HostMatrix& range, Index j, double value) {
  return std::clamp(value, range[0][j], range[1][j]);
}

void setRange(HostMatrix& range, Index j, double lowest, double highest) {
  range[0][j] = std::max(lowest, -DBL_MAX);
  range[1][j] = std::min(highest, DBL_MAX);
}

struct Fences {
  double lowest, highest;
  // Of the cells, once they are clipped to these.
  double deviation;
};

// About the median, at three times the distance within which 95% of the other cells lie: 5.9 deviations of a
// Gaussian column. Cells at the median are not counted, or a column of mostly zeros would have no room.
std::optional<Fences> fencesOf(Vector cells, Index zeros) {
  constexpr Index kLeastCells = 12;
  constexpr double kQuantile = 0.95, kReach = 3;
  const Index stored = std::ssize(cells);
  // Beyond so many, further zeros move neither the median nor the distances.
  cells.resize(stored + std::min(zeros, stored + 1));
  const double centre = median(cells);
  Vector distances;
  for (const double cell : cells) {
    if (cell != centre) distances.push_back(std::abs(cell - centre));
  }
  if (std::ssize(distances) < kLeastCells) return {};
  const auto quantile =
      distances.begin() + static_cast<Index>(kQuantile * static_cast<double>(distances.size() - 1));
  std::ranges::nth_element(distances, quantile);
  const double reach = kReach * *quantile, count = static_cast<double>(stored + zeros);
  double total = 0, squares = 0;
  for (const double cell : cells) {
    const double y = std::clamp((cell - centre) / reach, -1.0, 1.0);
    total += y;
    squares += y * y;
  }
  return Fences{centre - reach, centre + reach, reach * std::sqrt((squares - total * total / count) / count)};
}

}  // namespace

void WildCell::saveTo(ModelState& state) const {
  if (row >= 0)
    state.set("diagnosis.wildCell",
              Vector{static_cast<double>(row), static_cast<double>(column), value, limit});
}

CellLimits CellLimits::of(const CellSample& sample, const ColumnMoments& moments) {
  // The cells beyond the fences then hold about two fifths of the variance.
  constexpr double kMostDeviationRatio = 1.3;
  // Such a column has a cell at least so many deviations out, unless it has few.
  constexpr double kLeastWildness = 3;
  const SparseMatrix columns = transposed(sample.rows());
  const Index d = columns.rows();
  const bool hasZeros = sample.rows().absent == Absent::zero;
  CellLimits limits{HostMatrix(2, d)};
  for (Index j = 0; j < d; ++j) {
    const double mean = moments.means()[j],
                 deviation = moments.norms()[j] / std::sqrt(std::max(moments.observed()[j], 1.0));
    // A few cells say little of how far the next may lie.
    const double reach =
        moments.observed()[j] >= 32 && !isRounding(deviation, mean) ? kFarLimit * deviation : INFINITY;
    const double lowest = sample.lowest()[j], highest = sample.highest()[j];
    setRange(limits.range, j, std::min(mean - reach, lowest), std::max(mean + reach, highest));
    if (!(std::max(highest - mean, mean - lowest) > kLeastWildness * deviation)) continue;

    const std::span<const double> stored = columns.view().rowRange(j, 1).allValues();
    Vector cells;
    std::ranges::copy_if(stored, std::back_inserter(cells), [](double cell) { return cell == cell; });
    const auto fences = fencesOf(std::move(cells), hasZeros ? sample.rows().rows - std::ssize(stored) : 0);
    if (!fences || !(deviation > kMostDeviationRatio * fences->deviation)) continue;
    setRange(limits.range, j, fences->lowest, fences->highest);
  }
  return limits;
}

void CellLimits::follow(const ColumnFrame& frame, const ColumnCounts& counts) {
  if (!areSet()) return;
  const Vector deviations = frame.deviations(counts);
  for (Index j = 0; j < range.cols; ++j) {
    if (!(2 * kNearestLimit * deviations[j] > range[1][j] - range[0][j])) continue;
    const double mean = frame.origins[j] + counts.sums[j] / counts.observed[j] * frame.units[j];
    setRange(range, j, mean - kFarLimit * deviations[j], mean + kFarLimit * deviations[j]);
  }
}

void CellLimits::recentre(const ColumnFrame& frame) {
  for (Index j = 0; j < range.cols; ++j) {
    const double reach = range[1][j] / 2 - range[0][j] / 2, shift = frame.origins[j] - (range[0][j] + reach);
    if (std::abs(shift) > reach / 2) setRange(range, j, range[0][j] + shift, range[1][j] + shift);
  }
}

void CellLimits::findWildest(const Slice& rows, WildCell& wildest) const {
  if (!areSet()) return;
  forStoredCells(rows, [&](Index i, Index j, Index, double value) {
    if (!isBeyond(range, j, value)) return;
    const double limit = clipped(range, j, value),
                 excess = std::abs(value - limit) / (range[1][j] - range[0][j]);
    if (excess > wildest.excess) wildest = {rows.firstRow + i, j, value, limit, excess};
  });
}

ClippedRows::ClippedRows(const Slice& rows, const CellLimits& limits, Spared spared) : slice_(rows) {
  if (!limits.areSet()) return;
  const HostMatrix& range = limits.range;
  bool isAnyBeyond = false;
  forStoredCells(rows,
                 [&](Index, Index j, Index, double value) { isAnyBeyond |= isBeyond(range, j, value); });
  if (!isAnyBeyond) return;

  const bool byRow = spared == Spared::movedRows;
  const double leastShare = byRow ? 0.75 : 0.25, leastCount = byRow ? 2 : 4;
  Vector observed(byRow ? rows.x.rows : rows.x.cols), beyond(observed.size());
  forStoredCells(rows, [&](Index i, Index j, Index, double value) {
    observed[byRow ? i : j] += value == value;
    beyond[byRow ? i : j] += isBeyond(range, j, value);
  });
  forStoredCells(rows, [&](Index i, Index j, Index, double value) {
    const Index line = byRow ? i : j;
    const bool hasMoved =
        spared != Spared::nothing && beyond[line] >= std::max(leastCount, leastShare * observed[line]);
    values_.push_back(isBeyond(range, j, value) && !hasMoved ? clipped(range, j, value) : value);
  });
  if (!rows.sparse) {
    slice_.x = {values_.data(), Element::float64, rows.x.rows, rows.x.cols};
    return;
  }
  SparseRows& x = *slice_.sparse;
  for (Index i = 0; i <= x.rows; ++i) starts_.push_back(x.starts[i] - x.starts[0]);
  x = {starts_.data(), x.columns + x.starts[0], values_.data(), x.rows, x.cols, x.absent};
}

}  // namespace pca
