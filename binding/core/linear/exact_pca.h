// PCA of all the rows at once, whatever the order or the pieces that they came in.
#pragma once

#include "core/task.h"

namespace pca {

// Past this width, staying resumable after a wide fit would mean keeping a copy of a large matrix.
constexpr Index kMostResumableCols = 4096;

struct PcaOptions {
  enum class Solver { automatic, covariance, gram, svd, randomized };

  // 0 keeps min(rows, cols), or what `fraction` asks for if that is set.
  Index nComponents = 0;
  double fraction = 0;
  // Keeps as many as Minka's rule says.
  bool choosesByEvidence = false;
  // 0 never forgets. Each slice is one batch if `slicesAreBatches`, and otherwise each row.
  double halfLife = 0;
  bool slicesAreBatches = false;
  bool center = true;
  bool scale = false;
  Categories categories = {};
  Solver solver = Solver::automatic;
  std::uint64_t seed = 0;
  // Whether the caller can push all the model's rows a second time.
  bool canRevisit = false;
  // Whether to keep what partialFit and merge need.
  bool resumable = true;
  // Without it the result only summarises the rows, for a later merge.
  bool decompose = true;
};

// Goes on from the merger of `models`, of which there may be none.
std::unique_ptr<Task> makePcaFit(const Context& context, Shape shape, const PcaOptions& options,
                                 std::span<const ModelState* const> models);

}  // namespace pca
