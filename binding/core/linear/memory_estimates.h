// The most memory that each route to a spectrum takes beside its input. Doubles, which no size can overflow.
#pragma once

#include <algorithm>

#include "backend/views.h"

namespace pca {

inline double matrixBytes(Index rows, Index cols) {
  return 8 * static_cast<double>(rows) * static_cast<double>(cols);
}

// For `count` pairs: the reflectors that reduce the matrix, and the vectors.
inline double eigensolverBytes(Index order, Index count) {
  return matrixBytes(order, order) + matrixBytes(std::min(count, order), order);
}

// For a matrix with `order` rows: its Gram matrix under the eigensolver, and later the components with their
// copy on the host.
inline double rowGramBytes(Index order, Index cols, Index count) {
  const Index kept = std::min(count, order);
  return std::max(matrixBytes(order, order) + eigensolverBytes(order, count + 1),
                  matrixBytes(kept, order + 2 * cols));
}

inline double svdBytes(Index rows, Index cols) {
  const Index order = std::min(rows, cols);
  // A tall matrix's copy for its QR is gone before the three copies and the workspace of the SVD come.
  return std::max(matrixBytes(rows + order, cols),
                  3 * matrixBytes(order, cols) + 5 * matrixBytes(order, order));
}

}  // namespace pca
