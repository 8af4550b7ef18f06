#include "core/linear/without_rows.h"

#include "core/linear/canonical_rows.h"
#include "core/linear/moments.h"

namespace pca {

HostMatrix canonicalRoot(const Context& context, const ModelState& model) {
  const Index d = model.unchecked("deviationNorms").cols;
  const HostMatrix& root = model.matrix("resume.root", ModelState::kAnySize, d);
  // A merge adds a row, but no rank.
  const Index count = std::min({root.rows, d, model.count("nSamplesSeen")});
  context.memory.require(8 * static_cast<double>(root.rows) * static_cast<double>(3 * d + 2 * count),
                         {"Use IncrementalPCA with ", Option{"nComponents"}, " set."});
  // Columns weigh alike, so that a small one's rounding is as small beside it as a large one's.
  Vector weights(d);
  for (Index i = 0; i < root.rows; ++i) {
    for (Index j = 0; j < d; ++j) weights[j] += root[i][j] * root[i][j];
  }
  for (double& weight : weights) weight = weight > 1e-280 ? 1 / std::sqrt(weight) : 0;
  return canonicalRows(context, root, weights, count);
}

ModelState linearWithoutRows(const Context& context, const ModelState& model, bool centred) {
  ModelState state = model;
  // A file of format 1 to 3 has its first row as the mean's origin.
  Moments(model, model.unchecked("deviationNorms").cols, centred).saveTo(state);
  if (model.has("resume.root")) state.set("resume.root", canonicalRoot(context, model));
  return state;
}

}  // namespace pca
