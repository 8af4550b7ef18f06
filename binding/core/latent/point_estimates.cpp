#include "core/latent/point_estimates.h"

#include "core/latent/anderson.h"
#include "core/latent/expansion.h"
#include "core/latent/optimiser.h"
#include "core/latent/tensors.h"

namespace pca {
namespace {

double ridgePenalty(const HostMatrix& v, double ridge) { return ridge / 2 * dot(v.values, v.values); }

// EM with parameter expansion and Anderson acceleration.
class AcceleratedEm final : public Optimiser {
 public:
  AcceleratedEm(const Context& context, const LatentOptions& options, const Parameters& start)
      : Optimiser(context, options), trial_{start}, plain_(trial_) {}

  const Trial& trial() const override { return trial_; }

  bool take(SufficientStatistics statistics) override {
    const double bound = statistics.bound - ridgePenalty(trial_.parameters.v, options_.ridge);
    if (isExtrapolated_ && !(bound >= bounds_.back())) {
      bounds_.push_back(bounds_.back());
      trial_ = plain_;
      isExtrapolated_ = false;
      anderson_.clear();
      return false;
    }
    HostMatrix maximiser = maximise(backend_, statistics, options_.ridge);
    converged_ =
        options_.tol > 0 && !bounds_.empty() && bound - bounds_.back() < options_.tol * std::abs(bound);
    bounds_.push_back(bound);

    const Reparametrisation change = bestExpansion(backend_, maximiser, statistics.moments, options_.ridge);
    const Likelihood likelihood = trial_.parameters.likelihood;
    plain_ = {{likelihood, change.forward * maximiser}, Parameters{likelihood, std::move(maximiser)}};
    anderson_.add(trial_.parameters.v.values, plain_.parameters.v.values);
    trial_ = plain_;
    isExtrapolated_ = anderson_.canExtrapolate();
    if (isExtrapolated_) {
      trial_.parameters.v.values = anderson_.extrapolated();
      trial_.forKeptMoments->v = change.backward * trial_.parameters.v;
    }
    return true;
  }

  // The result of the last plain M-step, whose bound is at least the last one recorded.
  Trial conclude() override {
    HostMatrix& v = plain_.parameters.v;
    v = canonicalRotation(backend_, v) * v;
    return plain_;
  }

 private:
  ModelState tensors(const SufficientStatistics& assessed) const override {
    const Parameters& best = plain_.parameters;
    return modelOf(best.likelihood).tensors(context_, options_, best, assessed, best.k());
  }

  Trial trial_, plain_;
  bool isExtrapolated_ = false;
  Anderson anderson_;
};

class OnlinePointEstimates final : public OnlineOptimiser {
 public:
  OnlinePointEstimates(const Context& context, const LatentOptions& options, const ModelState& model,
                       Parameters saved)
      : OnlineOptimiser(readStatistics(model, saved)),
        context_(context),
        options_(options),
        parameters_(std::move(saved)) {
    update();
  }

  const Parameters& parameters() const override { return parameters_; }
  void update() override { parameters_.v = maximise(backend_, statistics, options_.ridge); }

  void standardise() override {
    const Reparametrisation change =
        bestExpansion(backend_, parameters_.v, statistics.moments, options_.ridge);
    statistics.transform(
        backend_, canonicalRotation(backend_, change.forward * parameters_.v) * transposed(change.backward));
    update();
  }

  ModelState model() const override {
    const HostMatrix& v = parameters_.v;
    const Parameters canonical{parameters_.likelihood, canonicalRotation(backend_, v) * v};
    ModelState state =
        modelOf(canonical.likelihood).tensors(context_, options_, canonical, statistics, canonical.k());
    state.set("lowerBounds", statistics.bound - ridgePenalty(v, options_.ridge));
    return state;
  }

 private:
  const Context context_;
  Backend& backend_ = context_.backend;
  const LatentOptions options_;
  Parameters parameters_;
};

}  // namespace

HostMatrix maximise(Backend& backend, const SufficientStatistics& statistics, double ridge) {
  const DeviceMatrix sides = toDevice(backend, statistics.targets);
  backend.solveColumns(toDevice(backend, statistics.curvature), ridge, sides);
  HostMatrix v = toHost(backend, sides.view());
  if (std::isfinite(statistics.bound + dot(v.values, v.values))) return v;
  throw Error(Code::numerical,
              {"The fit overflowed. Start from smaller weights, or raise ", Option{"ridge"}, "."});
}

std::unique_ptr<Optimiser> makeAcceleratedEm(const Context& context, const LatentOptions& options,
                                             const Parameters& start) {
  return std::make_unique<AcceleratedEm>(context, options, start);
}

std::unique_ptr<OnlineOptimiser> resumePointEstimates(const Context& context, const LatentOptions& options,
                                                      const ModelState& model) {
  return std::make_unique<OnlinePointEstimates>(context.onHost(), options, model, readParameters(model));
}

}  // namespace pca
