// cuSOLVER is column-major: it sees each matrix transposed, and our upper triangle as its lower one.
#include <cfloat>

#include "cuda_backend.h"
#include "products.h"
#include "shapes.h"

namespace pca::cuda {
namespace {

constexpr cudaDataType kDouble = CUDA_R_64F;
constexpr cublasFillMode_t kOurUpper = CUBLAS_FILL_MODE_LOWER;

enum class Keep { all, upperTriangle };

void transpose(Queue& queue, DeviceView<const double> from, Keep keep, DeviceView<double> to) {
  forEachCell(queue, to.rows, to.cols, [=] PCA_KERNEL(Index i, Index j) {
    at(to, i, j) = keep == Keep::upperTriangle && j < i ? 0.0 : at(from, j, i);
  });
}

// Sets what is not finite to 0, and counts it for each row.
void clearNotFinite(Queue& queue, DeviceView<double> a, DeviceView<double> counts) {
  sumRows(queue, a.cols, counts, Total::replace, [=] PCA_KERNEL(Index i, Index first, Index step) {
    double count = 0;
    for (Index j = first; j < a.cols; j += step) {
      if (std::fabs(at(a, i, j)) <= DBL_MAX) continue;
      at(a, i, j) = 0;
      ++count;
    }
    return count;
  });
}

}  // namespace

// What one transfer fetches of a factorisation: a value for each row of its matrix, whether that row was
// finite, and `info`. cuSOLVER may answer a NaN with the status of a broken card, so it is never shown one.
struct CudaBackend::Outcome {
  Outcome(Queue& queue, Out matrix)
      : queue(queue), count(matrix.rows), slots(zeros<double>(queue, 1, 2 * count + 1)) {
    clearNotFinite(queue, matrix, slots.colRange(count, count));
  }

  double* valuesOnDevice() const { return slots.address; }
  int* infoOnDevice() const { return reinterpret_cast<int*>(slots.address + 2 * count); }

  // Returns whether the factorisation succeeded.
  bool fetch() {
    values = toHost(queue, slots.view()).values;
    const int info = std::bit_cast<std::array<int, 2>>(values.back())[0];
    if (info < 0) throw Error(Code::deviceFailure, text("cuSOLVER refused its argument number ", -info, "."));
    const auto counts = values.begin() + count;
    wasGivenNumbers = std::all_of(counts, counts + count, [](double cleared) { return cleared == 0; });
    // An overflow inside cuSOLVER need not show in `info`.
    const bool isFinite = wasGivenNumbers && std::all_of(values.begin(), counts,
                                                         [](double value) { return std::isfinite(value); });
    values.resize(count);
    return isFinite && info == 0;
  }

  // False if the host should try instead.
  bool fetchOrRetry(const char* what) {
    if (fetch()) return true;
    if (!wasGivenNumbers)
      throw Error(Code::numerical, text("The ", what, " met a number that is not finite."));
    return false;
  }

  Queue& queue;
  Index count;
  DeviceMatrix slots;
  std::vector<double> values;
  bool wasGivenNumbers = false;
};

// measure() and run() take the handle, the parameters, and then the workspace arguments of a 64-bit routine.
template <class Measure, class Run>
void CudaBackend::callSolver(const char* doing, const Measure& measure, const Run& run) {
  std::size_t deviceBytes = 0, hostBytes = 0;
  check(measure(solver_.get(), solverParameters_.get(), &deviceBytes, &hostBytes), doing);
  const Allocation workspace(*this, static_cast<Index>(deviceBytes));
  // Every caller fetches its Outcome, so no earlier call still uses this.
  solverHostWorkspace_.resize(std::max({hostBytes, solverHostWorkspace_.size(), std::size_t{1}}));
  check(run(solver_.get(), solverParameters_.get(), workspace.address(), deviceBytes,
            solverHostWorkspace_.data(), hostBytes),
        doing);
}

bool CudaBackend::isSmall(In a) const {
  const double order = static_cast<double>(host_.smallOrder);
  return static_cast<double>(a.rows) * a.cols * std::min(a.rows, a.cols) <= order * order * order;
}

DeviceMatrix CudaBackend::copyToHost(In a) { return toDevice(*host_.backend, toHost(*this, a)); }

void CudaBackend::copyFromHost(In from, Out to) {
  const HostMatrix values = toHost(*host_.backend, from);
  upload(asBytes(values.view()), asBytes(to));
}

void CudaBackend::topEigen(Out a, std::span<double> values, Out vectors, double tolerance) {
  const Index n = a.rows;
  const auto measure = [&](auto solver, auto parameters, auto... sizes) {
    // Measuring reads no array, so the matrix stands in for the values.
    return cusolverDnXsyevd_bufferSize(solver, parameters, CUSOLVER_EIG_MODE_VECTOR, kOurUpper, n, kDouble,
                                       a.address, leading(a), kDouble, a.address, kDouble, sizes...);
  };
  // CUDA 12 refuses an order above about 25,000. The exact limit varies, so it is asked.
  const auto isRefused = [&] {
    std::size_t deviceBytes = 0, hostBytes = 0;
    return measure(solver_.get(), solverParameters_.get(), &deviceBytes, &hostBytes) ==
           CUSOLVER_STATUS_INVALID_VALUE;
  };
  const auto solveOnHost = [&, given = a] {
    const DeviceMatrix found(*host_.backend, vectors.rows, vectors.cols);
    host_.backend->topEigen(copyToHost(given), values, found, tolerance);
    copyFromHost(found, vectors);
  };
  if (isSmall(a) || !trustsEigensolver_ || isRefused()) return solveOnHost();
  const DeviceMatrix destroyed = copyOf(*this, a);
  a = destroyed.view();
  // The lower triangle may hold NaN.
  mirror(a);
  Outcome rising(*this, a);
  callSolver("finding eigenvectors", measure, [&](auto solver, auto parameters, auto... workspace) {
    return cusolverDnXsyevd(solver, parameters, CUSOLVER_EIG_MODE_VECTOR, kOurUpper, n, kDouble, a.address,
                            leading(a), kDouble, rising.valuesOnDevice(), kDouble, workspace...,
                            rising.infoOnDevice());
  });
  forEachCell(*this, vectors.rows, n,
              [=] PCA_KERNEL(Index i, Index j) { at(vectors, i, j) = at(a, n - 1 - i, j); });
  if (!rising.fetchOrRetry("eigensolver")) return solveOnHost();
  std::copy_n(rising.values.rbegin(), values.size(), values.begin());
}

bool CudaBackend::cholesky(Out a) {
  if (isSmall(a)) {
    const DeviceMatrix factor = copyToHost(a);
    const bool isPositive = host_.backend->cholesky(factor);
    copyFromHost(factor, a);
    return isPositive;
  }
  const Index n = a.rows;
  mirror(a);
  Outcome diagonal(*this, a);
  callSolver(
      "factoring a matrix",
      [&](auto solver, auto parameters, auto... sizes) {
        return cusolverDnXpotrf_bufferSize(solver, parameters, kOurUpper, n, kDouble, a.address, leading(a),
                                           kDouble, sizes...);
      },
      [&](auto solver, auto parameters, auto... workspace) {
        return cusolverDnXpotrf(solver, parameters, kOurUpper, n, kDouble, a.address, leading(a), kDouble,
                                workspace..., diagonal.infoOnDevice());
      });
  const Out slots = diagonal.slots;
  forEachCell(*this, 1, n, [=] PCA_KERNEL(Index, Index i) { at(slots, 0, i) = at(a, i, i); });
  return diagonal.fetch() && *std::min_element(diagonal.values.begin(), diagonal.values.end()) > 0;
}

// Transposed, R' * X = B reads X' * R = B', and what cuBLAS sees in `r` is R'.
void CudaBackend::solveTransposed(In r, Out b) {
  const double one = 1;
  check(cublasDtrsm(blas(), CUBLAS_SIDE_RIGHT, kOurUpper, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, narrow(b.cols),
                    narrow(b.rows), &one, r.address, leading(r), b.address, leading(b)),
        "solving a triangular system");
}

Index CudaBackend::pivotedCholesky(Out a, double tolerance, HostView<double> root) {
  return host_.backend->pivotedCholesky(copyToHost(a), tolerance, root);
}

void CudaBackend::solveColumns(Out systems, double ridge, Out sides) {
  const DeviceMatrix solutions = copyToHost(sides);
  host_.backend->solveColumns(copyToHost(systems), ridge, solutions);
  copyFromHost(solutions, sides);
}

void CudaBackend::qrTriangle(Out a, Out r) {
  const auto solveOnHost = [&] {
    const DeviceMatrix triangle(*host_.backend, r.rows, r.cols);
    host_.backend->qrTriangle(copyToHost(a), triangle);
    copyFromHost(triangle, r);
  };
  if (isSmall(a)) return solveOnHost();
  const DeviceMatrix columns(*this, a.cols, a.rows);
  transpose(*this, a, Keep::all, columns);
  Outcome reflectors(*this, columns);
  callSolver(
      "taking a QR factorisation",
      [&](auto solver, auto parameters, auto... sizes) {
        return cusolverDnXgeqrf_bufferSize(solver, parameters, a.rows, a.cols, kDouble, columns.address,
                                           columns.stride, kDouble, reflectors.valuesOnDevice(), kDouble,
                                           sizes...);
      },
      [&](auto solver, auto parameters, auto... workspace) {
        return cusolverDnXgeqrf(solver, parameters, a.rows, a.cols, kDouble, columns.address, columns.stride,
                                kDouble, reflectors.valuesOnDevice(), kDouble, workspace...,
                                reflectors.infoOnDevice());
      });
  transpose(*this, columns, Keep::upperTriangle, r);
  if (!reflectors.fetchOrRetry("QR factorisation")) solveOnHost();
}

void CudaBackend::rightSingular(Out a, bool graded, std::span<double> values, Out vectors) {
  // gesvd needs at least as many rows as columns, and it sees the transpose.
  if (a.rows > a.cols && !isSmall(a)) {
    const DeviceMatrix triangle(*this, a.cols, a.cols);
    qrTriangle(a, triangle);
    return rightSingular(triangle, graded, values, vectors);
  }
  const auto solveOnHost = [&, given = a] {
    const DeviceMatrix found(*host_.backend, vectors.rows, vectors.cols);
    host_.backend->rightSingular(copyToHost(given), graded, values, found);
    copyFromHost(found, vectors);
  };
  // cuSOLVER promises no relative accuracy for small values.
  if (graded || isSmall(a)) return solveOnHost();
  const DeviceMatrix destroyed = copyOf(*this, a);
  a = destroyed.view();
  // The transpose's left vectors, as columns, are the rows wanted. Its right ones are not computed.
  const Index m = a.cols, n = a.rows;
  const DeviceMatrix unused(*this, n, n);
  Outcome falling(*this, a);
  callSolver(
      "taking an SVD",
      [&](auto solver, auto parameters, auto... sizes) {
        return cusolverDnXgesvd_bufferSize(solver, parameters, 'S', 'N', m, n, kDouble, a.address, leading(a),
                                           kDouble, falling.valuesOnDevice(), kDouble, vectors.address,
                                           leading(vectors), kDouble, unused.address, unused.stride, kDouble,
                                           sizes...);
      },
      [&](auto solver, auto parameters, auto... workspace) {
        return cusolverDnXgesvd(solver, parameters, 'S', 'N', m, n, kDouble, a.address, leading(a), kDouble,
                                falling.valuesOnDevice(), kDouble, vectors.address, leading(vectors), kDouble,
                                unused.address, unused.stride, kDouble, workspace..., falling.infoOnDevice());
      });
  if (!falling.fetchOrRetry("SVD")) return solveOnHost();
  std::copy(falling.values.begin(), falling.values.end(), values.begin());
}

}  // namespace pca::cuda
