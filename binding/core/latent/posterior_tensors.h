// From a posterior for the weights to a model's attributes.
#pragma once

#include "core/context.h"
#include "core/latent/tensors.h"
#include "core/latent/weight_posterior.h"

namespace pca {

// Below this strength, the data has no use for a component. See WeightPosterior::Axes.
constexpr double kNoStrength = 0.2;

// Moves to the coordinates in which z's prior is N(0, I), and the components are orthogonal, in falling order
// and with their signs fixed. Returns the change.
CoordinateChange makeCanonical(Backend& backend, const LatentOptions& options, const ColumnCounts& counts,
                               WeightPosterior& posterior);

// A fit keeps one component whatever the data. If none has support, this sets the means of all to 0.
void dropUnsupported(Backend& backend, double rows, WeightPosterior& posterior);

// Both, for a fit that may have run out of iterations with components that have no support.
void concludePosterior(Backend& backend, const LatentOptions& options, const ColumnCounts& counts,
                       double rows, WeightPosterior& posterior);

// All of a model but the course of its fit. partialFit goes on from `statistics` and `priors`, which are in
// the same coordinates as each other.
ModelState posteriorTensors(const Context& context, const LatentOptions& options,
                            const WeightPosterior& canonical, const SufficientStatistics& statistics,
                            const Priors& priors);

}  // namespace pca
