// Tasks that take no rows, and make a model state from others. DeriveSpec in lib/native/tasks.ts lists them.
#pragma once

#include "runtime/task_options.h"

namespace pca {

// All its work is done when this returns.
std::unique_ptr<Task> makeDerivation(const Context& context, const Settings& settings, Models models);

}  // namespace pca
