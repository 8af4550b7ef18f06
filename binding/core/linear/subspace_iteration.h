// The top eigenpairs of a symmetric matrix from a good guess, by products alone.
#pragma once

#include <optional>

#include "core/eigenpairs.h"

namespace pca {

// Refines the orthonormal rows of `guess` into as many top eigenpairs of the positive semi-definite `matrix`,
// and proves that every other eigenvalue lies at least `gap` times the first below them. Returns nothing
// where a direct solver would be quicker or the proof fails. `matrix` keeps its value, to rounding.
std::optional<Eigenpairs> refineEigenpairs(Backend& backend, DeviceView<double> matrix,
                                           DeviceView<const double> guess, double gap);

}  // namespace pca
