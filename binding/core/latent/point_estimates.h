// The M-step for point estimates of the weights.
#pragma once

#include "core/latent/sufficient_statistics.h"

namespace pca {

// The V that maximises the penalised bound. Throws if it overflows.
HostMatrix maximise(Backend& backend, const SufficientStatistics& statistics, double ridge);

}  // namespace pca
