// How each column bears on a component: the numbers behind the report and the table of loadings.
#pragma once

#include "core/categories.h"
#include "core/model_state.h"

namespace pca {

// Gives "contributions", each column's share of the component's squared loadings. Where `givesCorrelations`,
// also "correlations" of the columns with its scores. A quantity that does not exist is NaN.
// With `hasColumnNoise` they are factor analysis's, with the factors themselves.
ModelState columnsOfComponent(const ModelState& model, Index component, bool givesCorrelations,
                              bool hasColumnNoise, const Categories& categories);

// "variance", of each column under a ProbabilisticPCA. Near enough to tell whether one drowns the others.
ModelState impliedVariances(const ModelState& model);

}  // namespace pca
