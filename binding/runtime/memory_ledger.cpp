#include "runtime/memory_ledger.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace pca {
namespace {

using Account = MemoryLedger::Account;

// Streams that grew side by side could fill the memory with none of them able to end. So the oldest grows
// first, and the others keep within this share between them.
constexpr double kShareOfLaterStreams = 1.0 / 8;

constexpr double kSecondsForFreeing = 1;

// Buffers grow by a factor, so a stream that has doubled in length without asking for more has stopped.
bool isGrowing(const Account& account) {
  return account.stepsAtLastRise > 0 && account.stepsDone <= 2 * account.stepsAtLastRise;
}

}  // namespace

void MemoryLedger::close(Account& account) {
  if (accounts_.erase(account.number) > 0 && account.reserved > 0) ++releases_;
  reserved_ -= account.reserved;
  account.reserved = account.wanted = 0;
  account.hasLent = false;
}

void MemoryLedger::endStep(Account& account) const {
  account.hasStep = false;
  account.wanted = 0;
  account.activeAt = now_;
  ++account.stepsDone;
}

// What running jobs have taken is missing from `free`, and must not count again beside their reservations. It
// lies between nothing and all that they reserved, so the last capacity stands unless those bounds rule it
// out.
void MemoryLedger::noteFree(double free, double allocated) {
  free_ = free;
  allocated_ = allocated;
  capacity_ = std::clamp(capacity_, free, free + reserved_);
}

// Jobs that have ended leave models behind, and the host grows too. Neither may pass for memory that running
// jobs will give back, so others are credited with no more than the back ends have handed out.
double MemoryLedger::roomFor(const Account& account) const {
  return std::min(capacity_, free_ + allocated_ + account.reserved);
}

bool MemoryLedger::mayHave(const Account& account, double bytes) const {
  const double room = roomFor(account), others = reserved_ - account.reserved;
  if (bytes + others > room) return false;
  const bool rises = bytes > account.reserved && account.stepsDone > 0;
  double ofOlder = 0, ofLaterStreams = bytes;
  bool followsStream = false;
  for (const auto& [number, other] : accounts_) {
    if (other == &account) continue;
    const bool isOlder = number < account.number;
    const bool isMoving = secondsStalled(*other, account) < kSecondsBeforeLending;
    // Overtaking is allowed, except of a job that only those who overtook it keep waiting.
    if (isOlder && isMoving && account.reserved == 0 && other->wanted > 0 &&
        other->wanted + ofOlder <= room && other->wanted + ofOlder + bytes > room)
      return false;
    ofOlder += other->reserved;
    if (!isGrowing(*other)) continue;
    if (followsStream) ofLaterStreams += other->reserved;
    followsStream |= isOlder && isMoving;
  }
  return !(rises && followsStream && ofLaterStreams > kShareOfLaterStreams * room);
}

double MemoryLedger::secondsStalled(const Account& other, const Account& waiter) const {
  if (other.hasStep && other.wanted == 0) return 0;
  if (waiter.blocksCaller && other.caller == waiter.caller) return std::numeric_limits<double>::infinity();
  return now_ - other.activeAt;
}

void MemoryLedger::grant(Account& account, double bytes) {
  // Whole numbers, so that the sum comes back to 0.
  bytes = std::max(std::ceil(bytes), account.reserved);
  if (bytes > account.reserved) account.stepsAtLastRise = account.stepsDone;
  reserved_ += bytes - account.reserved;
  account.reserved = bytes;
  account.wanted = 0;
  account.hasLent = false;
  account.verdict = Verdict::granted;
  accounts_.emplace(account.number, &account);
}

bool MemoryLedger::request(Account& account, double bytes) {
  if (mayHave(account, bytes)) {
    grant(account, bytes);
    return true;
  }
  account.wanted = bytes;
  account.verdict = Verdict::none;
  account.activeAt = now_;
  accounts_.emplace(account.number, &account);
  return false;
}

bool MemoryLedger::takeAtOnce(Account& account, double bytes) {
  account.available = capacity_;
  if (bytes > capacity_) return false;
  grant(account, bytes);
  return true;
}

void MemoryLedger::review(double secondsSinceLast) {
  // While the event loop is blocked no job gets its next step, which is no sign that one is stuck.
  constexpr double kLongestTick = 0.1;
  now_ += std::min(secondsSinceLast, kLongestTick);
  for (const auto& [number, account] : accounts_) {
    if (account->wanted > 0) judge(*account);
  }
}

void MemoryLedger::judge(Account& waiter) {
  const double bytes = waiter.wanted, room = roomFor(waiter);
  const auto refuse = [&](Verdict verdict, double available) {
    waiter.verdict = verdict;
    waiter.available = available;
    waiter.wanted = 0;
  };
  if (mayHave(waiter, bytes)) return grant(waiter, bytes);
  const bool isAlone = reserved_ == waiter.reserved;
  if (bytes > (isAlone ? room : free_ + reserved_)) {
    if (now_ >= waiter.patientUntil) refuse(Verdict::tooLarge, room);
    return;
  }
  waiter.patientUntil = now_ + kSecondsForFreeing;

  std::vector<Account*> stalled;
  double ofStalled = 0, ofStuck = 0, ofNotRunning = 0;
  bool hasBetterToRefuse = false;
  for (const auto& [number, other] : accounts_) {
    if (other == &waiter || other->reserved == 0) continue;
    const double seconds = secondsStalled(*other, waiter);
    if (seconds >= kSecondsBeforeLending || other->wanted > 0) ofNotRunning += other->reserved;
    if (seconds < kSecondsBeforeLending) continue;
    stalled.push_back(other);
    ofStalled += other->reserved;
    if (seconds >= kSecondsBeforeRefusing) ofStuck += other->reserved;
    // Refusing the youngest waiter that holds memory loses the least work, and frees the others.
    hasBetterToRefuse |=
        other->wanted > 0 && std::isfinite(seconds) && (waiter.reserved == 0 || number > waiter.number);
  }
  // Only a wait for running jobs counts as moving, or two that wait for each other would both seem to move.
  if (bytes + ofNotRunning <= room) waiter.activeAt = now_;
  if (stalled.empty() || bytes + ofStalled <= room) return;

  // Waiting may never end. What the stalled jobs have not used yet can be lent, as their next step will wait.
  const double ofMoving = reserved_ - waiter.reserved - ofStalled;
  if (bytes + ofMoving <= free_) {
    for (Account* lender : stalled) lender->hasLent = true;
    return grant(waiter, bytes);
  }
  // Unless it would fit once the moving jobs have ended.
  if (ofStuck > 0 && bytes + ofStuck > room && bytes > std::min(room, free_ + ofMoving) && !hasBetterToRefuse)
    refuse(Verdict::deadlocked, free_);
}

bool MemoryLedger::hasWaiters() const {
  return std::ranges::any_of(accounts_, [](const auto& entry) { return entry.second->wanted > 0; });
}

}  // namespace pca
