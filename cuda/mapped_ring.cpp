#include "mapped_ring.h"

namespace pca::cuda {

MappedRing::Buffer::Buffer(Index bytes) : onHost(makePinned(bytes, cudaHostAllocMapped)) {
  void* address = nullptr;
  check(cudaHostGetDevicePointer(&address, onHost.get(), 0), "mapping pinned memory");
  onDevice = static_cast<char*>(address);
}

MappedRing::MappedRing(Index bufferBytes, cudaStream_t stream, Copy unpack)
    : bufferBytes_(ceilDiv(bufferBytes, kAlignment) * kAlignment),
      stream_(stream),
      unpack_(std::move(unpack)),
      buffers_{Buffer(bufferBytes_), Buffer(bufferBytes_)} {}

MappedRing::Region MappedRing::reserve(Index rows, Index rowBytes) {
  if (rows * rowBytes > freeBytes()) {
    record(buffers_[open_].emptied, stream_);
    Buffer& other = buffers_[1 - open_];
    if (other.isInUse) waitOnHost(other.emptied);
    unpack(other);
    open_ = 1 - open_;
    fill_ = 0;
  }
  Buffer& buffer = buffers_[open_];
  buffer.isInUse = true;
  const Index start = fill_;
  fill_ += ceilDiv(rows * rowBytes, kAlignment) * kAlignment;
  return {{buffer.onHost.get() + start, rows, rowBytes, rowBytes},
          {buffer.onDevice + start, rows, rowBytes, rowBytes}};
}

DeviceView<char> MappedRing::expect(HostView<char> to) {
  const Region region = reserve(to.rows, to.cols);
  buffers_[open_].arrivals.emplace_back(region.onHost, to);
  return region.onDevice;
}

void MappedRing::unpackEarlier() {
  Buffer& earlier = buffers_[1 - open_];
  if (earlier.arrivals.empty()) return;
  waitOnHost(earlier.emptied);
  unpack(earlier);
}

void MappedRing::wait() {
  record(buffers_[open_].emptied, stream_);
  waitOnHost(buffers_[open_].emptied);
}

void MappedRing::unpack() {
  for (Buffer& buffer : buffers_) unpack(buffer);
  fill_ = 0;
}

void MappedRing::unpack(Buffer& buffer) {
  for (const auto& [from, to] : buffer.arrivals) unpack_(from, to);
  buffer.arrivals.clear();
  buffer.isInUse = false;
}

void MappedRing::forget() noexcept {
  for (Buffer& buffer : buffers_) buffer.arrivals.clear();
}

}  // namespace pca::cuda
