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

inline Eigenpairs topEigenpairs(Backend& backend, DeviceView<double> symmetric, Index count,
                                double tolerance = 0) {
  Eigenpairs pairs{Vector(count), DeviceMatrix(backend, count, symmetric.cols)};
  backend.topEigen(symmetric, pairs.values, pairs.vectors, tolerance);
  return pairs;
}

inline DeviceMatrix product(Backend& backend, DeviceView<const double> a, DeviceView<const double> b,
                            Transpose tb = Transpose::no) {
  DeviceMatrix c(backend, a.rows, tb == Transpose::yes ? b.rows : b.cols);
  backend.float64().gemm(Transpose::no, tb, 1, a, b, 0, c);
  return c;
}

// scatter += a' * a, upper triangle, at half the cost of a product.
inline void addColumnGram(Backend& backend, DeviceView<const double> a, Precision precision,
                          DeviceView<double> scatter) {
  const Vector zeros(a.cols), ones(a.cols, 1.0);
  const Index step = std::min(a.rows, backend.blockRows(8 * a.cols));
  // The operation takes gapless rows.
  const Allocation memory(backend, checkedBytes(step, a.cols, 8));
  for (Index top = 0; top < a.rows; top += step) {
    const Index rows = std::min(step, a.rows - top);
    backend.copy(asBytes(a.rowRange(top, rows)),
                 asBytes(DeviceView<double>{static_cast<double*>(memory.address()), rows, a.cols, a.cols}));
    backend.addScatter({memory.address(), Element::float64, rows, a.cols}, {zeros, zeros, ones}, precision,
                       scatter);
  }
}

// a * a', upper triangle, with the products in T.
template <class T>
DeviceMatrix rowGramIn(Backend& backend, DeviceView<const T> a) {
  DeviceMatrix gram(backend, a.rows, a.rows);
  backend.in<T>().rowGram(a, gram);
  return gram;
}

template <class T>
Vector rowSquaresIn(Backend& backend, DeviceView<const T> a) {
  const DeviceMatrix sums(backend, 1, a.rows);
  backend.in<T>().rowSquares(a, sums);
  return toHost(backend, sums.view()).values;
}

// Rayleigh-Ritz: the best eigenpairs within the span of the orthonormal rows of `basis`, given the matrix
// projected onto them.
inline Eigenpairs ritzPairs(Backend& backend, DeviceView<double> projected, DeviceView<const double> basis,
                            Index count) {
  Eigenpairs pairs = topEigenpairs(backend, projected, count);
  pairs.vectors = product(backend, pairs.vectors, basis);
  return pairs;
}

}  // namespace pca
