// What a fitted LogisticPCA says of rows.
#pragma once

#include "core/task.h"

namespace pca {

enum class LogisticRead { transform, posterior, predictProba, impute, scoreSamples, inverseTransform };

std::unique_ptr<Task> makeLogisticRead(const Context& context, LogisticRead read, const State& model);

}  // namespace pca
