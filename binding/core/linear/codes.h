// Scores as bytes or bits, for a search index. docs/methods.md gives the method, which must never change:
// a new query has to fit an old index.
#pragma once

#include "core/task.h"
#include "core/vectors.h"

namespace pca {

// Turns the rows into each other, by a random rotation that depends only on their number.
void spreadOverRows(HostMatrix& rows);

// Of a model's scores over its rows, before they are given unit length. An aligned model has its reference's.
struct ScoreMoments {
  static ScoreMoments of(const ModelState& model, bool whiten);
  // As "reference." tensors.
  void saveTo(ModelState& reference) const;

  static constexpr char kMeans[] = "reference.scoreMeans", kRootMeanSquares[] = "reference.scoreSizes";
  Vector means, rootMeanSquares;
};

// Gives an uncentred model its columns' means in a tensor that outlasts the state for further fitting.
void keepColumnMeans(ModelState& model);

inline Index codeWidth(Codes codes, Index k) { return codes == Codes::bits ? ceilDiv(k, 8) : k; }

// `scoring` gives the turned scores, which are then given unit length if `normalize`.
std::unique_ptr<Task> withCodes(const Context& context, std::unique_ptr<Task> scoring, Codes codes,
                                const ScoreMoments& moments, bool normalize);

}  // namespace pca
