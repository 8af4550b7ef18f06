// A scatter matrix cannot tell the rounding of narrow cells from real directions that lie far under a few
// huge rows. Some of the rows themselves can.
#pragma once

#include "core/host_rows.h"
#include "core/vectors.h"

namespace pca {

// Whether `row` lies in the span of the orthonormal `basis`, but for the rounding of cells of these sizes.
bool liesInSpan(const HostMatrix& basis, std::span<const double> row, std::span<const double> cellSizes);

// A few dozen rows, evenly spaced among all that were added.
class WitnessRows {
 public:
  void add(HostRows x);
  // Of the rows less `mean`, with each column over its divisor.
  bool lieInSpan(const HostMatrix& basis, const Vector& mean, const Vector& divisors) const;

 private:
  std::vector<Vector> rows_;
  Index seen_ = 0, spacing_ = 1;
};

}  // namespace pca
