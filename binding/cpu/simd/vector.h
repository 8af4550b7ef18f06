// The widest vector of this compilation, and what the compiler's vector extension lacks.
//
// All of simd/ has internal linkage and calls no library template: the linker keeps one copy of a shared
// inline function, and that might be the AVX-512 one.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <utility>

#include "backend/views.h"

namespace pca {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
constexpr int kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
constexpr int kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16;
constexpr int kRegisters = 32;
#else
constexpr int kVectorBytes = 16;
constexpr int kRegisters = 16;
#endif

template <class T, int bytes = kVectorBytes>
struct VectorOf {
  using Type [[gnu::vector_size(bytes)]] = T;
  using Unaligned [[gnu::vector_size(bytes), gnu::aligned(1), gnu::may_alias]] = T;
};
template <class T>
using Vector = typename VectorOf<T>::Type;
template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

PCA_INLINE constexpr Index least(Index a, Index b) { return a < b ? a : b; }

template <class T>
PCA_INLINE Vector<T> broadcast(T x) {
  return x - Vector<T>{};
}

template <class T>
PCA_INLINE Vector<T> load(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T>::Unaligned*>(from);
}

template <class T>
PCA_INLINE void store(T* to, Vector<T> value) {
  *reinterpret_cast<typename VectorOf<T>::Unaligned*>(to) = value;
}

// The first `count` lanes, 1 to all of them; the rest are 0 and their memory is not touched.
template <class T>
PCA_INLINE Vector<T> load(const T* from, Index count) {
  if (__builtin_constant_p(count) && count == kLanes<T>) return load(from);
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 8) {
    return _mm512_maskz_loadu_pd((1u << count) - 1, from);
  } else {
    return _mm512_maskz_loadu_ps((1u << count) - 1, from);
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 8) {
    return _mm256_maskload_pd(from, (__m256i)(Vector<std::int64_t>{0, 1, 2, 3} < count));
  } else {
    return _mm256_maskload_ps(from, (__m256i)(Vector<int>{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count)));
  }
#else
  if (count == kLanes<T>) return load(from);
  Vector<T> value{};
  for (int lane = 0; lane < kLanes<T>; ++lane) value[lane] = lane < count ? from[lane] : 0;
  return value;
#endif
}

template <class T>
PCA_INLINE void store(T* to, Vector<T> value, Index count) {
  if (count == kLanes<T>) return store(to, value);
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 8) {
    _mm512_mask_storeu_pd(to, (1u << count) - 1, value);
  } else {
    _mm512_mask_storeu_ps(to, (1u << count) - 1, value);
  }
#else
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane < count) to[lane] = value[lane];
  }
#endif
}

// Brings from[offset] to the second cache. It may lie outside any array.
template <class T>
PCA_INLINE void fetchSoon(const T* from, Index offset) {
  __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(from) + offset * sizeof(T)), 0,
                     2);
}

// Asks for the vectors that a loop over a packed panel will reach a few steps from now. With AVX-512 the
// panels outgrow the first cache, and Intel's own prefetcher falls behind.
template <int vectors, class T>
PCA_INLINE void fetchAhead(const T* from, Index step) {
  if constexpr (kVectorBytes == 64) {
    const auto ahead = reinterpret_cast<std::uintptr_t>(from) + 12 * step * sizeof(T);
    for (int v = 0; v < vectors; ++v) __builtin_prefetch(reinterpret_cast<void*>(ahead + v * kVectorBytes));
  }
}

// One byte into each lane.
template <class T>
PCA_INLINE Vector<T> loadBytes(const std::uint8_t* from) {
#if defined(__AVX2__)
  __m128i bytes{};
  __builtin_memcpy(&bytes, from, kLanes<T>);
  if constexpr (kLanes<T> == 4) {
    return __builtin_convertvector((VectorOf<int, 16>::Type)_mm_cvtepu8_epi32(bytes), Vector<T>);
  } else if constexpr (kLanes<T> == 8) {
    return __builtin_convertvector((VectorOf<int, 32>::Type)_mm256_cvtepu8_epi32(bytes), Vector<T>);
  } else {
    return __builtin_convertvector((VectorOf<int, 64>::Type)_mm512_maskz_cvtepu8_epi32(0xffff, bytes),
                                   Vector<T>);
  }
#else
  Vector<T> value{};
  for (int lane = 0; lane < kLanes<T>; ++lane) value[lane] = from[lane];
  return value;
#endif
}

template <class T, int bytes = kVectorBytes>
PCA_INLINE T sumLanes(typename VectorOf<T, bytes>::Type value) {
  if constexpr (bytes == 2 * sizeof(T)) {
    return value[0] + value[1];
  } else {
    typename VectorOf<T, bytes / 2>::Type halves[2];
    __builtin_memcpy(halves, &value, bytes);
    return sumLanes<T, bytes / 2>(halves[0] + halves[1]);
  }
}

template <class T>
PCA_INLINE bool anyAbove(Vector<T> value, T limit) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 8) {
    return _mm512_cmp_pd_mask(value, broadcast(limit), _CMP_GT_OQ);
  } else {
    return _mm512_cmp_ps_mask(value, broadcast(limit), _CMP_GT_OQ);
  }
#elif defined(__AVX2__)
  return _mm256_movemask_epi8((__m256i)(value > limit));
#else
  const auto halves = (Vector<std::int64_t>)(value > limit);
  return halves[0] | halves[1];
#endif
}

// Bit i is set if lane i is at most `limit`.
template <class T>
PCA_INLINE std::uint64_t lanesAtMost(Vector<T> value, T limit) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 8) {
    return _mm512_cmp_pd_mask(value, broadcast(limit), _CMP_LE_OQ);
  } else {
    return _mm512_cmp_ps_mask(value, broadcast(limit), _CMP_LE_OQ);
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 8) {
    return _mm256_movemask_pd((__m256d)(value <= limit));
  } else {
    return _mm256_movemask_ps((__m256)(value <= limit));
  }
#else
  std::uint64_t bits = 0;
  for (int lane = 0; lane < kLanes<T>; ++lane) bits |= std::uint64_t{value[lane] <= limit} << lane;
  return bits;
#endif
}

template <class T, int step, int... lane>
PCA_INLINE void swapCorners(Vector<T>& upper, Vector<T>& lower, std::integer_sequence<int, lane...>) {
  const Vector<T> a = upper, b = lower;
  upper = Vector<T>{(lane & step ? b[lane ^ step] : a[lane])...};
  lower = Vector<T>{(lane & step ? b[lane] : a[lane ^ step])...};
}

template <class T, int step = 1>
PCA_INLINE void transposeSquare(Vector<T>* square) {
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<T>; ++i) {
    if (!(i & step))
      swapCorners<T, step>(square[i], square[i + step], std::make_integer_sequence<int, kLanes<T>>{});
  }
  if constexpr (2 * step < kLanes<T>) transposeSquare<T, 2 * step>(square);
}

// Calls body(first, count) for each vector's worth of [0, size), with a constant count for the full ones.
template <class T, class Body>
PCA_INLINE void forVectors(Index size, Body body) {
  Index first = 0;
  for (; first + kLanes<T> <= size; first += kLanes<T>) body(first, Index{kLanes<T>});
  if (first < size) body(first, size - first);
}

#define PCA_INLINE_LAMBDA __attribute__((always_inline))

}  // namespace
}  // namespace pca
