#pragma once

#include "core/vectors.h"

namespace pca {

// Falling values, each with a unit vector as a row of `vectors`.
struct Eigenpairs {
  Vector values;
  DeviceMatrix vectors;

  Index count() const { return std::ssize(values); }

  void keepFirst(Index count) {
    values.resize(count);
    vectors.rows = count;
  }
};

// Destroys `symmetric`.
inline Eigenpairs topEigenpairs(Backend& backend, DeviceView<double> symmetric, Index count) {
  Eigenpairs pairs{Vector(count), DeviceMatrix(backend, count, symmetric.cols)};
  backend.topEigen(symmetric, pairs.values, pairs.vectors);
  return pairs;
}

inline DeviceMatrix product(Backend& backend, DeviceView<const double> a, DeviceView<const double> b,
                            Transpose tb = Transpose::no) {
  DeviceMatrix c(backend, a.rows, tb == Transpose::yes ? b.rows : b.cols);
  backend.float64().gemm(Transpose::no, tb, 1, a, b, 0, c);
  return c;
}

// Rayleigh-Ritz: the best eigenpairs within the span of the orthonormal rows of `basis`, given the matrix
// projected onto them, which is destroyed.
inline Eigenpairs ritzPairs(Backend& backend, DeviceView<double> projected, DeviceView<const double> basis,
                            Index count) {
  Eigenpairs pairs = topEigenpairs(backend, projected, count);
  pairs.vectors = product(backend, pairs.vectors, basis);
  return pairs;
}

}  // namespace pca
