// LogisticPCA's arithmetic for one cell, row or column, shared by the SIMD and the CUDA kernels.
//
// `Math` names a value type (a scalar, or a vector with one problem in each lane) and its functions; see
// ScalarMath. `Slots` is anything whose operator[] gives a reference to such a value.
#pragma once

#include <cmath>

#include "backend/views.h"

namespace pca {

// A symmetric matrix is packed as its lower triangle, row by row. With the bias last, the final k + 1
// entries of the packed E[(z, 1)(z, 1)'] are therefore E[(z, 1)].
PCA_INLINE constexpr Index packedAt(Index i, Index j) { return i * (i + 1) / 2 + j; }
PCA_INLINE constexpr Index packedSize(Index order) { return packedAt(order, 0); }

template <class T>
struct ScalarMath {
  using Scalar = T;
  using Value = T;
  static PCA_INLINE T all(T x) { return x; }
  static PCA_INLINE T sqrt(T x) { return std::sqrt(x); }
  static PCA_INLINE T log(T x) { return std::log(x); }
  // 1 - exp(-x) for x >= 0, accurate near 0.
  static PCA_INLINE T oneLessDecay(T x) { return -std::expm1(-x); }
  static PCA_INLINE T decay(T x) { return std::exp(-x); }
};

template <class Value>
PCA_INLINE Value magnitude(Value x) {
  return x < 0 ? -x : x;
}

// A cell's share of the variational bound is `term - log(logArgument)`. The logarithm is left to the
// caller, who can take one for a product of many arguments: each lies in [1, 2].
template <class Value>
struct CellWeight {
  Value weight;  // tanh(xi / 2) / (2 xi)
  Value term;
  Value logArgument;
};

template <class Math, class Value = typename Math::Value>
PCA_INLINE CellWeight<Value> cellWeight(Value xiSquared) {
  using Scalar = typename Math::Scalar;
  // The addend steps over 0 / 0 and is far too small to move the weight.
  const Value square = magnitude(xiSquared) + Scalar(1e-30);
  const Value xi = Math::sqrt(square);
  const Value rise = Math::oneLessDecay(xi);
  const Value logArgument = Scalar(2) - rise;
  const Value weight = rise / (logArgument * (xi + xi));
  return {weight, (weight * square - xi) * Scalar(0.5), logArgument};
}

// A cell's log-likelihood is `term - log(logArgument)`, as above. `target` is the cell less 1/2.
template <class Value>
struct CellLikelihood {
  Value term;
  Value logArgument;
};

template <class Math, class Value = typename Math::Value>
PCA_INLINE CellLikelihood<Value> cellLikelihood(Value target, Value logit) {
  using Scalar = typename Math::Scalar;
  const Value size = magnitude(logit);
  return {target * logit - size * Scalar(0.5), Math::decay(size) + Scalar(1)};
}

template <class Math, class Value = typename Math::Value>
PCA_INLINE Value probability(Value logit) {
  const Value decay = Math::decay(magnitude(logit));
  return (logit < 0 ? decay : Math::all(1)) / (decay + typename Math::Scalar(1));
}

// Factors packed a + diagonal * I as L * L' in place, with reciprocals on L's diagonal. A pivot that is not
// positive gets the reciprocal 0, which drops its unknown from every solve.
template <class Math, class Slots>
PCA_INLINE void factorPacked(Slots a, Index order, typename Math::Scalar diagonal) {
  using Value = typename Math::Value;
  for (Index i = 0; i < order; ++i) {
    Value pivot = a[packedAt(i, i)] + diagonal;
    for (Index j = 0; j < i; ++j) {
      Value entry = a[packedAt(i, j)];
      for (Index p = 0; p < j; ++p) entry -= a[packedAt(i, p)] * a[packedAt(j, p)];
      entry *= a[packedAt(j, j)];
      a[packedAt(i, j)] = entry;
      pivot -= entry * entry;
    }
    a[packedAt(i, i)] = pivot <= 0 ? Math::all(0) : Math::all(1) / Math::sqrt(pivot);
  }
}

// x = inverse(L * L') * x, for L from factorPacked(). Returns x' * inverse(L * L') * x.
template <class Math, class Slots>
PCA_INLINE typename Math::Value substitute(Slots factor, Index order, Slots x) {
  using Value = typename Math::Value;
  Value form = Math::all(0);
  for (Index i = 0; i < order; ++i) {
    Value entry = x[i];
    for (Index p = 0; p < i; ++p) entry -= factor[packedAt(i, p)] * x[p];
    entry *= factor[packedAt(i, i)];
    x[i] = entry;
    form += entry * entry;
  }
  for (Index i = order - 1; i >= 0; --i) {
    Value entry = x[i];
    for (Index p = i + 1; p < order; ++p) entry -= factor[packedAt(p, i)] * x[p];
    x[i] = entry * factor[packedAt(i, i)];
  }
  return form;
}

// side = inverse(system + ridge * I) * side.
template <class Math, class Slots>
PCA_INLINE void solvePacked(Slots system, Index order, typename Math::Scalar ridge, Slots side) {
  factorPacked<Math>(system, order, ridge);
  substitute<Math>(system, order, side);
}

// Turns L from factorPacked() into inverse(L * L'), in place.
template <class Math, class Slots>
PCA_INLINE void invertFactored(Slots a, Index order) {
  using Value = typename Math::Value;
  for (Index i = 1; i < order; ++i) {
    for (Index j = 0; j < i; ++j) {
      Value entry = Math::all(0);
      for (Index p = j; p < i; ++p) entry -= a[packedAt(i, p)] * a[packedAt(p, j)];
      a[packedAt(i, j)] = entry * a[packedAt(i, i)];
    }
  }
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j <= i; ++j) {
      Value entry = Math::all(0);
      for (Index p = i; p < order; ++p) entry += a[packedAt(p, i)] * a[packedAt(p, j)];
      a[packedAt(i, j)] = entry;
    }
  }
}

// One row's Gaussian posterior. With v = (w, b) for each data column, `moments` comes in as the packed sum
// of weight * v * v' and `pull` as the sum of target * v. `moments` leaves as the packed E[(z, 1)(z, 1)'].
// Returns what the row adds to the bound beyond its cells' terms.
template <class Math, class Slots>
PCA_INLINE typename Math::Value rowPosterior(Slots moments, Index k, Slots pull) {
  using Value = typename Math::Value;
  using Scalar = typename Math::Scalar;
  Value bound = pull[k] - moments[packedAt(k, k)] * Scalar(0.5);
  for (Index i = 0; i < k; ++i) pull[i] -= moments[packedAt(k, i)];
  factorPacked<Math>(moments, k, Scalar(1));
  bound += substitute<Math>(moments, k, pull) * Scalar(0.5);
  for (Index i = 0; i < k; ++i) bound += Math::log(moments[packedAt(i, i)]);
  invertFactored<Math>(moments, k);
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j <= i; ++j) moments[packedAt(i, j)] += pull[i] * pull[j];
    moments[packedAt(k, i)] = pull[i];
  }
  moments[packedAt(k, k)] = Math::all(1);
  return bound;
}

// Moves `guess` towards the fixed point of a slowly contracting map, given its `image` under the map, by
// Anderson's method with one step of history. Returns |image - guess|^2 / |image|^2. Once that is at most
// `settled` the guess stays, so that a row's result does not depend on how long its neighbours take.
template <class Math, class Slots, class ConstSlots>
PCA_INLINE typename Math::Value secantStep(Slots guess, ConstSlots image, Slots lastImage, Slots lastResidual,
                                           Index size, bool useHistory, typename Math::Scalar settled) {
  using Value = typename Math::Value;
  Value change = Math::all(0), scale = change, overlap = change, turn = change;
  for (Index i = 0; i < size; ++i) {
    const Value residual = image[i] - guess[i];
    change += residual * residual;
    scale += image[i] * image[i];
    if (useHistory) {
      const Value difference = lastResidual[i] - residual;
      overlap += residual * difference;
      turn += difference * difference;
    }
    lastResidual[i] = residual;
  }
  // The limits keep a step sane while the map is still far from linear.
  Value reach = turn > 0 ? overlap / turn : Math::all(0);
  reach = reach > 8 ? Math::all(8) : reach;
  reach = reach < typename Math::Scalar(-0.5) ? Math::all(0) : reach;
  change /= scale;
  for (Index i = 0; i < size; ++i) {
    const Value next = image[i];
    const Value moved = useHistory ? next + reach * (next - lastImage[i]) : next;
    guess[i] = change <= settled ? guess[i] : moved;
    lastImage[i] = next;
  }
  return change;
}

}  // namespace pca
