// How far rows stand from a linear model, and which column is to blame.
#pragma once

#include "core/monitoring/blame.h"
#include "core/traversal.h"

namespace pca {

// It never changes, so many jobs may use it at once.
class LinearDiagnosis {
 public:
  LinearDiagnosis(Backend& backend, const ModelState& state, Precision precision);

  void write(Backend& lane, const Block& tile, const Slice& results) const;

 private:
  // What is left of each statistic in a row with gaps.
  struct Remainder {
    ChiSquare t2, q;
    double addedQ = 0;
  };

  // Gives a centred row's missing cells the values that make it likeliest, so that they add nothing.
  Remainder fillGaps(std::span<double> row) const;

  // Those that are only rounding are zeros.
  HostMatrix components_;
  DeviceMatrix onDevice_;
  Vector mean_, inFactors_, whitening_;
  bool hasResidual_;
  // That by which a column is blamed.
  double noise_;
  // Under probabilistic PCA, the inverse covariance times the noise is `hasResidual_` * (I - V'V) + V' *
  // diag(within_) * V. This share of that noise is not the model's own.
  double addedNoiseShare_;
  Vector within_, blameFactors_;
  // Each column's share of a complete row's Q, for one degree of freedom.
  Vector noiseShares_;
  Remainder complete_;
};

}  // namespace pca
