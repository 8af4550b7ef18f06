#pragma once

#include "core/latent/parameters.h"

namespace pca {

struct LatentOptions {
  enum class Start { svd, random, given };

  Likelihood likelihood = Likelihood::tippingBound;
  // With `choosesComponents`, the most that a fit starts from.
  Index nComponents = 2;
  bool choosesComponents = false;
  // Whether such a fit starts again from more, where the data supports them all.
  bool addsComponents = false;
  Index maxIter = 200;
  double tol = 1e-6;
  Start start = Start::svd;
  // V, for Start::given.
  HostMatrix givenStart;
  std::uint64_t seed = 0;
  // For point estimates of the weights.
  double ridge = 0.01;
  // For real cells.
  bool columnNoise = false;
  bool scale = false;
  // Empty without `scale`.
  Categories scaledCategories = {};
  // A row's weight halves after so many later rows. 0 for never.
  double halfLife = 0;
  // For a fit in memory: this many of its rows count as one.
  Index copies = 1;

  bool hasRealCells() const { return modelOf(likelihood).traits.hasRealCells; }
  // A noise for each column makes the model indifferent to the columns' units, and its prior should be so
  // too.
  bool standardisesColumns() const { return scale || columnNoise; }
  Scaling scaling() const { return {standardisesColumns(), scaledCategories}; }
  // The most components that a fit on d columns can start with.
  Index mostComponents(Index d) const {
    return choosesComponents ? std::clamp<Index>(d - 1, 1, nComponents) : nComponents;
  }
  // The most that it can end with. An iteration's time grows with k^3, and is minutes at the next doubling.
  Index mostAddedComponents(Index d) const {
    return addsComponents ? std::clamp<Index>(d - 1, 1, 128) : mostComponents(d);
  }
};

}  // namespace pca
