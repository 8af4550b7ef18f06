#include "cpu/memory.h"

#include <atomic>
#include <new>

#include "backend/block_cache.h"
#include "platform/aligned_memory.h"

namespace pca {
namespace {

std::atomic<Index> bytesInUse = 0;

struct HostHeap {
  void* obtain(Index bytes) const { return platform::allocateAligned(bytes); }
  void surrender(void* block) const { platform::freeAligned(block); }
};

BlockCache<HostHeap>& cache() {
#ifdef __SANITIZE_ADDRESS__
  constexpr Index kMostIdleBytes = 0;  // a cached block would hide a use after release
#else
  constexpr Index kMostIdleBytes = 64 << 20;
#endif
  static auto& instance = *new BlockCache<HostHeap>(kMostIdleBytes);
  return instance;
}

}  // namespace

void* allocateHost(Index bytes) {
  void* block = cache().allocate(bytes);
  if (!block) throw std::bad_alloc();
  bytesInUse.fetch_add(bytes, std::memory_order_relaxed);
  return block;
}

void releaseHost(void* address, Index bytes) noexcept {
  bytesInUse.fetch_sub(bytes, std::memory_order_relaxed);
  cache().release(address, bytes);
}

Index hostBytesInUse() { return bytesInUse; }

void returnIdleHostMemory() noexcept {
  cache().trim();
  platform::trimHeap();
}

Index hostAllocationCount() { return cache().misses(); }

}  // namespace pca
