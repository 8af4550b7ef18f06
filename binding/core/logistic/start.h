// Where LogisticPCA's EM begins.
#pragma once

#include "core/logistic/cells.h"
#include "core/logistic/options.h"

namespace pca {

// V, from the options or from the table's tiles.
HostMatrix startingModel(const Context& context, const LogisticOptions& options, const CellTable& table);

}  // namespace pca
