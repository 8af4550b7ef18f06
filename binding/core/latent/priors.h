// The priors that a fit learns when the weights have posteriors (Bishop, 1999; Ilin and Raiko, 2010).
//
// The model has z ~ N(0, I), and a precision of its own for each component's weights. A fit instead learns a
// mean and a full covariance for z, and a full covariance for w. That is the same family in other
// coordinates: it gives the speed of parameter expansion, without ever having to rotate what the fit has
// kept.
#pragma once

#include "core/small_matrices.h"

namespace pca {

// Sums over the columns that share the priors. A column's bias at z's mean, times its rate r, plus its offset
// t, is standard normal.
struct ColumnSums {
  double count = 0;
  // Whether the biases' mean and variance, and the weights' mean, are learnt.
  bool shareLevels = true;
  // Of E[v] and E[v * v'].
  Vector means;
  HostMatrix moments;
  // Of r * E[v], r * t * E[v] and r^2 * E[v * v'].
  Vector ratedMeans, offsetMeans;
  HostMatrix ratedMoments;
  // Of t, t^2 and log(r).
  double offsets = 0, offsetSquares = 0, logRates = 0;

  // Of the standardised biases, and of their squares.
  double biases(const Vector& direction) const { return offsets + dot(ratedMeans, direction); }
  double biasSquares(const Vector& direction) const {
    return offsetSquares + 2 * dot(offsetMeans, direction) + dot(ratedMoments * direction, direction);
  }
};

struct Priors {
  // If all columns had the same bias, its variance would only creep towards 0. In the widest column's units.
  static constexpr double kLeastBiasVariance = 0.01;
  // The weights' mean is learnt as if so many more columns had weights of 0. It is then a row's offset where
  // the columns are many and each has few cells, and keeps no component alive where they are few.
  static constexpr double kColumnsAtZero = 100;

  // Standard normal. `realCols` is the number of columns with a noise precision.
  Priors(Index k, Index realCols)
      : latentMean(k),
        latentRoot(identityRows(k, k)),
        weightRoot(latentRoot),
        logPrecisions(realCols),
        weightMean(realCols > 0 ? k : 0) {}

  Index k() const { return latentRoot.rows; }
  // The bias at z's mean is the product of this with v.
  Vector biasDirection() const;
  // As Parameters::rowPrior.
  Vector rowPrior() const;
  // The sum of the columns' expected log-densities, and that of the weights' mean, but for constants.
  double logDensity(const ColumnSums& columns) const;
  // Of w about 0, over so many columns.
  HostMatrix weightSecondMoment(double cols) const;

  // Fits them to the mean over the rows of E[(z, 1)(z, 1)'], and to the columns.
  void fitTo(const HostMatrix& latentMoments, double rows, const ColumnSums& columns);

  Vector flattened() const;
  // The reverse, for values of the same length. False if they are not valid priors.
  bool assign(std::span<const double> values);

  // z ~ N(latentMean, latentRoot * latentRoot'), and w ~ N(weightMean, weightRoot * weightRoot'). Roots are
  // lower triangular.
  Vector latentMean;
  HostMatrix latentRoot, weightRoot;
  // Of the bias at z's mean, in the data's own units.
  double biasMean = 0, logBiasVariance = 0;
  // Of each real column's noise.
  Vector logPrecisions;
  // Empty, which stands for 0, unless the cells are real.
  Vector weightMean;
};

}  // namespace pca
