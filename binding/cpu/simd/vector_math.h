// ScalarMath's functions on vectors, to within a few units in the last place.
#pragma once

#include "cpu/simd/vector.h"

namespace pca {
namespace {

template <class T>
struct VectorMath {
  using Scalar = T;
  using Value = Vector<T>;

  static PCA_INLINE Value all(T x) { return broadcast(x); }

  // For positive finite x.
  static PCA_INLINE Value sqrt(Value x) {
#ifdef __AVX512F__
    // Intel's divider takes twice as long over a root as the rest of a cell's arithmetic, so the series of
    // 1 / sqrt(1 - error) refines an estimate of 14 bits instead.
    Value estimate;
    if constexpr (kIsDouble) {
      estimate = _mm512_maskz_rsqrt14_pd(0xff, x);
    } else {
      estimate = _mm512_maskz_rsqrt14_ps(0xffff, x);
    }
    const Value root = x * estimate, error = 1 - root * estimate;
    const Value series = kIsDouble ? (error * T(0.3125) + T(0.375)) * error + T(0.5) : all(0.5);
    return root + (root * error) * series;
#else
    Value root;
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      root[lane] = kIsDouble ? __builtin_sqrt(x[lane]) : __builtin_sqrtf(x[lane]);
    }
    return root;
#endif
  }

  // For positive normal x = 2^e * m with m near 1: e * log 2 + 2 * atanh((m - 1) / (m + 1)).
  static PCA_INLINE Value log(Value x) {
    const Bits one = (Bits)all(1);
    const Bits biased = ((Bits)x + (one - (Bits)all(T(0.7071067811865476)))) >> kMantissaBits;
    const Value exponent = (Value)(biased + (Bits)all(kRounder)) - (kRounder + kExponentBias);
    const Value m = (Value)((Bits)x - (biased << kMantissaBits) + one);
    const Value s = (m - 1) / (m + 1);
    Value series{};
#pragma GCC unroll 16
    for (int odd = kIsDouble ? 21 : 9; odd >= 1; odd -= 2) series = series * (s * s) + T(2) / T(odd);
    return exponent * T(0.6931471805599453) + series * s;
  }

  static PCA_INLINE Value decay(Value x) {
    const auto [power, excess] = splitDecay(x);
    return power + power * excess;
  }

  static PCA_INLINE Value oneLessDecay(Value x) {
    const auto [power, excess] = splitDecay(x);
    return (1 - power) - power * excess;
  }

 private:
  static constexpr bool kIsDouble = sizeof(T) == 8;
  using Bits = Vector<std::conditional_t<kIsDouble, std::uint64_t, std::uint32_t>>;
  static constexpr int kMantissaBits = kIsDouble ? 52 : 23;
  static constexpr int kExponentBias = kIsDouble ? 1023 : 127;
  // Adding this rounds to an integer and leaves it in the low bits.
  static constexpr T kRounder = T(3ull << (kMantissaBits - 1));

  static constexpr T inverseFactorial(int n) {
    double factorial = 1;
    for (int i = 2; i <= n; ++i) factorial *= i;
    return T(1 / factorial);
  }

  // exp(-x) = power * (1 + excess), where power is 2 to a multiple of 1 / kSteps.
  struct Split {
    Value power;
    Value excess;
  };

  // Finer steps shorten the series, and pay where one instruction looks them up.
  static constexpr int kSteps = kIsDouble && kVectorBytes == 64 ? 8 : 1;

  // `rounded` has kSteps * exponent in its low bits.
  static PCA_INLINE Value powerOfTwo([[maybe_unused]] Value exponent, Value rounded) {
#ifdef __AVX512F__
    if constexpr (kSteps == 8) {
      const Value eighths{1,
                          0x1.172b83c7d517bp0,
                          0x1.306fe0a31b715p0,
                          0x1.4bfdad5362a27p0,
                          0x1.6a09e667f3bcdp0,
                          0x1.8ace5422aa0dbp0,
                          0x1.ae89f995ad3adp0,
                          0x1.d5818dcfba487p0};
      return _mm512_maskz_scalef_pd(0xff, _mm512_maskz_permutexvar_pd(0xff, (__m512i)rounded, eighths),
                                    exponent);
    }
#endif
    return (Value)((Bits)all(1) + ((Bits)rounded << kMantissaBits));
  }

  static PCA_INLINE Split splitDecay(Value x) {
    constexpr T kLargest = kIsDouble ? 700 : 80;  // keeps the power normal
    constexpr double kLog2High = kIsDouble ? 0x1.62e42feep-1 : 0x1.62ep-1;
    constexpr double kLog2Low = (0x1.62e42feep-1 - kLog2High) + 0x1.a39ef35793c76p-33;
    x = x > kLargest ? all(kLargest) : x;
    const Value rounded = x * T(-1.4426950408889634) + kRounder / kSteps;
    const Value exponent = rounded - kRounder / kSteps;
    const Value r = (exponent * T(-kLog2High) - x) - exponent * T(kLog2Low);
    // The even and odd terms of Taylor's series run side by side, which halves the latency.
    constexpr int kDegree = !kIsDouble ? 7 : kSteps == 8 ? 8 : 13;
    const Value square = r * r;
    Value even = all(inverseFactorial(kDegree / 2 * 2)), odd = all(inverseFactorial((kDegree - 1) | 1));
#pragma GCC unroll 16
    for (int n = kDegree - 2; n >= 2; --n) {
      Value& terms = n % 2 == 0 ? even : odd;
      terms = terms * square + inverseFactorial(n);
    }
    return {powerOfTwo(exponent, rounded), (odd * r + even) * square + r};
  }
};

}  // namespace
}  // namespace pca
