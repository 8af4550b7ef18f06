// What every algorithm runs under.
#pragma once

#include <optional>

#include "backend/buffers.h"
#include "backend/cancellation.h"
#include "core/memory_budget.h"
#include "core/sparse/sparse_rows.h"

namespace pca {

struct Context {
  Backend& backend;
  // The CPU, for work that is too small to repay a wait for a card. Without a card it is `backend`.
  Backend& host;
  Precision precision;
  MemoryBudget& memory;
  const Cancellation& cancellation;
  // Set if the job's rows come sparse.
  std::optional<Absent> absent = {};

  bool isSparse() const { return absent.has_value(); }
  // Whether a latent model works on the entries alone, instead of on every cell.
  bool worksByEntries() const { return absent == Absent::missing; }
  Context withDenseRows() const { return {backend, host, precision, memory, cancellation}; }
  Context on(Backend& device) const { return {device, host, precision, memory, cancellation, absent}; }
  Context onHost() const { return on(host); }
  void stopIfCancelled() const { cancellation.throwIfRequested(); }
};

}  // namespace pca
