// A fitted PCA or IncrementalPCA as the affine maps that reads apply.
#pragma once

#include "core/task.h"

namespace pca {

enum class LinearRead { transform, inverseTransform, reconstructionError };

std::unique_ptr<Task> makeLinearRead(const Context& context, LinearRead read, const State& model,
                                     bool whiten);

}  // namespace pca
