// The stand-in's cuSOLVER: the 64-bit dense routines, in double precision.
#include <cusolverDn.h>
#define LAPACK_COMPLEX_CPP
#include <lapacke.h>

#include <cmath>
#include <memory>

#include "library.h"

using namespace standin;

struct cusolverDnContext : Handle {};
struct cusolverDnParams {};

namespace {

cusolverStatus_t solverStatus(const Call& call) {
  if (!call.failed()) return CUSOLVER_STATUS_SUCCESS;
  return isLost() ? CUSOLVER_STATUS_EXECUTION_FAILED : CUSOLVER_STATUS_ALLOC_FAILED;
}

// The matrix that a routine factors, which settles the workspaces that it demands.
struct Problem {
  Problem(Index rows, Index cols, const void* address, Index leading,
          std::initializer_list<cudaDataType> types)
      : rows(rows), cols(cols), leading(leading), address(static_cast<double*>(const_cast<void*>(address))) {
    requireShape(rows, cols, leading);
    for (const cudaDataType type : types) require(type == CUDA_R_64F, "only double precision has a stand-in");
  }

  std::size_t deviceBytes() const { return 8 * (cols * cols + 3 * rows) + 40; }
  std::size_t hostBytes() const { return 24 * cols; }

  cusolverStatus_t measure(std::size_t* onDevice, std::size_t* onHost) const {
    const Call call("bufferSize");
    *onDevice = deviceBytes();
    *onHost = hostBytes();
    return solverStatus(call);
  }

  Index rows, cols, leading;
  double* address;
};

struct Workspace {
  void* onDevice;
  std::size_t deviceBytes;
  void* onHost;
  std::size_t hostBytes;
  int* info;
};

bool holdsOnlyNumbers(cusolverDnHandle_t handle, const Problem& problem) {
  const auto isFinite = std::make_shared<bool>(true);
  handle->defer([=] {
    const double* matrix = matrixOf(problem.address, problem.rows, problem.cols, problem.leading);
    for (Index j = 0; j < problem.cols; ++j) {
      for (Index i = 0; i < problem.rows; ++i) *isFinite &= std::isfinite(matrix[j * problem.leading + i]);
    }
  });
  finishStream(handle->stream);
  return *isFinite;
}

// factor(a) runs in the stream, on the matrix's storage, and returns LAPACK's info.
cusolverStatus_t solve(const Call& call, cusolverDnHandle_t handle, const Problem& problem,
                       const Workspace& space, const std::function<int(double*)>& factor) {
  if (call.failed()) return solverStatus(call);
  require(space.deviceBytes >= problem.deviceBytes() && space.hostBytes >= problem.hostBytes(),
          "a workspace is smaller than bufferSize asked");
  require(space.onHost && !isDeviceAddress(space.onHost), "the host workspace must be on the host");
  ++counters().solverCalls;
  // The real one may answer a NaN with the status of a broken card.
  if (!holdsOnlyNumbers(handle, problem)) return CUSOLVER_STATUS_EXECUTION_FAILED;
  const bool isSpoiled = isInjected("info");
  handle->defer([=] {
    poison(storageOf(static_cast<char*>(space.onDevice), space.deviceBytes), space.deviceBytes);
    poison(space.onHost, space.hostBytes);
    const int info = factor(matrixOf(problem.address, problem.rows, problem.cols, problem.leading));
    *storageOf(space.info, 1) = isSpoiled ? 1 : info;
    if (isSpoiled) poison(matrixOf(problem.address, problem.rows, 1, problem.leading), 8 * problem.rows);
  });
  return CUSOLVER_STATUS_SUCCESS;
}

double* listOf(void* address, Index count) { return storageOf(static_cast<double*>(address), count); }
char letterOf(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U'; }

void requireSvdRules(signed char jobu, signed char jobvt, Index m, Index n, Index ldu, Index ldvt) {
  require(m >= n, "gesvd only supports m >= n");
  require(jobu == 'S' && jobvt == 'N', "only gesvd's jobs S and N have a stand-in");
  require(ldu >= m && ldvt >= n, "gesvd needs ldu >= m and ldvt >= n");
}

}  // namespace

cusolverStatus_t cusolverGetProperty(libraryPropertyType part, int* value) {
  const int version = static_cast<int>(setting("PCA_STAND_IN_CUSOLVER", 120'004));
  *value = (part == MAJOR_VERSION ? version / 10'000 : part == MINOR_VERSION ? version / 100 : version) % 100;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  const Call call(__func__, Call::Kind::allocation);
  if (!call.failed()) *handle = new cusolverDnContext;
  return solverStatus(call);
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  const Call call(__func__);
  delete handle;
  return solverStatus(call);
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  const Call call(__func__);
  handle->stream = stream;
  return solverStatus(call);
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* parameters) {
  *parameters = new cusolverDnParams;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t parameters) {
  delete parameters;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                             cublasFillMode_t, int64_t n, cudaDataType typeA, const void* a,
                                             int64_t lda, cudaDataType typeW, const void*,
                                             cudaDataType compute, size_t* deviceBytes, size_t* hostBytes) {
  if (n > setting("PCA_STAND_IN_MOST_ORDER", 25'000)) return CUSOLVER_STATUS_INVALID_VALUE;
  return Problem(n, n, a, lda, {typeA, typeW, compute}).measure(deviceBytes, hostBytes);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t, cusolverEigMode_t job,
                                  cublasFillMode_t fill, int64_t n, cudaDataType typeA, void* a, int64_t lda,
                                  cudaDataType typeW, void* w, cudaDataType compute, void* onDevice,
                                  size_t deviceBytes, void* onHost, size_t hostBytes, int* info) {
  return solve(Call("syevd"), handle, Problem(n, n, a, lda, {typeA, typeW, compute}),
               {onDevice, deviceBytes, onHost, hostBytes, info}, [=](double* matrix) {
                 const char letter = job == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N';
                 return LAPACKE_dsyevd(LAPACK_COL_MAJOR, letter, letterOf(fill), n, matrix, lda,
                                       listOf(w, n));
               });
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t,
                                             int64_t n, cudaDataType typeA, const void* a, int64_t lda,
                                             cudaDataType compute, size_t* deviceBytes, size_t* hostBytes) {
  return Problem(n, n, a, lda, {typeA, compute}).measure(deviceBytes, hostBytes);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t, cublasFillMode_t fill,
                                  int64_t n, cudaDataType typeA, void* a, int64_t lda, cudaDataType compute,
                                  void* onDevice, size_t deviceBytes, void* onHost, size_t hostBytes,
                                  int* info) {
  return solve(Call("potrf"), handle, Problem(n, n, a, lda, {typeA, compute}),
               {onDevice, deviceBytes, onHost, hostBytes, info}, [=](double* matrix) {
                 return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, letterOf(fill), n, matrix, lda);
               });
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t m, int64_t n,
                                             cudaDataType typeA, const void* a, int64_t lda,
                                             cudaDataType typeTau, const void*, cudaDataType compute,
                                             size_t* deviceBytes, size_t* hostBytes) {
  return Problem(m, n, a, lda, {typeA, typeTau, compute}).measure(deviceBytes, hostBytes);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m, int64_t n,
                                  cudaDataType typeA, void* a, int64_t lda, cudaDataType typeTau, void* tau,
                                  cudaDataType compute, void* onDevice, size_t deviceBytes, void* onHost,
                                  size_t hostBytes, int* info) {
  return solve(Call("geqrf"), handle, Problem(m, n, a, lda, {typeA, typeTau, compute}),
               {onDevice, deviceBytes, onHost, hostBytes, info}, [=](double* matrix) {
                 std::vector<double> work(64 * n);
                 return LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, m, n, matrix, lda, listOf(tau, std::min(m, n)),
                                            work.data(), 64 * n);
               });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, signed char jobu,
                                             signed char jobvt, int64_t m, int64_t n, cudaDataType typeA,
                                             const void* a, int64_t lda, cudaDataType typeS, const void*,
                                             cudaDataType typeU, const void*, int64_t ldu,
                                             cudaDataType typeVt, const void*, int64_t ldvt,
                                             cudaDataType compute, size_t* deviceBytes, size_t* hostBytes) {
  requireSvdRules(jobu, jobvt, m, n, ldu, ldvt);
  return Problem(m, n, a, lda, {typeA, typeS, typeU, typeVt, compute}).measure(deviceBytes, hostBytes);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t, signed char jobu,
                                  signed char jobvt, int64_t m, int64_t n, cudaDataType typeA, void* a,
                                  int64_t lda, cudaDataType typeS, void* s, cudaDataType typeU, void* u,
                                  int64_t ldu, cudaDataType typeVt, void*, int64_t ldvt, cudaDataType compute,
                                  void* onDevice, size_t deviceBytes, void* onHost, size_t hostBytes,
                                  int* info) {
  requireSvdRules(jobu, jobvt, m, n, ldu, ldvt);
  return solve(Call("gesvd"), handle, Problem(m, n, a, lda, {typeA, typeS, typeU, typeVt, compute}),
               {onDevice, deviceBytes, onHost, hostBytes, info}, [=](double* matrix) {
                 std::vector<double> unconverged(n);
                 double* values = listOf(s, n);
                 const int status = LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'S', 'N', m, n, matrix, lda, values,
                                                   matrixOf(static_cast<double*>(u), m, n, ldu), ldu, nullptr,
                                                   1, unconverged.data());
                 for (Index column = 0; column < n; ++column)
                   poison(matrix + column * lda, m * sizeof(double));
                 return status;
               });
}
