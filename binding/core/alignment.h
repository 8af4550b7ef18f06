// Keeps a model's scores in the coordinates of a reference. docs/methods.md gives the method.
#pragma once

#include <optional>

#include "core/context.h"
#include "core/model_state.h"
#include "core/vectors.h"

namespace pca {

// The "reference." tensors, which fix the coordinates that this model's scores have now. Unless `rotates`, a
// model aligned to them only reorders its axes and flips their signs.
ModelState referenceOf(const Context& context, const ModelState& model, bool whiten, bool rotates);

// Those that an aligned model holds.
ModelState referenceHeldBy(const ModelState& model, bool whiten, bool rotates);

// `model`, aligned to the "reference." tensors of `holder`, or without one to nothing.
ModelState aligned(const Context& context, ModelState model, const ModelState* holder, bool whiten);

// An aligned or rotated model's scores are rotation * its own + shift.
struct Alignment {
  static std::optional<Alignment> of(const ModelState& model);

  HostMatrix rotation;
  Vector shift;
};

// What a ProbabilisticPCA's z is multiplied by to give its own scores.
Vector latentScoreScales(const ModelState& model);

// The row that scores 0, or for binary data its logits.
const Vector& originOfScores(const ModelState& model);

}  // namespace pca
