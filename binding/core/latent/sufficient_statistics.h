// All that a latent model needs to know of its rows. Every field adds over rows, so passes can be streamed or
// split among machines.
#pragma once

#include "core/latent/parameters.h"
#include "core/small_matrices.h"

namespace pca {

struct SufficientStatistics {
  // All zeros.
  SufficientStatistics(Index k, Index d, bool areReal);
  // From flattened().
  SufficientStatistics(Index k, Index d, bool areReal, std::span<const double> values);

  // A double, which no k and d can overflow.
  static double flatSize(Index k, Index d, bool areReal);
  // The sum of two of these is the flattened statistics of both sets of rows.
  Vector flattened() const;

  Index k() const { return targets.rows - 1; }
  // Counts every `copies` rows as one.
  void divideBy(Index copies);
  // Lowers the weight of every row, but not their count.
  void decay(double factor);
  // Restates them for the coordinates a * (z, 1), of which there may be fewer.
  void transform(Backend& backend, const HostMatrix& a);
  // Restates those of real cells in other units.
  void reframe(const ColumnFrame& from, const ColumnFrame& to);

  // For each column, the packed sum of weight * E[(z, 1)(z, 1)'], and the sum of target * E[(z, 1)].
  HostMatrix curvature, targets;
  // For each real column, the sum of target^2. It differs from that of `counts` once rows are weighted.
  Vector squares;
  // The packed sum of E[(z, 1)(z, 1)'], whose last entry counts the rows.
  Vector moments;
  // Without the weights' own term.
  double bound = 0;
  // For each i, the assessed rows' log-likelihood under the bias and the first i + 1 components, at the
  // posterior means.
  Vector likelihoods;
  ColumnCounts counts;
};

}  // namespace pca
