// Variational EM with a posterior for the weights. docs/methods.md explains its steps.
#include "core/latent/anderson.h"
#include "core/latent/noise.h"
#include "core/latent/optimiser.h"
#include "core/latent/posterior_tensors.h"

namespace pca {
namespace {

class VariationalEm final : public Optimiser {
 public:
  VariationalEm(const Context& context, const LatentOptions& options, const Parameters& start)
      : Optimiser(context, options),
        point_(start),
        trial_{start, {}, true},
        fullShare_(point_.traits().sites == SiteAccuracy::local ? 0.7 : 1),
        share_(fullShare_) {}

  const Trial& trial() const override { return trial_; }

  bool take(SufficientStatistics statistics) override {
    if (move_ == Move::start) {
      begin(std::move(statistics));
      return true;
    }
    const double bound = statistics.bound + point_.bound(options_);
    if (bounds_.empty() && !std::isfinite(bound)) throw Error(Code::numerical, "The fit overflowed.");
    const double gain = bounds_.empty() ? INFINITY : bound - bounds_.back();
    // A density's logarithm has no size of its own, as it shifts with the data's units.
    const double size = point_.traits().hasRealCells ? sum(statistics.counts.observed) : std::abs(bound);
    const double relativeGain = gain / std::max(size, 1.0);
    if (!(gain >= 0)) {
      bounds_.push_back(bounds_.back());
      backtrack(relativeGain);
      return false;
    }
    bounds_.push_back(bound);
    // One small gain may be a poor extrapolation's, and a shortened step gains less.
    smallGains_ = relativeGain < options_.tol * share_ / fullShare_ ? smallGains_ + 1 : 0;
    share_ = std::min(fullShare_, share_ * 1.5);
    if (!learnsRelevance_) decideWhetherToLearnRelevance(relativeGain);
    accepted_ = std::move(point_);
    statistics_ = std::move(statistics);
    plain_ = stepFromAccepted();
    if (tryPruning()) return true;
    converged_ = smallGains_ >= 2 || isFadingOut(relativeGain);
    if ((finished() || (learnsRelevance_ && relativeGain < kSlowGain)) && hasAddedInVain()) {
      restartFrom(*std::exchange(beforeAdding_, std::nullopt));
      mayAdd_ = converged_ = false;
      limit_ = Limit::none;
    } else if (!finished()) {
      tryExtrapolating();
    }
    return true;
  }

  Trial conclude() override {
    const Parameters kept = accepted_->parameters();
    // A component may have faded since it looked strong.
    if (limit_ != Limit::none &&
        (accepted_->k() < startK_ ||
         std::ranges::min(accepted_->relevanceAxes(backend_, rows()).strength) <= kSureStrength))
      limit_ = Limit::none;
    concludePosterior(backend_, options_, statistics_->counts, rows(), *accepted_);
    return {accepted_->parameters(), kept};
  }

 private:
  enum class Move { start, plain, extrapolation, pruning };

  ModelState tensors(const SufficientStatistics& assessed) const override {
    return posteriorTensors(context_, options_, *accepted_, assessed, accepted_->priors);
  }

  double rows() const { return statistics_->moments.back(); }

  void propose(Move move, WeightPosterior point) {
    move_ = move;
    point_ = std::move(point);
    trial_ = {point_.parameters()};
  }

  // The start has no covariances and so no bound: its pass is not an iteration.
  void begin(SufficientStatistics statistics) {
    if (point_.traits().hasRealCells) {
      // The start's frame may come from the first rows alone.
      const ColumnFrame frame = point_.frame.standardised(statistics.counts, options_.scaling());
      if (isFarFrom(frame) && ++restarts_ <= kMostRestarts) {
        trial_.parameters.frame = point_.frame = frame;
        return;
      }
      statistics.reframe(point_.frame, frame);
      point_.reframe(frame);
      point_.limits.follow(frame, statistics.counts);
      point_.sortColumns(statistics.counts);
      point_.startBiasPrior();
    }
    point_.step(backend_, statistics, 1);
    fitPriors(point_, statistics);
    propose(Move::plain, std::move(point_));
  }

  // Whether statistics taken in the current frame have lost too many digits to be restated in `frame`.
  bool isFarFrom(const ColumnFrame& frame) const {
    for (Index j = 0; j < point_.v.cols; ++j) {
      const double reach = std::abs(frame.origins[j] - point_.frame.origins[j]), unit = point_.frame.units[j];
      if (reach > 30 * frame.units[j] || std::max(unit / frame.units[j], frame.units[j] / unit) > 30)
        return true;
    }
    return false;
  }

  WeightPosterior stepFromAccepted() const {
    WeightPosterior next = *accepted_;
    next.step(backend_, *statistics_, share_);
    fitPriors(next, *statistics_);
    return next;
  }

  // A weak component starts in a poor direction, and a learnt prior would switch it off before it had turned.
  // So the weights keep a broad prior until the fit has slowed down.
  void decideWhetherToLearnRelevance(double relativeGain) {
    constexpr Index kMostBroadIterations = 30;
    smallGains_ = 0;
    // With many components to spare, the gain stays high for long. With a given nComponents, this test
    // would lose weak components.
    const bool hasNoiseSettled = options_.choosesComponents && point_.traits().hasRealCells && accepted_ &&
                                 std::abs(noiseFall(*accepted_, point_)) < 0.002;
    learnsRelevance_ = hasNoiseSettled || relativeGain < std::max(kSlowGain, options_.tol) ||
                       iterations() >= std::min(kMostBroadIterations, options_.maxIter / 2);
    if (learnsRelevance_) anderson_.clear();
  }

  void fitPriors(WeightPosterior& point, const SufficientStatistics& statistics) const {
    const HostMatrix broad = point.priors.weightRoot;
    point.fitPriors(options_, context_.precision, statistics);
    if (!learnsRelevance_) point.priors.weightRoot = broad;
  }

  // After a trial that lowered the bound.
  void backtrack(double relativeGain) {
    anderson_.clear();
    relaxation_ = 1;
    if (move_ == Move::pruning) {
      nextPruning_ = iterations() + kPruningPause;
      prunesOneAtATime_ = true;
    }
    if (move_ != Move::plain) return propose(Move::plain, *plain_);
    // A short enough step from settled rows ascends, unless all that is left to gain is rounding.
    const bool isNoise = -relativeGain < (context_.precision == Precision::float64 ? 1e-13 : 1e-7);
    const bool isStalled =
        isNoise || share_ < kLeastShare || (trial_.settlesRows && -relativeGain < options_.tol);
    converged_ = options_.tol > 0 && isStalled;
    share_ = std::max(share_, kLeastShare) / 2;
    plain_ = stepFromAccepted();
    propose(Move::plain, *plain_);
    trial_.settlesRows = !isNoise;
  }

  // The mean over the columns, in logarithms.
  static double noiseFall(const WeightPosterior& from, const WeightPosterior& to) {
    const Vector &before = from.priors.logPrecisions, &after = to.priors.logPrecisions;
    return (sum(after) - sum(before)) / std::max<double>(1, static_cast<double>(after.size()));
  }

  // A component of noise takes hundreds of iterations to fade, and slows each of them. Only the weak are
  // dropped: the bound would often rise without a stronger one too, but the predictions would be worse.
  bool tryPruning() {
    if (!learnsRelevance_ || plain_->k() == 1 || iterations() < nextPruning_) return false;
    // While the noise is still falling, it hides components that are real.
    if (noiseFall(*accepted_, *plain_) > 0.03) return false;
    const WeightPosterior::Axes axes = plain_->relevanceAxes(backend_, rows());
    double least = plain_->traits().leastStrength;
    if (prunesOneAtATime_) least = std::min(least, std::ranges::min(axes.strength));
    const HostMatrix kept = axes.strongerThan(least);
    if (kept.rows == plain_->k()) return std::ranges::min(axes.strength) > kSureStrength && tryAdding();

    WeightPosterior pruned = *plain_;
    pruned.apply(backend_, pruned.changeTo(kept));
    pruned.updateCovariances(backend_);
    anderson_.clear();
    propose(Move::pruning, std::move(pruned));
    trial_.forKeptMoments = plain_->parameters();
    trial_.settlesRows = prunesOneAtATime_;
    return true;
  }

  // Starts again with twice the components. The new ones are random, and about as strong as the noise.
  bool tryAdding() {
    const Index k = plain_->k(), d = plain_->v.cols;
    const Index possible = std::min(static_cast<Index>(sum(plain_->counted)), statistics_->counts.rows) - 1;
    if (!mayAdd_ || k < std::max(startK_, options_.nComponents) || k >= possible || limit_ != Limit::none)
      return false;
    const Index more = std::min({2 * k, possible, options_.mostAddedComponents(d)});
    limit_ = Limit::options;
    if (more <= k) return false;
    try {
      requireMemoryFor(more);
    } catch (const Error& error) {
      if (error.code != Code::limitExceeded) throw;
      limit_ = Limit::memory;
      return false;
    }
    limit_ = Limit::none;
    plain_->apply(backend_, plain_->changeTo(identityRows(k, k)));
    Parameters start = plain_->parameters();
    start.covariances = {};
    start.rowPrior = {};
    if (!beforeAdding_) beforeAdding_ = start;
    const Vector sizes = tabulate(d, [&](Index j) {
      return 1 / std::sqrt(static_cast<double>(d) * (start.precisions.empty() ? 0.25 : start.precisions[j]));
    });
    start.v = topLeft(plain_->v, k, d);
    start.v.appendRows(withColumnsScaled(gaussianMatrix(more - k, d, options_.seed + 1), sizes).values);
    start.v.appendRows(plain_->v.row(k));
    restartFrom(start);
    return true;
  }

  // Components that take up nearly all of a row's cells have found no floor of noise. They stand in for
  // columns of unequal noise, and fill gaps worse than fewer do.
  bool hasAddedInVain() const {
    const ColumnCounts& counts = statistics_->counts;
    const double cellsInRow = dot(counts.observed, accepted_->counted) / static_cast<double>(counts.rows);
    return beforeAdding_ && static_cast<double>(accepted_->k()) > 0.85 * cellsInRow;
  }

  void restartFrom(const Parameters& start) {
    point_ = WeightPosterior(start);
    trial_ = {start, {}, true};
    move_ = Move::start;
    startK_ = start.k();
    accepted_ = plain_ = std::nullopt;
    bounds_.clear();
    anderson_.clear();
    share_ = fullShare_;
    relaxation_ = 1;
    nextPruning_ = smallGains_ = 0;
    learnsRelevance_ = prunesOneAtATime_ = false;
  }

  // The last component cannot be dropped, and without support it takes very long to fade.
  bool isFadingOut(double relativeGain) const {
    return options_.tol > 0 && learnsRelevance_ && relativeGain < kSlowGain && accepted_->k() == 1 &&
           accepted_->relevanceAxes(backend_, rows()).strength[0] == 0;
  }

  static Vector flattened(const WeightPosterior& point) {
    Priors priors = point.priors;
    // It is in the data's own units, which may be of any size.
    if (point.traits().hasRealCells) priors.biasMean = 0;
    Vector values = priors.flattened();
    values.insert(values.end(), point.v.values.begin(), point.v.values.end());
    return values;
  }

  // The means and priors are extrapolated, and the covariances follow from them.
  void tryExtrapolating() {
    const Vector from = flattened(*accepted_);
    anderson_.add(from, flattened(*plain_));
    if (!anderson_.canExtrapolate()) return propose(Move::plain, *plain_);
    Vector values = anderson_.extrapolated();
    const Vector& residual = anderson_.lastResidual();
    // Anderson's method would go back to a saddle that the fit is leaving. Ever longer plain steps leave
    // sooner.
    if (dot(values, residual) < dot(from, residual)) {
      values = from;
      addInto(values, residual, 1 + relaxation_);
      relaxation_ *= 2;
    }
    WeightPosterior next = *plain_;
    const std::size_t priorSize = values.size() - next.v.values.size();
    next.v.values.assign(values.begin() + priorSize, values.end());
    if (!next.priors.assign(std::span(values).first(priorSize)) || !std::isfinite(dot(values, values))) {
      relaxation_ = 1;
      return propose(Move::plain, *plain_);
    }
    if (next.traits().hasRealCells) next.priors.biasMean = plain_->priors.biasMean;
    limitPrecisions(next, plain_->priors.logPrecisions, context_.precision);
    next.limitBiasVariance();
    next.updateCovariances(backend_);
    propose(Move::extrapolation, std::move(next));
  }

  static constexpr int kMostRestarts = 3, kPruningPause = 4;
  static constexpr double kLeastShare = 1e-3, kSlowGain = 1e-4;

  // What the trial was made from, and how.
  WeightPosterior point_;
  Move move_ = Move::start;
  Trial trial_;
  // The point with the last recorded bound, its pass, and the plain step from it.
  std::optional<WeightPosterior> accepted_, plain_;
  std::optional<SufficientStatistics> statistics_;
  // The share of the full step that is taken. On local sites, nearly constant columns oscillate under all
  // of it.
  const double fullShare_;
  double share_;
  Anderson anderson_;
  double relaxation_ = 1;
  Index startK_ = point_.k(), nextPruning_ = 0;
  bool mayAdd_ = options_.choosesComponents;
  std::optional<Parameters> beforeAdding_;
  bool learnsRelevance_ = false;
  bool prunesOneAtATime_ = false;
  int smallGains_ = 0, restarts_ = 0;
};

}  // namespace

std::unique_ptr<Optimiser> makeVariationalEm(const Context& context, const LatentOptions& options,
                                             const Parameters& start) {
  return std::make_unique<VariationalEm>(context, options, start);
}

}  // namespace pca
