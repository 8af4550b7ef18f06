#include "core/sparse/sparse_rows.h"

#include <numeric>

#include "core/host_rows.h"

namespace pca {
namespace {

std::int32_t checkedEntries(Index count) {
  if (count <= std::numeric_limits<std::int32_t>::max()) return static_cast<std::int32_t>(count);
  throw Error(Code::limitExceeded, "At most 2147483647 entries can be held at once. Use smaller batches.");
}

// Whether the columns rise within every row. The falls are counted across the rows, which is vectorised, and
// those between two rows are then taken off.
bool risesInEachRow(const GivenEntries& given) {
  const auto& [starts, columns, values] = given;
  std::int32_t falls = 0;
  for (Index e = starts.front() + 1; e < starts.back(); ++e) falls += columns[e] <= columns[e - 1];
  for (Index i = 1; i + 1 < std::ssize(starts); ++i) {
    const Index e = starts[i];
    if (e > starts.front() && e < starts[i + 1]) falls -= columns[e] <= columns[e - 1];
  }
  return falls == 0;
}

}  // namespace

SparseMatrix::SparseMatrix(const HostMatrix& dense, Absent absent) : SparseMatrix(dense.cols, absent) {
  for (Index i = 0; i < dense.rows; ++i) {
    for (Index j = 0; j < cols_; ++j) {
      if (absent == Absent::zero ? dense[i][j] != 0 : !std::isnan(dense[i][j])) add(j, dense[i][j]);
    }
    endRow();
  }
}

void SparseMatrix::endRow() { starts_.push_back(checkedEntries(entries())); }

void SparseMatrix::append(SparseRows more) {
  const Index first = more.starts[0], end = more.starts[more.rows], shift = entries() - first;
  checkedEntries(end + shift);
  const auto added = starts_.insert(starts_.end(), more.starts + 1, more.starts + more.rows + 1);
  for (std::int32_t& start : std::span(added, starts_.end())) start += static_cast<std::int32_t>(shift);
  columns_.insert(columns_.end(), more.columns + first, more.columns + end);
  values_.insert(values_.end(), more.values + first, more.values + end);
}

SparseMatrix transposed(SparseRows x) {
  SparseMatrix t(narrow(x.rows), x.absent);
  t.starts_.resize(x.cols + 1);
  t.columns_.resize(x.entries());
  t.values_.resize(x.entries());
  x.forEachValue([&](Index j, double) { ++t.starts_[j + 1]; });
  std::partial_sum(t.starts_.begin(), t.starts_.end(), t.starts_.begin());
  std::vector<std::int32_t> next = t.starts_;
  x.forEach([&](Index i, Index j, double value) {
    t.columns_[next[j]] = static_cast<std::int32_t>(i);
    t.values_[next[j]++] = value;
  });
  return t;
}

HostMatrix expanded(SparseRows x) {
  HostMatrix dense(x.rows, x.cols);
  if (x.absent == Absent::missing) std::ranges::fill(dense.values, std::nan(""));
  x.forEach([&](Index i, Index j, double value) { dense[i][j] = value; });
  return dense;
}

void requireFinite(SparseRows x, Index firstRow) {
  if (x.absent == Absent::zero && areAllFinite(x.allValues().data(), x.entries())) return;
  for (Index i = 0; i < x.rows; ++i) {
    const SparseRows row = x.rowRange(i, 1);
    const bool hasGap = x.absent == Absent::missing && row.entries() < x.cols;
    if (hasGap || !std::ranges::all_of(row.allValues(), [](double value) { return std::isfinite(value); }))
      requireFinite(asRows(expanded(row)), firstRow + i);
  }
}

std::optional<SparseRows> GivenEntries::asTheyAre(Index cols, Absent absent) const {
  const SparseRows x{starts.data(), columns.data(), values.data(), std::ssize(starts) - 1, cols, absent};
  const bool keepsAll = absent == Absent::zero || areAllFinite(x.allValues().data(), x.entries());
  return keepsAll && risesInEachRow(*this) ? std::optional(x) : std::nullopt;
}

void SparseMatrix::appendGiven(const GivenEntries& given, Index firstRow) {
  if (const auto rows = given.asTheyAre(cols_, absent_)) return append(*rows);
  std::vector<std::int32_t> order;
  const auto columnOf = [&](std::int32_t entry) { return given.columns[entry]; };
  for (Index i = 0; i + 1 < std::ssize(given.starts); ++i) {
    order.resize(given.starts[i + 1] - given.starts[i]);
    std::iota(order.begin(), order.end(), given.starts[i]);
    // Duplicates add up in the order that they came in.
    if (!std::ranges::is_sorted(order, {}, columnOf))
      std::ranges::sort(order, {}, [&](std::int32_t entry) { return std::pair(columnOf(entry), entry); });
    for (auto entry = order.begin(); entry != order.end();) {
      const Index column = columnOf(*entry);
      double value = given.values[*entry];
      while (++entry != order.end() && columnOf(*entry) == column) {
        if (absent_ == Absent::missing) {
          throw Error(Code::invalidInput,
                      {"has more than one entry, and with ", Option{"absent", "missing"},
                       " they are not added up. Keep one, or take their mean."},
                      firstRow + i, column);
        }
        value += given.values[*entry];
      }
      if (absent_ == Absent::zero || !std::isnan(value)) add(column, value);
    }
    endRow();
  }
}

}  // namespace pca
