#include "core/latent/start.h"

namespace pca {
namespace {

Index startingComponents(const LatentOptions& options, const CellTiles& table) {
  const Index most = options.mostComponents(table.cols());
  return options.choosesComponents ? std::clamp<Index>(table.rows() / options.copies - 1, 1, most) : most;
}

// Tipping's bound is loose where logits are far from 0, and with rare ones or zeros prefers no factors at
// all.
Likelihood chooseBinaryLikelihood(const ColumnCounts& counts) {
  constexpr double kRareShare = 0.05;
  const double cells = sum(counts.observed), ones = sum(counts.sums);
  return std::min(ones, cells - ones) / std::max(cells, 1.0) < kRareShare && cells > 0
             ? Likelihood::bernoulli
             : Likelihood::tippingBound;
}

}  // namespace

StartingPoint startingPoint(const Context& context, const LatentOptions& options, const CellTiles& table) {
  const Likelihood likelihood =
      options.likelihood ? *options.likelihood : chooseBinaryLikelihood(table.counts({}));
  return modelOf(likelihood).start(context, options, table, startingComponents(options, table));
}

}  // namespace pca
