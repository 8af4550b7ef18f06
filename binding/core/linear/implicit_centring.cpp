#include "core/linear/implicit_centring.h"

#include "core/traversal.h"

namespace pca {
namespace {

// Subtracting a mean after a product loses digits where the mean is far above the spread. In a column that is
// at least half zeros it cannot be, and centring any other at most doubles its entries.
std::vector<Index> mostlyFilledColumns(SparseRows x) {
  std::vector<Index> counts(x.cols), columns;
  x.forEachValue([&](Index j, double) { ++counts[j]; });
  for (Index j = 0; j < x.cols; ++j) {
    if (2 * counts[j] > x.rows) columns.push_back(j);
  }
  return columns;
}

// A pair of entries costs about as much as this many pairs of cells in a dense product.
bool isQuickerDense(SparseRows x) {
  constexpr double kPairCost = 24;
  double pairs = 0;
  for (Index i = 0; i < x.rows; ++i) pairs += std::pow(x.starts[i + 1] - x.starts[i], 2);
  return kPairCost * pairs > static_cast<double>(x.rows) * std::pow(static_cast<double>(x.cols), 2);
}

// sums[other - j] += the products of column j with each column from it on.
void addPairs(SparseRows rows, SparseRows columns, Index j, double* sums) {
  // A column's rows lie far apart, so where each ends is fetched ahead, and then its last entries.
  constexpr Index kAhead = 8;
  const Index last = columns.entries() - 1;
  const auto endOfRow = [&](Index at) { return rows.starts + columns.columns[std::min(at, last)] + 1; };
  for (Index at = columns.starts[j]; at < columns.starts[j + 1]; ++at) {
    __builtin_prefetch(endOfRow(at + 2 * kAhead));
    const Index soon = *endOfRow(at + kAhead) - 1;
    __builtin_prefetch(rows.columns + soon);
    __builtin_prefetch(rows.values + soon);
    __builtin_prefetch(rows.values + std::max<Index>(soon - 8, 0));
    const double value = columns.values[at];
    // The row has column j, which ends the loop.
    for (Index e = *endOfRow(at) - 1;; --e) {
      sums[rows.columns[e] - j] += value * rows.values[e];
      if (rows.columns[e] == j) break;
    }
  }
}

}  // namespace

void appendCentred(SparseRows x, const Centring& centring, std::span<const Index> outright,
                   SparseMatrix& to) {
  const auto& [origin, offset, factor] = centring;
  to.reserve(to.entries() + x.entries() + x.rows * (std::ssize(outright) + 1));
  for (Index i = 0; i < x.rows; ++i) {
    Index e = x.starts[i];
    const Index end = x.starts[i + 1];
    const auto addBefore = [&](Index column) {
      for (; e < end && x.columns[e] < column; ++e) to.add(x.columns[e], x.values[e] * factor[x.columns[e]]);
    };
    for (const Index j : outright) {
      addBefore(j);
      const double cell = e < end && x.columns[e] == j ? x.values[e++] : 0;
      to.add(j, ((cell - origin[j]) - offset[j]) * factor[j]);
    }
    addBefore(x.cols);
    if (to.view().cols > x.cols) to.add(x.cols, 1);
    to.endRow();
  }
}

bool changesEntries(const Centring& centring, std::span<const Index> outright) {
  return !outright.empty() || std::ranges::any_of(centring.factor, [](double factor) { return factor != 1; });
}

Vector remainingShift(const Centring& centring, std::span<const Index> outright) {
  const auto& [origin, offset, factor] = centring;
  Vector shift = tabulate(std::ssize(origin), [&](Index j) { return (origin[j] + offset[j]) * factor[j]; });
  for (const Index j : outright) shift[j] = 0;
  return shift;
}

CentredRows::CentredRows(SparseRows x, const Centring& centring, const HostMatrix& above)
    : entries(narrow(x.cols + 1)) {
  entries.append(SparseMatrix(above, Absent::zero));
  const std::vector<Index> outright = mostlyFilledColumns(x);
  appendCentred(x, centring, outright, entries);
  shift = remainingShift(centring, outright);
}

// On the host whatever the device: it is a few operations for each entry, at scattered addresses.
void addSparseScatter(const Context& context, SparseRows x, const Centring& centring,
                      DeviceView<double> scatter) {
  Backend& backend = context.backend;
  const Index d = x.cols;
  if (isQuickerDense(x)) {
    return forBlocks(context, backend, x, 0, atMost(backend.blockRows(8 * d)), [&](const Block& block) {
      backend.addScatter(block.device, centring, Precision::float64, scatter);
    });
  }
  const std::vector<Index> outright = mostlyFilledColumns(x);
  std::optional<SparseMatrix> centred;
  if (changesEntries(centring, outright)) appendCentred(x, centring, outright, centred.emplace(d));
  const SparseRows rows = centred ? centred->view() : x;
  const SparseMatrix flipped = transposed(rows);
  const SparseRows columns = flipped;
  const Vector shift = remainingShift(centring, outright);
  // With this u, centring takes u * shift' + shift * u' from the entries' own scatter.
  const Vector u = tabulate(d, [&](Index j) {
    return sum(columns.rowRange(j, 1).allValues()) - shift[j] * static_cast<double>(x.rows) / 2;
  });

  const Index stripRows = std::min(context.host.laneCount() * context.host.tileRows(8 * d), d);
  HostMatrix sums(stripRows, d);
  const DeviceMatrix sent(backend, stripRows, d);
  for (Index top = 0; top < d; top += stripRows) {
    context.stopIfCancelled();
    // From the diagonal of its first row on.
    const auto strip = sums.view().rowRange(0, std::min(stripRows, d - top)).colRange(0, d - top);
    context.host.forLanes(narrow(strip.rows), [&](Backend&, int row) {
      const Index j = top + row;
      double* fromDiagonal = std::fill_n(strip[row], row, 0.0);
      std::fill_n(fromDiagonal, d - j, 0.0);
      addPairs(rows, columns, j, fromDiagonal);
      for (Index other = j; other < d; ++other)
        fromDiagonal[other - j] -= u[j] * shift[other] + shift[j] * u[other];
    });
    const auto part = sent.rowRange(0, strip.rows).colRange(0, strip.cols);
    backend.upload(asBytes(strip), asBytes(part));
    backend.float64().accumulate(part, scatter.rowRange(top, strip.rows).colRange(top, strip.cols));
  }
}

}  // namespace pca
