// The treatment of the weights: which parameters to try next, and when to stop. It sees only each pass's
// statistics, wherever they were added up, and its many small steps run on the host.
#pragma once

#include "core/context.h"
#include "core/latent/options.h"
#include "core/latent/sufficient_statistics.h"
#include "core/model_state.h"

namespace pca {

struct Trial {
  Parameters parameters;
  // For a fit that keeps its rows' moments: the same logits in the coordinates of the last accepted pass, if
  // those differ.
  std::optional<Parameters> forKeptMoments = {};
  // Whether such a fit must take its rows to convergence, instead of one step on.
  bool settlesRows = false;
};

class Optimiser {
 public:
  virtual ~Optimiser() = default;

  // Where the next pass should be taken.
  virtual const Trial& trial() const = 0;
  // Takes that pass. False if the trial lowered the bound: then the pass's moments must be dropped, and the
  // iteration repeats the bound before it.
  virtual bool take(SufficientStatistics statistics) = 0;
  // Once finished: the best parameters, in canonical coordinates.
  virtual Trial conclude() = 0;

  bool finished() const { return converged_ || iterations() >= options_.maxIter; }
  Index iterations() const { return std::ssize(bounds_); }

  // The model, given a pass that assessed conclude()'s parameters.
  ModelState model(const SufficientStatistics& assessed) const {
    ModelState state = tensors(assessed);
    state.set("lowerBounds", bounds_);
    state.set("converged", converged_ ? 1.0 : 0.0);
    if (limit_ != Limit::none) state.set("diagnosis.isShortOfMemory", limit_ == Limit::memory ? 1.0 : 0.0);
    return state;
  }

  // Throws Code::limitExceeded unless the job can go on with so many components.
  std::function<void(Index k)> requireMemoryFor = [](Index) {};

 protected:
  Optimiser(const Context& context, const LatentOptions& options)
      : context_(context.onHost()), backend_(context.host), options_(options) {}
  virtual ModelState tensors(const SufficientStatistics& assessed) const = 0;

  const Context context_;
  Backend& backend_;
  const LatentOptions options_;
  Vector bounds_;
  bool converged_ = false;
  // What kept a fit that chooses its components from more, which the data supports.
  enum class Limit { none, options, memory } limit_ = Limit::none;
  // If even the weakest component is this strong, the data likely has more. See WeightPosterior::Axes.
  static constexpr double kSureStrength = 6;
};

// The same for partialFit, which blends each batch into running statistics. The parameters follow from what a
// model saves, so that it goes on to the same bits wherever it was cut into calls.
class OnlineOptimiser {
 public:
  virtual ~OnlineOptimiser() = default;

  virtual const Parameters& parameters() const = 0;
  // Solves again, after `statistics` have changed.
  virtual void update() = 0;
  // Restates the statistics in canonical coordinates, in which the rows seen best match the prior. It lets
  // the model follow a drift without losing what came before.
  virtual void standardise() = 0;
  virtual ModelState model() const = 0;

  SufficientStatistics statistics;

 protected:
  explicit OnlineOptimiser(SufficientStatistics statistics) : statistics(std::move(statistics)) {}
};

// WeightTreatment::pointEstimates.
std::unique_ptr<Optimiser> makeAcceleratedEm(const Context& context, const LatentOptions& options,
                                             const Parameters& start);
std::unique_ptr<OnlineOptimiser> resumePointEstimates(const Context& context, const LatentOptions& options,
                                                      const ModelState& model);
// WeightTreatment::posterior.
std::unique_ptr<Optimiser> makeVariationalEm(const Context& context, const LatentOptions& options,
                                             const Parameters& start);
// For passes that draw their zeros.
std::unique_ptr<Optimiser> makeStochasticEm(const Context& context, const LatentOptions& options,
                                            const Parameters& start);
std::unique_ptr<OnlineOptimiser> resumePosteriors(const Context& context, const LatentOptions& options,
                                                  const ModelState& model);

inline std::unique_ptr<Optimiser> makeOptimiser(const Context& context, const LatentOptions& options,
                                                const Parameters& start) {
  if (!start.drawPeriods.empty()) return makeStochasticEm(context, options, start);
  const bool hasPosterior = weightTreatmentFor(start.likelihood) == WeightTreatment::posterior;
  return (hasPosterior ? makeVariationalEm : makeAcceleratedEm)(context, options, start);
}

}  // namespace pca
