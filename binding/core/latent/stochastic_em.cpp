// Variational EM on passes that draw their zeros (Hoffman, Blei, Wang and Paisley, 2013). Such a bound is
// too noisy to try a step against, so every step is taken, and the steps shorten once the gains have ended.
#include "core/latent/column_draw.h"
#include "core/latent/optimiser.h"
#include "core/latent/posterior_tensors.h"

namespace pca {
namespace {

class StochasticEm final : public Optimiser {
 public:
  StochasticEm(const Context& context, const LatentOptions& options, const Parameters& start)
      : Optimiser(context, options),
        posterior_(start),
        periods_(start.drawPeriods),
        counts_(0, false),
        seed_(options.seed) {
    propose(start, true);
  }

  const Trial& trial() const override { return trial_; }

  bool take(SufficientStatistics statistics) override {
    // The start has no covariances and so no bound: its pass is not an iteration.
    const bool isStart = !trial_.parameters.hasCovariances();
    trial_ = {};
    counts_ = statistics.counts;
    if (!isStart) bounds_.push_back(statistics.bound + posterior_.bound(options_));
    // The start may have come from the first rows alone.
    if (Vector periods = isStart ? drawPeriods(counts_) : Vector(); !periods.empty())
      periods_ = std::move(periods);

    posterior_.step(backend_, statistics, isStart ? 1 : share());
    const HostMatrix broad = posterior_.priors.weightRoot;
    posterior_.fitPriors(options_, context_.precision, statistics);
    if (stage_ == Stage::broad) posterior_.priors.weightRoot = broad;
    const bool hasPruned = !isStart && advanceStage();
    propose(posterior_.parameters(), hasPruned);
    return true;
  }

  Trial conclude() override {
    trial_ = {};
    concludePosterior(backend_, options_, counts_, rows(), posterior_);
    propose(posterior_.parameters(), true);
    return std::move(trial_);
  }

 private:
  // The weights' prior is first kept broad, as in VariationalEm, and then learnt.
  enum class Stage { broad, learning, averaging };

  static constexpr Index kWindow = 3, kMostBroadIterations = 9, kAveragedIterations = 6;
  static constexpr double kFullShare = 0.6;

  ModelState tensors(const SufficientStatistics& assessed) const override {
    return posteriorTensors(context_, options_, posterior_, assessed, posterior_.priors);
  }

  double rows() const { return static_cast<double>(counts_.rows); }

  double share() const {
    return stage_ == Stage::averaging
               ? kFullShare / (1 + kFullShare * static_cast<double>(iterations() - stageStart_))
               : kFullShare;
  }

  void propose(Parameters parameters, bool settlesRows) {
    trial_ = {std::move(parameters), {}, settlesRows};
    trial_.parameters.drawPeriods = periods_;
    trial_.parameters.drawSeed = static_cast<std::uint32_t>(splitMix(seed_ += kSplitMixStep));
  }

  // By the means of the last two windows. A sampled bound cannot show a gain as small as `tol` itself.
  bool hasSlowed() const {
    if (iterations() - stageStart_ < 2 * kWindow) return false;
    const auto last = std::span(bounds_).last(2 * kWindow);
    const double gain = (sum(last.last(kWindow)) - sum(last.first(kWindow))) / (kWindow * kWindow);
    return options_.tol > 0 && gain < std::sqrt(options_.tol) / 2 * std::abs(bounds_.back());
  }

  // True if it has dropped components.
  bool advanceStage() {
    const auto enter = [&](Stage stage) {
      stage_ = stage;
      stageStart_ = iterations();
    };
    if (stage_ == Stage::broad) {
      if (hasSlowed() || iterations() >= std::min(kMostBroadIterations, options_.maxIter / 2))
        enter(Stage::learning);
      return false;
    }
    if (stage_ == Stage::averaging) {
      converged_ = hadSlowed_ && iterations() - stageStart_ >= kAveragedIterations;
      return false;
    }
    hadSlowed_ = hasSlowed();
    if (hadSlowed_ || iterations() + kAveragedIterations >= options_.maxIter) enter(Stage::averaging);
    return (iterations() - stageStart_) % kWindow == 0 && prune();
  }

  bool prune() {
    const WeightPosterior::Axes axes = posterior_.relevanceAxes(backend_, rows());
    const bool isFull = options_.choosesComponents && posterior_.k() == options_.nComponents;
    limit_ = isFull && std::ranges::min(axes.strength) > kSureStrength ? Limit::options : Limit::none;
    const HostMatrix kept = axes.strongerThan(posterior_.traits().leastStrength);
    if (kept.rows == posterior_.k()) return false;
    posterior_.apply(backend_, posterior_.changeTo(kept));
    posterior_.updateCovariances(backend_);
    return true;
  }

  WeightPosterior posterior_;
  Vector periods_;
  ColumnCounts counts_;
  std::uint64_t seed_;
  Trial trial_;
  Stage stage_ = Stage::broad;
  Index stageStart_ = 0;
  bool hadSlowed_ = false;
};

}  // namespace

std::unique_ptr<Optimiser> makeStochasticEm(const Context& context, const LatentOptions& options,
                                            const Parameters& start) {
  return std::make_unique<StochasticEm>(context, options, start);
}

}  // namespace pca
