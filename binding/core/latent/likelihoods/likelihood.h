// All that a latent model's fit and reads need to know of its likelihood.
//
// A likelihood turns each observed cell into a Gaussian term t * eta - a * eta^2 / 2, its site, with weight a
// and target t. Everything after that is the same for all. Each method works on a whole tile or model.
#pragma once

#include "core/context.h"
#include "core/model_state.h"
#include "core/vectors.h"

namespace pca {

class CellTiles;
struct LatentOptions;
struct Parameters;
template <class T>
struct SiteForms;
struct StartingPoint;
struct SufficientStatistics;

// A cluster's requests hold these numbers.
enum class Likelihood { tippingBound, bernoulli, gaussian };

// How a cell's site relates to its log-likelihood.
enum class SiteAccuracy {
  // It equals it. So it does not depend on the row's posterior, which one step finds.
  exact,
  // It bounds it from below, so no step can lower the bound, but a row takes many to converge.
  lowerBound,
  // It matches it only at the current posterior. A step is Newton's, and can overshoot.
  local,
};

// A tile's sites: a weight and a target for each cell or entry, and each row's share of the bound.
template <class T>
struct TileSites {
  DeviceView<T> weights, targets;
  DeviceView<double> bounds;
};

class LikelihoodModel {
 public:
  struct Traits {
    Likelihood name;
    // Real cells are fitted in the units of a ColumnFrame, with a noise precision for each column. Other
    // cells lie in [0, 1].
    bool hasRealCells;
    SiteAccuracy sites;
    // Whether every site's weight is 0 or 1, which makes sums over them cheaper.
    bool hasMaskWeights;
    // A fit that learns the weights' prior drops a component below this. See WeightPosterior::Axes.
    double leastStrength;
  };

  const Traits traits;

  // With k components, from the rows in `table`, and the columns that are `counted`.
  virtual StartingPoint start(const Context& context, const LatentOptions& options, const CellTiles& table,
                              Index k, const Vector& counted) const = 0;

  // From the rows' packed moments, which exact sites are not given.
  virtual void setSites(Backend& lane, DeviceRows cells, DeviceView<const double> moments,
                        const SiteForms<double>& forms, const TileSites<double>& sites) const = 0;
  virtual void setSites(Backend& lane, DeviceRows cells, DeviceView<const float> moments,
                        const SiteForms<float>& forms, const TileSites<float>& sites) const = 0;
  virtual void setEntrySites(Backend& lane, DeviceCsr cells, DeviceView<const double> moments,
                             const SiteForms<double>& forms, const TileSites<double>& sites) const = 0;

  // Replaces each eta by the mean of its cell.
  virtual void applyInverseLink(Backend& lane, DeviceView<double> etas) const = 0;
  virtual void applyInverseLink(Backend& lane, DeviceView<float> etas) const = 0;
  // Replaces each E[eta] by the prediction of its cell. `scratch` has the same shape.
  virtual void predict(Backend& lane, DeviceView<const double> /*moments*/, const SiteForms<double>&,
                       DeviceView<double> etas, DeviceView<double> /*scratch*/) const {
    applyInverseLink(lane, etas);
  }
  virtual void predict(Backend& lane, DeviceView<const float> /*moments*/, const SiteForms<float>&,
                       DeviceView<float> etas, DeviceView<float> /*scratch*/) const {
    applyInverseLink(lane, etas);
  }

  // Each column's Fisher information about eta, at its bias.
  virtual Vector informationAtBias(const Parameters& parameters) const = 0;
  // How many cells a column's `observed` ones, which add up to `sum`, count for in partialFit's warm-up.
  virtual double effectiveCells(double observed, double /*sum*/) const { return observed; }

  // The attributes of a model with k components, and the statistics from which partialFit goes on.
  virtual ModelState tensors(const Context& context, const LatentOptions& options,
                             const Parameters& canonical, const SufficientStatistics& assessed,
                             Index k) const = 0;
  // Whether a fitted model's tensors are of this likelihood.
  virtual bool matches(const ModelState& state) const = 0;
  // Of the first k components, without their covariances.
  virtual Parameters read(const ModelState& state, Index k) const = 0;

 protected:
  constexpr explicit LikelihoodModel(Traits traits) : traits(traits) {}
  ~LikelihoodModel() = default;
};

}  // namespace pca
