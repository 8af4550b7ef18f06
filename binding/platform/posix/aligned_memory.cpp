#include "platform/aligned_memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>

namespace pca::platform {
namespace {

constexpr std::size_t kHugePage = 2 << 20;

}  // namespace

void* allocateAligned(std::size_t bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, bytes >= kHugePage ? kHugePage : 64, bytes) != 0) return nullptr;
  preferHugePages(block, bytes);
  return block;
}

void freeAligned(void* block) {
  // Each thread's arena would keep these, in gaps that the next aligned block seldom fits.
  if (const std::size_t bytes = malloc_usable_size(block); bytes >= kHugePage)
    madvise(block, bytes / kHugePage * kHugePage, MADV_DONTNEED);
  std::free(block);
}

void preferHugePages(void* address, std::size_t bytes) {
  if (std::align(kHugePage, kHugePage, address, bytes))
    madvise(address, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void trimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace pca::platform
