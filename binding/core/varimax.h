// Loadings, and their rotation to a simple structure.
#pragma once

#include "core/context.h"
#include "core/model_state.h"
#include "core/vectors.h"

namespace pca {

// The k x k tensor that takes a model's scores of unit variance to its rotated ones.
inline constexpr char kVarimax[] = "varimax";

// `model` with that tensor, unless it has seen too few rows to have scores.
ModelState withVarimax(const Context& context, ModelState model);

// A rotated model's turn: its own, or the one that brings it to its reference's axes. Otherwise the identity.
HostMatrix turnOf(const ModelState& model);

// What one unit of each score adds to the scaled columns, in standard deviations of the score.
Vector componentDeviations(const ModelState& model);

// "loadings", d x k.
ModelState loadingsOf(const Context& context, const ModelState& model);

// The "shares" and, of real cells, the "eigenvalues" of a rotated model's axes.
ModelState turnedShares(const ModelState& model);

}  // namespace pca
