// A fitted latent model, to and from its tensors. docs/model-files.md lists them.
//
// Those that begin with "diagnosis." are not saved: lib/ reads them to warn of a fit that went wrong.
#pragma once

#include "core/latent/sufficient_statistics.h"
#include "core/model_state.h"

namespace pca {

inline bool hasWeightPosterior(const ModelState& state) { return state.has("weightCovariances"); }

// Of the components that the fit kept, which may be fewer than the model has.
Parameters readParameters(const ModelState& state);
SufficientStatistics readStatistics(const ModelState& state, const Parameters& parameters);

// "components" gets rows of zeros up to k.
void writeWeightsAndBias(ModelState& state, const HostMatrix& v, Index k);

}  // namespace pca
