// A thread takes one cell of the result, so neighbouring threads read neighbouring cells of the dense matrix.
// The list of entries is cut into runs, and those that lie within one row are summed beforehand, side by
// side. A row of a million entries then costs its threads a few thousand additions.
#include "entries.h"
#include "sparse_products.h"

namespace pca::cuda {
namespace {

constexpr Index kRunEntries = 256;

PCA_INLINE double sumOfTerms(const Entries& a, Index first, Index end, const DeviceView<const double>& b,
                             Index j) {
  double sum = 0;
  for (Index e = first; e < end; ++e) sum += a.value(e) * at(b, a.column(e), j);
  return sum;
}

void multiplyStrip(Queue& queue, Entries a, DeviceView<const double> b, bool adds, DeviceView<double> c) {
  const Index runs = a.values.cols / kRunEntries;
  const DeviceMatrix memory = runs > 0 ? DeviceMatrix(queue, runs, c.cols) : DeviceMatrix();
  const DeviceView<double> runSums = memory;
  if (runs > 0) {
    forEachCell(queue, runs, c.cols, [=] PCA_KERNEL(Index run, Index j) {
      const Index first = run * kRunEntries, end = first + kRunEntries;
      if (a.start(a.row(first) + 1) >= end) at(runSums, run, j) = sumOfTerms(a, first, end, b, j);
    });
  }
  forEachCell(queue, c.rows, c.cols, [=] PCA_KERNEL(Index i, Index j) {
    const Index first = a.start(i), end = a.start(i + 1);
    const Index firstRun = (first + kRunEntries - 1) / kRunEntries, endRun = end / kRunEntries;
    const bool hasRuns = firstRun < endRun;
    double sum = sumOfTerms(a, first, hasRuns ? firstRun * kRunEntries : end, b, j);
    for (Index run = firstRun; run < endRun; ++run) sum += at(runSums, run, j);
    if (hasRuns) sum += sumOfTerms(a, endRun * kRunEntries, end, b, j);
    at(c, i, j) = adds ? at(c, i, j) + sum : sum;
  });
}

}  // namespace

DeviceArray<std::int32_t> rowsOfEntries(Queue& queue, DeviceCsr a) {
  const Entries entries = Entries::of(a);
  DeviceArray<std::int32_t> rows(queue, 1, a.entries);
  const DeviceView<std::int32_t> out = rows;
  forEachCell(queue, 1, a.entries,
              [=] PCA_KERNEL(Index, Index e) { at(out, 0, e) = static_cast<std::int32_t>(entries.row(e)); });
  return rows;
}

void multiplySparse(Queue& queue, DeviceCsr a, DeviceView<const double> b, Total total,
                    DeviceView<double> c) {
  // So many columns at a time that the runs' sums take about a block.
  const Index width = std::max<Index>(kWarp, queue.blockRows(8 * (a.entries / kRunEntries + 1)));
  for (Index left = 0; left < c.cols; left += width) {
    const Index count = std::min(width, c.cols - left);
    multiplyStrip(queue, Entries::of(a), b.colRange(left, count), total == Total::add,
                  c.colRange(left, count));
  }
}

void addTransposedSparse(Queue& queue, cusparseHandle_t handle, DeviceCsr a, DeviceView<const double> b,
                         DeviceView<double> c) {
  // cuSPARSE before CUDA 13.1 has known faults with arrays that are less aligned.
  constexpr Index kAlignment = 16;
  if (a.entries == 0) return;
  if (reinterpret_cast<std::uintptr_t>(a.values) % kAlignment != 0)
    return addTransposedSparse(queue, handle, a.with(copyOf(queue, Entries::of(a).values)), b, c);
  const DeviceArray<std::int32_t> starts(queue, 1, a.cols + 1), rows(queue, 1, a.entries);
  const DeviceMatrix values(queue, 1, a.entries);
  const auto call = [&](auto routine, auto* workspaceOrSize) {
    check(routine(handle, narrow(a.rows), narrow(a.cols), narrow(a.entries), a.values, a.starts, a.columns,
                  values.address, starts.address, rows.address, CUDA_R_64F, CUSPARSE_ACTION_NUMERIC,
                  CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1, workspaceOrSize),
          "transposing a sparse matrix");
  };
  std::size_t bytes = 0;
  call(cusparseCsr2cscEx2_bufferSize, &bytes);
  // It may refuse a null workspace even where it asks for none.
  call(cusparseCsr2cscEx2,
       Allocation(queue, std::max(static_cast<Index>(bytes), Index{kAlignment})).address());
  multiplySparse(queue, {starts.address, rows.address, values.address, a.cols, a.rows, a.entries}, b,
                 Total::add, c);
}

}  // namespace pca::cuda
