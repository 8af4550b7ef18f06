// An affine map of a caller's rows, in one pass: a strip of rows is centred into the first cache, and meets
// weights that were packed once. A row's result does not depend on the rows around it.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/vector.h"

namespace pca {
namespace {
namespace projection {

constexpr int kStripRows = kRegisters / 4;
// Inputs that are taken at a time.
template <class T>
constexpr Index kChunk = 1024 / sizeof(T);
template <class T>
constexpr Index kStripStride = kChunk<T> + 64 / sizeof(T);

template <class T>
PCA_INLINE Index wholeVectors(Index count) {
  return ceilDiv(count, kLanes<T>) * kLanes<T>;
}

// The packed weights are chunk after chunk. In a chunk, outputs lie side by side in panels of up to three
// vectors. A last few, which would leave half a vector empty, follow one by one, for dot products.
template <class T>
struct Packing {
  explicit Packing(Index outputs)
      : inPanels(outputs % kLanes<T> > kLanes<T> / 2 ? wholeVectors<T>(outputs)
                                                     : outputs / kLanes<T> * kLanes<T>),
        width(inPanels > outputs ? inPanels : outputs) {}

  // Of the panel or the single output that starts at `output`.
  Index panelWidth(Index output) const {
    const Index vectors = (inPanels - output) / kLanes<T>;
    return vectors <= 0 ? 1 : (vectors == 4 ? 2 : least(vectors, 3)) * kLanes<T>;
  }

  const Index inPanels, width;
};

template <class T>
void pack(HostView<const T> weights, T* packed) {
  const Packing<T> packing(weights.rows);
  for (Index first = 0; first < weights.cols; first += kChunk<T>) {
    const Index end = first + wholeVectors<T>(least(kChunk<T>, weights.cols - first));
    for (Index left = 0; left < packing.width; left += packing.panelWidth(left)) {
      const Index right = left + packing.panelWidth(left);
      for (Index p = first; p < end; ++p) {
        for (Index j = left; j < right; ++j)
          *packed++ = j < weights.rows && p < weights.cols ? weights[j][p] : 0;
      }
    }
  }
}

// Cells that are fetched while the strip before them is multiplied. They may lie past the end of the rows.
struct Upcoming {
  std::uintptr_t address;
  Index rowBytes, cellBytes;

  template <int rows>
  PCA_INLINE void fetch(Index column) const {
    std::uintptr_t cell = address + column * cellBytes;
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i, cell += rowBytes) __builtin_prefetch(reinterpret_cast<void*>(cell), 0, 2);
  }
};

template <class T>
struct Strip {
  const T* centred;
  Index depth;
  HostView<T> sums;
  bool startsSums;
  Upcoming upcoming;
};

template <class T, int rows, int vectors>
__attribute__((noinline)) void addPanel(const Strip<T>& strip, const T* panel, Index left) {
  constexpr int lanes = kLanes<T>;
  Vector<T> sums[rows][vectors] = {};
  const T* centred = strip.centred;
  for (Index p = 0; p < strip.depth; p += lanes) {
    if (left == 0) strip.upcoming.template fetch<rows>(p);
#pragma GCC unroll 2
    for (int step = 0; step < lanes; ++step, ++centred, panel += vectors * lanes) {
      fetchAhead<vectors>(panel, vectors * lanes);
      Vector<T> weights[vectors];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) weights[v] = load(panel + v * lanes);
#pragma GCC unroll 8
      for (int i = 0; i < rows; ++i) {
        const Vector<T> cell = broadcast(centred[i * kStripStride<T>]);
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[i][v] += cell * weights[v];
      }
    }
  }
  const HostView<T> to = strip.sums;
  const bool starts = strip.startsSums;
#pragma GCC unroll 8
  for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      T* sum = to[i] + left + v * lanes;
      store(sum, starts ? sums[i][v] : sums[i][v] + load(sum));
    }
  }
}

template <class T, int rows, int outputs>
__attribute__((noinline)) void addDots(const Strip<T>& strip, const T* weights, Index left) {
  Vector<T> sums[rows][outputs] = {};
  for (Index p = 0; p < strip.depth; p += kLanes<T>) {
    if (left == 0) strip.upcoming.template fetch<rows>(p);
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      const Vector<T> cells = load(strip.centred + i * kStripStride<T> + p);
#pragma GCC unroll 4
      for (int j = 0; j < outputs; ++j) sums[i][j] += cells * load(weights + j * strip.depth + p);
    }
  }
  const HostView<T> to = strip.sums;
  const bool starts = strip.startsSums;
#pragma GCC unroll 8
  for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < outputs; ++j)
      to[i][left + j] = sumLanes<T>(sums[i][j]) + (starts ? 0 : to[i][left + j]);
  }
}

template <class T, int rows>
void addChunk(const Strip<T>& strip, const Packing<T>& packing, const T* chunk) {
  for (Index left = 0, width; left < packing.width; left += width) {
    width = left < packing.inPanels ? packing.panelWidth(left) : least(2, packing.width - left);
    const auto add = left >= packing.inPanels ? (width == 2 ? addDots<T, rows, 2> : addDots<T, rows, 1>)
                     : width == 3 * kLanes<T> ? addPanel<T, rows, 3>
                     : width == 2 * kLanes<T> ? addPanel<T, rows, 2>
                                              : addPanel<T, rows, 1>;
    add(strip, chunk + left * strip.depth, left);
  }
}

PCA_INLINE Vector<double> loadWidened(const double* from) { return load(from); }

// GCC would convert each half of the vector by itself.
PCA_INLINE Vector<double> loadWidened(const float* from) {
  const auto cells = *reinterpret_cast<const VectorOf<float, kVectorBytes / 2>::Unaligned*>(from);
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, cells);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(cells);
#else
  return __builtin_convertvector(cells, Vector<double>);
#endif
}

PCA_INLINE Vector<float> loadNarrowed(const double* from) {
  using Wide = VectorOf<double, 2 * kVectorBytes>;
  return __builtin_convertvector(*reinterpret_cast<const Wide::Unaligned*>(from), Vector<float>);
}

// Each row is padded with zeros to whole vectors. In single precision a cell is rounded once too.
template <class T, class Cell>
void centreStrip(HostView<const Cell> x, const double* origins, const double* factors, bool inSingle,
                 T* centred) {
  constexpr int lanes = kLanes<double>;
  using Rounded = VectorOf<T, lanes * sizeof(T)>;
  Index j = 0;
  if constexpr (sizeof(T) == 4 && sizeof(Cell) == 4) {
    for (; inSingle && j + kLanes<T> <= x.cols; j += kLanes<T>) {
      const Vector<T> origin = loadNarrowed(origins + j), factor = loadNarrowed(factors + j);
#pragma GCC unroll 8
      for (Index i = 0; i < x.rows; ++i)
        store(centred + i * kStripStride<T> + j, (load(x[i] + j) - origin) * factor);
    }
  }
  for (; j + lanes <= x.cols; j += lanes) {
    const Vector<double> origin = load(origins + j), factor = load(factors + j);
#pragma GCC unroll 8
    for (Index i = 0; i < x.rows; ++i) {
      *reinterpret_cast<typename Rounded::Unaligned*>(centred + i * kStripStride<T> + j) =
          __builtin_convertvector((loadWidened(x[i] + j) - origin) * factor, typename Rounded::Type);
    }
  }
  for (; j < wholeVectors<T>(x.cols); ++j) {
    for (Index i = 0; i < x.rows; ++i) {
      centred[i * kStripStride<T> + j] = j < x.cols ? static_cast<T>((x[i][j] - origins[j]) * factors[j]) : 0;
    }
  }
}

template <class T, class Cell>
void writeStrip(HostView<T> sums, const double* __restrict factor, const double* __restrict shift,
                Cell* __restrict out) {
  for (Index i = 0; i < sums.rows; ++i, out += sums.cols) {
    const T* __restrict row = sums[i];
    for (Index j = 0; j < sums.cols; ++j) out[j] = static_cast<Cell>(row[j] * factor[j] + shift[j]);
  }
}

template <class T, class Cell>
void mapRows(HostView<const Cell> x, const PackedMap<T>& map, HostView<T> sums, HostOutput out) {
  alignas(64) T centred[kStripRows * kStripStride<T>];
  const Packing<T> packing(out.cols);
  // Weights that outgrow the second cache are fetched once for all rows; else rows are read from end to end.
  const bool weightsFit = packing.width * x.cols * sizeof(T) <= (256 << 10);
  const Index blockRows = weightsFit ? kStripRows : x.rows;
  for (Index top = 0; top < x.rows; top += blockRows) {
    const Index bottom = least(x.rows, top + blockRows);
    for (Index p = 0; p < x.cols; p += kChunk<T>) {
      const Index depth = least(kChunk<T>, x.cols - p);
      const bool isLastChunk = p + depth == x.cols;
      for (Index i = top, rows; i < bottom; i += rows) {
        rows = bottom - i >= kStripRows ? kStripRows : least(2, bottom - i);
        const Index next = i + rows < bottom || weightsFit ? (i + rows) * x.cols + p
                           : isLastChunk                   ? bottom * x.cols
                                                           : top * x.cols + p + depth;
        const Strip<T> strip{
            centred,
            wholeVectors<T>(depth),
            sums.rowRange(i - top, rows),
            p == 0,
            {reinterpret_cast<std::uintptr_t>(x.address + next), x.cols * Index{sizeof(Cell)}, sizeof(Cell)}};
        centreStrip(x.rowRange(i, rows).colRange(p, depth), map.origin + p, map.inFactor + p,
                    map.centresInSingle, centred);
        const auto add = rows == kStripRows ? addChunk<T, kStripRows>
                         : rows == 2        ? addChunk<T, 2>
                                            : addChunk<T, 1>;
        add(strip, packing, map.weights + p * packing.width);
        if (!isLastChunk) continue;
        void* to = out.rowRange(i, rows).address;
        if (out.element == Element::float32) {
          writeStrip(strip.sums, map.outFactor, map.outShift, static_cast<float*>(to));
        } else {
          writeStrip(strip.sums, map.outFactor, map.outShift, static_cast<double*>(to));
        }
      }
    }
  }
}

template <class T>
void project(HostRows x, const PackedMap<T>& map, HostView<T> sums, HostOutput out) {
  if (x.element == Element::float32) {
    mapRows<T, float>({static_cast<const float*>(x.address), x.rows, x.cols, x.cols}, map, sums, out);
  } else {
    mapRows<T, double>({static_cast<const double*>(x.address), x.rows, x.cols, x.cols}, map, sums, out);
  }
}

}  // namespace projection
}  // namespace
}  // namespace pca
