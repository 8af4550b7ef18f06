// Takes the place of cuda/device/simt.h, to run kernels on the stand-in. The order of blocks and threads
// keeps changing, so that a kernel with a race gives wrong results.
#pragma once

#include <cstring>

#include "device.h"

#define PCA_KERNEL

namespace pca::cuda {

constexpr int kThreads = 256;

inline bool isInsideStep = false;
inline unsigned shuffle = 1;

class Block {
 public:
  Block(unsigned index, char* shared) : index_(index), shared_(shared) {}

  unsigned index() const { return index_; }

  template <class Step>
  void each(const Step& step) const {
    standin::require(!isInsideStep, "a barrier lies inside a step");
    shuffle = shuffle * 1664525 + 1013904223;
    const int scramble = shuffle >> 24;
    isInsideStep = true;
    for (int thread = 0; thread < kThreads; ++thread) step(thread ^ scramble);
    isInsideStep = false;
  }

  template <class T>
  T* shared() const {
    return reinterpret_cast<T*>(shared_);
  }

 private:
  unsigned index_;
  char* shared_;
};

template <class T>
T* reach(T* address, Index count) {
  return standin::storageOf(address, count);
}

template <class T>
PCA_INLINE T& at(const DeviceView<T>& view, Index row, Index column) {
  standin::require(isInsideStep, "a kernel touched memory outside a step");
  standin::require(row >= 0 && row < view.rows && column >= 0 && column < view.cols,
                   "a kernel left its matrix");
  return *standin::storageOf(view.address + row * view.stride + column, 1);
}

template <class Kernel>
cudaError_t enqueue(cudaStream_t stream, int blocks, Index sharedBytes, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4096,
                "CUDA copies arguments bytewise");
  constexpr Index kGuardBytes = 64;
  const standin::Call call("launch");
  standin::require(blocks > 0, "a launch needs a block");
  standin::require(sharedBytes <= 48 * 1024, "a launch may have 48 KiB of shared memory");
  if (call.failed()) {
    call.status();
    return cudaGetLastError();
  }
  ++standin::counters().launches;
  standin::defer(stream, [=] {
    std::vector<char> shared(sharedBytes + kGuardBytes, 'g');
    const bool backwards = shuffle >> 31;
    for (int block = 0; block < blocks; ++block) {
      standin::poison(shared.data(), sharedBytes);
      kernel(Block(backwards ? blocks - 1 - block : block, shared.data()));
    }
    for (Index i = sharedBytes; i < std::ssize(shared); ++i) {
      standin::require(shared[i] == 'g', "a kernel overran its shared memory");
    }
  });
  return cudaGetLastError();
}

}  // namespace pca::cuda
