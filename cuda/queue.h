// The part of the CUDA back end that owns a card's stream and memory, and moves bytes.
#pragma once

#include <array>

#include "backend/block_cache.h"
#include "backend/buffers.h"
#include "resources.h"

namespace pca::cuda {

// Sizes that follow from the card alone, so that results do not depend on what else runs on it.
struct Budget {
  // Also makes `card` the calling thread's device.
  explicit Budget(int card);

  int processors;
  Index cardBytes;
  Index blockBytes;
  Index tileBytes;
  // The unit in which bytes pass through pinned memory.
  Index chunkBytes;
};

class Queue : public Backend {
 public:
  explicit Queue(int card);
  ~Queue() override;

  void* allocate(Index bytes) override;
  void release(void* address, Index bytes) noexcept override;
  bool hasRoomFor(Index bytes) override;
  void upload(HostView<const char> from, Bytes to) override;
  void downloadAll(std::span<const Download> downloads) override;
  void deferResults(bool defers) override;
  void copy(DeviceView<const char> from, Bytes to) override;
  void zero(Bytes to) override;

  Capabilities capabilities() const override {
    return {.sharesHostMemory = false, .isAsynchronous = true, .hasFastIntegers = false};
  }
  Index blockRows(Index rowBytes) const override;
  Index tileRows(Index scratchBytesPerRow) const override;
  int laneCount() const override { return 1; }
  void forLanes(int count, const std::function<void(Backend&, int)>& body) override;

  // Uploads equally long lists as the rows of one matrix, in one transfer.
  DeviceMatrix uploadRows(std::initializer_list<std::span<const double>> rows);
  // Waits for it, unless results are deferred.
  void downloadResult(const Download& download);
  // Waits for everything issued.
  void drain() noexcept;
  // Empties the cache, unless it is small enough to be harmless.
  void trim() noexcept;

  int card() const { return card_; }
  const Budget& budget() const { return budget_; }
  cudaStream_t stream() const { return stream_.get(); }
  cublasHandle_t blas() const { return blas_.get(); }

 private:
  struct Heap {
    void* obtain(Index bytes);
    void surrender(void* address) noexcept;
    int card;
    cudaStream_t stream;
  };

  // Pinned memory that kernels read and write in place. Such transfers need no copy engine, so they do not
  // queue behind a staged upload, and they take any stride.
  struct MappedBuffer {
    explicit MappedBuffer(Index bytes);
    Pinned onHost;
    char* onDevice;
    Event emptied = makeEvent();
    // False where the card is known to be done with it.
    bool isInUse = false;
    // What the card writes here, and where each is to go.
    std::vector<std::pair<HostView<const char>, HostView<char>>> arrivals;

    // Once the card is done with it.
    void unpack();
  };

  struct MappedRegion {
    HostView<char> onHost;
    Bytes onDevice;
  };

  // Space in the open buffer. When that is full the other is opened, and is unpacked while the card fills
  // this.
  MappedRegion reserve(Index rows, Index rowBytes);

  // Each reaches the host when its buffer is next unpacked.
  void startDownloads(std::span<const Download> downloads);
  // After a failure, since their destinations are about to be freed.
  void forgetDownloads() noexcept;

  const int card_;
  const Budget budget_;
  Stream stream_ = makeStream();
  BlasHandle blas_ = makeBlasHandle(stream());
  BlockCache<Heap> cache_{budget_.cardBytes / 8, Heap{card_, stream()}};
  std::array<MappedBuffer, 2> mappedBuffers_{MappedBuffer(budget_.chunkBytes),
                                             MappedBuffer(budget_.chunkBytes)};
  int openBuffer_ = 0;
  Index bufferFill_ = 0;
  bool defersResults_ = false;
};

}  // namespace pca::cuda
