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
    if (options_.halfLife > 0) {
      if (!options_.choosesComponents && posterior_.k() < options_.nComponents) restoreComponents();
      widenWeightPrior();
    }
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
  // Those that the first fit dropped, with weights of 0, for factors that come later.
  void restoreComponents() {
    const Index had = posterior_.k(), k = options_.nComponents;
    HostMatrix embedding(k, had);
    for (Index i = 0; i < had; ++i) embedding[i][i] = 1;
    const CoordinateChange change = posterior_.changeTo(embedding);
    posterior_.apply(context_.backend, change);
    statistics.transform(context_.backend, change.toNew);
    // Their scores have been standard normal all along.
    for (Index i = had; i < k; ++i) {
      std::ranges::copy(statistics.curvature.row(packedAt(k, k)), statistics.curvature[packedAt(i, i)]);
      statistics.moments[packedAt(i, i)] = statistics.moments.back();
    }
  }

  // Weights of 0 under a prior of no width are a fixed point, so a factor that has been quiet for long could
  // not come back. With this much more variance, about that of a weight's estimate, one of twice the noise
  // can.
  void widenWeightPrior() {
    const Index k = posterior_.k();
    const Vector noise = posterior_.noisePrecisions();
    const auto cells = posterior_.curvature.row(packedAt(k, k));
    Vector precisions =
        tabulate(std::ssize(cells), [&](Index j) { return cells[j] * (noise.empty() ? 1 : noise[j]); });
    std::erase(precisions, 0.0);
    const double precision = median(std::move(precisions));
    if (!(precision > 0)) return;
    HostMatrix& root = posterior_.priors.weightRoot;
    HostMatrix covariance = root * transposed(root);
    addInto(covariance.values, inverseFromRoot(posterior_.priors.latentRoot).values, 0.5 / precision);
    root = choleskyRoot(covariance);
  }

  // What such a factor grows from. It is far less than the weights' own uncertainty.
  void nudgeWeights() {
    constexpr double kDeviations = 0.05;
    std::uint64_t seed = splitMix(options_.seed ^ static_cast<std::uint64_t>(statistics.counts.rows));
    for (Index i = 0; i < parameters_.k(); ++i) {
      const double* variances = parameters_.covariances[packedAt(i, i)];
      for (Index j = 0; j < parameters_.cols(); ++j)
        parameters_.v[i][j] += kDeviations * (2 * uniformFrom(seed) - 1) * std::sqrt(variances[j]);
    }
  }

  // From means of 0, so that the result depends on the statistics and the priors alone.
  void solve() {
    std::ranges::fill(posterior_.v.values, 0.0);
    posterior_.step(context_.backend, statistics, 1);
    parameters_ = posterior_.parameters();
    if (options_.halfLife > 0) nudgeWeights();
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
