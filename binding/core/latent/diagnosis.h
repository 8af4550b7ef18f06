// How far rows of real cells stand from a latent model.
#pragma once

#include "core/latent/parameters.h"
#include "core/monitoring/blame.h"
#include "core/residual_moments.h"

namespace pca {

// Of a complete row's Q, under the model's own noise.
ResidualMoments latentResidualMoments(const ModelState& model);

class LatentDiagnosis {
 public:
  LatentDiagnosis(Backend&, const ModelState& state);

  // Writes the results of dense rows. `moments` and `predictions` are theirs, in the fit's units.
  void write(Backend& backend, const Slice& tile, const HostMatrix& moments, const HostMatrix& predictions,
             ReadOptions read) const;

 private:
  // For each cell of rows that had a part in the fit, the share of its noise that its column's weights
  // followed.
  HostMatrix pullsOnWeights(Backend& backend, const HostMatrix& moments) const;
  // Of Q over the cells whose residuals are not NaN, from which the scores take so many degrees of freedom.
  ChiSquare residualOver(std::span<const double> residuals, double takenDegrees) const;
  // Gives the Q of the relations that the row breaks, and lets their columns share the blame.
  double addBrokenRelations(std::span<const double> cells, Vector& pulls, Vector& curvatures) const;

  Parameters parameters_;
  // Whether it is from a file that has no summary of its rows, whose statistics stay as they were.
  bool isOld_;
  Vector toScaled_, leverages_;
  // Each column's noise in Q's units, or 0 if it has none.
  Vector noises_;
  ChiSquare complete_;
};

}  // namespace pca
