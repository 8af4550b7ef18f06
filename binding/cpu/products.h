// Matrix products across a team of threads.
#pragma once

#include "backend/backend.h"
#include "cpu/kernels.h"
#include "cpu/matrices.h"
#include "cpu/team.h"

namespace pca::cpu {

inline double productCycles(Index m, Index n, Index depth) { return static_cast<double>(m) * n * depth / 8; }

inline ColumnShifts shiftsOf(const Centring& centring) {
  return {centring.origin.data(), centring.offset.data(), centring.factor.data()};
}

enum class Triangle { upper, lower };
// Copies that triangle onto the other.
void mirror(Team team, HostView<double> a, Triangle from);

template <class T>
void gemm(Team team, Transpose ta, Transpose tb, T alpha, HostView<const T> a, HostView<const T> b, T beta,
          HostView<T> c);
template <class T>
void rowGram(Team team, HostView<const T> a, HostView<double> c);
// c -= a' * a, at least in the upper triangle.
void subtractGram(Team team, HostView<const double> a, HostView<double> c);
template <class T>
void addScatter(Team team, HostRows x, ColumnShifts shifts, HostView<double> scatter);

}  // namespace pca::cpu
