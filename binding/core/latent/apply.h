// What a fitted latent model says of rows.
#pragma once

#include "core/map_cache.h"
#include "core/task.h"

namespace pca {

enum class LatentMethod {
  transform,
  posterior,
  predictProba,
  impute,
  scoreSamples,
  inverseTransform,
  diagnose,
  recommend
};

inline Widths latentWidths(LatentMethod method, Index k, Index d, ReadOptions read = {}) {
  using enum LatentMethod;
  if (method == recommend) return {d, {read.recommendations, read.recommendations}};
  if (method == inverseTransform) return {k, {d}};
  if (method == diagnose) return diagnosisWidths(d, read);
  if (method == posterior) return {d, {k, k * k}};
  return {d, {method == transform ? k : method == scoreSamples ? 1 : d}};
}

std::unique_ptr<Task> makeLatentApply(const Context& context, LatentMethod method, const ModelState& model,
                                      MapCache* maps = nullptr, ReadOptions read = {});

}  // namespace pca
