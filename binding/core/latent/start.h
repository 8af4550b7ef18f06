// Where a latent model's EM begins.
#pragma once

#include "core/latent/cell_tiles.h"
#include "core/latent/options.h"

namespace pca {

struct StartingPoint {
  Parameters parameters;
  // How many of its components stand out from the noise. All of them, if the likelihood cannot tell.
  Index prominent;
  WildCell wildest = {};
};

// From the options and the table's tiles, which also settle k if the options leave it open. The table must
// have kept a sample, and its real cells are clipped.
StartingPoint startingPoint(const Context& context, const LatentOptions& options, CellTiles& table);

}  // namespace pca
