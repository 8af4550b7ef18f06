// A device's memory, and the moving of bytes to and from it.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "backend/views.h"

namespace pca {

// Host rows on their way to the device. Both must outlive the operations issued on rows().
class Staged {
 public:
  virtual ~Staged() = default;
  // Operations issued after this call see the whole upload.
  virtual DeviceRows rows() = 0;
};

// Pinned host memory for rows, which stage() takes without a copy. Must not outlive its back end. Its methods
// are safe from any thread, and only sendAhead() can block.
class Inlet {
 public:
  virtual ~Inlet() = default;
  virtual char* address() const noexcept = 0;
  // So many of its first bytes now stay as they are, until it is vacated.
  virtual void setFilled(Index bytes) noexcept = 0;
  // Starts their upload, beside whatever the back end is doing. stage() reports a failure.
  virtual void sendAhead() noexcept = 0;
};

struct Download {
  DeviceView<const char> from;
  HostView<char> to;
};

class Memory {
 public:
  using Bytes = DeviceView<char>;

  // A released block is kept for reuse, so temporaries are cheap, and may be released while
  // operations on it are pending. Fresh memory holds anything.
  virtual void* allocate(Index bytes) = 0;
  virtual void release(void* address, Index bytes) noexcept = 0;
  // Whether `bytes` more can stay on the device and still leave room to work on a tile.
  virtual bool hasRoomFor(Index bytes) = 0;
  // The CPU borrows; CUDA uploads, beside operations issued before or after. Two may be alive at once.
  virtual std::unique_ptr<Staged> stage(HostRows x) = 0;
  // Null if so much cannot be pinned, or nothing would be gained.
  virtual std::unique_ptr<Inlet> openInlet(Index) { return nullptr; }
  // Lets it be filled anew. Operations issued so far still see its old rows.
  virtual void vacate(Inlet&) {}
  // While this is on, project() and downloadResult() may return before they have filled their output. Turning
  // it off waits for them all.
  virtual void deferResults(bool) {}
  virtual void upload(HostView<const char> from, Bytes to) = 0;
  // With one wait for them all.
  virtual void downloadAll(std::span<const Download> downloads) = 0;
  void download(DeviceView<const char> from, HostView<char> to) {
    downloadAll(std::array{Download{from, to}});
  }
  virtual void downloadResult(Download result) { download(result.from, result.to); }
  virtual void copy(DeviceView<const char> from, Bytes to) = 0;
  virtual void zero(Bytes to) = 0;

  // A block is what one operation should be given when it may use the whole device, and a tile what one lane
  // should work on at a time. Both depend on their arguments and the device alone.
  virtual Index blockRows(Index rowBytes) const = 0;
  virtual Index tileRows(Index scratchBytesPerRow) const = 0;
  // A hint that this new host memory is about to be written from end to end.
  virtual void expectToFill(void*, Index) noexcept {}

 protected:
  ~Memory() = default;
};

}  // namespace pca
