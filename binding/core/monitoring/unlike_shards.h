// A shard's rows are measured against its own model. That stands for the merged one only if the shards are
// alike.
#pragma once

#include "core/linear/moments.h"

namespace pca {

// By their columns' means and variances, beyond what a random split would give.
inline bool areUnlike(std::span<const ModelState* const> shards, Index cols) {
  // Of the variance that lies between the shards, and of the variance among their spreads.
  constexpr double kMostBetween = 0.01, kMostAmongSpreads = 0.0025;
  // Heavy tails make a random shard's spread so many times as uncertain as its mean.
  constexpr double kSpreadNoise = 8;
  Moments whole(cols, true);
  for (const ModelState* shard : shards) whole.merge(Moments(*shard, cols, true));
  const Vector& norms = whole.deviationNorms();
  const double varying =
      static_cast<double>(std::ranges::count_if(norms, [](double norm) { return norm > 0; }));
  if (varying == 0) return false;
  double within = 0, amongSpreads = 0;
  for (const ModelState* shard : shards) {
    const Vector& own = shard->row("deviationNorms", cols);
    const double share = shard->weight() / whole.weight();
    const double squares =
        sum(tabulate(cols, [&](Index j) { return norms[j] > 0 ? std::pow(own[j] / norms[j], 2) : 0; })) /
        varying;
    within += squares;
    amongSpreads += share * std::pow(squares / share - 1, 2);
  }
  const double byChance = 3 * static_cast<double>(shards.size() - 1) / whole.weight();
  return 1 - within > kMostBetween + byChance || amongSpreads > kMostAmongSpreads + kSpreadNoise * byChance;
}

}  // namespace pca
