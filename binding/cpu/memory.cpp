#include "cpu/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "backend/block_cache.h"

namespace pca {
namespace {

struct HostHeap {
  static constexpr Index kHugePage = 2 << 20;

  void* obtain(Index bytes) const {
    void* block = nullptr;
    const bool huge = bytes >= kHugePage;
    if (posix_memalign(&block, huge ? kHugePage : 64, bytes) != 0) return nullptr;
    // Huge pages spare most page faults, and the TLB misses of walking down a column.
    if (huge) madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }
  void surrender(void* block) const { std::free(block); }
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
  return block;
}

void releaseHost(void* address, Index bytes) noexcept { cache().release(address, bytes); }

Index hostAllocationCount() { return cache().misses(); }

}  // namespace pca
