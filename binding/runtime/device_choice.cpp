#include "runtime/device_choice.h"

#include <mutex>

#include "runtime/cuda_devices.h"
#include "runtime/cuda_loader.h"

namespace pca {
namespace {

// A fraction of a millisecond, which one step on a card would use up.
constexpr double kLeastFlopsPerThread = 1e7;
// Nothing is timed before the work would take the CPU about as long as the timing does.
constexpr double kFlopsPerThreadBeforeTiming = 2e9;
// Estimates, since neither can be timed without paying it: a first context, and new streams and handles.
constexpr double kColdStartSeconds = 2, kRestartSeconds = 0.1;
// Stands in for a card that has not been opened. About an H100, so that a good card is not passed over.
constexpr Rates kFastCard{50e12, 50e12, 50e9, 3e-6, 10e-6, 25e9};

// What the process has done so far.
struct History {
  std::atomic<bool> hasGivenUp = false, hasWarned = false;
  std::mutex mutex;
  double untimedFlopsPerThread = 0;
  // What the card would have saved on the jobs that the CPU has done since the card was last started.
  double lostSeconds = 0;
};

// Never destroyed: a job may be starting when the process exits.
History& history() {
  static History& instance = *new History;
  return instance;
}

double productRate(const Rates& rates, Precision precision) {
  return precision == Precision::float64 ? rates.float64 : rates.float32;
}

double cardSeconds(const JobCost& job, const Rates& card) {
  // About what a batch or an iteration asks of a card.
  constexpr double kLaunches = 60, kRoundTrips = 3;
  const Effort& effort = job.effort;
  // An entry has an index too.
  const double cols = job.work.absent ? 1.5 * job.work.entriesPerRow : job.work.cols;
  const double cellBytes = job.precision == Precision::float64 ? 8 : 4;
  const double transfers =
      (job.rows() * effort.passes * cols * cellBytes + 8 * effort.modelCells) / card.uploadBytesPerSecond +
      job.rows() * effort.resultCols * cellBytes / card.downloadBytesPerSecond;
  const double steps = std::max(std::ceil(job.rows() / effort.batchRows), 1.0) * effort.iterations;
  return job.flops() / productRate(card, job.precision) + transfers +
         steps * (kLaunches * card.launchSeconds + kRoundTrips * card.roundTripSeconds);
}

// Whether these savings, with those missed so far, pay for starting the card. They are spent even if the
// start fails, so that a busy card is not tried at every call.
bool paysForStart(double saved, Warmth warmth) {
  const std::lock_guard lock(history().mutex);
  if (history().lostSeconds + saved < (warmth == Warmth::cold ? kColdStartSeconds : kRestartSeconds))
    return false;
  history().lostSeconds = 0;
  return true;
}

bool isWorthTiming(const JobCost& job) {
  const std::lock_guard lock(history().mutex);
  return history().untimedFlopsPerThread + job.flops() / job.threads >= kFlopsPerThreadBeforeTiming;
}

std::shared_ptr<Backend> cardIfFaster(const JobCost& job, const Context& host) {
  if (!knownRates(kCpu, job.threads)) {
    if (!isWorthTiming(job)) return nullptr;
    // Throws at once on a machine without a driver.
    cudaDriverVersion();
  }
  const Rates cpu = timedRates(host, kCpu);
  const std::optional<Rates> card = knownRates(0, job.threads);
  const double saved = secondsSaved(job, cpu, card.value_or(kFastCard));
  const Warmth warmth = warmthOfCard(0);
  if (saved <= 0 || !((warmth == Warmth::warm && card) || paysForStart(saved, warmth))) return nullptr;
  std::shared_ptr<Backend> lease = leaseCudaBackend(0, host.host, job.threads);
  return secondsSaved(job, cpu, timedRates(host.on(*lease), 0)) > 0 ? lease : nullptr;
}

}  // namespace

double secondsSaved(const JobCost& job, const Rates& cpu, const Rates& card) {
  // The model is rough, so a near tie goes to the CPU.
  constexpr double kCardHandicap = 1.25;
  return job.flops() / productRate(cpu, job.precision) - kCardHandicap * cardSeconds(job, card);
}

bool mayChooseCard(const JobCost& job) {
  return !history().hasGivenUp && job.flops() >= kLeastFlopsPerThread * job.threads;
}

std::shared_ptr<Backend> chooseCard(const JobCost& job, const Context& host) {
  if (!mayChooseCard(job)) return nullptr;
  std::shared_ptr<Backend> card = cardIfFaster(job, host);
  if (!card && std::isfinite(job.work.rows)) countCpuWork(job);
  return card;
}

std::optional<Error> noteCardFailure(const Error& error) {
  if (error.code != Code::deviceUnavailable && error.code != Code::deviceFailure) throw error;
  // A card that is only busy or full is tried again for the next job.
  if (error.code == Code::deviceUnavailable) history().hasGivenUp = true;
  // A machine without CUDA is no cause for a warning.
  if (warmthOfCard(0) == Warmth::cold && surveyCuda().cards.empty()) return {};
  return history().hasWarned.exchange(true) ? std::nullopt : std::optional(error);
}

void countCpuWork(const JobCost& job) {
  if (!mayChooseCard(job)) return;
  const std::optional<Rates> cpu = knownRates(kCpu, job.threads), card = knownRates(0, job.threads);
  const std::lock_guard lock(history().mutex);
  if (cpu) {
    history().lostSeconds += std::max(0.0, secondsSaved(job, *cpu, card.value_or(kFastCard)));
  } else {
    history().untimedFlopsPerThread += job.flops() / job.threads;
  }
}

}  // namespace pca
