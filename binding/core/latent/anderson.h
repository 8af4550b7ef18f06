// Anderson's (1965) acceleration of a fixed-point iteration.
#pragma once

#include <deque>

#include "backend/formulas.h"
#include "core/vectors.h"

namespace pca {

class Anderson {
 public:
  // Notes that the iteration took `point` to `image`.
  void add(const Vector& point, Vector image) {
    Vector residual = image;
    addInto(residual, point, -1);
    history_.push_back({std::move(image), std::move(residual)});
    if (std::ssize(history_) > kHistory) history_.pop_front();
  }

  void clear() { history_.clear(); }
  bool canExtrapolate() const { return history_.size() > 1; }
  const Vector& lastResidual() const { return history_.back().residual; }

  // The mixture of recent images whose residuals cancel best.
  Vector extrapolated() const {
    const Step& last = history_.back();
    const Index depth = std::ssize(history_) - 1, size = std::ssize(last.image);
    HostMatrix differences(depth, size);
    for (Index i = 0; i < depth; ++i) {
      for (Index j = 0; j < size; ++j) differences[i][j] = last.residual[j] - history_[i].residual[j];
    }
    Vector system(packedSize(depth)), coefficients(depth);
    for (Index i = 0; i < depth; ++i) {
      for (Index j = 0; j <= i; ++j) system[packedAt(i, j)] = longDot(differences.row(i), differences.row(j));
      system[packedAt(i, i)] *= 1 + 1e-8;
      coefficients[i] = longDot(differences.row(i), last.residual);
    }
    solvePacked<ScalarMath<double>>(system.data(), depth, 0, coefficients.data());

    Vector point = last.image;
    for (Index i = 0; i < depth; ++i) {
      for (Index j = 0; j < size; ++j) point[j] -= coefficients[i] * (last.image[j] - history_[i].image[j]);
    }
    return point;
  }

 private:
  static constexpr Index kHistory = 6;

  struct Step {
    Vector image, residual;
  };

  std::deque<Step> history_;
};

}  // namespace pca
