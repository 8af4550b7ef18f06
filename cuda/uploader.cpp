#include "uploader.h"

#include <cstring>

namespace pca::cuda {
namespace {

constexpr int kMostFeeders = 8;
constexpr int kLandings = 2;

// Rows so few that waking a thread would take longer than copying them.
class DirectUpload final : public Staged {
 public:
  DirectUpload(Queue& queue, HostRows x)
      : memory_(queue, x.bytes()), rows_{memory_.address(), x.element, x.rows, x.cols} {
    queue.upload(asBytes(x), asBytes(DeviceOutput{memory_.address(), x.element, x.rows, x.cols}));
  }
  DeviceRows rows() override { return rows_; }

 private:
  Allocation memory_;
  DeviceRows rows_;
};

}  // namespace

class Uploader::Upload final : public Staged {
 public:
  Upload(Uploader& owner, HostRows source)
      : owner_(owner), source_(source), landing_(owner.takeLanding(source.bytes())) {
    ++owner_.landingsInUse_;
  }

  ~Upload() override {
    std::unique_lock lock(owner_.mutex_);
    std::erase(owner_.waiting_, this);
    owner_.workDone_.wait(lock, [&] { return chunksInHand_ == 0; });
    lock.unlock();
    // Whoever has this memory next must come after both streams' work on it.
    const cudaStream_t compute = owner_.queue_.stream();
    ignore(cudaSetDevice(owner_.queue_.card()));
    if (!joined_) {
      ignore(cudaEventRecord(landing_->filled.get(), owner_.stream_.get()));
      ignore(cudaStreamWaitEvent(compute, landing_->filled.get(), 0));
    }
    ignore(cudaEventRecord(landing_->vacated.get(), compute));
    --owner_.landingsInUse_;
    if (std::ssize(owner_.idleLandings_) < kLandings) owner_.idleLandings_.push_back(std::move(landing_));
  }

  DeviceRows rows() override {
    if (!joined_) {
      std::unique_lock lock(owner_.mutex_);
      owner_.workDone_.wait(lock, [&] { return isSent(); });
      if (failure_) std::rethrow_exception(failure_);
      waitInStream(owner_.queue_.stream(), landing_->filled);
      joined_ = true;
    }
    return {landing_->memory.address(), source_.element, source_.rows, source_.cols};
  }

  // Claims the next chunk and sends it. Holds the lock on entry and on return.
  void sendChunk(Feeder& feeder, std::unique_lock<std::mutex>& lock) {
    const Index start = claimedBytes_;
    const Index bytes = std::min(owner_.queue_.budget().chunkBytes, source_.bytes() - start);
    claimedBytes_ += bytes;
    ++chunksInHand_;
    if (claimedBytes_ == source_.bytes()) owner_.waiting_.pop_front();
    try {
      check(cudaSetDevice(owner_.queue_.card()), "starting an upload");
      if (start == 0) waitInStream(owner_.stream_.get(), landing_->vacated);
      if (!failure_) {
        lock.unlock();
        owner_.send(feeder, static_cast<const char*>(source_.address) + start,
                    static_cast<char*>(landing_->memory.address()) + start, bytes);
        lock.lock();
      }
      if (claimedBytes_ == source_.bytes() && chunksInHand_ == 1)
        record(landing_->filled, owner_.stream_.get());
    } catch (const std::exception&) {
      if (!lock) lock.lock();
      if (!failure_) failure_ = std::current_exception();
    }
    if (--chunksInHand_ == 0) owner_.workDone_.notify_all();
  }

 private:
  bool isSent() const { return claimedBytes_ == source_.bytes() && chunksInHand_ == 0; }

  Uploader& owner_;
  const HostRows source_;
  std::unique_ptr<Landing> landing_;
  // Whether the compute stream has been told to wait for this upload.
  bool joined_ = false;

  // Guarded by the owner's mutex.
  Index claimedBytes_ = 0;
  int chunksInHand_ = 0;
  std::exception_ptr failure_;
};

// The waits sleep rather than spin, since the bus is slower than the feeders together.
Uploader::Feeder::Feeder(Index chunkBytes)
    : chunks(makePinned(2 * chunkBytes, cudaHostAllocDefault)),
      sent{makeEvent(cudaEventBlockingSync), makeEvent(cudaEventBlockingSync)} {}

Uploader::~Uploader() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  workArrived_.notify_all();
  for (auto& feeder : feeders_) feeder->thread.join();
  ignore(cudaStreamSynchronize(stream_.get()));
}

std::unique_ptr<Staged> Uploader::stage(HostRows x, int threads) {
  const Index chunkBytes = queue_.budget().chunkBytes;
  if (x.bytes() <= chunkBytes / 8) return std::make_unique<DirectUpload>(queue_, x);

  const int wanted = std::clamp(threads, 1, kMostFeeders);
  // Room is made first, so that nothing can throw once a thread runs or an upload is being destroyed.
  feeders_.reserve(kMostFeeders);
  idleLandings_.reserve(kLandings);
  while (std::ssize(feeders_) < std::min<Index>(wanted, ceilDiv(x.bytes(), chunkBytes))) {
    auto feeder = std::make_unique<Feeder>(chunkBytes);
    feeder->thread = std::thread(&Uploader::feed, this, std::ref(*feeder), static_cast<int>(feeders_.size()));
    feeders_.push_back(std::move(feeder));
  }

  auto upload = std::make_unique<Upload>(*this, x);
  {
    std::lock_guard lock(mutex_);
    activeFeeders_ = wanted;
    waiting_.push_back(upload.get());
  }
  workArrived_.notify_all();
  return upload;
}

std::unique_ptr<Uploader::Landing> Uploader::takeLanding(Index bytes) {
  std::unique_ptr<Landing> landing;
  if (idleLandings_.empty() || std::ssize(idleLandings_) + landingsInUse_ < kLandings) {
    landing = std::make_unique<Landing>();
  } else {
    landing = std::move(idleLandings_.front());
    idleLandings_.erase(idleLandings_.begin());
  }
  // One outsize batch must not keep its memory for good.
  if (landing->bytes < bytes || landing->bytes > 2 * std::max(bytes, queue_.budget().blockBytes)) {
    landing->memory = Allocation();
    landing->memory = Allocation(queue_, bytes);
    landing->bytes = bytes;
    record(landing->vacated, queue_.stream());
  }
  return landing;
}

void Uploader::feed(Feeder& feeder, int rank) {
  std::unique_lock lock(mutex_);
  while (true) {
    workArrived_.wait(lock, [&] { return stopping_ || (!waiting_.empty() && rank < activeFeeders_); });
    if (stopping_) return;
    waiting_.front()->sendChunk(feeder, lock);
  }
}

void Uploader::send(Feeder& feeder, const char* from, char* to, Index bytes) {
  feeder.turn = 1 - feeder.turn;
  char* const chunk = feeder.chunks.get() + feeder.turn * queue_.budget().chunkBytes;
  waitOnHost(feeder.sent[feeder.turn]);
  std::memcpy(chunk, from, bytes);
  check(cudaMemcpyAsync(to, chunk, bytes, cudaMemcpyHostToDevice, stream_.get()), "uploading rows");
  record(feeder.sent[feeder.turn], stream_.get());
}

}  // namespace pca::cuda
