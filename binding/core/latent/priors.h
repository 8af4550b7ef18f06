// The priors that a fit learns when the weights have posteriors (Bishop, 1999; Ilin and Raiko, 2010).
//
// The model has z ~ N(0, I), and a precision of its own for each component's weights. A fit instead learns a
// mean and a full covariance for z, and a full covariance for w. That is the same family in other
// coordinates: it gives the speed of parameter expansion, without ever having to rotate what the fit has
// kept.
#pragma once

#include "core/small_matrices.h"

namespace pca {

struct Priors {
  // If all columns had the same bias, its variance would only creep towards 0.
  static constexpr double kLeastBiasVariance = 0.01;

  // Standard normal. `realCols` is the number of columns with a noise precision.
  Priors(Index k, Index realCols)
      : latentMean(k), latentRoot(identityRows(k, k)), weightRoot(latentRoot), logPrecisions(realCols) {}

  Index k() const { return latentRoot.rows; }
  // The bias at z's mean is the product of this with v.
  Vector biasDirection() const;
  // The prior of a column's v is Gaussian, with this precision and this product of precision and mean.
  HostMatrix columnPrecision() const;
  Vector columnTarget() const;
  // As Parameters::rowPrior.
  Vector rowPrior() const;

  // Fits them to the mean over the rows of E[(z, 1)(z, 1)'], and over the columns of E[v] and E[v * v'].
  void fitTo(const HostMatrix& latentMoments, double rows, const Vector& meanV, HostMatrix weightMoments,
             double cols, bool learnsBias);

  Vector flattened() const;
  // The reverse, for values of the same length. False if they are not valid priors.
  bool assign(std::span<const double> values);

  // z ~ N(latentMean, latentRoot * latentRoot'), and w ~ N(0, weightRoot * weightRoot'). Roots are lower
  // triangular.
  Vector latentMean;
  HostMatrix latentRoot, weightRoot;
  // Of the bias at z's mean.
  double biasMean = 0, logBiasVariance = 0;
  // Of each real column's noise.
  Vector logPrecisions;
};

}  // namespace pca
