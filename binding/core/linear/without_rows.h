// What a linear model keeps for further fitting, in a form that holds no single row.
#pragma once

#include "core/context.h"
#include "core/model_state.h"

namespace pca {

// The model's root of its scatter matrix, in the one form that follows from that matrix. A fit leaves the
// centred rows there, since that costs nothing. Saving and going on both take this form instead, so a fit
// ends with the same bits whether or not it passed through a file.
HostMatrix canonicalRoot(const Context& context, const ModelState& model);

// The same PCA or IncrementalPCA, from whose tensors no row can be read.
ModelState linearWithoutRows(const Context& context, const ModelState& model, bool centred);

}  // namespace pca
