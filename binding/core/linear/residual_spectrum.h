// What a linear model knows of the directions that it did not keep. docs/methods.md gives the three sources.
#pragma once

#include "core/context.h"
#include "core/residual_moments.h"

namespace pca {

struct ResidualVariance {
  ResidualVariance(const ModelState& model, Precision precision);

  // Summed over those directions. It is a difference, which rounding alone could make as large as `rounding`.
  double total, rounding;
};

// Each column's noise in some unit, if it were independent of the others'.
Vector columnNoises(const ModelState& model);

inline bool hasRowSummary(const ModelState& model) {
  return model.has("resume.scatter") || model.has("resume.root");
}

// Those of a residual of 0 if it is only rounding, whose shape would follow the order of the rows.
ResidualMoments withoutRounding(const ModelState& model, const ResidualMoments& moments);

// From a summary of the rows, this takes about d^3 operations.
ResidualMoments linearResidualMoments(const Context& context, const ModelState& model, bool centred);

}  // namespace pca
