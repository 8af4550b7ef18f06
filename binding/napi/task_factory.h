#pragma once

#include "core/task.h"
#include "napi/settings.h"

namespace pca {

// The task that the setting "task" names. A read takes one model; a fit goes on from any number.
std::unique_ptr<Task> makeTask(const Context& context, const Settings& settings,
                               std::span<const State* const> models);

}  // namespace pca
