// Components that the data does not single out: those of equal singular values, and of values that are 0.
#pragma once

#include "core/linear/attributes.h"

namespace pca {

// Picks them by a fixed rule, where the solver left them to rounding and so to the order of the rows. Null
// components that cannot be picked among those found are removed, for writeAttributes() to complete.
// `columnNorms` are in `unit`.
void settleTies(const Context& context, Basis& basis, const Vector& columnNorms, double unit);

}  // namespace pca
