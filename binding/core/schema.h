// The tensors of each kind of model: which it has, their shapes, and their values. docs/model-files.md lists
// them for users. A new attribute is an optional tensor, so that files without it still open.
#pragma once

#include <optional>

#include "core/context.h"
#include "core/model_state.h"

namespace pca {

enum class Kind { pca, incremental, logistic, probabilistic };

// What a model's options say about its tensors.
struct ModelTerms {
  Kind kind;
  // 0 where the options leave it open.
  Index nComponents = 0, maxComponents = 0, cols = 0;
  // The fewest rows from which it is fitted.
  double leastRows = 2;
  bool forgets = false, scales = false;
  // Of a latent model's weights. Nothing leaves it to the data.
  std::optional<bool> hasPosterior = {};
};

// False while it has seen too few rows to have attributes.
bool isFitted(const ModelState& model);
// 0 if it has no tensor with a value for each column.
Index columnCount(const ModelState& model);
// 0 for a scalar, 1 for a vector, and 2 for a matrix or a tensor that is no model's.
int rankOf(std::string_view name);

// Nothing if partialFit and merge can go on from it.
std::optional<Error> whyNotResumable(const ModelState& model);

// What files of formats 1 to 3 keep in their header.
struct OldHeader {
  std::optional<std::vector<double>> residualMoments;
};

// Brings a file's tensors to the newest format.
ModelState upgraded(ModelState model, const OldHeader& header);

// Throws Code::badModel, with what is wrong, unless they are a model's under these terms.
void validate(const Context& context, const ModelState& model, const ModelTerms& terms);

// Of a PCA or IncrementalPCA, for a merge. Column j of the result is column order[j] of the model.
ModelState withColumnsInOrder(const Context& context, const ModelState& model,
                              const std::vector<Index>& order);

}  // namespace pca
