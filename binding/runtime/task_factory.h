// From the settings that lib/ sends to the core's tasks.
#pragma once

#include "core/effort.h"
#include "core/latent/coordinator.h"
#include "core/map_cache.h"
#include "core/task.h"
#include "runtime/settings.h"

namespace pca {

// The task that the setting "task" names. One that applies a model takes one; a fit goes on from any number.
// `maps` are those of that one model, for a task on the CPU.
std::unique_ptr<Task> makeTask(const Context& context, const Settings& settings,
                               std::span<const ModelState* const> models, MapCache* maps = nullptr);
std::unique_ptr<Coordinator> makeCoordinator(const Context& context, const Settings& settings);

// What is known of a task before it has a device.
struct TaskPlan {
  Effort effort = {};
  // 0 where progress counts rows.
  Index mostIterations = 0;
};

// `model` is the one that it applies, if it does.
TaskPlan planOf(const Settings& settings, const ModelState* model);
Workload workloadOf(const Settings& settings);
// "auto" is float64 wherever the task or its cells leave no choice.
Precision precisionOf(const Settings& settings);

bool isCoordinator(const Settings& settings);
bool isApplyTask(const Settings& settings);
Widths widthsOfApply(const Settings& settings, const ModelState& model);

}  // namespace pca
