// partialFit for the models whose weights have a posterior.
#include "core/latent/column_draw.h"
#include "core/latent/optimiser.h"
#include "core/latent/posterior_tensors.h"

namespace pca {
namespace {

class OnlinePosteriors final : public OnlineOptimiser {
 public:
  OnlinePosteriors(const Context& context, const LatentOptions& options, const ModelState& model,
                   const Parameters& saved)
      : OnlineOptimiser(readStatistics(model, saved)),
        context_(context),
        options_(options),
        posterior_(saved) {
    Priors& priors = posterior_.priors;
    if (!priors.assign(model.row("resume.priors", std::ssize(priors.flattened())))) {
      throw Error(Code::badModel, "The model's tensor \"resume.priors\" does not hold priors.");
    }
    if (posterior_.traits().hasRealCells) posterior_.sortColumns(statistics.counts);
    solve();
  }

  const Parameters& parameters() const override { return parameters_; }

  void update() override {
    if (posterior_.traits().hasRealCells) {
      const ColumnFrame frame = posterior_.frame.standardised(statistics.counts, options_.scaling());
      statistics.reframe(posterior_.frame, frame);
      posterior_.reframe(frame);
      posterior_.limits.follow(frame, statistics.counts);
      if (options_.halfLife > 0) posterior_.limits.recentre(frame);
      // A column that starts late may lie far from the others.
      const Vector before = posterior_.counted;
      const bool wasSharing = posterior_.sharesLevels;
      posterior_.sortColumns(statistics.counts);
      if (!wasSharing || posterior_.counted != before) posterior_.startBiasPrior();
    }
    solve();
    posterior_.fitPriors(options_, context_.precision, statistics, true);
    solve();
  }

  void standardise() override {
    statistics.transform(context_.backend,
                         makeCanonical(context_.backend, options_, statistics.counts, posterior_).toNew);
    solve();
  }

  ModelState model() const override {
    WeightPosterior canonical = posterior_;
    makeCanonical(context_.backend, options_, statistics.counts, canonical);
    dropUnsupported(context_.backend, statistics.moments.back(), canonical);
    ModelState state = posteriorTensors(context_, options_, canonical, statistics, posterior_.priors);
    state.set("lowerBounds", statistics.bound + posterior_.bound(options_));
    return state;
  }

 private:
  // From means of 0, so that the result depends on the statistics and the priors alone.
  void solve() {
    std::ranges::fill(posterior_.v.values, 0.0);
    posterior_.step(context_.backend, statistics, 1);
    parameters_ = posterior_.parameters();
    if (context_.zeros != Zeros::drawn) return;
    parameters_.drawPeriods = drawPeriods(statistics.counts);
    parameters_.drawSeed = static_cast<std::uint32_t>(
        splitMix(options_.seed + static_cast<std::uint64_t>(statistics.counts.rows)));
  }

  const Context context_;
  const LatentOptions options_;
  WeightPosterior posterior_;
  Parameters parameters_;
};

}  // namespace

std::unique_ptr<OnlineOptimiser> resumePosteriors(const Context& context, const LatentOptions& options,
                                                  const ModelState& model) {
  return std::make_unique<OnlinePosteriors>(context.onHost(), options, model, readParameters(model));
}

}  // namespace pca
