// Matrix products across a team of threads.
#pragma once

#include "backend/backend.h"
#include "cpu/kernels.h"
#include "cpu/team.h"

namespace pca::cpu {

inline ColumnShifts shiftsOf(const Centring& centring) {
  return {centring.origin.data(), centring.offset.data(), centring.factor.data()};
}

template <class T>
void gemm(Team team, Transpose ta, Transpose tb, T alpha, HostView<const T> a, HostView<const T> b, T beta,
          HostView<T> c);
void rowGram(Team team, HostView<const double> a, HostView<double> c);
// c -= a' * b, at least in the upper triangle.
void subtractUpperProduct(Team team, HostView<const double> a, HostView<const double> b, HostView<double> c);
template <class T>
void addScatter(Team team, HostRows x, ColumnShifts shifts, HostView<double> scatter);

}  // namespace pca::cpu
