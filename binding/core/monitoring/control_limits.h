// The limits on Hotelling's T^2 and on Q that a clean new row exceeds with probability alpha.
#pragma once

#include "core/context.h"
#include "core/model_state.h"

namespace pca {

struct LimitRequest {
  double alpha;
  bool isGaussian, isCentred;
};

// "limits" has those of T^2 and Q, and then a higher pair, of which a row exceeds either with probability
// alpha. "hasUnlikeShards" is 1 if they were added up from such shards, and "lacksRows" if they are Gaussian
// only because too few rows were measured. The other tensors were slow to find, and spare that in a later
// call that has them in `known`.
ModelState controlLimits(const Context& context, const ModelState& model, LimitRequest request,
                         const ModelState* known);

}  // namespace pca
