// Kernels that read a caller's rows: column sums and centring. Plain loops, which the compiler vectorises.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/products.h"

namespace pca {
namespace {

template <class Body>
PCA_INLINE void withCells(HostRows x, Body body) {
  if (x.element == Element::float32) {
    body(static_cast<const float*>(x.address));
  } else {
    body(static_cast<const double*>(x.address));
  }
}

template <int rows, class Cell>
PCA_INLINE void addRowsToSums(const Cell* __restrict x, Index cols, const double* __restrict origin,
                              const double* __restrict factor, double* __restrict sums,
                              double* __restrict squares, double* __restrict peaks) {
  for (Index j = 0; j < cols; ++j) {
    double sum = 0, square = 0, peak = peaks[j];
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      const double y = (x[i * cols + j] - origin[j]) * factor[j];
      sum += y;
      square += y * y;
      peak = __builtin_fabs(y) > peak ? __builtin_fabs(y) : peak;
    }
    sums[j] += sum;
    squares[j] += square;
    peaks[j] = peak;
  }
}

void columnSums(HostRows x, const double* origin, const double* factor, HostView<double> sums) {
  for (Index i = 0; i < 3; ++i) __builtin_memset(sums[i], 0, x.cols * sizeof(double));
  withCells(x, [&](const auto* cells) {
    constexpr int kAtOnce = 4;
    Index i = 0;
    for (; i + kAtOnce <= x.rows; i += kAtOnce) {
      addRowsToSums<kAtOnce>(cells + i * x.cols, x.cols, origin, factor, sums[0], sums[1], sums[2]);
    }
    for (; i < x.rows; ++i) {
      addRowsToSums<1>(cells + i * x.cols, x.cols, origin, factor, sums[0], sums[1], sums[2]);
    }
  });
}

template <class T, class Cell>
PCA_INLINE void centreRun(const Cell* __restrict row, ColumnShifts shifts, Index first, Index count,
                          T* __restrict out) {
#pragma GCC ivdep
  for (Index j = 0; j < count; ++j) {
    const Index column = first + j;
    out[j] = static_cast<T>(((row[column] - shifts.origin[column]) - shifts.offset[column]) *
                            shifts.factor[column]);
  }
}

template <class T>
void centre(HostRows x, ColumnShifts shifts, HostView<T> out) {
  withCells(x, [&](const auto* cells) {
    for (Index i = 0; i < x.rows; ++i) centreRun(cells + i * x.cols, shifts, 0, x.cols, out[i]);
  });
}

template <class T>
void packPanels(HostRows x, ColumnShifts shifts, T* panels, Index depth, Index firstRow) {
  constexpr Index width = kPanelWidth<T>, kAtOnce = 8;
  withCells(x, [&](const auto* cells) {
    for (Index top = 0; top < x.rows; top += kAtOnce) {
      for (Index j = 0; j < x.cols; j += width) {
        for (Index i = top; i < least(x.rows, top + kAtOnce); ++i) {
          T* out = panels + j * depth + (firstRow + i) * width;
          if (j + width <= x.cols) {
            centreRun(cells + i * x.cols, shifts, j, width, out);
          } else {
            centreRun(cells + i * x.cols, shifts, j, x.cols - j, out);
          }
        }
      }
    }
  });
}

void rowSquares(HostView<const double> a, double* sums) {
  for (Index i = 0; i < a.rows; ++i) {
    Vector<double> sum{};
    forVectors<double>(a.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      const Vector<double> x = load(a[i] + j, count);
      sum += x * x;
    });
    sums[i] = sumLanes<double>(sum);
  }
}

}  // namespace
}  // namespace pca
