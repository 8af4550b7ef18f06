// One job's request to stop. Algorithms check it between steps, and so do operations that may run for
// seconds.
#pragma once

#include <atomic>

#include "backend/error.h"

namespace pca {

class Cancellation {
 public:
  // Safe from any thread.
  void request() { isRequested_ = true; }
  bool isRequested() const { return isRequested_; }

  void throwIfRequested() const {
    if (isRequested_.load(std::memory_order_relaxed)) throw Error(Code::cancelled, "The call was cancelled.");
  }

 private:
  std::atomic<bool> isRequested_ = false;
};

inline const Cancellation kNeverCancelled;

}  // namespace pca
