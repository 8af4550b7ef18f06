// The element-wise and per-row steps of the latent-variable models.
#pragma once

#include <span>

#include "backend/folds.h"
#include "backend/linear_algebra.h"

namespace pca {

// What a row's posterior adds to its bound.
enum class RowTerm {
  // The expectation of its cells' sites, less its Kullback-Leibler divergence from the prior.
  evidence,
  // Minus that divergence alone.
  divergence,
};

template <class T>
struct SecantRule {
  bool useHistory;
  // A guess whose change is at most this stays, so that a row's result does not depend on its neighbours'.
  T settled;
};

template <class T>
struct AscentRule {
  // The first trial is accepted as it is. After the last, every row goes back to its best.
  bool isFirst, isLast;
  // Whether a row stops at the first move that it accepts.
  bool movesOnce;
  // A row also stops once its change is at most this.
  T settled;
  // How far its first step goes towards the image.
  T firstShare;
};

// What ascentStep() keeps of each row. The caller writes the first before each step.
enum AscentRow { kTrialBound, kBestBound, kBestChange, kStepShare, kAscentRows };

// The rows of the matrix that describes real-valued columns. A cell x is (x - origin) * factor in standard
// units.
enum GaussianRow { kOriginRow, kFactorRow, kPrecisionRow, kLogNormaliserRow, kGaussianRows };

// The small symmetric matrices, of order k + 1 with the bias last, are packed as in formulas.h, one matrix to
// a column. `cells` is binary, or float64 with NaN for missing.
template <class T>
class LatentKernels {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  // out = cells, with the fold's missing. `firstCell` is where they start in the whole matrix.
  virtual void hideFold(DeviceRows cells, Index firstCell, Fold fold, DeviceOutput out) = 0;
  // out = cells - mean[j], and 0 where missing.
  virtual void centreCells(DeviceRows cells, std::span<const double> mean, Out out) = 0;
  // Column j of out is the packed outer product of column j of v, its off-diagonal times `offDiagonal`.
  virtual void packProducts(DeviceView<const double> v, double offDiagonal, Out out) = 0;
  // weights = cellWeight()'s weight at xi^2 = moments' * forms, and targets = cells - 1/2; both are 0 where
  // missing. bounds (1 x rows) becomes each row's sum of the observed cells' terms.
  virtual void logisticWeights(DeviceRows cells, In moments, In forms, Out weights, Out targets,
                               DeviceView<double> bounds) = 0;
  // Replaces each E[eta^2] in `weights` and E[eta] in `targets` by the site of LogisticMoments, or 0 where
  // missing. bounds (1 x rows) becomes each row's expected log-likelihood.
  virtual void bernoulliSites(DeviceRows cells, Out weights, Out targets, DeviceView<double> bounds) = 0;
  // weights = 1 and targets = the float64 cells in standard units; both are 0 where missing. bounds
  // (1 x rows) becomes each row's sum of gaussianTerm().
  virtual void gaussianSites(DeviceRows cells, DeviceView<const double> columns, Out weights, Out targets,
                             DeviceView<double> bounds) = 0;
  // c = a * op(mask), or with `adds` c += that, for a mask of zeros and ones. A sum may be taken as the sum
  // of a's whole row less the terms left out, and then has the rounding error of that.
  virtual void maskedSums(Transpose transposeMask, In a, In mask, bool adds, Out c) = 0;
  // rowPosterior() on each column of `moments` and `rhs`, which it destroys; adds its term to bounds.
  virtual void posterior(Out moments, Out rhs, RowTerm term, DeviceView<double> bounds) = 0;
  // secantStep() on each column; returns the largest change that it reports, or NaN if one is.
  virtual double extrapolate(Out guess, In image, Out lastImage, Out lastResidual, SecantRule<T> rule) = 0;
  // The same for ascentStep(). On the first step, `best`, `bestImage` and `state` need only be finite.
  virtual double ascend(Out trial, In image, Out best, Out bestImage, Out state, AscentRule<T> rule) = 0;
  // sums (1 x rows) += each row's log-likelihood of its observed cells.
  virtual void addLogLikelihood(DeviceRows cells, In logits, DeviceView<double> sums) = 0;
  virtual void sigmoid(Out logits) = 0;
  // Replaces each E[eta] by E[sigmoid(eta)], given E[eta^2].
  virtual void expectedSigmoid(Out means, In squares) = 0;

 protected:
  ~LatentKernels() = default;
};

}  // namespace pca
