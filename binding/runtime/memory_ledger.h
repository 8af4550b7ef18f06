// Decides which of a process's jobs may have the memory that they ask for. It only keeps accounts: it has no
// lock, reads no clock and never waits. Reservation does those.
#pragma once

#include <cstdint>
#include <map>
#include <thread>

namespace pca {

class MemoryLedger {
 public:
  enum class Verdict { none, granted, tooLarge, deadlocked };

  // One job's entry.
  struct Account {
    // Lower for a job that started earlier.
    std::uint64_t number = 0;
    // The JavaScript thread that gives it its steps.
    std::thread::id caller;
    // Whether its step runs on that thread, whose other jobs then get no further steps.
    bool blocksCaller = false;
    bool hasStep = false;
    std::int64_t stepsDone = 0, stepsAtLastRise = 0;
    // When it last moved, or waited for a job that did.
    double activeAt = 0;

    double reserved = 0;
    // Set while it waits.
    double wanted = 0;
    // Until then a lack of memory is not final, as the models of the jobs that it waited for may yet be
    // freed.
    double patientUntil = 0;
    // Another job was given what this one had not used, so it must ask again before it goes on.
    bool hasLent = false;
    Verdict verdict = Verdict::none;
    // What it could have had, if it was refused.
    double available = 0;
  };

  // A job that has not moved for this long may be waiting, through its source, for the job that waits for it.
  static constexpr double kSecondsBeforeLending = 1, kSecondsBeforeRefusing = 10;

  // Gives an account its number.
  void open(Account& account) { account.number = ++opened_; }
  void close(Account& account);
  void noteMovement(Account& account) const { account.activeAt = now_; }
  void endStep(Account& account) const;

  // `allocated` is how much of the back ends' host memory was in use at that time.
  void noteFree(double free, double allocated);
  // Grants the bytes if they are there. Otherwise the account waits for a review's verdict.
  bool request(Account& account, double bytes);
  // For a job that cannot wait. It need only fit alone.
  bool takeAtOnce(Account& account, double bytes);
  // Gives verdicts to those that wait, by a figure that has just been noted.
  void review(double secondsSinceLast);

  bool hasWaiters() const;
  // How many accounts have given memory back.
  std::uint64_t releases() const { return releases_; }

 private:
  void grant(Account& account, double bytes);
  void judge(Account& waiter);
  double roomFor(const Account& account) const;
  bool mayHave(const Account& account, double bytes) const;
  double secondsStalled(const Account& other, const Account& waiter) const;

  // Those that hold memory or wait for it, the oldest first.
  std::map<std::uint64_t, Account*> accounts_;
  std::uint64_t opened_ = 0, releases_ = 0;
  double reserved_ = 0, free_ = 0, allocated_ = 0;
  // What would be free if no job were running.
  double capacity_ = 0;
  // Seconds, which pass only in reviews.
  double now_ = 0;
};

}  // namespace pca
