// A fitted PCA or IncrementalPCA as affine maps.
#pragma once

#include "core/linear/codes.h"
#include "core/map_cache.h"
#include "core/task.h"

namespace pca {

enum class LinearMethod {
  transform,
  inverseTransform,
  reconstructionError,
  scoreSamples,
  diagnose,
  recommend
};

inline Widths linearWidths(LinearMethod method, Index k, Index d, ReadOptions read = {}) {
  if (method == LinearMethod::recommend) return {d, {read.recommendations, read.recommendations}};
  if (method == LinearMethod::inverseTransform) return {k, {d}};
  if (method == LinearMethod::diagnose) return diagnosisWidths(d, read);
  return {d, {method == LinearMethod::transform ? codeWidth(read.codes, k) : 1}};
}

struct ScoreOptions {
  bool whiten = false;
  // Gives each row of scores unit length.
  bool normalize = false;
};

std::unique_ptr<Task> makeLinearApply(const Context& context, LinearMethod method, const ModelState& model,
                                      ScoreOptions options, MapCache* maps = nullptr, ReadOptions read = {});

// The "weights" and the "offset" that take a row to its scores, before they are given unit length.
ModelState affineMapOf(const Context& context, const ModelState& model, bool whiten);

}  // namespace pca
