// Aligned host memory from one process-wide cache.
#pragma once

#include "backend/buffers.h"

namespace pca {

void* allocateHost(Index bytes);
void releaseHost(void* address, Index bytes) noexcept;
// Gives the system back what this cache and malloc keep for reuse.
void returnIdleHostMemory() noexcept;
// The bytes that have been allocated and not released.
Index hostBytesInUse();
// How many allocations so far were not served from the cache.
Index hostAllocationCount();

// Uninitialised scratch space for one operation.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count) : Scratch(1, count, count) {}
  Scratch(Index rows, Index cols) : Scratch(rows, cols, paddedStride<T>(cols)) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() { releaseHost(view_.address, bytes_); }

  T* data() const { return view_.address; }
  HostView<T> view() const { return view_; }

 private:
  Scratch(Index rows, Index cols, Index stride)
      : bytes_(checkedBytes(rows, stride, sizeof(T))),
        view_{static_cast<T*>(allocateHost(bytes_)), rows, cols, stride} {}

  Index bytes_;
  HostView<T> view_;
};

// On the CPU, device memory is host memory. Only this back end may say so.
template <class T>
HostView<T> onHost(DeviceView<T> view) {
  return {view.address, view.rows, view.cols, view.stride};
}

inline HostCsr onHost(DeviceCsr a) { return {a.starts, a.columns, a.values, a.rows, a.cols, a.entries}; }

template <class Void>
AnyRows<Void, Space::host> onHost(AnyRows<Void, Space::device> rows) {
  return {rows.address, rows.element, rows.rows, rows.cols};
}

}  // namespace pca
