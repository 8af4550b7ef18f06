// The scatter matrix of float32 rows, by exact products of 16-bit integers. A column's norm over a run of
// rows is kept under kMostIntegerNorm, so by Cauchy-Schwarz no sum over that run overflows int32.
#pragma once

#ifdef __aarch64__
#include <arm_neon.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

#include "cpu/simd/columns.h"

namespace pca {
namespace {
namespace integers {

using Floats = Vector<float>;
using Pairs = Vector<std::int32_t>;
constexpr int kWidth = kLanes<float>;
// Without a fused instruction each product passes through a register of its own.
constexpr int kVectors = kRegisters == 32 ? 3 : 2;
constexpr Index kPanel = kVectors * kWidth;
constexpr int kRows = kPanel % kTileRows == 0 ? kTileRows : kTileRows * 3 / 4;
constexpr double kMostInteger = 32700;

PCA_INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
PCA_INLINE Floats magnitude(Floats x) { return (Floats)((Pairs)x & INT32_MAX); }

// Adding this leaves a float's nearest whole number in its lowest bits.
constexpr float kRounder = 0x1.8p23f;

// Takes a cell x to (x - high) * scale + low, for each column of a panel.
struct Scaling {
  alignas(kVectorBytes) float high[kPanel] = {}, low[kPanel] = {}, scale[kPanel] = {};
};

// Of a panel's columns, about `high`: the largest of the runs' sums of squares, and the largest cell.
struct Extents {
  alignas(kVectorBytes) float squares[kPanel], peaks[kPanel], sums[kPanel], fractions[kPanel];
};

// body(v, cells) for each vector of a panel's row that has `cols` cells. The others read as 0.
template <class Body>
PCA_INLINE void forPanelRow(const float* row, Index cols, Body body) {
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Index count = cols - v * kWidth;
    body(v, count >= kWidth ? load(row + v * kWidth) : count > 0 ? load(row + v * kWidth, count) : Floats{});
  }
}

template <bool isExact>
PCA_INLINE void measure(HostView<const float> x, const Scaling& scaling, Extents& extents) {
  const Index runRows = isExact ? x.rows : kIntegerRunRows;
  Floats most[kVectors] = {}, peaks[kVectors] = {}, sums[kVectors] = {}, fractions[kVectors] = {};
  for (Index top = 0; top < x.rows; top += runRows) {
    Floats squares[kVectors] = {};
    for (Index i = top, bottom = least(x.rows, top + runRows); i < bottom; ++i) {
      forPanelRow(x[i], x.cols, [&](int v, Floats cells) PCA_INLINE_LAMBDA {
        // The rows are too far apart for the CPU to see that the next panel follows.
        fetchSoon(x[i], kPanel + v * kWidth);
        Floats y = cells - load(scaling.high + v * kWidth);
        if constexpr (isExact) {
          sums[v] += y;
          fractions[v] = larger(fractions[v], magnitude(((cells + kRounder) - kRounder) - cells));
        } else {
          y += load(scaling.low + v * kWidth);
        }
        squares[v] += y * y;
        peaks[v] = larger(peaks[v], magnitude(y));
      });
    }
    for (int v = 0; v < kVectors; ++v) most[v] = larger(most[v], squares[v]);
  }
  for (int v = 0; v < kVectors; ++v) {
    store(extents.squares + v * kWidth, most[v]);
    store(extents.peaks + v * kWidth, peaks[v]);
    store(extents.sums + v * kWidth, sums[v]);
    store(extents.fractions + v * kWidth, fractions[v]);
  }
}

template <bool isExact>
PCA_INLINE void round(HostView<const float> x, const Scaling& scaling, const float* const* dithers,
                      Index left, std::int32_t* panel) {
  using Bits = Vector<std::uint32_t>;
  const auto rounded = [&](Index i, int v, Floats cells) PCA_INLINE_LAMBDA {
    Floats y = cells - load(scaling.high + v * kWidth);
    if constexpr (!isExact) {
      y = (y * load(scaling.scale + v * kWidth) + load(scaling.low + v * kWidth)) +
          load(dithers[i] + (left + v * kWidth) % kDitherLength);
    }
    return (Bits)(y + kRounder);
  };
  for (Index i = 0; i < x.rows; i += 2, panel += kPanel) {
    Bits pairs[kVectors];
    forPanelRow(x[i], x.cols,
                [&](int v, Floats cells) PCA_INLINE_LAMBDA { pairs[v] = rounded(i, v, cells) & 0xffff; });
    if (i + 1 < x.rows) {
      forPanelRow(x[i + 1], x.cols,
                  [&](int v, Floats cells) PCA_INLINE_LAMBDA { pairs[v] |= rounded(i + 1, v, cells) << 16; });
    }
    for (int v = 0; v < kVectors; ++v) store(panel + v * kWidth, (Pairs)pairs[v]);
  }
}

// `x` has the panel's columns, the first of which is `left`.
template <bool isExact>
PCA_INLINE bool packPanel(HostView<const float> x, Index left, ColumnShifts shifts,
                          const float* const* dithers, const IntegerGroup& group) {
  // Below this, a square may underflow.
  constexpr double kLeastSquared = 1e-15;
  Scaling scaling;
  double remainders[kPanel] = {};
  for (Index j = 0; j < x.cols; ++j) {
    const double origin = shifts.origin[left + j], offset = shifts.offset[left + j], shift = origin + offset;
    if (!(__builtin_fabs(shift) < (isExact ? 0x1p21 : 0x1p126))) return false;
    scaling.high[j] = static_cast<float>(isExact ? __builtin_rint(shift) : shift);
    remainders[j] = (origin - scaling.high[j]) + offset;
    scaling.low[j] = static_cast<float>(-remainders[j]);
  }
  Extents extents;
  measure<isExact>(x, scaling, extents);
  bool fits = true;
  for (Index j = 0; j < kPanel; ++j) {
    const double peak = extents.peaks[j], norm = __builtin_sqrt(extents.squares[j]);
    const double factor = j < x.cols ? shifts.factor[left + j] : 0;
    if constexpr (isExact) {
      fits &= extents.fractions[j] == 0 && peak <= kMostInteger && norm <= kMostIntegerNorm;
      group.steps[left + j] = factor;
      group.remainders[left + j] = remainders[j];
      group.sums[left + j] = extents.sums[j] - remainders[j] * static_cast<double>(x.rows) / 2;
    } else {
      fits &= peak == 0 || (peak > kLeastSquared && norm < __builtin_inf());
      const double byNorm = kMostIntegerNorm / norm, byPeak = kMostInteger / peak;
      scaling.scale[j] = peak > kLeastSquared ? static_cast<float>(byNorm < byPeak ? byNorm : byPeak) : 0;
      scaling.low[j] *= scaling.scale[j];
      group.steps[left + j] = scaling.scale[j] > 0 ? factor / scaling.scale[j] : 0;
    }
  }
  if (fits) round<isExact>(x, scaling, dithers, left, group.panels + left * ceilDiv(x.rows, 2));
  return fits;
}

template <bool isExact>
bool packAs(HostRows x, Index first, Index right, ColumnShifts shifts, const float* const* dithers,
            const IntegerGroup& group) {
  const HostView<const float> cells{static_cast<const float*>(x.address), x.rows, x.cols, x.cols};
  for (Index left = first; left < right; left += kPanel) {
    const auto packed = [&](Index cols) PCA_INLINE_LAMBDA {
      return packPanel<isExact>(cells.colRange(left, cols), left, shifts, dithers, group);
    };
    if (!(right - left >= kPanel ? packed(kPanel) : packed(right - left))) return false;
  }
  return true;
}

bool pack(HostRows x, Index left, Index right, ColumnShifts shifts, const float* const* dithers,
          const IntegerGroup& group) {
  return (group.isExact ? packAs<true> : packAs<false>)(x, left, right, shifts, dithers, group);
}

bool hasVnni() {
#ifdef __AVX512F__
  return __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

// With AVX-512 alone, and with NEON, they take as many instructions as floats do.
bool areFast() { return kRegisters == 16 || hasVnni(); }

// Adds the products of both halves of each lane.
template <bool usesVnni>
PCA_INLINE Pairs addProducts(Pairs sums, Pairs a, Pairs b) {
#if defined(__AVX512F__)
  if constexpr (usesVnni) {
    // The rest of this file must also run on CPUs that lack it, so the compiler is not told of it.
    asm volatile("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
  return sums + (Pairs)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return sums + (Pairs)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
  return sums + (Pairs)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  const int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
  return sums +
         (Pairs)vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)), vmull_high_s16(left, right));
#elif defined(__wasm_simd128__)
  return sums + (Pairs)wasm_i32x4_dot_i16x8((v128_t)a, (v128_t)b);
#else
  return sums + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

// Adds the tile of the scatter matrix that starts at (top, left), which is `c`.
template <int vectors, bool isExact, bool usesVnni>
__attribute__((noinline)) void addTile(const IntegerGroup& group, Index top, Index left, HostView<double> c) {
  constexpr int cols = vectors * kWidth;
  // The runs' sums are added up as floats, whose rounding is far below that of the cells.
  using Total = std::conditional_t<isExact, std::int32_t, float>;
  alignas(kVectorBytes) Total totals[kRows][cols];
  const Index depth = ceilDiv(group.rows, 2), runPairs = isExact ? depth : kIntegerRunRows / 2;
  const auto column = [&](Index j) { return group.panels + j / kPanel * kPanel * depth + j % kPanel; };
  const std::int32_t *a = column(top), *b = column(left);
  for (Index p = 0, fetched = 0; p < depth;) {
    const bool isFirst = p == 0;
    Pairs sums[kRows][vectors] = {};
    for (const Index runEnd = least(depth, p + runPairs); p < runEnd;) {
      // c comes from far away. Asked for all at once, it would hold up the panels.
      if (fetched < c.rows) {
        for (int j = 0; j < cols; j += 8) __builtin_prefetch(c[fetched] + least(j, c.cols - 1), 1);
        ++fetched;
      }
#pragma GCC unroll 1
      for (const Index end = least(runEnd, p + 32); p < end; ++p, a += kPanel, b += kPanel) {
        fetchAhead<1>(a, kPanel);
        fetchAhead<vectors>(b, kPanel);
        Pairs row[vectors];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) row[v] = load(b + v * kWidth);
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) {
          const Pairs pair = broadcast(a[i]);
#pragma GCC unroll 4
          for (int v = 0; v < vectors; ++v) sums[i][v] = addProducts<usesVnni>(sums[i][v], pair, row[v]);
          // Keeps the compiler from loading the later rows first, for which it has no registers.
          if (i % 2 == 1) asm volatile("");
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const auto sum = __builtin_convertvector(sums[i][v], Vector<Total>);
        store(totals[i] + v * kWidth, isFirst ? sum : sum + load(totals[i] + v * kWidth));
      }
    }
  }
  const auto addTo = [&](Index size) PCA_INLINE_LAMBDA {
    const double *steps = group.steps, *remainders = group.remainders, *sums = group.sums;
    for (Index i = 0; i < c.rows; ++i) {
      double* out = c[i];
      const double step = steps[top + i];
      forVectors<double>(size, [&](Index j, Index count) PCA_INLINE_LAMBDA {
        Vector<double> total;
        if constexpr (isExact) {
          using Half = typename VectorOf<std::int32_t, kVectorBytes / 2>::Unaligned;
          total = __builtin_convertvector(*reinterpret_cast<const Half*>(totals[i] + j), Vector<double>) -
                  (remainders[top + i] * load(sums + left + j) + sums[top + i] * load(remainders + left + j));
        } else {
          total = loadWidened(totals[i] + j, kLanes<double>);
        }
        store(out + j, load(out + j, count) + total * step * load(steps + left + j), count);
      });
    }
  };
  c.cols == cols ? addTo(cols) : addTo(c.cols);
}

template <bool isExact, bool usesVnni>
void addBlock(const IntegerGroup& group, Index top, Index left, Index blockSize, HostView<double> scatter) {
  const Index bottom = least(scatter.rows, top + blockSize), right = least(scatter.cols, left + blockSize);
  for (Index start = left; start < right; start += kPanel) {
    const Index end = least(right, start + kPanel);
    for (Index i = top; i < least(bottom, end); i += kRows) {
      // Whole vectors below the diagonal are skipped.
      const Index j = i > start ? i / kWidth * kWidth : start, cols = end - j;
      const auto tile = cols > 2 * kWidth ? addTile<kVectors, isExact, usesVnni>
                        : cols > kWidth   ? addTile<2, isExact, usesVnni>
                                          : addTile<1, isExact, usesVnni>;
      tile(group, i, j, {scatter[i] + j, least(bottom - i, kRows), cols, scatter.stride});
    }
  }
}

void addScatter(const IntegerGroup& group, Index top, Index left, Index blockSize, HostView<double> scatter) {
  constexpr bool kMayUseVnni = kVectorBytes == 64;
  const auto add = hasVnni() ? (group.isExact ? addBlock<true, kMayUseVnni> : addBlock<false, kMayUseVnni>)
                             : (group.isExact ? addBlock<true, false> : addBlock<false, false>);
  add(group, top, left, blockSize, scatter);
}

constexpr IntegerKernels kKernels = {areFast, kPanel, pack, addScatter};

}  // namespace integers
}  // namespace
}  // namespace pca
