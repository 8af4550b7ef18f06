// What a linear model says from each row's reconstruction: reconstructionError, scoreSamples, diagnose and
// recommend.
#pragma once

#include "core/linear/projection.h"

namespace pca {

std::unique_ptr<Task> makeRowStatistics(const Context& context, LinearMethod method, const ModelState& model,
                                        bool whiten, MapCache* maps, ReadOptions read);

}  // namespace pca
