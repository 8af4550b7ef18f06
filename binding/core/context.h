// What every algorithm runs under.
#pragma once

#include <optional>

#include "backend/buffers.h"
#include "backend/cancellation.h"
#include "core/memory_budget.h"
#include "core/sparse/sparse_rows.h"

namespace pca {

// What a latent model does about the absent zeros of sparse rows.
enum class Zeros {
  // Each tile is made dense.
  visited,
  // Their Gaussian sites are the same in every row, so they are added up once.
  summed,
  // Each tile takes those of a sample of the columns.
  drawn,
};

struct Context {
  Backend& backend;
  // The CPU, for work that is too small to repay a wait for a card. Without a card it is `backend`.
  Backend& host;
  Precision precision;
  MemoryBudget& memory;
  const Cancellation& cancellation;
  // Set if the job's rows come sparse.
  std::optional<Absent> absent = {};
  Zeros zeros = Zeros::visited;

  bool isSparse() const { return absent.has_value(); }
  // Whether a latent model works on the entries alone, instead of on every cell.
  bool worksByEntries() const { return absent == Absent::missing || zeros != Zeros::visited; }
  Context withDenseRows() const { return {backend, host, precision, memory, cancellation}; }
  Context on(Backend& device) const { return {device, host, precision, memory, cancellation, absent, zeros}; }
  Context onHost() const { return on(host); }
  void stopIfCancelled() const { cancellation.throwIfRequested(); }
};

}  // namespace pca
