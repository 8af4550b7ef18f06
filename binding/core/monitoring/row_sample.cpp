#include "core/monitoring/row_sample.h"

#include "core/host_rows.h"

namespace pca {
namespace {

// Enough for a share of 1%, unless they would take too much memory or, made dense, too long.
Index sampleSize(Index cols, bool isSparse) {
  return std::clamp<Index>((Index{1} << (isSparse ? 28 : 23)) / cols, 32, 2048);
}

}  // namespace

RowSample::RowSample(Shape shape, std::optional<Absent> absent, Intake intake, Index rowsBefore,
                     double weightBefore)
    : cols_(shape.cols),
      most_(sampleSize(cols_, absent.has_value())),
      rowsBefore_(rowsBefore),
      absent_(absent),
      intake_(intake),
      seen_(rowsBefore) {
  const double most = static_cast<double>(most_);
  if (weightBefore > 0) threshold_ = std::log2(most / weightBefore) - ageOf(-1);
  // Only so that few rows are copied in vain: the sample is the same.
  if (intake.halfLife == 0 && shape.rows > 0)
    threshold_ = std::min(threshold_, std::log2((most + 64) / static_cast<double>(shape.rows)));
}

void RowSample::add(const Slice& slice) {
  double limit = std::exp2(threshold_);
  const Index first = seen_, count = slice.x.rows;
  const bool forgets = intake_.halfLife != 0;
  const Index batch = intake_.batchRows > 0 ? std::min(intake_.batchRows, count) : count;
  longestBatch_ = std::max(longestBatch_, intake_.batchRows > 0 ? intake_.batchRows : count);
  for (Index i = 0; i < count; ++i) {
    const Index index = first + i;
    // Steps of the golden ratio spread evenly over rows of any period.
    const double uniform =
        static_cast<double>(static_cast<Index>(static_cast<std::uint64_t>(index + 1) * kSplitMixStep >> 11)) *
        0x1p-53;
    if (!forgets && uniform >= limit) continue;
    seen_ = first + std::min((i / batch + 1) * batch, count);
    const double priority = std::log2(uniform) - ageOf(-1);
    if (priority >= threshold_) continue;
    Row& row = rows_.emplace_back(Row{priority, index, seen_ - 1, slice.x.element});
    if (slice.sparse) {
      const SparseRows x = slice.sparse->rowRange(i, 1);
      const auto* values = reinterpret_cast<const char*>(x.allValues().data());
      row.copy.assign(values, values + 8 * x.entries());
      row.columns.assign(x.columns + x.starts[0], x.columns + x.starts[1]);
    } else {
      const auto* cells = static_cast<const char*>(slice.x.rowRange(i, 1).address);
      if (intake_.isMeasuredAtOnce) {
        row.lent = cells;
      } else {
        row.copy.assign(cells, cells + slice.x.rowBytes());
      }
    }
    if (std::ssize(rows_) < most_ + most_ / 4 + 96) continue;
    keepFirst(most_);
    limit = std::exp2(threshold_);
  }
  seen_ = first + count;
}

void RowSample::finish(double inherited) {
  keepFirst(most_);
  if (rowsAdded() > 0) stretch_ = 1 + inherited / static_cast<double>(rowsAdded());
}

void RowSample::keepFirst(Index count) {
  if (std::ssize(rows_) <= count) return;
  std::ranges::nth_element(rows_, rows_.begin() + count, {}, &Row::priority);
  threshold_ = rows_[count].priority;
  rows_.resize(count);
  std::ranges::sort(rows_, {}, &Row::index);
}

HostMatrix RowSample::cellsOf(std::span<const Row* const> rows) const {
  HostMatrix x(std::ssize(rows), cols_);
  if (absent_ == Absent::missing) std::ranges::fill(x.values, NAN);
  for (Index i = 0; i < x.rows; ++i) {
    const Row& row = *rows[i];
    withAnyCells(
        HostRows{row.lent ? row.lent : row.copy.data(), absent_ ? Element::float64 : row.element, 1, cols_},
        [&](const auto* cells) {
          for (Index at = 0; at < (absent_ ? std::ssize(row.columns) : cols_); ++at)
            x[i][absent_ ? row.columns[at] : at] = static_cast<double>(cells[at]);
        });
  }
  return x;
}

}  // namespace pca
