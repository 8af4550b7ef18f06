// How a model comes by the summary that its limits are taken from. A fit only samples its rows. They are
// measured when the limits are first needed, the model is saved, or the next update starts, and always in the
// same way.
#pragma once

#include <functional>

#include "core/monitoring/limit_summary.h"
#include "core/monitoring/row_sample.h"

namespace pca {

// The same model, with its sample of rows taken into its summary.
ModelState withoutSample(const Context& context, ModelState model);

// What `model` measures of the sampled rows alone. It adds over shards.
Vector summaryOfSample(const Context& context, ModelState model, const std::shared_ptr<RowSample>& sample);

struct Sampling {
  Intake intake;
  // For a shard's fit that gives no attributes: the model by which to measure its rows.
  std::function<ModelState(const ModelState&)> withAttributes = {};
};

// Gives the result of `fit`, which goes on from `models`, a sample of its rows and their summaries.
std::unique_ptr<Task> withRowSample(const Context& context, std::unique_ptr<Task> fit, Shape shape,
                                    Sampling sampling, std::span<const ModelState* const> models);

// Measures a sample of rows that `model` was fitted on. Its result has only their summary, which adds over
// shards.
std::unique_ptr<Task> makeMeasurement(const Context& context, const ModelState& model, Shape shape,
                                      Intake intake);

// Measures every row that it is given. Its result is the model, with limits from those.
std::unique_ptr<Task> makeCalibration(const Context& context, const ModelState& model);

}  // namespace pca
