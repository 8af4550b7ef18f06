// The rows that partialFit holds during its warm-up, as a model state has them.
#pragma once

#include "core/latent/options.h"

namespace pca {

constexpr const char* kFirstRows = "resume.firstRows";

// What stands for a missing cell, as a model's tensors are finite.
inline double storedMissing(const LatentOptions& options) {
  return options.hasRealCells() ? std::numeric_limits<double>::lowest() : -1;
}

}  // namespace pca
