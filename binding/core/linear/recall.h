// How many of a row's nearest neighbours a search among its scores or codes would find.
#pragma once

#include "core/linear/projection.h"

namespace pca {

enum class Metric { cosine, dot, l2 };

struct SearchTrial {
  const ModelState* model;
  Codes codes;
};

struct SearchPlan {
  Metric metric;
  Index neighbours;
  ScoreOptions scores;
  std::vector<SearchTrial> trials;
};

// Takes all the rows, and gives a "recall" for each trial. It holds them in float32, as an index does.
std::unique_ptr<Task> makeRecall(const Context& context, Shape shape, SearchPlan plan);

}  // namespace pca
