// How far rows of real cells stand from a latent model.
#pragma once

#include "core/host_rows.h"
#include "core/latent/complete_row.h"
#include "core/latent/tensors.h"

namespace pca {

class LatentDiagnosis {
 public:
  LatentDiagnosis(Backend&, const ModelState& state) {
    const Parameters parameters = readParameters(state);
    if (!parameters.hasRealCells()) throw Error(Code::invalidOption, "Only real cells can be diagnosed.");
    const Index d = parameters.cols();
    const CompleteRow row(parameters);
    const Vector scale = state.scale(d);
    frame_ = parameters.frame;
    toScaled_ = tabulate(d, [&](Index j) { return frame_.units[j] / scale[j]; });
    residualPrecisions_ = tabulate(
        d, [&](Index j) { return parameters.precisions[j] / std::max(1 - row.leverage(j), kEpsilon); });
  }

  // The posterior mean, against the spread that such means have in rows with the same gaps.
  static double hotelling(const Vector& mean, HostMatrix covariance) {
    // A row with fewer cells than components leaves some directions no spread.
    constexpr double kRidge = 1e-6;
    for (double& x : covariance.values) x = -x;
    for (Index i = 0; i < covariance.rows; ++i) covariance[i][i] += 1 + kRidge;
    const Vector whitened = inverseOfLower(choleskyRoot(covariance)) * mean;
    return dot(whitened, whitened);
  }

  // Over the observed cells. `predictions` are in the fit's units.
  template <class T>
  void writeResiduals(HostRows x, const HostArray<T>& predictions, HostOutput q,
                      HostOutput worstColumn) const {
    Vector squares(x.rows), worst(x.rows, -1);
    withAnyCells(x, [&](const auto* cells) {
      for (Index i = 0; i < x.rows; ++i) {
        double largestContribution = -1;
        for (Index j = 0; j < x.cols; ++j) {
          const double cell = static_cast<double>(cells[i * x.cols + j]);
          if (std::isnan(cell)) continue;
          const double residual = (cell - frame_.origins[j]) / frame_.units[j] - predictions[i][j],
                       contribution = residual * residual * residualPrecisions_[j];
          squares[i] += std::pow(residual * toScaled_[j], 2);
          if (contribution > largestContribution)
            std::tie(worst[i], largestContribution) = std::pair(static_cast<double>(j), contribution);
        }
      }
    });
    fill(q, [&](Index i, Index) { return squares[i]; });
    fill(worstColumn, [&](Index i, Index) { return worst[i]; });
  }

 private:
  ColumnFrame frame_;
  Vector toScaled_, residualPrecisions_;
};

}  // namespace pca
