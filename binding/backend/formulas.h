// The latent models' arithmetic for one row or column, shared by the SIMD and the CUDA kernels.
//
// `Math` names a value type (a scalar, or a vector with one problem in each lane) and its functions; see
// ScalarMath. `Slots` is anything whose operator[] gives a reference to such a value.
#pragma once

#include <cmath>

#include "backend/latent_kernels.h"

namespace pca {

// A symmetric matrix is packed as its lower triangle, row by row. With the bias last, the final k + 1
// entries of the packed E[(z, 1)(z, 1)'] are therefore E[(z, 1)].
PCA_INLINE constexpr Index packedAt(Index i, Index j) { return (i * (i + 1) >> 1) + j; }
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

// The small factorisations hold a block of entries in registers, so that each load serves several products.
// A matrix's first rows make blocks of one, until those left divide into blocks of this order.
constexpr int kBlockOrder = 4;

// Runs Step on each block (i, j) of the lower triangle, row by row.
template <class Step, class... Arguments>
PCA_INLINE void forBlocksOfOrder(Index order, Arguments... arguments) {
  const Index singles = order % kBlockOrder;
  for (Index i = 0; i < singles; ++i) {
    for (Index j = 0; j < i; ++j) Step::template run<1, 1, false>(i, j, arguments...);
    Step::template run<1, 1, true>(i, i, arguments...);
  }
  for (Index i = singles; i < order; i += kBlockOrder) {
    for (Index j = 0; j < singles; ++j) Step::template run<kBlockOrder, 1, false>(i, j, arguments...);
    for (Index j = singles; j < i; j += kBlockOrder)
      Step::template run<kBlockOrder, kBlockOrder, false>(i, j, arguments...);
    Step::template run<kBlockOrder, kBlockOrder, true>(i, i, arguments...);
  }
}

// Over a block's entries, unrolled so that they stay in registers.
#define PCA_FOR_BLOCK(r, c)                 \
  PCA_UNROLL for (int r = 0; r < rows; ++r) \
      PCA_UNROLL for (int c = 0; c < cols; ++c) if (!isDiagonal || c <= r)

// The block of L at (i, j), left of the diagonal or on it. See factorPacked().
template <class Math>
struct FactorBlock {
  template <int rows, int cols, bool isDiagonal, class Slots>
  static PCA_INLINE void run(Index i, Index j, Slots a, typename Math::Scalar diagonal) {
    typename Math::Value block[rows][cols] = {};
    PCA_FOR_BLOCK(r, c) block[r][c] = a[packedAt(i + r, j + c)];
    for (Index p = 0; p < j; ++p) {
      PCA_FOR_BLOCK(r, c) block[r][c] -= a[packedAt(i + r, p)] * a[packedAt(j + c, p)];
    }
    PCA_FOR_BLOCK(r, c) {
      typename Math::Value& entry = block[r][c];
      PCA_UNROLL
      for (int p = 0; p < c; ++p)
        entry -= block[r][p] * (isDiagonal ? block[c][p] : a[packedAt(j + c, j + p)]);
      if (isDiagonal && r == c) {
        entry += diagonal;
        entry = entry <= 0 ? Math::all(0) : Math::all(1) / Math::sqrt(entry);
      } else {
        entry *= isDiagonal ? block[c][c] : a[packedAt(j + c, j + c)];
      }
    }
    PCA_FOR_BLOCK(r, c) a[packedAt(i + r, j + c)] = block[r][c];
  }
};

// Factors packed a + diagonal * I as L * L' in place, with reciprocals on L's diagonal. A pivot that is not
// positive gets the reciprocal 0, which drops its unknown from every solve.
template <class Math, class Slots>
PCA_INLINE void factorPacked(Slots a, Index order, typename Math::Scalar diagonal) {
  forBlocksOfOrder<FactorBlock<Math>>(order, a, diagonal);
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
    // The newest unknown comes last, so that the sum need not wait for it.
    for (Index p = order - 1; p > i; --p) entry -= factor[packedAt(p, i)] * x[p];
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

// The same block of L's inverse, whose rows above i are in place.
template <class Math>
struct InvertBlock {
  template <int rows, int cols, bool isDiagonal, class Slots>
  static PCA_INLINE void run(Index i, Index j, Slots a) {
    typename Math::Value block[rows][cols] = {};
    if constexpr (!isDiagonal) {
      PCA_FOR_BLOCK(r, c) {
        PCA_UNROLL
        for (int p = c; p < cols; ++p) block[r][c] -= a[packedAt(i + r, j + p)] * a[packedAt(j + p, j + c)];
      }
      for (Index p = j + cols; p < i; ++p) {
        PCA_FOR_BLOCK(r, c) block[r][c] -= a[packedAt(i + r, p)] * a[packedAt(p, j + c)];
      }
    }
    PCA_FOR_BLOCK(r, c) {
      PCA_UNROLL
      for (int p = isDiagonal ? c : 0; p < r; ++p) block[r][c] -= a[packedAt(i + r, i + p)] * block[p][c];
      const typename Math::Value reciprocal = a[packedAt(i + r, i + r)];
      block[r][c] = isDiagonal && r == c ? reciprocal : block[r][c] * reciprocal;
    }
    PCA_FOR_BLOCK(r, c) a[packedAt(i + r, j + c)] = block[r][c];
  }
};

// The same block of M' * M + x * x', for the lower triangular M whose rows from i on are in place.
template <class Math>
struct SquareBlock {
  template <int rows, int cols, bool isDiagonal, class Slots>
  static PCA_INLINE void run(Index i, Index j, Slots a, Index order, Slots x) {
    typename Math::Value block[rows][cols] = {};
    PCA_FOR_BLOCK(r, c) {
      PCA_UNROLL
      for (int p = r; p < rows; ++p) block[r][c] += a[packedAt(i + p, i + r)] * a[packedAt(i + p, j + c)];
    }
    for (Index p = i + rows; p < order; ++p) {
      PCA_FOR_BLOCK(r, c) block[r][c] += a[packedAt(p, i + r)] * a[packedAt(p, j + c)];
    }
    PCA_FOR_BLOCK(r, c) block[r][c] += x[i + r] * x[j + c];
    PCA_FOR_BLOCK(r, c) a[packedAt(i + r, j + c)] = block[r][c];
  }
};

#undef PCA_FOR_BLOCK

// Turns L from factorPacked() into inverse(L * L') + x * x', in place.
template <class Math, class Slots>
PCA_INLINE void invertPacked(Slots a, Index order, Slots x) {
  forBlocksOfOrder<InvertBlock<Math>>(order, a);
  forBlocksOfOrder<SquareBlock<Math>>(order, a, order, x);
}

// One row's Gaussian posterior. With v = (w, b) for each data column, `moments` comes in as the packed sum
// of weight * v * v' and `rhs` as the sum of target * v. `moments` leaves as the packed E[(z, 1)(z, 1)'].
template <class Math, class Slots>
PCA_INLINE typename Math::Value rowPosterior(Slots moments, Index k, Slots rhs, RowTerm term) {
  using Value = typename Math::Value;
  using Scalar = typename Math::Scalar;
  Value bound = rhs[k] - moments[packedAt(k, k)] * Scalar(0.5);
  for (Index i = 0; i < k; ++i) rhs[i] -= moments[packedAt(k, i)];
  factorPacked<Math>(moments, k, Scalar(1));
  bound += substitute<Math>(moments, k, rhs) * Scalar(0.5);
  if (term == RowTerm::divergence) bound = Math::all(0);
  for (Index i = 0; i < k; ++i) bound += Math::log(moments[packedAt(i, i)]);
  invertPacked<Math>(moments, k, rhs);
  for (Index i = 0; i < k; ++i) {
    moments[packedAt(k, i)] = rhs[i];
    if (term == RowTerm::divergence) bound += (Scalar(1) - moments[packedAt(i, i)]) * Scalar(0.5);
  }
  moments[packedAt(k, k)] = Math::all(1);
  return bound;
}

// Moves `guess` towards the fixed point of a slowly contracting map, given its `image` under the map, by
// Anderson's method with one step of history. Returns |image - guess|^2 / |image|^2.
template <class Math, class Slots, class ConstSlots>
PCA_INLINE typename Math::Value secantStep(Slots guess, ConstSlots image, Slots lastImage, Slots lastResidual,
                                           Index size, SecantRule<typename Math::Scalar> rule) {
  const auto [useHistory, settled] = rule;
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
  change /= scale;
  for (Index i = 0; i < size; ++i) {
    const Value next = image[i];
    const Value moved = !useHistory                           ? next
                        : reach < typename Math::Scalar(-0.5) ? next
                                                              : next + reach * (next - lastImage[i]);
    guess[i] = change <= settled ? guess[i] : moved;
    lastImage[i] = next;
  }
  return change;
}

// Natural-gradient ascent on one row's bound, with backtracking. `trial` and its `image` are natural
// parameters, and a short enough step from one towards the other raises the bound. A trial that lowers it is
// dropped for a shorter step from the best, so the row converges from any start. Accepted ones are
// accelerated as by secantStep(). Returns 0 once the row has stopped at the trial that it was given, and
// otherwise about |image - trial|^2 / |image|^2.
template <class Math, class Slots, class ConstSlots>
PCA_INLINE typename Math::Value ascentStep(Slots trial, ConstSlots image, Slots best, Slots bestImage,
                                           Slots state, Index size, AscentRule<typename Math::Scalar> rule) {
  using Value = typename Math::Value;
  using Scalar = typename Math::Scalar;
  const Value zero = Math::all(0), one = Math::all(1);
  // The rounding of a bound, and a step so short that only rounding can have refused it.
  const Scalar rounding = sizeof(Scalar) == 8 ? Scalar(1e-12) : Scalar(1e-5), leastShare = Scalar(1e-6);
  Value change = zero, scale = one, overlap = zero, turn = zero, distance = zero;
  for (Index i = 0; i < size; ++i) {
    const Value residual = image[i] - trial[i], difference = residual - (bestImage[i] - best[i]);
    change += residual * residual;
    scale += image[i] * image[i];
    overlap += residual * difference;
    turn += difference * difference;
    distance += magnitude<Value>(trial[i] - best[i]);
  }
  change /= scale;

  // Masks are ones and zeros, as a comparison has another type in each instantiation.
  const Value bound = state[kTrialBound], gain = bound - state[kBestBound],
              slack = (magnitude(bound) + one) * rounding;
  const auto stopped = [&] {
    return state[kBestChange] <= rule.settled ? one : state[kStepShare] < leastShare ? one : zero;
  };
  Value accepts = one, share = Math::all(rule.firstShare), mix = zero;
  if (!rule.isFirst) {
    // A bound of minus infinity has as much slack, and a gain of NaN here.
    accepts = (gain + slack >= 0 ? one : zero) * (change == change ? one : zero) * (one - stopped());
    const Value progress = accepts * (gain > slack ? one : change < state[kBestChange] ? one : zero);
    share = state[kStepShare] * (progress > 0 ? Math::all(2) : Math::all(Scalar(0.25)));
    share = share > 1 ? one : share;
    // A point between the last two is safe. One beyond them is tried only where the map is nearly linear.
    const Value reach = change < Scalar(0.01) ? Math::all(-8) : zero;
    mix = accepts * turn > 0 ? overlap / turn : zero;
    mix = mix < 1 ? (mix < reach ? reach : mix) : zero;
  }
  state[kBestBound] = accepts > 0 ? bound : state[kBestBound];
  state[kBestChange] = accepts > 0 ? (rule.movesOnce && !rule.isFirst ? zero : change) : state[kBestChange];
  state[kStepShare] = share;

  const Value stops = rule.isLast ? one : stopped();
  for (Index i = 0; i < size; ++i) {
    const Value point = accepts > 0 ? trial[i] : best[i], target = accepts > 0 ? image[i] : bestImage[i];
    const Value from = point - mix * (point - best[i]), to = target - mix * (target - bestImage[i]);
    trial[i] = stops > 0 ? point : from + share * (to - from);
    best[i] = point;
    bestImage[i] = target;
  }
  const Value isAtBest = accepts > 0 ? one : distance == 0 ? one : zero;
  return stops * isAtBest > 0 ? zero : state[kBestChange] + Scalar(1e-30);
}

}  // namespace pca
