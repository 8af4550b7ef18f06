// The M-step for the noise of real columns.
#pragma once

#include "core/latent/weight_posterior.h"

namespace pca {

// See WeightPosterior::fitPriors().
void fitNoise(WeightPosterior& posterior, const LatentOptions& options, Precision precision,
              const SufficientStatistics& statistics, bool isStream);

// No column's noise falls far below the others', unless it is there in `before`. Two columns that are equal
// would else creep towards no noise for ever: the Heywood case of factor analysis.
void limitPrecisions(WeightPosterior& posterior, const Vector& before, Precision precision);

// What the prior of the columns' own noises adds to the bound.
double logPriorOfNoises(const WeightPosterior& posterior);

}  // namespace pca
