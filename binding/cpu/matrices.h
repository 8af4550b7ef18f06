// Small steps that the factorisations share, on one thread.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "backend/views.h"

namespace pca::cpu {

template <class T>
HostView<T> part(HostView<T> a, Index top, Index left, Index rows, Index cols) {
  return a.rowRange(top, rows).colRange(left, cols);
}

template <class T = double>
void copyRows(HostView<const double> from, HostView<std::type_identity_t<T>> to) {
  for (Index i = 0; i < from.rows; ++i) std::copy_n(from[i], from.cols, to[i]);
}

template <class T = double>
void transpose(HostView<const std::type_identity_t<T>> from, HostView<std::type_identity_t<T>> to) {
  constexpr Index kStrip = 16;
  for (Index top = 0; top < from.rows; top += kStrip) {
    for (Index j = 0; j < from.cols; ++j) {
      for (Index i = top; i < std::min(from.rows, top + kStrip); ++i) to[j][i] = from[i][j];
    }
  }
}

inline void rotate(double* __restrict x, double* __restrict y, Index size, double cosine, double sine) {
  for (Index j = 0; j < size; ++j) {
    const double first = x[j];
    x[j] = cosine * first + sine * y[j];
    y[j] = cosine * y[j] - sine * first;
  }
}

// The power of two at or below the largest magnitude, or `least` if that is more.
inline double unitOf(std::span<const double> entries, double least = 0) {
  for (const double entry : entries) least = std::max(least, std::abs(entry));
  return std::ldexp(1.0, std::ilogb(std::max(least, DBL_MIN)));
}

}  // namespace pca::cpu
