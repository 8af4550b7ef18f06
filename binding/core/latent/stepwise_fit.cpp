// Stepwise online EM (Cappé and Moulines, 2009): each small batch's statistics are blended into running ones,
// from which the weights are solved again.
#include "core/latent/arithmetic.h"
#include "core/latent/first_rows.h"
#include "core/latent/fits.h"
#include "core/latent/optimiser.h"
#include "core/latent/pass.h"
#include "core/latent/stand_ins.h"
#include "core/latent/strided_sampler.h"
#include "core/latent/tensors.h"

namespace pca {
namespace {

// Row i counts in proportion to i to this power, so that statistics taken under an early, poor V fade. Faster
// fading suits sparse data a little better, but forgets the start of sorted data.
constexpr double kRecency = 0.5;
// A step adds at most one part in this many to the rows seen.
constexpr Index kStepShare = 64;
// The warm-up keeps no more cells than this, unless k calls for more rows.
constexpr Index kMostWarmUpCells = 1 << 22;
// Of sparse rows that are wider than this, it keeps the entries alone, and up to so many of them and of rows.
constexpr Index kMostDenseCols = 2048, kMostWarmUpEntries = 1 << 21, kMostWarmUpEntryRows = 1 << 17;
// Rows that follow a small fit, or a save, may replace its model once they are this many times as much.
constexpr Index kLeastNewShare = 2;

// Whether going from `before` to `after` rows passes a power of `ratio`.
bool passesMilestone(Index before, Index after, double ratio) {
  const auto level = [&](Index rows) { return std::floor(std::log(rows + 0.5) / std::log(ratio)); };
  return level(after) > level(before);
}

// The rows' weights always sum to their number, so that a prior means what it does in a fit.
void blend(SufficientStatistics& running, const SufficientStatistics& batch, double recency) {
  const double old = static_cast<double>(running.counts.rows), added = static_cast<double>(batch.counts.rows);
  const double oldWeight = std::pow(old / (old + added), recency);
  const double newWeight = 1 + (1 - oldWeight) * old / added;
  const auto mix = [&](Vector& into, const Vector& part) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i] = oldWeight * into[i] + newWeight * part[i];
  };
  mix(running.curvature.values, batch.curvature.values);
  mix(running.targets.values, batch.targets.values);
  mix(running.squares, batch.squares);
  mix(running.moments, batch.moments);
  running.bound += batch.bound;
  addInto(running.likelihoods, batch.likelihoods);
  running.counts.add(batch.counts);
}

// A model goes on with the method that it has, whichever "auto" would choose now.
LatentOptions goingOnFrom(const ModelState* prior, LatentOptions options) {
  if (prior && prior->has("lowerBounds") && !options.hasRealCells())
    options.likelihood = likelihoodIn(*prior).traits.name;
  return options;
}

class StepwiseFit final : public Task {
 public:
  StepwiseFit(const Context& context, Shape shape, const LatentOptions& options, const ModelState* prior,
              bool isPartial)
      : context_(skippingZeros(context, options.likelihood, shape.cols)),
        options_(options),
        isPartial_(isPartial),
        d_(shape.cols),
        mostK_(options.mostComponents(d_)),
        leastRows_(options.choosesComponents ? 2 : std::max<Index>(mostK_, 2)),
        leastWarmUpRows_(
            std::max(16 * (mostK_ + 1), std::min({Index{1024}, kMostWarmUpCells / d_, rememberedRows()}))),
        mostWarmUpRows_(denseWarmUpRows()),
        storedMissing_(storedMissing(options)),
        firstRows_(0, d_) {
    requireMemory(leastWarmUpRows_);
    if (prior) resume(*prior);
    if (isWarmingUp_ && context.isSparse() && d_ > kMostDenseCols && !sums_ && unheldCells_ == 0)
      holdEntries(prior);
  }

  Index blockRows() const override { return isPartial_ ? 1 : fadingRows(); }
  bool takesWholeBatches() const override { return isPartial_; }

  void push(const Slice& slice) override {
    const Index rows = options_.halfLife > 0 ? fadingRows() : slice.x.rows;
    checkCells(slice);
    for (Index top = 0; top < slice.x.rows; top += rows)
      take(slice.rowRange(top, std::min(rows, slice.x.rows - top)));
  }

  ModelState result() override {
    ModelState state = optimiser_ ? optimiser_->model() : ModelState();
    if (optimiser_) {
      state.set("converged", 0.0);
      if (options_.halfLife > 0) state.set("totalWeight", optimiser_->statistics.moments.back());
    } else {
      state.set("components", HostMatrix(options_.choosesComponents ? 1 : mostK_, d_));
      state.set("nSamplesSeen", static_cast<double>(rowsSeen_));
    }
    wildest_.saveTo(state);
    if (isShortOfMemory_) state.set("diagnosis.isShortOfMemory", *isShortOfMemory_);
    if (!isWarmingUp_) return state;
    if (firstEntries_ && firstEntries_->rows() <= denseWarmUpRows()) {
      appendDense(expanded(*firstEntries_));
    } else if (firstEntries_) {
      state.set(kFirstEntries, storedEntries(*firstEntries_, storedMissing_));
    }
    if (optimiser_) state.set("diagnosis.hasEnoughRowsToWarn", hasEnoughRowsToWarn() ? 1.0 : 0.0);
    if (sums_) state.set(RowSums::kTensor, sums_->flattened());
    if (firstRows_.rows > 0) state.set(kFirstRows, std::move(firstRows_));
    return state;
  }

 private:
  void take(const Slice& slice) {
    StridedSampler sampler(slice, slice.x.rows > nextStepRows());
    while (sampler.left() > 0) {
      context_.stopIfCancelled();
      const OwnedRows rows = sampler.take(nextStepRows());
      if (isWarmingUp_) {
        warmUp(rows);
      } else {
        step(rows);
      }
    }
    if (optimiser_) optimiser_->parameters().limits.findWildest(slice, wildest_);
  }

  // The first rows with their copies for a fit, and the statistics with theirs.
  void requireMemory(Index warmUpRows) const {
    const double perColumn = 3.0 * static_cast<double>(firstEntries_ ? kMostWarmUpEntries / d_ : warmUpRows) +
                             2 * std::pow(mostK_ + 2.0, 2);
    requireLatentMemory(context_, mostK_, d_, 8 * static_cast<double>(d_) * perColumn, options_.likelihood);
  }

  // About the total weight of an endless stream.
  Index rememberedRows() const {
    return static_cast<Index>(options_.halfLife > 0 ? std::min(1.5 * options_.halfLife, 0x1p53) : 0x1p53);
  }

  // Rows that fade are taken in their order, so many at a time.
  Index fadingRows() const { return std::clamp<Index>(rememberedRows() / 16, 16, 1024); }

  Index denseWarmUpRows() const {
    return std::max(leastWarmUpRows_, std::min(kMostWarmUpCells / d_, rememberedRows()));
  }

  void holdEntries(const ModelState* prior) {
    HostMatrix held = std::exchange(firstRows_, HostMatrix(0, d_));
    std::ranges::replace(held.values, storedMissing_, std::nan(""));
    firstEntries_ = prior && prior->has(kFirstEntries) ? entriesStoredIn(*prior, d_, storedMissing_)
                                                       : SparseMatrix(held, *context_.absent);
    mostWarmUpRows_ = std::max(leastWarmUpRows_, std::min(Index{kMostWarmUpEntryRows}, rememberedRows()));
  }

  void appendDense(const HostMatrix& rows) {
    const std::size_t heldCells = firstRows_.values.size();
    firstRows_.appendRows(rows.values);
    for (double& cell : std::span(firstRows_.values).subspan(heldCells))
      cell = std::isnan(cell) ? storedMissing_ : cell;
  }

  void continueFrom(const ModelState& model) {
    optimiser_ =
        (hasWeightPosterior(model) ? resumePosteriors : resumePointEstimates)(context_, options_, model);
    const Parameters& parameters = optimiser_->parameters();
    if (parameters.cols() != d_ || parameters.k() > std::max(mostK_, options_.mostAddedComponents(d_)) ||
        parameters.hasRealCells() != options_.hasRealCells()) {
      throw Error(Code::badModel, "The model does not match its options or the data.");
    }
  }

  void resume(const ModelState& prior) {
    if (prior.has("lowerBounds")) continueFrom(prior);
    if (prior.has(kFirstRows)) firstRows_ = prior.matrix(kFirstRows, ModelState::kAnySize, d_);
    if (prior.has(RowSums::kTensor)) sums_ = RowSums::savedIn(prior, d_);
    if (prior.has(kFirstEntries)) {
      // Rows of another form cannot join them, and end the warm-up.
      const bool areMissing = prior.matrix(kFirstEntries, ModelState::kAnySize, 3).values.at(1) == 1;
      isWarmingUp_ = d_ > kMostDenseCols && context_.absent == (areMissing ? Absent::missing : Absent::zero);
      rowsSeen_ = prior.count("nSamplesSeen");
      return;
    }
    isWarmingUp_ = !optimiser_ || firstRows_.rows > 0 || sums_ || needsWarmUpAfter(prior);
    if (!isWarmingUp_) return;
    rowsSeen_ = prior.count("nSamplesSeen");
    if (summedRows() + firstRows_.rows > rowsSeen_)
      throw Error(Code::badModel, "The model holds more rows than it has seen.");
    requireMemory(rowsSeen_);
    if (optimiser_ && hasWeightPosterior(prior)) {
      const auto held = std::ssize(firstRows_.values) - std::ranges::count(firstRows_.values, storedMissing_);
      unheldCells_ = sum(optimiser_->statistics.counts.observed) - static_cast<double>(held) -
                     (sums_ ? sums_->cells() : 0);
    }
  }

  Index summedRows() const { return sums_ ? sums_->rows() : 0; }

  // Whether the model is from a fit that dropped components, on fewer rows than a warm-up would have taken.
  bool needsWarmUpAfter(const ModelState& prior) const {
    const Index rows = optimiser_->statistics.counts.rows;
    const bool isFromFit = prior.unchecked("lowerBounds").values.size() > 1;
    return isFromFit && hasWeightPosterior(prior) && !canEndWarmUp() &&
           rows <= mostWarmUpRows_ / (1 + kLeastNewShare) && liveComponents(optimiser_->model()) < mostK_;
  }

  static Index liveComponents(const ModelState& model) { return model.count("diagnosis.liveComponents"); }

  // Before the rows are reordered, while a message can still say where the cell was.
  void checkCells(const Slice& slice) const {
    if (slice.sparse) return requireCells(*slice.sparse, slice.firstRow, options_.hasRealCells());
    const Index run = latentTileRows(context_, mostK_, d_);
    for (Index top = 0; top < slice.x.rows; top += run) {
      context_.stopIfCancelled();
      EncodedCells(slice.x.rowRange(top, std::min(run, slice.x.rows - top)), slice.firstRow + top,
                   options_.hasRealCells());
    }
  }

  Index nextStepRows() const {
    if (!isWarmingUp_ || unheldCells_ > 0) return stepRows();
    return std::max<Index>(rowsSeen_ < leastWarmUpRows_ ? leastWarmUpRows_ - rowsSeen_
                                                        : std::min(rowsSeen_, mostWarmUpRows_ - rowsSeen_),
                           1);
  }

  Index stepRows() const {
    return std::clamp<Index>(
        std::min(optimiser_->statistics.counts.rows, 4 * rememberedRows()) / kStepShare, 16,
        context_.worksByEntries() && d_ > kMostDenseCols ? 1 << 16 : std::max<Index>((1 << 22) / d_, 256));
  }

  // How much the rows say about the average column, which depends on their observed cells and not their
  // number.
  double cellsPerColumn() const {
    const ColumnCounts& counts = optimiser_->statistics.counts;
    const LikelihoodModel& likelihood = modelOf(optimiser_->parameters().likelihood);
    const double cells = sum(
        tabulate(d_, [&](Index j) { return likelihood.effectiveCells(counts.observed[j], counts.sums[j]); }));
    return cells / static_cast<double>(d_);
  }

  bool canEndWarmUp() const {
    // A component that the first fit drops does not come back, so a posterior for the weights waits longer.
    const double perColumn =
        optimiser_->parameters().hasCovariances() ? 2048 : static_cast<double>(leastWarmUpRows_) / 4;
    return optimiser_->statistics.counts.rows >= leastWarmUpRows_ && cellsPerColumn() >= perColumn;
  }

  // Whether the warm-up has seen so much that a model which has learnt nothing deserves a warning.
  bool hasEnoughRowsToWarn() const {
    constexpr double kEnoughCells = 256;
    constexpr Index kEnoughRows = 8192;
    return rowsSeen_ >= leastWarmUpRows_ && (cellsPerColumn() >= kEnoughCells || rowsSeen_ >= kEnoughRows);
  }

  // By what factor the rows grow between fits. Steps serve a posterior poorly while the rows are few, and
  // then a fit costs little.
  double refitRatio() const {
    if (firstEntries_) return 2;
    if (!optimiser_->parameters().hasCovariances()) return 1.5;
    return rowsSeen_ < 256 && summedRows() == 0 ? 1.02 : rowsSeen_ < 4096 ? 1.2 : 1.5;
  }

  // A handful of rows can be separated perfectly, and statistics taken from that would mislead for long. So
  // the first rows are kept, and fitted afresh each time that they have grown. Where a save has
  // left only their sums, stand-ins take their place.
  void warmUp(const OwnedRows& rows) {
    const Index before = rowsSeen_, after = rowsSeen_ += rows.slice().x.rows;
    requireMemory(after);
    firstEntries_ ? firstEntries_->append(*rows.slice().sparse) : appendDense(rows.dense());
    if (firstEntries_ && firstEntries_->entries() >= kMostWarmUpEntries)
      mostWarmUpRows_ = std::max(after, leastRows_);
    if (after < leastRows_) return;
    const bool reachesLimit =
        (before < leastWarmUpRows_ && after >= leastWarmUpRows_) || after >= mostWarmUpRows_;
    if (optimiser_ && !reachesLimit && !passesMilestone(before, after, refitRatio())) return step(rows);

    if (unheldCells_ > 0) {
      step(rows);
      const double newCells = sum(optimiser_->statistics.counts.observed) - unheldCells_;
      if (newCells < kLeastNewShare * unheldCells_ && after < mostWarmUpRows_) return;
    }
    const ModelState fresh = fitFirstRows();
    if (unheldCells_ > 0 ? prefersHeldRowsAlone(fresh) : prefersRefit(fresh, before)) {
      continueFrom(fresh);
      isShortOfMemory_ = fresh.has("diagnosis.isShortOfMemory")
                             ? std::optional(fresh.scalar("diagnosis.isShortOfMemory"))
                             : std::nullopt;
      unheldCells_ = 0;
    } else if (unheldCells_ <= 0) {
      for (StridedSampler sampler(rows.slice(), false); sampler.left() > 0;) step(sampler.take(stepRows()));
    }
    if (after < mostWarmUpRows_ && !canEndWarmUp()) return;
    isWarmingUp_ = false;
    firstRows_ = HostMatrix(0, d_);
    firstEntries_.reset();
  }

  // Stand-ins say less than the rows did, so a fit that relies on them must improve on the model.
  bool prefersRefit(const ModelState& fresh, Index rowsBefore) const {
    if (!optimiser_ || firstRows_.rows >= kLeastNewShare * summedRows()) return true;
    // Steps alone are slow to leave a poor start, so every fourth fit is taken regardless.
    if (passesMilestone(rowsBefore, rowsSeen_, std::pow(refitRatio(), 4))) return true;
    return liveComponents(fresh) > liveComponents(optimiser_->model());
  }

  // Whether a fit of the held rows alone has more components than the model, and enough of each of its
  // columns.
  bool prefersHeldRowsAlone(const ModelState& fresh) const {
    const Vector& known = optimiser_->statistics.counts.observed;
    const Vector held = readStatistics(fresh, readParameters(fresh)).counts.observed;
    for (Index j = 0; j < d_; ++j) {
      if (held[j] < known[j] / 4) return false;
    }
    return liveComponents(fresh) > liveComponents(optimiser_->model());
  }

  // Each summed row gets several stand-ins, so that their sampling noise adds little to that of the rows.
  Index standInCopies() const {
    constexpr Index kMostCopies = 16, kEnoughRows = 8192;
    if (summedRows() == 0) return 1;
    const Index wanted = (kMostCopies * summedRows() + rowsSeen_ - 1) / rowsSeen_;
    return std::clamp<Index>(std::min(kEnoughRows, mostWarmUpRows_) / rowsSeen_, 1, wanted);
  }

  ModelState fitted(const Slice& rows, const LatentOptions& options) const {
    const std::unique_ptr<Task> fit = makeInMemoryFit(context_, {d_, rows.x.rows}, options);
    fit->push(rows);
    while (fit->advance() != Next::finished) context_.stopIfCancelled();
    return fit->result();
  }

  ModelState fitFirstRows() const {
    if (firstEntries_) return fitted(Slice::of(*firstEntries_), options_);
    LatentOptions options = options_;
    options.copies = standInCopies();
    requireMemory(rowsSeen_ * options.copies);
    // Rows of which nothing is left, such as a fit's, count as empty ones.
    HostMatrix cells((rowsSeen_ - summedRows() - firstRows_.rows) * options.copies, d_);
    std::ranges::fill(cells.values, storedMissing_);
    for (Index copy = 0; copy < options.copies; ++copy) cells.appendRows(firstRows_.values);
    std::ranges::replace(cells.values, storedMissing_, std::nan(""));
    if (summedRows() > 0) cells.appendRows(drawStandIns(context_, options_, *sums_, options.copies).values);
    return fitted(OwnedRows(std::move(cells), context_.absent).slice(), options);
  }

  void step(const OwnedRows& rows) {
    // Far below the noise of so few rows.
    constexpr double kTolerance = 1e-3;
    const Parameters& parameters = optimiser_->parameters();
    CellTiles table(context_, d_, latentTileRows(context_, parameters.k(), d_), options_.hasRealCells());
    table.add(ClippedRows(rows.slice(), parameters.limits, Spared::movedColumns).slice());
    PassAccumulator pass(context_, parameters.k(), d_);
    inPrecision(isSingle(context_, parameters), [&]<class T>(T) {
      pass.addAssessed(table, PackedModel<T>(context_, parameters), kTolerance);
    });
    SufficientStatistics& statistics = optimiser_->statistics;
    const Index before = statistics.counts.rows;
    const bool forgets = options_.halfLife > 0;
    // A step's rows are few, so the model would not survive forgetting all the others.
    if (forgets) statistics.decay(std::max(decayOver(table.rows(), options_.halfLife), 0.5));
    blend(statistics, pass.finish(table.counts(parameters.frame)), forgets ? 0 : kRecency);
    optimiser_->update();
    if (before > rememberedRows() || passesMilestone(before, statistics.counts.rows, 1 + 2.0 / kStepShare))
      optimiser_->standardise();
  }

  const Context context_;
  const LatentOptions options_;
  const bool isPartial_;
  const Index d_, mostK_, leastRows_, leastWarmUpRows_;
  Index mostWarmUpRows_;
  const double storedMissing_;
  bool isWarmingUp_ = true;
  // These serve only the warm-up. Its rows are summed up to the last save, and held since.
  Index rowsSeen_ = 0;
  std::optional<RowSums> sums_;
  HostMatrix firstRows_;
  std::optional<SparseMatrix> firstEntries_;
  std::optional<double> isShortOfMemory_;
  // Observed cells that the model knows from a fit, and that are neither summed nor held.
  double unheldCells_ = 0;
  // Absent until there are enough rows for a model.
  std::unique_ptr<OnlineOptimiser> optimiser_;
  WildCell wildest_;
};

}  // namespace

std::unique_ptr<Task> makeStepwiseFit(const Context& context, Shape shape, const LatentOptions& options,
                                      const ModelState* prior, bool isPartial) {
  return std::make_unique<StepwiseFit>(context, shape, goingOnFrom(prior, options), prior, isPartial);
}

}  // namespace pca
