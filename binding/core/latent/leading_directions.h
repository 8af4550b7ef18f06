// A sketch of the cells' leading covariances, from which each likelihood makes its start.
#pragma once

#include "core/eigenpairs.h"
#include "core/latent/cell_tiles.h"

namespace pca {

// Of the scatter matrix of the cells in `frame`, which is never formed. A missing cell counts as its origin.
// `diagonalShift`, if not empty, is added to its diagonal.
Eigenpairs leadingDirections(const Context& context, Index k, std::uint64_t seed, const CellTiles& table,
                             const ColumnFrame& frame, const Vector& diagonalShift);

// The standard deviation that each direction's factor adds to a row, beyond the noise that the other
// directions show.
Vector factorStrengths(const Vector& eigenvalues, double noise, double rows);

// The mean of the other eigenvalues, where all d of them sum to `total`.
double meanOfRest(const Vector& eigenvalues, double total, Index d);

}  // namespace pca
