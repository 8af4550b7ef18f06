// The part of the CUDA back end that owns a card's stream and memory, and moves bytes.
#pragma once

#include <optional>

#include "backend/block_cache.h"
#include "backend/buffers.h"
#include "mapped_ring.h"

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

// What a job lends to the back end. See CardSession::attach().
struct HostSupport {
  Backend* backend = nullptr;
  int threads = 1;
  // Factorisations of at most this order go to the host, where they end sooner than cuSOLVER's many launches.
  Index smallOrder = 0;
};

class Queue : public Backend {
 public:
  explicit Queue(int card);
  ~Queue() override;

  void lend(const HostSupport& host) { host_ = host; }

  void* allocate(Index bytes) override;
  void release(void* address, Index bytes) noexcept override;
  bool hasRoomFor(Index bytes) override;
  void upload(HostView<const char> from, Bytes to) override;
  void downloadAll(std::span<const Download> downloads) override;
  void downloadResult(Download download) override;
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
  // Waits for everything issued.
  void drain() noexcept;
  // Empties the cache, unless it is small enough to be harmless.
  void trim() noexcept;

  int card() const { return card_; }
  const Budget& budget() const { return budget_; }
  cudaStream_t stream() const { return stream_.get(); }
  cublasHandle_t blas() const { return blas_.get(); }

 protected:
  HostSupport host_;

 private:
  struct Heap {
    void* obtain(Index bytes);
    void surrender(void* address) noexcept;
    int card;
    cudaStream_t stream;
  };

  MappedRing& ringFor(const Download& download);
  // Each reaches the host when its buffer is next unpacked.
  void startDownloads(std::span<const Download> downloads);

  const int card_;
  const Budget budget_;
  Stream stream_ = makeStream();
  BlasHandle blas_ = makeBlasHandle(stream());
  BlockCache<Heap> cache_{budget_.cardBytes / 8, Heap{card_, stream()}};
  // For uploads of parameters, and small downloads.
  MappedRing mailbox_;
  // For large downloads, pinned at first need.
  std::optional<MappedRing> results_;
  bool defersResults_ = false;
};

}  // namespace pca::cuda
