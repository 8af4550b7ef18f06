// What every algorithm runs under.
#pragma once

#include <atomic>

#include "backend/buffers.h"
#include "core/memory_budget.h"

namespace pca {

struct Context {
  Backend& backend;
  Precision precision;
  MemoryBudget& memory;
  const std::atomic<bool>& cancelled;

  void stopIfCancelled() const {
    if (cancelled.load(std::memory_order_relaxed)) throw Error(Code::cancelled, "The call was cancelled.");
  }
};

}  // namespace pca
