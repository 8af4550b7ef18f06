// What every algorithm runs under.
#pragma once

#include <atomic>
#include <iomanip>

#include "backend/buffers.h"

namespace pca {

struct Context {
  Backend& backend;
  Precision precision;
  // The host memory that the job may take, in bytes.
  double memoryLimit;
  const std::atomic<bool>& cancelled;

  void stopIfCancelled() const {
    if (cancelled.load(std::memory_order_relaxed)) throw Error(Code::cancelled, "The call was cancelled.");
  }

  // Linux grants memory that it does not have and kills the process later, so a job must ask first.
  void requireMemory(double bytes, const char* advice) const {
    if (bytes <= memoryLimit) return;
    throw Error(Code::limitExceeded, text(std::fixed, std::setprecision(0), "This job needs about ", bytes,
                                          " bytes of memory, but only ", memoryLimit, " are free. ", advice));
  }
};

}  // namespace pca
