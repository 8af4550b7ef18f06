// LAPACK is column-major: it sees each matrix transposed, and our upper triangle as its lower one.
#pragma once

#include <cblas.h>
#define LAPACK_COMPLEX_CPP
#include <lapacke.h>

#include <cmath>

#include "cpu/memory.h"

namespace pca::cpu {

constexpr int kColumnMajor = LAPACK_COL_MAJOR;

inline void requireSuccess(int info, const char* what) {
  if (info != 0)
    throw Error(Code::numerical, text("The ", what, " did not converge (LAPACK info ", info, ")."));
}

// Runs call(work, size) twice: to ask for the workspace's size, then in earnest.
template <class Call>
int withWorkspace(const Call& call) {
  double size = 0;
  if (const int info = call(&size, -1)) return info;
  const Scratch<double> work(narrow(static_cast<Index>(size)));
  return call(work.data(), static_cast<int>(size));
}

}  // namespace pca::cpu
