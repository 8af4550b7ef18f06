// Brings a model's columns into the order of another's, so that the two can be merged.
#pragma once

#include "core/context.h"
#include "core/model_state.h"

namespace pca {

// Of a PCA or IncrementalPCA. Column j of the result is column order[j] of the model.
inline ModelState withColumnsInOrder(const Context& context, const ModelState& model,
                                     const std::vector<Index>& order) {
  const Index d = std::ssize(order);
  ModelState state = model;
  for (const char* name : {"components", "mean", "variance", "deviationNorms", "scale", "resume.meanOrigin",
                           "resume.meanOffset", "resume.root", "resume.scatter"}) {
    if (!model.has(name)) continue;
    const HostMatrix& from = model.unchecked(name);
    if (from.cols != d) throw Error(Code::invalidInput, "The order does not match the model's columns.");
    context.memory.require(8.0 * std::ssize(from.values), "Fit both models on columns in one order.");
    const bool isSquare = std::string_view(name) == "resume.scatter";
    HostMatrix to(from.rows, d);
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = 0; j < d; ++j)
        to.values[i * d + j] = from.values[(isSquare ? order[i] : i) * d + order[j]];
    }
    state.set(name, std::move(to));
  }
  return state;
}

}  // namespace pca
