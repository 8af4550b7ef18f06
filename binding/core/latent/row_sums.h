// What a model file keeps of the rows of a warm-up: each column's count, mean and spread, and the leading
// directions of their scatter. A model's own statistics would not do, as they say nothing of a component that
// it lacks.
#pragma once

#include "core/context.h"
#include "core/latent/options.h"
#include "core/model_state.h"

namespace pca {

struct RowSums {
  static constexpr const char* kTensor = "resume.rowSums";

  // Of no rows.
  explicit RowSums(Index cols) : columns(cols), factor(0, cols) {}
  static RowSums savedIn(const ModelState& model, Index cols);
  // The number of rows, then the columns' counts, means and norms, then the factor.
  Vector flattened() const;

  Index rows() const { return columns.rows(); }
  double cells() const { return sum(columns.observed()); }
  // In which the factor is stated.
  ColumnFrame frame(const LatentOptions& options) const { return columns.standardFrame(options.scaling()); }

  // `cells` has NaN for missing, and no row without a cell. `model` has seen them, and may fill their gaps.
  void add(const Context& context, const LatentOptions& options, const ModelState& model, HostMatrix cells);

  ColumnMoments columns;
  // An F with orthogonal rows, for which F' * F is near the scatter that the rows would have without gaps.
  HostMatrix factor;
};

}  // namespace pca
