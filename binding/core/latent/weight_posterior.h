// A Gaussian posterior for each column's v, with the priors that it was found under.
#pragma once

#include "core/latent/options.h"
#include "core/latent/priors.h"
#include "core/latent/sufficient_statistics.h"

namespace pca {

// A change of the latent coordinates, perhaps to fewer: z' = toNew * (z, 1), and v' = weightsToNew * v.
struct CoordinateChange {
  HostMatrix toNew, weightsToNew;
};

struct WeightPosterior {
  // At the start's means, with no spread yet.
  explicit WeightPosterior(const Parameters& start);
  // Of real columns, tells which share the priors. The others have no say in them, nor in the rows' scores.
  void sortColumns(const ColumnCounts& counts);
  // For real columns, from the frame's origins.
  void startBiasPrior();

  Index k() const { return v.rows - 1; }
  const LikelihoodModel::Traits& traits() const { return modelOf(likelihood).traits; }
  // Empty unless the cells are real.
  Vector noisePrecisions() const;
  Parameters parameters() const;
  // The columns' share of the bound: minus their divergence from the prior, and the prior of their noise.
  double bound(const LatentOptions& options) const;

  // From `curvature` and the priors.
  void updateCovariances(Backend& backend);
  // The natural-gradient step, which is the exact M-step if `share` is 1 and the sites are exact.
  void step(Backend& backend, const SufficientStatistics& statistics, double share);
  // A stream adds no components, so there a column that has outgrown the shared noise gets its own.
  void fitPriors(const LatentOptions& options, Precision precision, const SufficientStatistics& statistics,
                 bool isStream = false);
  void limitBiasVariance();
  // Restates the means and the priors of real columns in other units.
  void reframe(const ColumnFrame& to);

  // The axes along which the priors of z and w are both diagonal, by falling variance of w. An axis's
  // strength is the product of two ratios of signal to uncertainty, the weights' and the scores'. For a
  // complete Gaussian table it must pass 1 to survive at all, and about 6 to raise the bound.
  struct Axes {
    HostMatrix rotation;
    Vector strength;

    // Those rows of `rotation`, and in any case one.
    HostMatrix strongerThan(double least) const;
  };
  Axes relevanceAxes(Backend& backend, double rows) const;
  // To the coordinates rotation * (z, whitened). `rotation` has orthonormal rows.
  CoordinateChange changeTo(const HostMatrix& rotation) const;
  // Until updateCovariances(), bound() then holds only if the change kept all k.
  void apply(Backend& backend, const CoordinateChange& change);

  Likelihood likelihood;
  ColumnFrame frame;
  CellLimits limits;
  Relations relations;
  // As Parameters::counted, and what each column is.
  Vector counted;
  std::vector<ColumnKind> kinds;
  // Whether the columns are drawn towards a common level. Real ones are only where some column has too few
  // cells to tell its own. Elsewhere the results follow each column's origin, sign and unit exactly.
  bool sharesLevels = true;
  Priors priors;
  HostMatrix v;
  // Packed. A column's covariance is the inverse of its prior's precision plus its noise precision times
  // this.
  HostMatrix curvature, covariances;
  // Summed over the counted columns' covariances.
  double logDeterminant = 0;

 private:
  // A column's bias at z's mean, times `rates`, plus `offsets`, is standard normal under its prior.
  struct BiasPriors {
    Vector rates, offsets;
  };
  BiasPriors biasPriors() const;
  ColumnSums columnSums() const;
  // The noise precisions, or ones.
  Vector precisions() const;
  // Without statistics, only the covariances.
  void solve(Backend& backend, const SufficientStatistics* statistics, double share);
};

}  // namespace pca
