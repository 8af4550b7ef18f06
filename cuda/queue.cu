#include <cstring>

#include "queue.h"
#include "shapes.h"

namespace pca::cuda {
namespace {

constexpr Index kMebibyte = 1 << 20;

template <class Word, class Byte>
DeviceView<Word> inWords(DeviceView<Byte> view) {
  constexpr Index size = sizeof(Word);
  return {reinterpret_cast<Word*>(view.address), view.rows, view.cols / size, view.stride / size};
}

// A null source stands for zeros.
template <class Word>
void copyWords(Queue& queue, DeviceView<const char> fromBytes, DeviceView<char> toBytes) {
  const auto from = inWords<const Word>(fromBytes);
  const auto to = inWords<Word>(toBytes);
  forEachCell(queue, to.rows, to.cols,
              [=] PCA_KERNEL(Index i, Index j) { at(to, i, j) = from.address ? at(from, i, j) : Word{}; });
}

std::uintptr_t alignmentBits(DeviceView<const char> view) {
  return reinterpret_cast<std::uintptr_t>(view.address) | view.cols | (view.rows > 1 ? view.stride : 0);
}

// Cuts a matrix of bytes into pieces of at most `most` bytes: whole rows, unless one row is too long.
template <class Visit>
void forPieces(Index rows, Index cols, Index most, const Visit& visit) {
  const Index width = std::min(cols, most);
  const Index height = most / width;
  for (Index row = 0; row < rows; row += height) {
    for (Index column = 0; column < cols; column += width) {
      visit([=](auto view) {
        return view.rowRange(row, std::min(height, rows - row))
            .colRange(column, std::min(width, cols - column));
      });
    }
  }
}

void copyOnHost(HostView<const char> from, HostView<char> to) {
  if (from.stride == from.cols && to.stride == to.cols) {
    std::memcpy(to.address, from.address, from.rows * from.cols);
  } else {
    for (Index row = 0; row < from.rows; ++row) std::memcpy(to[row], from[row], from.cols);
  }
}

}  // namespace

Budget::Budget(int card) {
  check(cudaSetDevice(card), "opening the card");
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, card), "opening the card");
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "opening the card");
  cardBytes = static_cast<Index>(total);
  blockBytes = std::min(64 * kMebibyte, cardBytes / 32);
  tileBytes = std::min(512 * kMebibyte, cardBytes / 32);
  chunkBytes = ceilDiv(blockBytes / 32, MappedRing::kAlignment) * MappedRing::kAlignment;
}

void* Queue::Heap::obtain(Index bytes) {
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, bytes);
  if (status == cudaErrorMemoryAllocation) {
    ignore(status);
    return nullptr;
  }
  check(status, "allocating memory");
  return address;
}

void Queue::Heap::surrender(void* address) noexcept {
  ignore(cudaSetDevice(card));
  ignore(cudaStreamSynchronize(stream));
  ignore(cudaFree(address));
}

Queue::Queue(int card) : card_(card), budget_(card), mailbox_(budget_.chunkBytes, stream(), copyOnHost) {}

Queue::~Queue() { drain(); }

void Queue::drain() noexcept {
  ignore(cudaSetDevice(card_));
  ignore(cudaStreamSynchronize(stream()));
}

void Queue::trim() noexcept {
  if (cache_.idleBytes() > budget_.cardBytes / 64) cache_.trim();
}

// Cached blocks are safe to hand out while work on them is pending, because that work is in the one stream.
void* Queue::allocate(Index bytes) {
  void* address = cache_.allocate(bytes);
  if (!address) throwOutOfMemory(text("allocating ", ceilDiv(bytes, kMebibyte), " MiB"));
  return address;
}

void Queue::release(void* address, Index bytes) noexcept { cache_.release(address, bytes); }

bool Queue::hasRoomFor(Index bytes) {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  const Index workingRoom = 4 * (budget_.tileBytes + budget_.blockBytes);
  // The cache rounds a request up by as much as an eighth.
  return bytes + bytes / 8 + workingRoom <= static_cast<Index>(free) + cache_.idleBytes();
}

Index Queue::blockRows(Index rowBytes) const { return std::max<Index>(1, budget_.blockBytes / rowBytes); }

// Even the smallest job clears and fetches a value for each of a tile's rows, so a tile has no more rows than
// it takes to keep the card busy.
Index Queue::tileRows(Index scratchBytesPerRow) const {
  return std::clamp<Index>(budget_.tileBytes / scratchBytesPerRow, 1,
                           Index{2} * kThreads * budget_.processors);
}

void Queue::forLanes(int count, const std::function<void(Backend&, int)>& body) {
  for (int index = 0; index < count; ++index) body(*this, index);
}

void Queue::upload(HostView<const char> from, Bytes to) {
  forPieces(from.rows, from.cols, budget_.chunkBytes, [&](auto cut) {
    const HostView<const char> piece = cut(from);
    const MappedRing::Region region = mailbox_.reserve(piece.rows, piece.cols);
    copyOnHost(piece, region.onHost);
    copy(region.onDevice, cut(to));
  });
}

DeviceMatrix Queue::uploadRows(std::initializer_list<std::span<const double>> rows) {
  HostMatrix joined(std::ssize(rows), std::ssize(*rows.begin()));
  Index index = 0;
  for (const auto row : rows) std::copy(row.begin(), row.end(), joined[index++]);
  return toDevice(*this, joined);
}

MappedRing& Queue::ringFor(const Download& download) {
  // More deferred results are likely to follow.
  if (download.from.rows * download.from.cols <= budget_.chunkBytes / (defersResults_ ? 4 : 1))
    return mailbox_;
  if (results_) return *results_;
  // One thread cannot empty pinned memory as fast as the bus fills it. The host's back end shares out rows.
  const auto unpack = [this](HostView<const char> from, HostView<char> to) {
    host_.backend->copy({from.address, from.rows, from.cols, from.stride},
                        {to.address, to.rows, to.cols, to.stride});
  };
  try {
    return results_.emplace(budget_.blockBytes, stream(), unpack);
  } catch (const Error&) {
    // The system may pin no more. A lost card shows at the next call.
    return mailbox_;
  }
}

void Queue::startDownloads(std::span<const Download> downloads) {
  for (Download download : downloads) {
    MappedRing& ring = ringFor(download);
    const auto start = [&](auto cut) { copy(cut(download.from), ring.expect(cut(download.to))); };
    // The open buffer is filled first, so that each wait is for a whole one.
    const Index rows = download.from.rows, first = std::min(rows, ring.freeBytes() / download.from.cols);
    if (first > 0) start([&](auto view) { return view.rowRange(0, first); });
    download = {download.from.rowRange(first, rows - first), download.to.rowRange(first, rows - first)};
    forPieces(download.from.rows, download.from.cols, ring.bufferBytes(), start);
  }
}

void Queue::deferResults(bool defers) {
  defersResults_ = defers;
  if (mailbox_.isDue() || (results_ && results_->isDue())) downloadAll({});
}

void Queue::downloadResult(Download download) {
  defersResults_ ? startDownloads({&download, 1}) : downloadAll({&download, 1});
}

void Queue::downloadAll(std::span<const Download> downloads) {
  try {
    startDownloads(downloads);
    if (results_) results_->unpackEarlier();
    mailbox_.wait();
    mailbox_.unpack();
    if (results_) results_->unpack();
  } catch (...) {
    mailbox_.forget();
    if (results_) results_->forget();
    throw;
  }
}

void Queue::copy(DeviceView<const char> from, Bytes to) {
  const std::uintptr_t bits = alignmentBits(from) | alignmentBits(to);
  if (bits % 8 == 0) return copyWords<std::uint64_t>(*this, from, to);
  if (bits % 4 == 0) return copyWords<std::uint32_t>(*this, from, to);
  copyWords<char>(*this, from, to);
}

void Queue::zero(Bytes to) { copy({}, to); }

}  // namespace pca::cuda
