// Lets an operation that may run for seconds notice that its job was cancelled.
#pragma once

#include <atomic>
#include <utility>

#include "backend/error.h"

namespace pca {

// While one lives, operations called on its thread watch the flag.
class Interruption {
 public:
  explicit Interruption(const std::atomic<bool>& flag) : outer_(std::exchange(watched_, &flag)) {}
  ~Interruption() { watched_ = outer_; }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  static void check() {
    if (watched_ && *watched_) throw Error(Code::cancelled, "The call was cancelled.");
  }

 private:
  static inline thread_local const std::atomic<bool>* watched_ = nullptr;
  const std::atomic<bool>* const outer_;
};

}  // namespace pca
