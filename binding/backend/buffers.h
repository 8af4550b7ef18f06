// Matrices that own their memory, and typed copies between them.
#pragma once

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "backend/error.h"

namespace pca {

inline Index checkedBytes(Index rows, Index cols, Index elementBytes) {
  // With 32-bit addresses, a larger size would wrap around.
  constexpr Index kMostBytes = std::min<Index>(Index{1} << 56, PTRDIFF_MAX);
  Index bytes = 0;
  if (__builtin_mul_overflow(rows, cols, &bytes) || __builtin_mul_overflow(bytes, elementBytes, &bytes) ||
      bytes < 0 || bytes > kMostBytes) {
    throw Error(Code::limitExceeded,
                text("A ", rows, " x ", cols, " matrix cannot fit in the address space."));
  }
  return bytes;
}

// Gapless and zeroed.
template <class T>
struct HostArray {
  Index rows = 0;
  Index cols = 0;
  std::vector<T> values;

  HostArray() = default;
  HostArray(Index rows, Index cols) : rows(rows), cols(cols), values(checkedBytes(rows, cols, 1)) {}
  explicit HostArray(std::vector<T> row) : rows(1), cols(std::ssize(row)), values(std::move(row)) {}

  T* operator[](Index row) { return values.data() + row * cols; }
  const T* operator[](Index row) const { return values.data() + row * cols; }
  std::span<T> row(Index index) { return {(*this)[index], static_cast<std::size_t>(cols)}; }
  std::span<const T> row(Index index) const { return {(*this)[index], static_cast<std::size_t>(cols)}; }
  // Takes whole rows.
  void appendRows(std::span<const T> more) {
    values.insert(values.end(), more.begin(), more.end());
    rows += std::ssize(more) / cols;
  }
  HostView<T> view() { return {values.data(), rows, cols, cols}; }
  HostView<const T> view() const { return {values.data(), rows, cols, cols}; }
};

using HostMatrix = HostArray<double>;

// Uninitialised device memory. Must not outlive its back end.
class Allocation {
 public:
  Allocation() = default;
  Allocation(Backend& backend, Index bytes)
      : backend_(&backend), bytes_(bytes), address_(backend.allocate(bytes)) {}
  Allocation(Allocation&& other) noexcept { *this = std::move(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    std::swap(backend_, other.backend_);
    std::swap(bytes_, other.bytes_);
    std::swap(address_, other.address_);
    return *this;
  }
  ~Allocation() {
    if (address_) backend_->release(address_, bytes_);
  }

  void* address() const { return address_; }

 private:
  Backend* backend_ = nullptr;
  Index bytes_ = 0;
  void* address_ = nullptr;
};

// Rows start on cache lines, an odd number of them apart, so that a column does not crowd one cache set.
template <class T>
constexpr Index paddedStride(Index cols) {
  constexpr Index line = 64 / sizeof(T);
  return (ceilDiv(cols, line) | 1) * line;
}

template <class T>
class DeviceArray : public DeviceView<T> {
 public:
  DeviceArray() = default;
  DeviceArray(Backend& backend, Index rows, Index cols)
      : memory_(backend, checkedBytes(rows, paddedStride<T>(cols), sizeof(T))) {
    DeviceView<T>::operator=({static_cast<T*>(memory_.address()), rows, cols, paddedStride<T>(cols)});
  }

  DeviceView<T> view() const { return *this; }

 private:
  Allocation memory_;
};

using DeviceMatrix = DeviceArray<double>;

template <class T, Space space>
auto asBytes(View<T, space> view) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  constexpr Index size = sizeof(T);
  return View<Byte, space>{reinterpret_cast<Byte*>(view.address), view.rows, view.cols * size,
                           view.stride * size};
}

template <class Void, Space space>
auto asBytes(AnyRows<Void, space> rows) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
  return View<Byte, space>{static_cast<Byte*>(rows.address), 1, rows.bytes(), rows.bytes()};
}

template <class T>
DeviceArray<T> zeros(Backend& backend, Index rows, Index cols) {
  DeviceArray<T> array(backend, rows, cols);
  backend.zero(asBytes(array.view()));
  return array;
}

template <class T>
DeviceArray<std::remove_const_t<T>> copyOf(Backend& backend, DeviceView<T> from) {
  DeviceArray<std::remove_const_t<T>> array(backend, from.rows, from.cols);
  backend.copy(asBytes(from), asBytes(array.view()));
  return array;
}

// Rounds to T on the way.
template <class T = double>
DeviceArray<T> toDevice(Backend& backend, const HostMatrix& from) {
  DeviceArray<T> array(backend, from.rows, from.cols);
  if constexpr (std::is_same_v<T, double>) {
    backend.upload(asBytes(from.view()), asBytes(array.view()));
  } else {
    HostArray<T> rounded(from.rows, from.cols);
    std::ranges::transform(from.values, rounded.values.begin(), [](double x) { return static_cast<T>(x); });
    backend.upload(asBytes(rounded.view()), asBytes(array.view()));
  }
  return array;
}

// Fresh pages cost far more than filling them, so the lanes touch a large array's side by side first.
template <class T>
HostArray<T> pagedIn(Backend& backend, Index rows, Index cols) {
  constexpr Index kPage = 4096 / sizeof(T), kRun = 512 * kPage;
  const Index size = checkedBytes(rows, cols, 1);
  HostArray<T> array(0, cols);
  array.values.reserve(size);
  if (size > kRun) {
    backend.expectToFill(array.values.data(), size * Index{sizeof(T)});
    backend.forLanes(narrow(size / kRun), [cells = array.values.data()](Backend&, int run) {
      for (Index at = run * kRun; at < (run + 1) * kRun; at += kPage) cells[at] = 0;
    });
  }
  array.values.resize(size);
  array.rows = rows;
  return array;
}

template <class T>
HostArray<std::remove_const_t<T>> toHost(Backend& backend, DeviceView<T> from) {
  auto array = pagedIn<std::remove_const_t<T>>(backend, from.rows, from.cols);
  backend.download(asBytes(from), asBytes(array.view()));
  return array;
}

template <class... T>
auto toHostTogether(Backend& backend, DeviceView<T>... from) {
  std::tuple arrays{pagedIn<std::remove_const_t<T>>(backend, from.rows, from.cols)...};
  std::apply(
      [&](auto&... to) { backend.downloadAll(std::array{Download{asBytes(from), asBytes(to.view())}...}); },
      arrays);
  return arrays;
}

}  // namespace pca
