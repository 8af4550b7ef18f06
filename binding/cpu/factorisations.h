// Backend's factorisations. The last two are on lapack.h, which also has pivotedCholesky().
#pragma once

#include <span>

#include "cpu/team.h"

namespace pca::cpu {

void topEigen(Team team, HostView<double> a, std::span<double> values, HostView<double> vectors,
              double tolerance);
bool cholesky(Team team, HostView<double> a);
void solveTransposed(Team team, HostView<const double> r, HostView<double> b);
void qrTriangle(Team team, HostView<const double> a, HostView<double> r);
void rightSingular(HostView<const double> a, bool graded, std::span<double> values, HostView<double> vectors);

}  // namespace pca::cpu
