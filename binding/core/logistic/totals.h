// All that LogisticPCA knows of rows that it no longer holds, on the host. Every field adds over rows.
#pragma once

#include "core/logistic/statistics.h"

namespace pca {

struct Totals {
  Totals(Backend& backend, const Statistics& statistics, const ColumnCounts& counts);
  // From flattened().
  Totals(Index k, Index d, std::span<const double> values);

  static Index flatSize(Index k, Index d);
  // The sum of two of these is the flattened totals of both sets of rows.
  Vector flattened() const;
  Statistics statistics(Backend& backend) const;

  // As in Statistics.
  HostMatrix table;
  Vector moments;
  double bound = 0;
  Vector likelihoods;
  ColumnCounts counts;
};

}  // namespace pca
