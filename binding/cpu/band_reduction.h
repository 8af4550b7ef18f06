// The eigensolver's first stage: a = Q * B * Q' with B a band (Bischof, Lang and Sun, 2000). Unlike a direct
// reduction to tridiagonal form, it is all matrix products.
#pragma once

#include "cpu/memory.h"
#include "cpu/team.h"

namespace pca::cpu {

class BandReduction {
 public:
  // Nothing is written this far below the diagonal, or further.
  static constexpr Index kBlock = 96;

  // How far the largest `count` eigenvalues may be moved, as a share of the last of them.
  struct Allowance {
    Index count;
    double share;
  };

  // Writes B's upper triangle to `band`, which must be zero. `a` then holds Q's reflectors. The first panels
  // take the large eigenvalues out of the rest, which is updated in single precision from when that is likely
  // to be within the allowance. Q is orthogonal in double all the same.
  BandReduction(Team team, HostView<double> a, HostView<double> band, Allowance allowance);
  // A bound on how far single precision has moved an eigenvalue.
  double error() const { return error_; }
  // z = Q * z.
  void apply(HostView<double> z) const;

 private:
  // The panel of rows from `top` on gives the factor I - V' * T * V of Q.
  HostView<double> reflectors(Index top) const;
  HostView<double> triangle(Index top) const;
  void factorRows(Index top, Index first, Index count) const;
  void factorPanel(Index top) const;
  // Applies the panel at `top` to the rest of `matrix`, and factors the next.
  template <class T>
  void updateRest(Team team, Index top, HostView<T> matrix) const;

  // The matrix in single precision, in the second half of each of its own rows.
  HostView<float> narrowed() const;
  void narrowRow(Index i) const;
  void widenRow(Index i) const;

  const HostView<double> a_, band_;
  const Scratch<double> triangles_;
  double error_ = 0;
};

}  // namespace pca::cpu
