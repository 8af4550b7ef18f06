// One job's share of the process's memory. Its step waits here until the ledger has room for it.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "backend/cancellation.h"
#include "core/memory_budget.h"
#include "runtime/memory_ledger.h"

namespace pca {

// Lets waiting jobs be judged by the free bytes that read() gives, if it gives any.
void reviewReservations(const std::function<std::optional<double>()>& read);

class Reservation final : public MemoryBudget {
 public:
  explicit Reservation(const Cancellation& cancellation) : cancellation_(cancellation) {}
  Reservation(const Reservation&) = delete;
  ~Reservation() override;

  // `free` is what the system has, less headroom.
  void open(double free);
  // Once the job's memory has been freed.
  void close();

  // On the calling JavaScript thread, as it hands a step over. Only lib/ knows how much is free, so a step
  // that waits calls askForReview(), which must lead to reviewReservations().
  void expectStep(bool blocksCaller, std::function<void()> askForReview);

  // Rows are arriving for its next step.
  void noteMovement();

  // Lasts for that step, on the thread that runs it.
  class Step {
   public:
    explicit Step(Reservation& reservation);
    Step(const Step&) = delete;
    ~Step();
    // Waits for any memory that was lent to other jobs since the last step.
    void reclaim();

   private:
    Reservation& reservation_;
  };

  // Safe from any thread.
  bool holdsMemory() const { return holdsMemory_; }

 private:
  void obtain(double bytes, const Message& advice) override;
  void waitForVerdict();

  const Cancellation& cancellation_;
  MemoryLedger::Account account_;
  std::function<void()> askForReview_;
  std::atomic<std::thread::id> stepThread_;
  std::atomic<bool> holdsMemory_ = false;
};

}  // namespace pca
