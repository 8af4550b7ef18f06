// Matrix products on register tiles. They read their operands where they lie: with one thin side, a BLAS
// spends as long packing as multiplying.
#pragma once

#include "cpu/simd/vector.h"

namespace pca {
namespace {

constexpr int kTileRows = kRegisters / 4;
constexpr int kTileVectors = 3;
template <class T>
constexpr Index kPanelWidth = kTileVectors * kLanes<T>;

// c = alpha * a * b + beta * c, where a[i][p] lies at a + i * aRow + p * aStep.
template <class T>
struct Tile {
  const T* a;
  Index aRow, aStep;
  const T* b;
  Index bStride;
  T* c;
  Index cStride;
  Index depth;
  T alpha, beta;
};

template <class T, int rows, int vectors, bool whole = false>
__attribute__((noinline)) void outerProductTile(const Tile<T>& tile, Index lastLanes) {
  constexpr int lanes = kLanes<T>;
  if (whole) lastLanes = lanes;
  Vector<T> sums[rows][vectors] = {};
  const T* a = tile.a;
  const T* b = tile.b;
  // The wait for c, which may lie in the last cache, hides behind the products.
  for (int i = 0; i < rows; ++i) {
    for (int v = 0; v < vectors; ++v) __builtin_prefetch(tile.c + i * tile.cStride + v * lanes, 1);
  }
  // Few products hide too little of it, if c is part of a large matrix.
  if (tile.depth <= 64 && tile.cStride >= 1024) {
    for (int i = 2 * rows; i < 3 * rows; ++i) {
      for (int v = 0; v < vectors; ++v) fetchSoon(tile.c, i * tile.cStride + v * lanes);
    }
  }
  for (Index p = 0; p < tile.depth; ++p, a += tile.aStep, b += tile.bStride) {
    // A narrow tile does little with each cell of a, so it would wait for the next tile's.
    if constexpr (vectors < 3 && rows == kTileRows) fetchSoon(a, (rows + p % rows) * tile.aRow);
    Vector<T> row[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      row[v] = v + 1 < vectors ? load(b + v * lanes) : load(b + v * lanes, lastLanes);
    }
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      const Vector<T> factor = broadcast(a[i * tile.aRow]);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums[i][v] += factor * row[v];
    }
  }
  const T alpha = tile.alpha, beta = tile.beta;
  const Index cStride = tile.cStride;
  T* c = tile.c;
#pragma GCC unroll 8
  for (int i = 0; i < rows; ++i, c += cStride) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      const Index count = v + 1 < vectors ? lanes : lastLanes;
      Vector<T> result = sums[i][v] * alpha;
      if (beta != 0) result += load(c + v * lanes, count) * beta;
      store(c + v * lanes, result, count);
    }
  }
}

template <class T, int mostRows = kTileRows>
PCA_INLINE void runOuterProductTile(const Tile<T>& tile, Index rows, Index cols) {
  if constexpr (mostRows > 1) {
    if (rows < mostRows) return runOuterProductTile<T, mostRows - 1>(tile, rows, cols);
  }
  constexpr int lanes = kLanes<T>;
  // The common tile does without a mask, for which AVX2 has no register to spare.
  if (mostRows == kTileRows && cols == 3 * lanes) return outerProductTile<T, kTileRows, 3, true>(tile, lanes);
  if (cols > 2 * lanes) return outerProductTile<T, mostRows, 3>(tile, cols - 2 * lanes);
  if (cols > lanes) return outerProductTile<T, mostRows, 2>(tile, cols - lanes);
  outerProductTile<T, mostRows, 1>(tile, cols);
}

// The next step through `remaining`, such that the steps are even and none exceeds `most`.
PCA_INLINE Index evenStep(Index remaining, Index most) {
  if (remaining <= most) return remaining;
  return remaining < 2 * most ? (remaining + 1) / 2 : most;
}

// Brings a panel's width of these rows to the second cache.
template <class T>
PCA_INLINE void fetchPanel(HostView<const T> b, Index top, Index rows, Index left) {
  for (Index p = top; p < least(b.rows, top + rows); ++p) {
    for (Index j = left; j < least(b.cols, left + kPanelWidth<T>); j += 64 / sizeof(T)) fetchSoon(b[p], j);
  }
}

template <class T>
void multiply(bool transposeA, T alpha, HostView<const T> a, HostView<const T> b, T beta, HostView<T> c) {
  // A panel of b stays in the first cache while a block of a passes through from the second.
  constexpr Index kDepth = 128, kBlockRows = 256;
  // One tile uses each cell of b once, which is too little work to hide a fetch behind. It takes no more rows
  // of a large b at a time than the CPU's own prefetcher can follow.
  constexpr Index kStreams = 32;
  const Index aRow = transposeA ? 1 : a.stride, aStep = transposeA ? a.stride : 1;
  const bool isFar = b.rows * b.cols * Index{sizeof(T)} > (512 << 10);
  const bool streams = isFar && c.rows <= kTileRows;
  for (Index top = 0, blockRows; top < c.rows; top += blockRows) {
    blockRows = evenStep(c.rows - top, kBlockRows);
    // Each tile fetches its share of the next panel.
    const Index share = isFar && !streams ? ceilDiv(kDepth, ceilDiv(blockRows, kTileRows)) : 0;
    for (Index p = 0, depth; p < b.rows; p += depth) {
      depth = evenStep(b.rows - p, streams ? kStreams : kDepth);
      for (Index j = 0, cols; j < c.cols; j += cols) {
        const Index vectorsLeft = ceilDiv(c.cols - j, kLanes<T>);
        cols = least(c.cols - j, evenStep(vectorsLeft, kTileVectors) * kLanes<T>);
        const bool wraps = j + cols == c.cols;
        for (Index i = top, rows, fetched = wraps ? p + depth : p; i < top + blockRows;
             i += rows, fetched += share) {
          rows = evenStep(top + blockRows - i, kTileRows);
          fetchPanel(b, fetched, share, wraps ? 0 : j + cols);
          runOuterProductTile<T>({a.address + i * aRow + p * aStep, aRow, aStep, b[p] + j, b.stride, c[i] + j,
                                  c.stride, depth, alpha, p == 0 ? beta : 1},
                                 rows, cols);
        }
      }
    }
  }
}

constexpr int kDotRows = kRegisters == 32 ? 6 : 4;
constexpr int kDotCols = kRegisters == 32 ? 4 : 3;

// As Tile, but b holds the product's columns as its rows, and aStep is 1.
template <class T, int rows, int cols>
__attribute__((noinline)) void dotProductTile(const Tile<T>& tile) {
  Vector<T> sums[rows][cols] = {};
  forVectors<T>(tile.depth, [&](Index p, Index count) PCA_INLINE_LAMBDA {
    Vector<T> right[cols];
#pragma GCC unroll 4
    for (int j = 0; j < cols; ++j) right[j] = load(tile.b + j * tile.bStride + p, count);
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      const Vector<T> left = load(tile.a + i * tile.aRow + p, count);
#pragma GCC unroll 4
      for (int j = 0; j < cols; ++j) sums[i][j] += left * right[j];
    }
  });
  const T alpha = tile.alpha, beta = tile.beta;
#pragma GCC unroll 8
  for (int i = 0; i < rows; ++i) {
    T* c = tile.c + i * tile.cStride;
#pragma GCC unroll 4
    for (int j = 0; j < cols; ++j) c[j] = alpha * sumLanes<T>(sums[i][j]) + (beta != 0 ? beta * c[j] : 0);
  }
}

template <class T, int mostRows = kDotRows, int mostCols = kDotCols>
PCA_INLINE void runDotProductTile(const Tile<T>& tile, Index rows, Index cols) {
  if constexpr (mostRows > 1 && mostCols == kDotCols) {
    if (rows < mostRows) return runDotProductTile<T, mostRows - 1, mostCols>(tile, rows, cols);
  }
  if constexpr (mostCols > 1) {
    if (cols < mostCols) return runDotProductTile<T, mostRows, mostCols - 1>(tile, rows, cols);
  }
  dotProductTile<T, mostRows, mostCols>(tile);
}

template <class T>
void multiplyTransposed(T alpha, HostView<const T> a, HostView<const T> b, T beta, HostView<T> c) {
  // A strip of a stays in the first cache while a block of b passes through from the second.
  constexpr Index kDepth = 4096 / sizeof(T), kBlockCols = 96;
  for (Index p = 0; p < a.cols; p += kDepth) {
    const Index depth = least(a.cols - p, kDepth);
    for (Index left = 0; left < c.cols; left += kBlockCols) {
      const Index right = least(c.cols, left + kBlockCols);
      for (Index i = 0, rows; i < c.rows; i += rows) {
        rows = evenStep(c.rows - i, kDotRows);
        for (Index j = left; j < right; j += kDotCols) {
          runDotProductTile<T>({a[i] + p, a.stride, 1, b[j] + p, b.stride, c[i] + j, c.stride, depth, alpha,
                                p == 0 ? beta : 1},
                               rows, least(right - j, kDotCols));
        }
      }
    }
  }
}

void substitute(HostView<const double> r, HostView<double> b) {
  for (Index i = 0; i < r.rows; ++i) {
    const double reciprocal = 1 / r[i][i];
    forVectors<double>(b.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      Vector<double> x = load(b[i] + j, count);
      for (Index p = 0; p < i; ++p) x -= r[p][i] * load(b[p] + j, count);
      store(b[i] + j, x * reciprocal, count);
    });
  }
}

}  // namespace
}  // namespace pca
