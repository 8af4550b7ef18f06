#include "core/logistic/statistics.h"

namespace pca {
namespace {

double packedCount(Index k) { return (static_cast<double>(k) + 1) * (static_cast<double>(k) + 2) / 2; }

double laneBytes(const Context& context, Index k, Index d) {
  const double rows = static_cast<double>(logisticTileRows(context.backend, k, d)),
               cols = static_cast<double>(d);
  return 8 * (2 * packedCount(k) * cols + rows * (2 * cols + 5 * packedCount(k)));
}

}  // namespace

HostMatrix maximise(Backend& backend, DeviceView<double> table, Index k, double ridge) {
  const Index packed = packedSize(k + 1);
  const auto sides = table.rowRange(packed, k + 1);
  backend.solveColumns(table.rowRange(0, packed), ridge, sides);
  return toHost(backend, sides);
}

void requireLogisticMemory(const Context& context, Index k, Index d, double heldBytes) {
  const double modelBytes =
      8 * static_cast<double>(d) * (3 * packedCount(k) + 24 * static_cast<double>(k + 1));
  const char* advice =
      "Memory grows with the square of nComponents: lower it. To hold no rows, pass a function "
      "that opens the source, or use partialFit.";
  // First without the lane, whose tile cannot even be sized for an absurd k.
  context.memory.require(modelBytes + heldBytes, advice);
  context.memory.require(modelBytes + heldBytes + laneBytes(context, k, d), advice);
}

Pass::Pass(const Context& context, Index k, Index d)
    : context_(context),
      k_(k),
      d_(d),
      // A fixed allowance, not the free memory: the number of lanes decides the last bits.
      mostLanes_(static_cast<int>(
          std::clamp<double>(0x1p31 / laneBytes(context, k, d), 1, context.backend.laneCount()))) {}

int Pass::openRuns(const CellTable& table) {
  // With several runs each, lanes take over from one that is held up. But each run's totals take room, and as
  // long to clear and add as ten rows do.
  constexpr Index kLeastRunRows = 1000, kMostRounds = 8, kMostTotalsBytes = 16 << 20;
  const Index rounds = std::min(table.tileCount() * table.tileRows() / kLeastRunRows,
                                kMostTotalsBytes / (8 * packedSize(k_ + 2) * d_)) /
                       mostLanes_;
  const Index runs = std::min(table.tileCount(),
                              mostLanes_ == 1 ? 1 : mostLanes_ * std::clamp<Index>(rounds, 1, kMostRounds));
  while (std::ssize(totals_) < runs) totals_.emplace_back(context_.backend, k_, d_, table.tileRows());
  return narrow(runs);
}

Statistics Pass::finish() {
  Backend& backend = context_.backend;
  RunTotals& first = totals_[0];
  for (const RunTotals& other : std::span(totals_).subspan(1)) {
    backend.float64().accumulate(other.table, first.table);
    backend.float64().accumulate(other.moments, first.moments);
    backend.float64().accumulate(other.bounds, first.bounds);
  }
  Statistics statistics{std::move(first.table), toHost(backend, first.moments.view()).values,
                        sum(toHost(backend, first.bounds.view()).values), Vector(k_)};
  for (const RunTotals& run : totals_) {
    if (!run.likelihoods.address) continue;
    const HostMatrix perRow = toHost(backend, run.likelihoods.view());
    for (Index i = 0; i < k_; ++i) statistics.likelihoods[i] += sum(perRow.row(i));
  }
  totals_.clear();
  return statistics;
}

}  // namespace pca
