// From the settings that lib/ sends to the options of the core's tasks.
#pragma once

#include "core/latent/options.h"
#include "core/linear/exact_pca.h"
#include "core/linear/incremental_pca.h"
#include "runtime/settings.h"

namespace pca {

using Models = std::span<const ModelState* const>;

const ModelState& onlyModel(Models models);
Shape shapeOf(const Settings& settings);

Categories categoriesOf(const Settings& settings);
PcaOptions pcaOptions(const Settings& settings, bool isSparse);
IncrementalOptions incrementalOptions(const Settings& settings);
// Those that do not depend on the number of components.
LatentOptions sharedLatentOptions(const Settings& settings);
LatentOptions latentOptions(const Settings& settings);

}  // namespace pca
