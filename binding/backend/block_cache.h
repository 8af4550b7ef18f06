// Keeps released blocks of memory for reuse, so that a loop stops allocating after its first rounds.
#pragma once

#include <bit>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "backend/views.h"

namespace pca {

// `Heap` has `void* obtain(Index bytes)`, which returns null when out of memory, and `void surrender(void*)`.
template <class Heap>
class BlockCache {
 public:
  explicit BlockCache(Index mostIdleBytes, Heap heap = {}) : heap_(heap), mostIdleBytes_(mostIdleBytes) {}
  BlockCache(const BlockCache&) = delete;
  ~BlockCache() { trim(); }

  // Null when the heap is out of memory even after the idle blocks went back to it.
  void* allocate(Index bytes) {
    const Index size = sizeClass(bytes);
    {
      std::lock_guard lock(mutex_);
      if (auto found = idle_.find(size); found != idle_.end() && !found->second.empty()) {
        void* block = found->second.back();
        found->second.pop_back();
        idleBytes_ -= size;
        return block;
      }
      ++misses_;
    }
    if (void* block = heap_.obtain(size)) return block;
    trim();
    return heap_.obtain(size);
  }

  void release(void* block, Index bytes) noexcept {
    const Index size = sizeClass(bytes);
    if (size > mostIdleBytes_) return heap_.surrender(block);
    std::lock_guard lock(mutex_);
    // Starting over, rather than refusing the block, lets the cache follow a change of workload.
    if (idleBytes_ + size > mostIdleBytes_) surrenderIdle();
    try {
      idle_[size].push_back(block);
      idleBytes_ += size;
    } catch (const std::bad_alloc&) {
      heap_.surrender(block);
    }
  }

  void trim() noexcept {
    std::lock_guard lock(mutex_);
    surrenderIdle();
  }

  Index idleBytes() const {
    std::lock_guard lock(mutex_);
    return idleBytes_;
  }

  // How many requests went to the heap.
  Index misses() const {
    std::lock_guard lock(mutex_);
    return misses_;
  }

 private:
  // Eight sizes to each doubling: at most an eighth is wasted, and like requests share blocks.
  static Index sizeClass(Index bytes) {
    const Index step = std::max<Index>(256, std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8);
    return ceilDiv(std::max<Index>(bytes, 1), step) * step;
  }

  void surrenderIdle() noexcept {
    for (auto& [size, blocks] : idle_) {
      for (void* block : blocks) heap_.surrender(block);
    }
    idle_.clear();
    idleBytes_ = 0;
  }

  Heap heap_;
  const Index mostIdleBytes_;
  mutable std::mutex mutex_;
  std::unordered_map<Index, std::vector<void*>> idle_;
  Index idleBytes_ = 0;
  Index misses_ = 0;
};

}  // namespace pca
