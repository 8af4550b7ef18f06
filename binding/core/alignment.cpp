#include "core/alignment.h"

#include "core/latent/complete_row.h"
#include "core/latent/tensors.h"
#include "core/linear/codes.h"
#include "core/procrustes.h"
#include "core/varimax.h"

namespace pca {
namespace {

bool isLatent(const ModelState& model) { return model.has("lowerBounds"); }

const Vector& ownOrigin(const ModelState& model) {
  return model.row(model.has("bias") ? "bias" : "mean", model.unchecked("components").cols);
}

// What each component is multiplied by to give a score's weights: 0 for one that always scores 0.
Vector scoreFactorsOf(const ModelState& model, Index k, bool whiten) {
  if (!model.has("scoreScales")) return whiten ? model.row("whiteningFactors", k) : Vector(k, 1.0);
  const Vector& scales = model.row("scoreScales", k);
  if (model.has(kVarimax)) return reciprocals(scales);
  return tabulate(k, [&](Index i) { return scales[i] > 0; });
}

// Its own scores, of the row at `origin`.
Vector scoresAt(const ModelState& model, const HostMatrix& weights, const Vector& origin) {
  const Vector& own = ownOrigin(model);
  const auto deviationIn = [&](const Vector& units) {
    return tabulate(weights.cols, [&](Index j) { return (origin[j] - own[j]) / units[j]; });
  };
  if (!isLatent(model)) return weights * deviationIn(model.scale(weights.cols));
  const Parameters parameters = readParameters(model);
  const bool areReal = parameters.hasRealCells();
  Vector scores =
      CompleteRow(parameters).mean(deviationIn(areReal ? parameters.frame.units : Vector(weights.cols, 1.0)));
  scores.resize(weights.rows);
  if (!areReal) return scores;
  return withColumnsScaled(HostMatrix(scores), latentScoreScales(model)).values;
}

// They fix the scale and the centre of codes.
void takeScoreMoments(ModelState& reference, const ModelState& from, bool whiten) {
  if (from.has("whiteningFactors")) ScoreMoments::of(from, whiten).saveTo(reference);
}

// A rotated model's axes are those after its turn.
HostMatrix matchedAxes(const Context& context, const ModelState& model, const HostMatrix& crossing) {
  if (!model.has(kVarimax)) return nearestSignedPermutation(context, crossing);
  const HostMatrix& turn = model.matrix(kVarimax, crossing.rows, crossing.rows);
  return productOn(context.backend,
                   nearestSignedPermutation(context, productOn(context.backend, crossing, turn, yes)), turn);
}

void requireInRange(std::span<const double> values) {
  if (std::isfinite(sum(values))) return;
  throw Error(Code::numerical, "The model and its reference differ too much in magnitude to be aligned.");
}

}  // namespace

std::optional<Alignment> Alignment::of(const ModelState& model) {
  if (!model.has("alignment.rotation") && !model.has(kVarimax)) return {};
  const Index k = model.unchecked("components").rows;
  if (!model.has("alignment.rotation")) return Alignment{model.matrix(kVarimax, k, k), Vector(k)};
  return Alignment{model.matrix("alignment.rotation", k, k), model.row("alignment.shift", k)};
}

Vector latentScoreScales(const ModelState& model) {
  const Index k = model.unchecked("components").rows;
  const Vector& scales = model.row("scoreScales", k);
  return model.has(kVarimax) ? tabulate(k, [&](Index i) { return scales[i] > 0; }) : scales;
}

const Vector& originOfScores(const ModelState& model) {
  if (!model.has("alignment.rotation") || model.scalar("reference.rotates") == 0) return ownOrigin(model);
  return model.row("reference.origin", model.unchecked("components").cols);
}

ModelState referenceOf(const Context& context, const ModelState& model, bool whiten, bool rotates) {
  const HostMatrix& components = model.components(ModelState::kAnySize);
  HostMatrix weights = withRowsScaled(components, scoreFactorsOf(model, components.rows, whiten));
  if (const auto alignment = Alignment::of(model))
    weights = productOn(context.backend, alignment->rotation, weights);
  ModelState reference;
  reference.set("reference.weights", std::move(weights));
  reference.set("reference.scale", model.scale(components.cols));
  reference.set("reference.origin", originOfScores(model));
  reference.set("reference.rotates", static_cast<double>(rotates));
  takeScoreMoments(reference, model, whiten);
  return reference;
}

ModelState referenceHeldBy(const ModelState& model, bool whiten, bool rotates) {
  ModelState reference;
  reference.takeAll("reference.", model);
  takeScoreMoments(reference, model, whiten);
  reference.set("reference.rotates", static_cast<double>(rotates));
  return reference;
}

ModelState aligned(const Context& context, ModelState model, const ModelState* holder, bool whiten) {
  Backend& backend = context.backend;
  model.removeAll("alignment.");
  model.removeAll("reference.");
  if (!holder) return model;
  model.takeAll("reference.", *holder);
  // Before format 4 a reference came without them.
  if (!holder->has(ScoreMoments::kMeans) && holder->has("alignment.rotation") &&
      holder->unchecked("alignment.rotation").rows == holder->unchecked("components").rows)
    takeScoreMoments(model, *holder, whiten);
  // It has seen too few rows to have scores.
  if (!model.has("mean") && !model.has("bias")) return model;

  const HostMatrix& components = model.components(ModelState::kAnySize);
  const Index k = components.rows, d = components.cols;
  context.memory.require(64 * static_cast<double>(k) * static_cast<double>(d + k),
                         {"Lower ", Option{"nComponents"}, "."});
  const Vector factors = scoreFactorsOf(model, k, whiten), scale = model.scale(d),
               theirScale = model.row("reference.scale", d);
  const HostMatrix ours = withRowsScaled(components, factors),
                   theirs = withColumnsScaled(model.matrix("reference.weights", k, d),
                                              tabulate(d, [&](Index j) { return scale[j] / theirScale[j]; }));
  // The reference's scores of a step along each of ours.
  const HostMatrix crossing =
      withColumnsScaled(productOn(backend, theirs, components, yes), reciprocals(factors));
  requireInRange(crossing.values);

  const bool rotates = model.scalar("reference.rotates") != 0;
  HostMatrix rotation = rotates ? nearestRotation(backend, crossing) : matchedAxes(context, model, crossing);
  Vector shift(k);
  if (rotates) addInto(shift, rotation * scoresAt(model, ours, model.row("reference.origin", d)), -1);
  requireInRange(shift);
  context.stopIfCancelled();
  const Vector angles = principalAngles(backend, ours, theirs);

  model.set("alignment.rotation", std::move(rotation));
  model.set("alignment.shift", std::move(shift));
  model.set("alignment.largestAngle", largestMagnitude(angles));
  model.set("alignment.meanAngle", sum(angles) / std::max<double>(std::ssize(angles), 1));
  return model;
}

}  // namespace pca
