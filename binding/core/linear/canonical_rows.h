// One choice among all the matrices that differ only by a rotation of their rows, and so have one a' * a.
#pragma once

#include "core/context.h"
#include "core/vectors.h"

namespace pca {

// The first `count` rows of Q' * a, where Q * T = a * diag(columnWeights) * G with T's diagonal positive, and
// G is a fixed random matrix. `count` must be at least a's rank, so that the other rows are only rounding.
//
// Pivots and eigenvectors leave ties to rounding, whereas this varies smoothly with a' * a. Each column keeps
// its own relative accuracy. A matrix that has this form already comes back with the same bits.
//
// It runs on the host, so that a save, which always does, agrees with a fit on a card.
HostMatrix canonicalRows(const Context& context, const HostMatrix& a, const Vector& columnWeights,
                         Index count);

}  // namespace pca
