// The T^2 and Q that a linear model's training rows would have had, if each in turn had been left out of the
// fit.
#pragma once

#include "core/monitoring/limit_summary.h"
#include "core/monitoring/row_sample.h"
#include "core/residual_moments.h"

namespace pca {

// Adds them to `summary`, and gives the moments of the residuals as they are. The context is the host's.
ResidualMoments addLeftOut(const Context& context, const ModelState& model, const RowSample& sample,
                           LimitSummary& summary);

}  // namespace pca
