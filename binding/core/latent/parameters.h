// All that a pass over the rows needs to know of a latent model.
//
// A cell's logit or mean is eta = v . (z, 1), for its row's z and its column's v = (w, b).
#pragma once

#include <optional>

#include "core/latent/cell_limits.h"
#include "core/latent/likelihoods/factory.h"
#include "core/latent/relations.h"

namespace pca {

// Where a component's squared weights, over the noise if there is one, sum to less than this, a whole row
// says next to nothing about its score.
constexpr double kLeastSignal = 0.01;

struct Parameters {
  Likelihood likelihood = Likelihood::tippingBound;
  // V, (k + 1) x d: the means of W transposed, over those of the bias.
  HostMatrix v = {};
  // Each column's packed covariance of v. Empty for point estimates, and at the start of a fit.
  HostMatrix covariances = {};
  // How the prior of z differs from N(0, I): a packed matrix that is added to each row's sum of
  // weight * v * v'. Empty if it does not.
  Vector rowPrior = {};
  // For real cells: the units in which V is stated, and each column's noise precision in them.
  ColumnFrame frame = {};
  Vector precisions = {};
  CellLimits limits = {};
  Relations relations = {};
  // 0 for a real column that says nothing about a row's scores, and 1 for the others. Empty if all do.
  Vector counted = {};
  // Where zeros are drawn: every how many tiles each column is. Empty takes them all in each. See ColumnDraw.
  Vector drawPeriods = {};
  std::uint32_t drawSeed = 0;

  Index k() const { return v.rows - 1; }
  Index cols() const { return v.cols; }
  bool hasRealCells() const { return modelOf(likelihood).traits.hasRealCells; }
  bool hasCovariances() const { return covariances.rows > 0; }
  // The noise precisions by which a row weighs its cells.
  Vector countedPrecisions() const {
    return tabulate(std::ssize(precisions),
                    [&](Index j) { return counted.empty() ? precisions[j] : counted[j] * precisions[j]; });
  }
};

// The least noise variance of real cells, in standard units. Below it, the residual sum of squares is lost in
// the rounding of its terms.
inline double leastNoise(Precision precision) { return precision == Precision::float32 ? 1e-6 : 1e-12; }

// What a shard is asked to do.
struct PassRequest {
  Parameters parameters;
  bool assess;

  Vector flattened() const;
  static PassRequest fromFlattened(std::span<const double> values, Index cols);
};

}  // namespace pca
