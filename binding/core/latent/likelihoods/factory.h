// The likelihoods by name, and the treatment of the weights that each is fitted with.
#pragma once

#include "core/latent/likelihoods/likelihood.h"

namespace pca {

// It selects the Optimiser.
enum class WeightTreatment { pointEstimates, posterior };

Index likelihoodCount();
const LikelihoodModel& modelOf(Likelihood likelihood);
WeightTreatment weightTreatmentFor(Likelihood likelihood);
// Of a fitted model.
const LikelihoodModel& likelihoodIn(const ModelState& state);

}  // namespace pca
