// A strict stand-in for a CUDA card, for tests only. It runs on the host and is not a GPU.
//
// Work put in a stream runs only when something waits for it. Device addresses fault if the host follows
// them. Fresh memory is NaN. A breach of CUDA's rules prints the rule and aborts.
//
// PCA_STAND_IN_MODEL       T4, L4, A100 or H100: that card's processors, memory and capability, and the
//                          shipped small order. Without it there are 6 processors and the order is 4, so that
//                          test-sized problems fall on both sides of every choice.
// PCA_STAND_IN_MEMORY      each card's memory, in bytes
// PCA_STAND_IN_CARDS       how many cards there are
// PCA_STAND_IN_CAPABILITY  their compute capability, as 90 for 9.0
// PCA_STAND_IN_DRIVER      the driver's CUDA version, as 13000 for 13.0
// PCA_STAND_IN_CUSOLVER    cuSOLVER's version: by default 120004, for the 12.0.4 of CUDA 13.0
// PCA_STAND_IN_MOST_ORDER  the largest that Xsyevd takes: by default 25,000, about CUDA 12's limit
// PCA_STAND_IN_COUNTERS    a file in which to keep Counters
// PCA_STAND_IN_FAIL        NAME:N makes the Nth call of NAME fail, counting from when the variable changed.
//                          NAME is a function, "launch" for a kernel, or "any". A failed allocation is out
//                          of memory; any other failure loses the card until the variable changes again.
//                          "info" gives a factorisation a positive info, "product" spoils a gemm, and
//                          "sparse" a transposition. "hang" makes the Nth call of any function never return.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>
#include <vector>

#include "backend/views.h"
#include "threads.h"

// For cuda/plugin.cpp.
#define PCA_SMALL_ORDER standin::smallOrder(kSmallOrder)

namespace standin {

using pca::Index;

// test/cuda/stand-in.ts reads these by position.
struct Counters {
  Index deviceAllocations, deviceBytes, pinnedAllocations, pinnedBytes, streamsCreated, handles;
  Index hostWaits, launches, stagedBytes, solverCalls, injected;
  // Those that kernels read from the host, which cross the bus as stagedBytes do.
  Index mappedBytes;
};
Counters& counters();

Index setting(const char* name, Index fallback);
[[noreturn]] void breach(const char* rule);
inline void require(bool holds, const char* rule) {
  if (!holds) breach(rule);
}

// Every entry point holds one for as long as it runs. Its lock is Unseen, so it hides no race of the caller.
class Call {
 public:
  enum class Kind { ordinary, allocation };
  explicit Call(const char* name, Kind kind = Kind::ordinary);

  bool failed() const { return status_ != cudaSuccess; }
  // Also leaves a failure for cudaGetLastError().
  cudaError_t status() const;
  cudaError_t refuse(cudaError_t status);

 private:
  Unseen unseen_;
  std::unique_lock<std::recursive_mutex> lock_;
  cudaError_t status_ = cudaSuccess;
};

// Whether PCA_STAND_IN_FAIL asks for this occurrence of `name`.
bool isInjected(const char* name);
bool isLost();
int currentCard();
Index cardBytes();
Index smallOrder(Index shipped);

// Puts work in a stream of the calling thread's card.
void defer(cudaStream_t stream, std::function<void()> work);
// Each runs all that was put in a stream, or in any stream of a card, and orders the caller after it.
void finishStream(cudaStream_t stream);
void finishCard(int card);

// A device address is kDeviceBit, a region's number, and an offset. No host address has that bit.
constexpr std::uintptr_t kDeviceBit = std::uintptr_t{1} << 62;
constexpr int kOffsetBits = 36;

struct Region {
  char* storage = nullptr;
  // 0 once freed.
  Index bytes = 0;
  int card = 0;
  bool isPinned = false;
};

extern std::vector<Region>& regions;
// The card whose work is running, or -1.
extern int runningCard;

inline bool isDeviceAddress(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) & kDeviceBit;
}

// Whether a word points into the heap, a stack or pinned memory.
bool isHostAddress(std::uintptr_t word);

// The storage behind `count` elements of device memory, for running work alone.
template <class T>
PCA_INLINE T* storageOf(T* address, Index count) {
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  const std::uintptr_t number = (bits ^ kDeviceBit) >> kOffsetBits;
  require(number < regions.size(), "the card was given a host pointer");
  const Region& region = regions[number];
  const Index offset = bits & ((std::uintptr_t{1} << kOffsetBits) - 1);
  require(offset + count * Index{sizeof(T)} <= region.bytes,
          "device memory was used out of bounds or after its release");
  require(offset % alignof(T) == 0, "device memory was used misaligned");
  require(region.card == runningCard, "device memory was used from another card or from the host");
  if (std::is_const_v<T> && region.isPinned)
    __atomic_fetch_add(&counters().mappedBytes, count * Index{sizeof(T)}, __ATOMIC_RELAXED);
  return reinterpret_cast<T*>(region.storage + offset);
}

// A column-major matrix in device memory.
template <class T>
T* matrixOf(T* address, Index rows, Index cols, Index leading) {
  return storageOf(address, (cols - 1) * leading + rows);
}

void poison(void* storage, Index bytes);

}  // namespace standin
