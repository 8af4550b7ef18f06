// Two pinned buffers that kernels read and write in place. Such transfers need no copy engine, so they do not
// queue behind a staged upload, and they take any stride.
#pragma once

#include <array>
#include <functional>

#include "backend/buffers.h"
#include "resources.h"

namespace pca::cuda {

class MappedRing {
 public:
  static constexpr Index kAlignment = 256;
  using Copy = std::function<void(HostView<const char> from, HostView<char> to)>;

  struct Region {
    HostView<char> onHost;
    DeviceView<char> onDevice;
  };

  // `unpack` takes what the card has written to where it belongs.
  MappedRing(Index bufferBytes, cudaStream_t stream, Copy unpack);

  Index bufferBytes() const { return bufferBytes_; }
  Index freeBytes() const { return bufferBytes_ - fill_; }
  // Space in the open buffer. When that is full the other is opened, and is unpacked while the card fills
  // this.
  Region reserve(Index rows, Index rowBytes);
  // Space for the card to write, which reaches `to` when its buffer is next unpacked.
  DeviceView<char> expect(HostView<char> to);

  bool isDue() const { return !buffers_[0].arrivals.empty() || !buffers_[1].arrivals.empty(); }
  // Waits for the earlier buffer alone, if anything is due in it, and unpacks it.
  void unpackEarlier();
  // Waits for all that the stream has been given.
  void wait();
  // Once the card is done with both buffers.
  void unpack();
  // After a failure, since the destinations are about to be freed.
  void forget() noexcept;

 private:
  struct Buffer {
    explicit Buffer(Index bytes);
    Pinned onHost;
    char* onDevice;
    Event emptied = makeEvent();
    // False where the card is known to be done with it.
    bool isInUse = false;
    // What the card writes here, and where each is to go.
    std::vector<std::pair<HostView<const char>, HostView<char>>> arrivals;
  };

  void unpack(Buffer& buffer);

  const Index bufferBytes_;
  const cudaStream_t stream_;
  const Copy unpack_;
  std::array<Buffer, 2> buffers_;
  int open_ = 0;
  Index fill_ = 0;
};

}  // namespace pca::cuda
