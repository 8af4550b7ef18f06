// The stand-in's cuSPARSE, in double precision with 32-bit indices. It also stops at what the manual allows
// but NVIDIA's release notes list as faulty in some CUDA 12 or 13.
#include <cusparse.h>

#include <algorithm>
#include <numeric>

#include "library.h"

using namespace standin;

struct cusparseContext : Handle {};

namespace {

cusparseStatus_t sparseStatus(const Call& call) {
  if (!call.failed()) return CUSPARSE_STATUS_SUCCESS;
  return isLost() ? CUSPARSE_STATUS_EXECUTION_FAILED : CUSPARSE_STATUS_ALLOC_FAILED;
}

void requireAligned(std::initializer_list<const void*> arrays) {
  for (const void* array : arrays)
    require(reinterpret_cast<std::uintptr_t>(array) % 16 == 0, "cuSPARSE needs arrays aligned to 16 bytes");
}

struct Csr {
  Index rows, cols, entries;
  const int *starts, *columns;
  const double* values;
};

// visit(row, column, value) for each entry in turn. For running work alone.
void forEntries(const Csr& a, const std::function<void(int, int, double)>& visit) {
  const int *starts = storageOf(a.starts, a.rows + 1), *columns = storageOf(a.columns, a.entries);
  const double* values = storageOf(a.values, a.entries);
  require(std::is_sorted(starts, starts + a.rows + 1), "entries must be sorted by row");
  require(starts[0] == 0 && starts[a.rows] == a.entries, "row offsets must span the entries");
  for (int e = 0, row = 0; e < a.entries; ++e) {
    while (starts[row + 1] <= e) ++row;
    require(columns[e] >= 0 && columns[e] < a.cols, "an entry left its matrix");
    visit(row, columns[e], values[e]);
  }
}

std::size_t workspaceBytes(Index entries) { return entries + 1000; }

// cuSPARSE is not told a workspace's size, so one that is too small is used out of bounds.
void useWorkspace(void* workspace, Index entries) {
  requireAligned({workspace});
  poison(storageOf(static_cast<char*>(workspace), workspaceBytes(entries)), workspaceBytes(entries));
}

}  // namespace

const char* cusparseGetErrorName(cusparseStatus_t) { return "CUSPARSE_STATUS_EXECUTION_FAILED"; }

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  const Call call("cusparseCreate", Call::Kind::allocation);
  if (!call.failed()) *handle = new cusparseContext;
  return sparseStatus(call);
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
  const Call call("cusparseDestroy");
  delete handle;
  return sparseStatus(call);
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  const Call call("cusparseSetStream");
  handle->stream = stream;
  return sparseStatus(call);
}

cusparseStatus_t cusparseCsr2cscEx2_bufferSize(cusparseHandle_t, int, int, int entries, const void*,
                                               const int*, const int*, void*, int*, int*, cudaDataType,
                                               cusparseAction_t, cusparseIndexBase_t, cusparseCsr2CscAlg_t,
                                               size_t* bytes) {
  const Call call("bufferSize");
  *bytes = workspaceBytes(entries);
  return sparseStatus(call);
}

cusparseStatus_t cusparseCsr2cscEx2(cusparseHandle_t handle, int rows, int cols, int entries,
                                    const void* values, const int* starts, const int* columns,
                                    void* valuesOut, int* startsOut, int* rowsOut, cudaDataType type,
                                    cusparseAction_t action, cusparseIndexBase_t base, cusparseCsr2CscAlg_t,
                                    void* workspace) {
  const Call call("csr2csc");
  if (call.failed()) return sparseStatus(call);
  const Csr a{rows, cols, entries, starts, columns, static_cast<const double*>(values)};
  require(base == CUSPARSE_INDEX_BASE_ZERO && type == CUDA_R_64F,
          "only doubles from index 0 have a stand-in");
  require(entries > 0 && entries <= a.rows * a.cols,
          "a sparse matrix has no entries, or more than it has cells");
  require(action == CUSPARSE_ACTION_NUMERIC, "only a transpose with its values has a stand-in");
  requireAligned({values, starts, columns, valuesOut, startsOut, rowsOut});
  const double factor = isInjected("sparse") ? 1.05 : 1;
  handle->defer([=] {
    useWorkspace(workspace, entries);
    std::vector<int> next(cols + 1);
    forEntries(a, [&](int, int column, double) { ++next[column + 1]; });
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::ranges::copy(next, storageOf(startsOut, cols + 1));
    forEntries(a, [&](int row, int column, double value) {
      *storageOf(rowsOut + next[column], 1) = row;
      *storageOf(static_cast<double*>(valuesOut) + next[column]++, 1) = factor * value;
    });
  });
  return CUSPARSE_STATUS_SUCCESS;
}
