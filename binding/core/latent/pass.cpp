#include "core/latent/pass.h"

namespace pca {
namespace {

double packedCount(Index k) { return (static_cast<double>(k) + 1) * (static_cast<double>(k) + 2) / 2; }

double laneBytes(const Context& context, Index k, Index d) {
  const double rows = static_cast<double>(latentTileRows(context, k, d)), cols = static_cast<double>(d);
  return 8 * (2 * packedCount(k) * cols +
              rows * (2 * static_cast<double>(denseSites(context, d)) + 5 * packedCount(k)));
}

}  // namespace

void requireLatentMemory(const Context& context, Index k, Index d, double heldBytes,
                         std::optional<Likelihood> likelihood) {
  const bool hasPosterior = likelihood && weightTreatmentFor(*likelihood) == WeightTreatment::posterior;
  const double modelBytes = 8 * static_cast<double>(d) *
                            ((hasPosterior ? 14 : 5) * packedCount(k) + 24 * static_cast<double>(k + 1));
  const Message advice{
      "Memory grows with the square of ", Option{"nComponents"},
      ": lower it. To hold no rows, pass a function that opens the source, or use partialFit."};
  // First without the lane, whose tile cannot even be sized for an absurd k.
  context.memory.require(modelBytes + heldBytes, advice);
  context.memory.require(modelBytes + heldBytes + laneBytes(context, k, d), advice);
}

PassAccumulator::PassAccumulator(const Context& context, Index k, Index d)
    : context_(context),
      k_(k),
      d_(d),
      // A fixed allowance, not the free memory: the number of lanes decides the last bits.
      mostLanes_(static_cast<int>(
          std::clamp<double>(0x1p31 / laneBytes(context, k, d), 1, context.backend.laneCount()))) {}

int PassAccumulator::openRuns(const CellTiles& table) {
  // With several runs each, lanes take over from one that is held up. But each run's sums take room, and as
  // long to clear and add as ten full rows do.
  constexpr Index kLeastRunRows = 1000, kMostRounds = 8, kMostTotalsBytes = 16 << 20;
  const Index rounds =
      std::min(table.fullRows() / kLeastRunRows, kMostTotalsBytes / (8 * packedSize(k_ + 2) * d_)) /
      mostLanes_;
  const Index runs = std::min(table.tileCount(),
                              mostLanes_ == 1 ? 1 : mostLanes_ * std::clamp<Index>(rounds, 1, kMostRounds));
  while (std::ssize(partials_) < runs) partials_.emplace_back(context_, k_, d_, table.tileRows());
  return narrow(runs);
}

SufficientStatistics PassAccumulator::finish(ColumnCounts counts) {
  Backend& backend = context_.backend;
  PartialStatistics& first = partials_[0];
  for (const PartialStatistics& other : std::span(partials_).subspan(1)) {
    backend.float64().accumulate(other.curvature, first.curvature);
    backend.float64().accumulate(other.targets, first.targets);
    backend.float64().accumulate(other.moments, first.moments);
    backend.float64().accumulate(other.bounds, first.bounds);
  }
  for (PartialStatistics& other : std::span(partials_).subspan(1)) other.curvature = {};
  if (context_.worksByEntries()) {
    for (DeviceMatrix* byColumn : {&first.curvature, &first.targets})
      *byColumn = transposed(backend, *byColumn);
  }
  SufficientStatistics statistics(k_, 0, false);
  statistics.curvature = pagedIn<double>(context_.host, packedSize(k_ + 1), d_);
  statistics.targets = HostMatrix(k_ + 1, d_);
  HostMatrix moments(statistics.curvature.rows, 1), bounds(1, first.bounds.cols);
  backend.downloadAll(
      std::array{Download{asBytes(first.curvature.view()), asBytes(statistics.curvature.view())},
                 Download{asBytes(first.targets.view()), asBytes(statistics.targets.view())},
                 Download{asBytes(first.moments.view()), asBytes(moments.view())},
                 Download{asBytes(first.bounds.view()), asBytes(bounds.view())}});
  statistics.moments = std::move(moments.values);
  if (!first.commonZeros.empty()) {
    const std::span<const double> all = statistics.moments;
    addOuter(statistics.curvature, 1, all, Vector(d_, 1.0));
    addOuter(statistics.targets, 1, all.last(k_ + 1), first.commonZeros);
  }
  statistics.bound = sum(bounds.values);
  statistics.squares = counts.squares;
  statistics.counts = std::move(counts);
  for (const PartialStatistics& run : partials_) {
    if (!run.likelihoods.address) continue;
    const HostMatrix perRow = toHost(backend, run.likelihoods.view());
    for (Index i = 0; i < k_; ++i) statistics.likelihoods[i] += sum(perRow.row(i));
  }
  partials_.clear();
  return statistics;
}

}  // namespace pca
