// The posterior of a row with no gaps: exact for real cells, and for binary ones linearised about the bias.
#pragma once

#include "core/latent/parameters.h"
#include "core/small_matrices.h"

namespace pca {

struct CompleteRow {
  explicit CompleteRow(const Parameters& parameters)
      : precisions(modelOf(parameters.likelihood).informationAtBias(parameters)) {
    const Index k = parameters.k(), d = parameters.cols();
    const HostMatrix weights = topLeft(parameters.v, k, d);
    HostMatrix precision = withColumnsScaled(weights, precisions) * transposed(weights);
    for (Index i = 0; i < k; ++i) precision[i][i] += 1;
    inverseRoot = inverseOfLower(choleskyRoot(precision));
    gain = inverseRoot * weights;
  }

  // E[z], for a row that lies `deviation` from the bias.
  Vector mean(const Vector& deviation) const {
    return transposed(inverseRoot) * (withColumnsScaled(gain, precisions) * deviation);
  }

  // The share of a cell's noise that its own prediction follows.
  double leverage(Index column) const {
    return precisions[column] *
           sum(tabulate(gain.rows, [&](Index i) { return std::pow(gain[i][column], 2); }));
  }

  Vector precisions;
  // The inverse of the Cholesky factor of z's precision, and that times the weights. The residuals'
  // covariance is the noise's less gain' * gain.
  HostMatrix inverseRoot, gain;
};

}  // namespace pca
