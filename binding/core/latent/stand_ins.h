// Made-up rows that take the place of those of which only sums are left.
#pragma once

#include "core/latent/row_sums.h"

namespace pca {

// `copies` times as many rows as were summed, with their share of gaps (NaN) and mean in each column, and
// about their covariances. They follow from the sums and the options' seed alone.
HostMatrix drawStandIns(const Context& context, const LatentOptions& options, const RowSums& sums,
                        Index copies);

}  // namespace pca
