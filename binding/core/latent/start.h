// Where a latent model's EM begins.
#pragma once

#include "core/latent/cell_tiles.h"
#include "core/latent/options.h"

namespace pca {

struct StartingPoint {
  Parameters parameters;
  // How many of its components stand out from the noise. All of them, if the likelihood cannot tell.
  Index prominent;
};

// From the options and the table's tiles, which also settle the likelihood and k if the options leave them
// open.
StartingPoint startingPoint(const Context& context, const LatentOptions& options, const CellTiles& table);

}  // namespace pca
