// The ways to fit LogisticPCA. Each has a file of its own.
#pragma once

#include "core/logistic/options.h"
#include "core/task.h"

namespace pca {

// Holds the rows and their moments: one pass, then an iteration for each advance().
std::unique_ptr<Task> makeHeldLogisticFit(const Context& context, Shape shape,
                                          const LogisticOptions& options);

// The textbook update for exactly maxIter iterations: no ridge, acceleration or rotation. Its result also
// holds the last E-step's means, as "scores".
std::unique_ptr<Task> makePlainLogisticFit(const Context& context, Shape shape,
                                           const LogisticOptions& options);

// Holds no rows: a pass for each iteration, and one more for the explained deviance.
std::unique_ptr<Task> makeMultiPassLogisticFit(const Context& context, Shape shape,
                                               const LogisticOptions& options);

// One such pass over some of the rows. Its result's "totals" are a flattened Totals.
std::unique_ptr<Task> makeLogisticTally(const Context& context, const HostMatrix& v, bool assess);

// The rest of that fit. Each push is one row, the sum of a pass's tallies; its outputs are the V of the next
// pass and whether that pass must assess.
std::unique_ptr<Task> makeLogisticCoordinator(const Context& context, const LogisticOptions& options,
                                              const HostMatrix& start);

// partialFit: each slice is one batch. `prior` may be null.
std::unique_ptr<Task> makeStepwiseLogisticFit(const Context& context, Shape shape,
                                              const LogisticOptions& options, const State* prior);

template <template <class> class Kind, class... Arguments>
std::unique_ptr<Task> inPrecision(const Context& context, const Arguments&... arguments) {
  if (context.precision == Precision::float32) return std::make_unique<Kind<float>>(context, arguments...);
  return std::make_unique<Kind<double>>(context, arguments...);
}

}  // namespace pca
