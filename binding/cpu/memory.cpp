#include "cpu/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "backend/block_cache.h"

namespace pca {
namespace {

constexpr Index kHugePage = 2 << 20;

struct HostHeap {
  void* obtain(Index bytes) const {
    void* block = nullptr;
    if (posix_memalign(&block, bytes >= kHugePage ? kHugePage : 64, bytes) != 0) return nullptr;
    preferHugePages(block, bytes);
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

void returnIdleHostMemory() noexcept {
  cache().trim();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void preferHugePages(void* address, Index bytes) {
  std::size_t room = bytes;
  if (std::align(kHugePage, kHugePage, address, room))
    madvise(address, room / kHugePage * kHugePage, MADV_HUGEPAGE);
}

Index hostAllocationCount() { return cache().misses(); }

}  // namespace pca
