// How a latent model's passes are computed, where that is left open.
#pragma once

#include "core/context.h"
#include "core/latent/parameters.h"

namespace pca {

// The context in which a fit does not visit absent zeros, if its likelihood allows that.
inline Context skippingZeros(Context context, Likelihood likelihood, Index cols) {
  // A tile takes at least half as many columns anyway.
  constexpr Index kLeastDrawnCols = 512;
  if (context.absent != Absent::zero) return context;
  const SiteAccuracy sites = modelOf(likelihood).traits.sites;
  if (sites == SiteAccuracy::exact) {
    context.zeros = Zeros::summed;
    context.precision = Precision::float64;
  } else if (sites == SiteAccuracy::local && cols > kLeastDrawnCols) {
    context.zeros = Zeros::drawn;
  }
  return context;
}

// Under Precision::automatic, single precision serves while no logit can pass the limits of its formulas.
inline bool isSingle(const Context& context, const Parameters& parameters) {
  constexpr double kLargestWeight = 12, kLargestBias = 30;
  if (context.precision != Precision::automatic) return context.precision == Precision::float32;
  if (modelOf(parameters.likelihood).traits.sites != SiteAccuracy::local) return false;
  Vector squares(parameters.cols());
  for (Index i = 0; i < parameters.k(); ++i) {
    for (Index j = 0; j < parameters.cols(); ++j) squares[j] += parameters.v[i][j] * parameters.v[i][j];
  }
  return largestMagnitude(squares) <= kLargestWeight * kLargestWeight &&
         largestMagnitude(parameters.v.row(parameters.k())) <= kLargestBias;
}

// body(T()), with T float or double.
template <class Body>
auto inPrecision(bool isSingle, Body body) {
  return isSingle ? body(float()) : body(double());
}

}  // namespace pca
