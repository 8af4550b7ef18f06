#include "runtime/reservation.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "cpu/memory.h"
#include "runtime/executor.h"

namespace pca {
namespace {

using Clock = std::chrono::steady_clock;
using Verdict = MemoryLedger::Verdict;

// The headroom covers jobs as small as this, so they never wait.
constexpr double kMostUnreservedBytes = 1 << 20;
// Of WebAssembly's 4 GB, the threads' stacks and the copies of slices take some.
constexpr double kMostBytes = sizeof(void*) == 4 ? 3.5e9 : 0x1p53;
// After a job as large as this, malloc keeps much, in pieces that the next cannot use.
constexpr double kLeastTrimmedBytes = 128 << 20;
constexpr std::chrono::milliseconds kBetweenReviews(20);

struct Shared {
  std::mutex mutex;
  std::condition_variable reviewed;
  MemoryLedger ledger;
  Clock::time_point reviewedAt;

  void noteFree(double free) {
    ledger.noteFree(std::min(free, kMostBytes), static_cast<double>(hostBytesInUse()));
  }
};

Shared& shared() {
  // Never destroyed: the executor's threads outlive static destructors.
  static Shared& instance = *new Shared;
  return instance;
}

}  // namespace

void reviewReservations(const std::function<std::optional<double>()>& read) {
  Shared& all = shared();
  std::unique_lock lock(all.mutex);
  const auto releases = all.ledger.releases();
  lock.unlock();
  const std::optional<double> free = read();
  lock.lock();
  // The memory of a job that ended meanwhile would be neither free nor reserved.
  if (!free || releases != all.ledger.releases()) return;
  all.noteFree(*free);
  const auto now = Clock::now();
  all.ledger.review(std::chrono::duration<double>(now - std::exchange(all.reviewedAt, now)).count());
  all.reviewed.notify_all();
}

Reservation::~Reservation() { close(); }

void Reservation::open(double free) {
  limit_ = std::min(free, kMostBytes);
  const std::lock_guard lock(shared().mutex);
  shared().ledger.open(account_);
  shared().noteFree(free);
}

void Reservation::close() {
  std::unique_lock lock(shared().mutex);
  // What the allocators keep counts as used, and would get the next job refused.
  const bool isLarge = account_.reserved > std::min(limit_ / 4, kLeastTrimmedBytes);
  if (isLarge || (account_.reserved > 0 && shared().ledger.hasWaiters())) {
    account_.hasStep = true;
    lock.unlock();
    returnIdleHostMemory();
    lock.lock();
  }
  shared().ledger.close(account_);
  holdsMemory_ = false;
}

void Reservation::expectStep(bool blocksCaller, std::function<void()> askForReview) {
  askForReview_ = std::move(askForReview);
  const std::lock_guard lock(shared().mutex);
  account_.caller = std::this_thread::get_id();
  account_.blocksCaller = blocksCaller;
  account_.hasStep = true;
}

void Reservation::noteMovement() {
  const std::lock_guard lock(shared().mutex);
  shared().ledger.noteMovement(account_);
}

Reservation::Step::Step(Reservation& reservation) : reservation_(reservation) {
  reservation_.stepThread_ = std::this_thread::get_id();
}

Reservation::Step::~Step() {
  reservation_.stepThread_ = std::thread::id();
  const std::lock_guard lock(shared().mutex);
  shared().ledger.endStep(reservation_.account_);
}

void Reservation::Step::reclaim() {
  std::unique_lock lock(shared().mutex);
  // A job that was cancelled only has to close.
  if (!reservation_.account_.hasLent || reservation_.cancellation_.isRequested()) return;
  const double bytes = reservation_.account_.reserved;
  lock.unlock();
  reservation_.obtain(bytes, "Run it when fewer jobs are running.");
}

void Reservation::obtain(double bytes, const Message& advice) {
  if (bytes <= std::min(limit_, kMostUnreservedBytes)) return;
  if (!(bytes <= kMostBytes)) throw refusal(bytes, limit_, advice);
  std::unique_lock lock(shared().mutex);
  if (stepThread_ != std::this_thread::get_id()) {
    // A thread of the compute pool serves every job, and so must not wait for one.
    if (!shared().ledger.takeAtOnce(account_, bytes)) throw refusal(bytes, account_.available, advice);
  } else if (!shared().ledger.request(account_, bytes)) {
    lock.unlock();
    waitForVerdict();
    lock.lock();
    if (account_.verdict == Verdict::tooLarge) throw refusal(bytes, account_.available, advice);
    if (account_.verdict == Verdict::deadlocked) {
      throw refusal(
          bytes, account_.available,
          {"Other jobs hold the rest, and cannot go on while this one waits. Let them end first. ", advice});
    }
  }
  holdsMemory_ = true;
  lock.unlock();
  // The model that the last update replaced was freed after that job had ended.
  if (peak() <= kLeastTrimmedBytes && bytes > kLeastTrimmedBytes) returnIdleHostMemory();
}

void Reservation::waitForVerdict() {
  Shared& all = shared();
  const auto isDecided = [&] { return account_.verdict != Verdict::none; };
  const auto awaitReview = [&](bool isFirst) {
    cancellation_.throwIfRequested();
    std::unique_lock lock(all.mutex);
    // One review serves all who wait.
    if (isFirst || Clock::now() - all.reviewedAt >= kBetweenReviews) {
      lock.unlock();
      askForReview_();
      lock.lock();
    }
    return all.reviewed.wait_for(lock, kBetweenReviews, isDecided);
  };
  // The first review settles most requests, which is not worth another thread.
  if (awaitReview(true)) return;
  const StepPause pause;
  while (!awaitReview(false)) continue;
}

}  // namespace pca
