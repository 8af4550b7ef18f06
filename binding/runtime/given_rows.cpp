#include "runtime/given_rows.h"

#include <cstring>

#include "core/host_rows.h"
#include "cpu/thread_pool.h"

namespace pca {
namespace {

// Raw bits that came as bytes may lie at any address.
template <class From, class To>
To cellAt(const char* cells, Index index) {
  From cell;
  std::memcpy(&cell, cells + index * Index{sizeof(From)}, sizeof(From));
  return static_cast<To>(cell);
}

template <class From, class To>
void copyRun(const char* __restrict from, Index count, To* __restrict to) {
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(to, from, count * sizeof(To));
  } else {
    for (Index at = 0; at < count; ++at) to[at] = cellAt<From, To>(from, at);
  }
}

template <class From, class To>
void copyRows(const InputCells& from, Index first, Index count, Index cols, To* to) {
  const bool hasRuns = from.columns.empty() && from.colStep == 1;
  const auto rowAt = [&](Index i) {
    return from.bytes.data() + (from.offset + i * from.rowStep) * Index{sizeof(From)};
  };
  if (hasRuns && from.rowStep == cols) return copyRun<From>(rowAt(first), count * cols, to + first * cols);
  for (Index i = first; i < first + count; ++i) {
    if (hasRuns) {
      copyRun<From>(rowAt(i), cols, to + i * cols);
      continue;
    }
    for (Index j = 0; j < cols; ++j) {
      to[i * cols + j] =
          cellAt<From, To>(rowAt(i), (from.columns.empty() ? j : from.columns[j]) * from.colStep);
    }
  }
}

void requireWithin(const InputCells& from, Index rows, Index cols, Index cellBytes) {
  double left = 0, right = static_cast<double>(cols - 1);
  if (!from.columns.empty()) {
    const auto [least, most] = std::ranges::minmax(from.columns);
    left = least;
    right = most;
  }
  // In double, where no product overflows.
  const double down = static_cast<double>(rows - 1) * from.rowStep;
  const double lowest =
      from.offset + std::min(down, 0.0) + std::min(left * from.colStep, right * from.colStep);
  const double highest =
      from.offset + std::max(down, 0.0) + std::max(left * from.colStep, right * from.colStep);
  const bool hasEveryColumn = from.columns.empty() || std::ssize(from.columns) == cols;
  if (!hasEveryColumn || lowest < 0 || (highest + 1) * cellBytes > std::ssize(from.bytes)) {
    throw inputShrank();
  }
}

template <class From>
void copyAs(const InputCells& from, HostOutput to, int threads) {
  // Short pieces let threads join as they come free. Memory is the limit long before the eighth.
  constexpr Index kPieceCells = 1 << 15;
  constexpr int kMostCopyThreads = 8;
  requireWithin(from, to.rows, to.cols, sizeof(From));
  const Index step = ceilDiv(kPieceCells, to.cols), pieces = ceilDiv(to.rows, step);
  const Index worth = std::min<Index>({threads, kMostCopyThreads, pieces / 2});
  parallelFor(narrow(worth), narrow(pieces), [&](int piece) {
    const auto copy = [&](auto* cells) {
      copyRows<From>(from, piece * step, std::min(step, to.rows - piece * step), to.cols, cells);
    };
    to.element == from.type ? copy(static_cast<From*>(to.address)) : withCells(to, copy);
  });
}

void copyCells(const InputCells& from, HostOutput to, int threads) {
  if (to.element != from.type && to.element != Element::float64 && to.element != Element::float32)
    throw Error(Code::invalidInput, "The input's type does not match its buffer.");
  if (to.rows > 0) withCellType(from.type, [&](auto cell) { copyAs<decltype(cell)>(from, to, threads); });
}

bool isGapless(const InputCells& cells, Index cols) {
  return cells.rowStep == cols && cells.colStep == 1 && cells.columns.empty();
}

template <class T>
std::vector<T> readColumn(const InputCells& from, Index count) {
  std::vector<T> numbers(count);
  copyCells(from, {numbers.data(), std::is_same_v<T, double> ? Element::float64 : Element::int32, count, 1},
            1);
  return numbers;
}

Error badIndex(const InputEntries& given, Index entry, double index) {
  const double at = given.starts[0] + static_cast<double>(entry);
  const Index row = given.firstRow + (std::ranges::upper_bound(given.starts, at) - given.starts.begin()) - 1;
  return {Code::invalidInput,
          text("indices[", static_cast<Index>(at), "], in row ", row, ", is ",
               std::isnan(index) ? "NaN" : showCell(index),
               ", but must be a whole number below the matrix's ", given.cols, " columns, counted from 0."),
          row};
}

std::vector<std::int32_t> readIndices(const InputEntries& given, Index count) {
  // The usual type needs no conversion, and without a branch its check is vectorised.
  if (given.indices.type == Element::int32) {
    std::vector<std::int32_t> columns = readColumn<std::int32_t>(given.indices, count);
    const auto limit = static_cast<std::uint32_t>(std::min<Index>(given.cols, INT32_MAX));
    std::uint32_t outside = 0;
    for (const std::int32_t column : columns) outside |= static_cast<std::uint32_t>(column) >= limit;
    if (!outside) return columns;
  }
  const std::vector<double> indices = readColumn<double>(given.indices, count);
  std::vector<std::int32_t> columns(count);
  for (Index entry = 0; entry < count; ++entry) {
    const double index = indices[entry];
    if (!(index >= 0 && index < given.cols) || static_cast<std::int32_t>(index) != index)
      throw badIndex(given, entry, index);
    columns[entry] = static_cast<std::int32_t>(index);
  }
  return columns;
}

// Turns the caller's columns into features, and drops the entries of those that are none.
void keepFeatures(EntryRun& run, std::span<const std::int32_t> features) {
  std::int32_t kept = 0;
  for (Index i = 1, entry = 0; i <= run.rows(); ++i) {
    for (; entry < run.starts[i]; ++entry) {
      run.columns[kept] = features[run.columns[entry]];
      run.values[kept] = run.values[entry];
      kept += run.columns[kept] >= 0;
    }
    run.starts[i] = kept;
  }
  run.columns.resize(kept);
  run.values.resize(kept);
}

EntryRun copyEntries(const InputEntries& given, Index rows) {
  if (std::ssize(given.starts) <= rows || !std::ranges::is_sorted(given.starts))
    throw Error(Code::invalidInput, "The entries do not match their rows.");
  const auto startOf = [&](Index i) { return static_cast<Index>(given.starts[i] - given.starts[0]); };
  const Index count = narrow(startOf(rows));
  EntryRun run{std::vector<std::int32_t>(rows + 1), readIndices(given, count),
               given.values ? readColumn<double>(*given.values, count) : std::vector(count, 1.0)};
  for (Index i = 1; i <= rows; ++i) run.starts[i] = static_cast<std::int32_t>(startOf(i));
  if (!given.features.empty()) keepFeatures(run, given.features);
  return run;
}

}  // namespace

Element GivenRows::denseType() const {
  const auto* dense = std::get_if<InputCells>(&cells);
  // Duplicate entries may add up to more than their own type holds.
  return dense ? dense->type : Element::float64;
}

bool GivenRows::fitsFloat32() const {
  const auto* sparse = std::get_if<InputEntries>(&cells);
  return pca::fitsFloat32(sparse && sparse->values ? sparse->values->type : denseType());
}

Index GivenRows::rowsPerCopy() const {
  const auto* dense = std::get_if<InputCells>(&cells);
  return ceilDiv(dense && isGapless(*dense, cols) ? 1 << 20 : 1 << 17, cols);
}

std::optional<HostRows> GivenRows::inPlace(Index count) const {
  const auto* dense = std::get_if<InputCells>(&cells);
  if (!dense || count > rows || !isGapless(*dense, cols)) return {};
  if (dense->type != Element::float64 && dense->type != Element::float32) return {};
  requireWithin(*dense, count, cols, sizeOf(dense->type));
  return HostRows{dense->bytes.data() + dense->offset * sizeOf(dense->type), dense->type, count, cols};
}

void GivenRows::copyTo(HostOutput to, int threads) const {
  if (const auto* dense = std::get_if<InputCells>(&cells)) return copyCells(*dense, to, threads);
  const auto& sparse = std::get<InputEntries>(cells);
  SparseMatrix x(cols, sparse.absent);
  x.appendGiven(copyEntries(sparse, to.rows).rowRange(0, to.rows), sparse.firstRow);
  withCells(to, [&]<class Cell>(Cell* out) {
    std::fill_n(out, to.rows * cols, sparse.absent == Absent::zero ? Cell{0} : Cell{NAN});
    x.view().forEach([&](Index i, Index j, double value) { out[i * cols + j] = static_cast<Cell>(value); });
  });
}

EntryRun GivenRows::entries(Absent absent) const {
  const auto* sparse = std::get_if<InputEntries>(&cells);
  if (sparse && sparse->absent == absent) return copyEntries(*sparse, rows);
  HostMatrix dense(std::min(rows, rowsPerCopy()), cols);
  copyTo({dense.values.data(), Element::float64, dense.rows, cols}, 1);
  const SparseMatrix kept(dense, absent);
  const SparseRows x = kept;
  return {{x.starts, x.starts + x.rows + 1},
          {x.columns, x.columns + x.entries()},
          {x.values, x.values + x.entries()}};
}

}  // namespace pca
