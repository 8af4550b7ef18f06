// Host arithmetic on matrices with a side of about k.
#pragma once

#include "backend/formulas.h"
#include "core/eigenpairs.h"

namespace pca {

inline HostMatrix transposed(const HostMatrix& a) {
  HostMatrix t(a.cols, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) t[j][i] = a[i][j];
  }
  return t;
}

inline HostMatrix operator*(const HostMatrix& a, const HostMatrix& b) {
  HostMatrix c(a.rows, b.cols);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index p = 0; p < a.cols; ++p) {
      const double factor = a[i][p];
      for (Index j = 0; j < b.cols; ++j) c[i][j] += factor * b[p][j];
    }
  }
  return c;
}

// a * op(b), where k may be in the hundreds.
inline HostMatrix productOn(Backend& backend, const HostMatrix& a, const HostMatrix& b, Transpose tb = no) {
  return toHost(backend, product(backend, toDevice(backend, a), toDevice(backend, b), tb).view());
}

inline Vector operator*(const HostMatrix& a, std::span<const double> x) {
  return tabulate(a.rows, [&](Index i) { return dot(a.row(i), x); });
}

inline HostMatrix topLeft(const HostMatrix& a, Index rows, Index cols) {
  HostMatrix corner(rows, cols);
  for (Index i = 0; i < rows; ++i) std::copy_n(a[i], cols, corner[i]);
  return corner;
}

// a, with one more row and column from the identity: it acts on (z, 1) as a does on z.
inline HostMatrix extendWithBias(const HostMatrix& a) {
  HostMatrix bordered = identityRows(a.rows + 1, a.rows + 1);
  for (Index i = 0; i < a.rows; ++i) std::copy_n(a[i], a.cols, bordered[i]);
  return bordered;
}

inline HostMatrix withColumnsScaled(HostMatrix a, std::span<const double> factors) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) a[i][j] *= factors[j];
  }
  return a;
}

inline HostMatrix withRowsScaled(HostMatrix a, std::span<const double> factors) {
  for (Index i = 0; i < a.rows; ++i) {
    for (double& x : a.row(i)) x *= factors[i];
  }
  return a;
}

// a += factor * x * y'.
inline void addOuter(HostMatrix& a, double factor, std::span<const double> x, std::span<const double> y) {
  for (Index i = 0; i < a.rows; ++i) addInto(a.row(i), y, factor * x[i]);
}

// The symmetric matrix whose packed entry at `at` is entry(at).
template <class Entry>
HostMatrix unpacked(Index order, Entry entry) {
  HostMatrix a(order, order);
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j <= i; ++j) a[i][j] = a[j][i] = entry(packedAt(i, j));
  }
  return a;
}

inline Vector packed(const HostMatrix& symmetric) {
  Vector entries;
  for (Index i = 0; i < symmetric.rows; ++i)
    entries.insert(entries.end(), symmetric[i], symmetric[i] + i + 1);
  return entries;
}

// The lower triangular L with L * L' = a. A pivot that rounding has taken to 0 or below is raised.
inline HostMatrix choleskyRoot(const HostMatrix& a) {
  HostMatrix root(a.rows, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double rest = a[i][j] - dot(root.row(i).first(j), root.row(j).first(j));
      root[i][j] = j < i ? rest / root[j][j] : std::sqrt(std::max({rest, kEpsilon * a[i][i], 1e-100}));
    }
  }
  return root;
}

inline HostMatrix inverseOfLower(const HostMatrix& lower) {
  HostMatrix inverse = identityRows(lower.rows, lower.rows);
  for (Index i = 0; i < lower.rows; ++i) {
    for (Index p = 0; p < i; ++p) addInto(inverse.row(i).first(p + 1), inverse.row(p), -lower[i][p]);
    for (double& x : inverse.row(i).first(i + 1)) x /= lower[i][i];
  }
  return inverse;
}

// The inverse of root * root'.
inline HostMatrix inverseFromRoot(const HostMatrix& root) {
  const HostMatrix inverse = inverseOfLower(root);
  HostMatrix square(root.rows, root.rows);
  for (Index i = 0; i < root.rows; ++i) {
    for (Index p = i; p < root.rows; ++p) addInto(square.row(i).first(i + 1), inverse.row(p), inverse[p][i]);
    for (Index j = 0; j < i; ++j) square[j][i] = square[i][j];
  }
  return square;
}

// The x with root * root' * x = b. Unlike a product with the inverse, it leaves a small residual however
// ill-conditioned that is.
inline Vector solveByRoot(const HostMatrix& root, Vector b) {
  for (Index i = 0; i < root.rows; ++i)
    b[i] = (b[i] - dot(root.row(i).first(i), std::span(b).first(i))) / root[i][i];
  for (Index i = root.rows - 1; i >= 0; --i) {
    b[i] /= root[i][i];
    addInto(std::span(b).first(i), root.row(i), -b[i]);
  }
  return b;
}

// The log-determinant of root * root'.
inline double logDeterminantFromRoot(const HostMatrix& root) {
  return sum(tabulate(root.rows, [&](Index i) { return 2 * std::log(root[i][i]); }));
}

struct SmallEigen {
  SmallEigen(Backend& backend, const HostMatrix& symmetric) {
    Eigenpairs pairs = topEigenpairs(backend, toDevice(backend, symmetric), symmetric.rows);
    values = std::move(pairs.values);
    vectors = toHost(backend, pairs.vectors.view());
  }

  // The matrix with the same vectors and f of each value.
  template <class Function>
  HostMatrix map(Function f) const {
    return transposed(vectors) *
           withRowsScaled(vectors, tabulate(vectors.rows, [&](Index i) { return f(values[i]); }));
  }

  Vector values;
  HostMatrix vectors;
};

}  // namespace pca
