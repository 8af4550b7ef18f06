// The distribution of Q, a row's squared residual, by its first three moments.
#pragma once

#include "core/model_state.h"
#include "core/vectors.h"

namespace pca {

struct ResidualMoments {
  static constexpr const char* kTensor = "residualMoments";

  // Of no rows, if the model has none.
  static ResidualMoments savedIn(const ModelState& state) {
    if (!state.has(kTensor)) return {};
    const Vector& saved = state.row(kTensor, 4);
    return {saved[0], saved[1], saved[2], saved[3]};
  }

  void saveTo(ModelState& state) const {
    const Vector values{rows, rootMean, spread, skew};
    if (rows > 0 && std::isfinite(sum(values))) state.set(kTensor, values);
  }

  // Of Gaussian residuals, from the traces of the first three powers of their covariance, which is in units
  // of `unit` squared.
  static ResidualMoments fromTraces(double rows, double unit, double first, double second, double third) {
    if (!(first > 0)) return {rows};
    return {rows, unit * std::sqrt(first), 2 * second / first / first, 8 * third / first / first / first};
  }

  // Pools the rows of both.
  void add(const ResidualMoments& other) {
    const double all = rows + other.rows, unit = std::max(rootMean, other.rootMean);
    if (all == 0 || unit == 0) {
      rows = all;
      return;
    }
    const auto meanOf = [&](const ResidualMoments& part) { return std::pow(part.rootMean / unit, 2); };
    const double mean = (rows * meanOf(*this) + other.rows * meanOf(other)) / all;
    if (mean == 0) {
      *this = {all};
      return;
    }
    ResidualMoments pooled{all, unit * std::sqrt(mean)};
    for (const ResidualMoments& part : {*this, other}) {
      const double ratio = meanOf(part) / mean, offset = ratio - 1, variance = part.spread * ratio * ratio;
      if (part.rows == 0) continue;
      pooled.spread += part.rows / all * (variance + offset * offset);
      pooled.skew +=
          part.rows / all * (part.skew * std::pow(ratio, 3) + 3 * variance * offset + std::pow(offset, 3));
    }
    *this = pooled;
  }

  // How many rows they stand for.
  double rows = 0;
  double rootMean = 0;
  // The second and third central moments, over those powers of the mean.
  double spread = 0, skew = 0;
};

}  // namespace pca
