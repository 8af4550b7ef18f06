// A PCA from arrays that were fitted elsewhere.
#pragma once

#include "core/model_state.h"
#include "core/vectors.h"

namespace pca {

// With its whitening factors. Without the data, rounding noise can be judged only against the largest
// component.
inline ModelState imported(ModelState arrays) {
  const Vector variances = arrays.row("explainedVariance", ModelState::kAnySize);
  const double noise = largestMagnitude(variances) * std::pow(8 * kEpsilon, 2);
  arrays.set("whiteningFactors", tabulate(std::ssize(variances), [&](Index i) {
               return variances[i] > noise ? 1 / std::sqrt(variances[i]) : 0;
             }));
  return arrays;
}

}  // namespace pca
