// Commits the named mistake against the stand-in, and prints the value that results, if it survives.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "resources.h"
#include "simt.h"

using namespace pca;
using namespace pca::cuda;

int main(int, char** arguments) {
  const std::string mistake = arguments[1];
  const Stream compute = makeStream(), copies = makeStream();
  const Event arrived = makeEvent(), read = makeEvent();
  const Pinned pinned = makePinned(64, cudaHostAllocMapped);
  double* const onHost = reinterpret_cast<double*>(pinned.get());
  void *device = nullptr, *mapped = nullptr;
  cudaMalloc(&device, 32);
  cudaHostGetDevicePointer(&mapped, onHost, 0);
  double* const cells = static_cast<double*>(device);
  double pageable[4] = {};

  if (mistake == "follow a device pointer") return static_cast<int>(*cells);
  if (mistake == "copy from pageable memory")
    cudaMemcpyAsync(cells, pageable, 8, cudaMemcpyHostToDevice, copies.get());
  if (mistake == "use a row-major leading dimension") {
    const double one = 1;
    cublasDgemm(makeBlasHandle(compute.get()).get(), CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 1, &one, cells, 1, cells,
                1, &one, cells + 2, 2);
  }
  if (mistake == "take the SVD of a wide matrix") {
    std::size_t bytes = 0;
    cusolverDnXgesvd_bufferSize(nullptr, nullptr, 'S', 'N', 1, 2, CUDA_R_64F, cells, 1, CUDA_R_64F, cells,
                                CUDA_R_64F, cells, 1, CUDA_R_64F, cells, 2, CUDA_R_64F, &bytes, &bytes);
  }
  if (mistake == "skimp on workspace") {
    cusolverDnXpotrf(makeSolverHandle(compute.get()).get(), nullptr, CUBLAS_FILL_MODE_LOWER, 1, CUDA_R_64F,
                     cells, 1, CUDA_R_64F, cells, 8, pageable, 8, nullptr);
  }

  if (mistake == "transpose a misaligned sparse matrix") {
    int* const list = static_cast<int*>(device);
    cusparseCsr2cscEx2(makeSparseHandle(compute.get()).get(), 1, 1, 1, cells + 1, list, list, cells, list,
                       list, CUDA_R_64F, CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO,
                       CUSPARSE_CSR2CSC_ALG1, cells);
  }

  if (mistake == "add many ones in single precision") {
    // 2^24 and then 1,000 ones, of which one accumulator loses every one.
    const Pinned terms = makePinned(1002 * sizeof(float), cudaHostAllocMapped);
    float* const values = reinterpret_cast<float*>(terms.get());
    std::fill_n(values, 1001, 1.0f);
    values[0] = 1 << 12;
    cudaHostGetDevicePointer(&mapped, values, 0);
    float* const x = static_cast<float*>(mapped);
    const float one = 1, zero = 0;
    const BlasHandle blas = makeBlasHandle(compute.get());
    const auto printGain = [&] {
      cudaStreamSynchronize(compute.get());
      std::printf("%g,", std::exchange(values[1001], -1) - (1 << 24));
    };
    cublasSgemm(blas.get(), CUBLAS_OP_N, CUBLAS_OP_T, 1, 1, 1001, &one, x, 1, x, 1, &zero, x + 1001, 1);
    printGain();
    cublasSsyrk(blas.get(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 1, 1001, &one, x, 1, &zero, x + 1001, 1);
    printGain();
    std::fflush(stdout);
    std::_Exit(0);
  }

  // Uploads a 1, has a kernel copy it to onHost[2], then uploads a 2 over it.
  onHost[0] = 1;
  onHost[1] = 2;
  onHost[2] = 0;
  cudaMemcpyAsync(cells, onHost, 8, cudaMemcpyHostToDevice, copies.get());
  record(arrived, copies.get());
  if (mistake == "refill pinned memory early") onHost[0] = 3;
  if (mistake != "read before the upload") waitInStream(compute.get(), arrived);

  const DeviceView<double> from{mistake == "give a kernel host memory" ? pageable : cells, 1, 8, 8};
  const DeviceView<double> to{static_cast<double*>(mapped), 1, 8, 8};
  const Index column = mistake == "read past an allocation" ? 4 : 0;
  if (mistake.starts_with("follow a kernel's pointer")) {
    const std::vector<double> heap(1);
    const double* const pointer = mistake.ends_with("the stack")      ? pageable
                                  : mistake.ends_with("the heap")     ? heap.data()
                                  : mistake.ends_with("host address") ? onHost
                                                                      : static_cast<double*>(mapped);
    enqueue(compute.get(), 1, 0, [=](const Block& block) {
      block.each([&](int thread) {
        if (thread == 0) at(to, 0, 3) = standin::isDeviceAddress(pointer) ? *reach(pointer, 1) : *pointer;
      });
    });
  }
  enqueue(compute.get(), 1, 0, [=](const Block& block) {
    block.each([&](int thread) {
      if (thread == 0) at(to, 0, 2) = at(from, 0, column);
    });
  });
  record(read, compute.get());

  if (mistake != "overwrite before the read") waitInStream(copies.get(), read);
  cudaMemcpyAsync(cells, onHost + 1, 8, cudaMemcpyHostToDevice, copies.get());
  record(arrived, copies.get());
  if (mistake != "read before the upload") waitInStream(compute.get(), arrived);
  if (mistake == "free memory in use") cudaFree(cells);
  if (mistake == "destroy another stream's cuBLAS handle") {
    makeBlasHandle(makeStream().get());
  } else if (mistake != "look before waiting") {
    cudaStreamSynchronize(compute.get());
  }
  std::printf("%g", std::abs(onHost[2]));
  std::fflush(stdout);
  // Destroying the streams would run what is left in them.
  std::_Exit(0);
}
