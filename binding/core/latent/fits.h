// The ways to fit a latent model.
#pragma once

#include "core/latent/coordinator.h"
#include "core/latent/options.h"
#include "core/task.h"

namespace pca {

// Holds the rows and their moments: one pass, then an iteration for each advance().
std::unique_ptr<Task> makeInMemoryFit(const Context& context, Shape shape, const LatentOptions& options);

// The textbook update for exactly maxIter iterations: no ridge, acceleration or rotation. Its result also
// holds the last E-step's means, as "scores".
std::unique_ptr<Task> makeTextbookFit(const Context& context, Shape shape, const LatentOptions& options);

// Holds no rows: a pass for each iteration, and one more for the explained deviance.
std::unique_ptr<Task> makeMultiPassFit(const Context& context, Shape shape, const LatentOptions& options);

// The same fit on a cluster. From a sample of the rows, the first pass's request, as the tensor "request".
std::unique_ptr<Task> makeClusterStart(const Context& context, Shape shape, const LatentOptions& options);
// A requested pass over one shard. Its result's "statistics" are flattened SufficientStatistics, which in the
// last pass over real cells follow a LimitSummary.
std::unique_ptr<Task> makeShardPass(const Context& context, Shape shape, const LatentOptions& options,
                                    std::span<const double> request);
std::unique_ptr<Coordinator> makeLatentCoordinator(const Context& context, Shape shape,
                                                   const LatentOptions& options);

// partialFit, where each slice is one batch, or a fit with a half-life. `prior` may be null.
std::unique_ptr<Task> makeStepwiseFit(const Context& context, Shape shape, const LatentOptions& options,
                                      const ModelState* prior, bool isPartial);

// The same model, with sums in place of the rows of a warm-up.
ModelState latentWithoutRows(const Context& context, Shape shape, const LatentOptions& options,
                             const ModelState& model);

}  // namespace pca
