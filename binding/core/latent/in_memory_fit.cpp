#include "core/latent/arithmetic.h"
#include "core/latent/fits.h"
#include "core/latent/held_rows.h"
#include "core/latent/start.h"

namespace pca {
namespace {

class InMemoryFit final : public HeldRows {
 public:
  using HeldRows::HeldRows;

  Next advance() override {
    if (!optimiser_) {
      const StartingPoint start = startingPoint(context_, options_, table_);
      wildest_ = start.wildest;
      optimiser_ = fitFromFewer(start);
      if (!optimiser_) optimiser_ = makeOptimiser(context_, options_, start.parameters);
      optimiser_->requireMemoryFor = [this](Index k) { requireMemory(table_.rows(), table_.bytes(), k); };
      return next();
    }
    const Trial& trial = optimiser_->trial();
    if (!keepsMoments()) {
      optimiser_->take(passFromPrior(trial.parameters));
      return next();
    }
    const bool isDrawn = !trial.parameters.drawPeriods.empty();
    const bool isAccepted = optimiser_->take(perCopy(inPrecision(followArithmetic(trial), [&]<class T>(T) {
      return isDrawn ? passFromNatural<T>(trial) : passFromKept<T>(trial);
    })));
    if (isAccepted && !isDrawn) keepPassMoments();
    return next();
  }

  Index iterationsDone() const override { return optimiser_ ? optimiser_->iterations() : 0; }

  ModelState result() override {
    const Trial best = optimiser_->conclude();
    ModelState state =
        optimiser_->model(keepsMoments() ? perCopy(assess(best)) : passFromPrior(best.parameters));
    wildest_.saveTo(state);
    return state;
  }

 private:
  // Whether the pass is in single precision, which a fit leaves for good once its weights are too large.
  bool followArithmetic(const Trial& trial) {
    const Index k = trial.parameters.k();
    const bool staysSingle = isSingle_.value_or(true) && isSingle(context_, trial.parameters);
    if (std::exchange(isSingle_, staysSingle) != staysSingle || k > heldK_) dropMoments();
    heldK_ = k;
    return staysSingle;
  }

  SufficientStatistics assess(const Trial& best) {
    PassAccumulator pass(context_, best.parameters.k(), d_);
    inPrecision(followArithmetic(best), [&]<class T>(T) {
      if (std::is_same_v<T, double> && assessFromSingle(best, pass)) return;
      const PackedModel<T> model(context_, best.parameters);
      const double tolerance = PassAccumulator::finalTolerance(best.parameters);
      if (!best.forKeptMoments || kept_.empty()) return pass.addAssessed(table_, model, tolerance);
      const SiteForms<T> forKeptMoments(context_, *best.forKeptMoments);
      pass.addAssessedBy(table_, model,
                         [&](Backend& lane, TileInference<T>& inference, Index tile, const TileCells& cells) {
                           // One step carries the kept moments into the canonical coordinates.
                           const auto moments = inference.prior(cells.rows);
                           setSitesFromKept(lane, inference, tile, cells, forKeptMoments);
                           inference.infer(model, moments);
                           return inference.converge(cells, model, moments, tolerance);
                         });
    });
    return pass.finish(table_.counts({}));
  }

  // Under a lower bound the rows take a dozen steps to settle, which can be most of a fit. Those in single
  // precision take half as long, and only the last must be in double. False where that does not apply.
  bool assessFromSingle(const Trial& best, PassAccumulator& pass) const {
    // The weights' squares bound the condition number of a row's posterior.
    constexpr double kMostSquares = 1e6;
    constexpr double kSlowestRowTolerance = 1e-5;
    const Parameters& parameters = best.parameters;
    if (modelOf(parameters.likelihood).traits.sites != SiteAccuracy::lowerBound || context_.worksByEntries())
      return false;
    const Parameters& kept = best.forKeptMoments.value();
    if (dot(parameters.v.values, parameters.v.values) + dot(kept.v.values, kept.v.values) > kMostSquares)
      return false;
    const PackedModel<float> model(context_, parameters);
    const SiteForms<float> forKeptMoments(context_, kept);
    const PackedModel<double> inDouble(context_, parameters);
    pass.addAssessedBy(
        table_, inDouble,
        [&](Backend& lane, TileInference<double>& inference, Index tile, const TileCells& cells) {
          TileInference<float> single(context_, lane, model.k, d_, cells.rows);
          const DeviceArray<float> start(lane, packedSize(model.k + 1), cells.rows);
          lane.float32().round(momentsOf<double>(kept_[tile].read(lane), tile, model.k), start);
          single.setSites(cells, start, forKeptMoments);
          single.infer(model, start);
          const auto moments = inference.prior(cells.rows);
          lane.zero(asBytes(moments));
          lane.float32().accumulate(
              single.converge(cells, model, start, kSlowestRowTolerance, Settling::together), moments);
          return inference.converge(cells, inDouble, moments, kSlowestRowTolerance);
        });
    return true;
  }

  Next next() const { return optimiser_->finished() ? Next::finished : Next::iteration; }

  // Time grows with k^2, so where most of the start's directions look like noise, "auto" first tries without
  // them. Gaps can hide real ones there, so that fit is kept only once it has dropped components to spare.
  std::unique_ptr<Optimiser> fitFromFewer(const StartingPoint& start) const {
    constexpr Index kSpare = 4, kLeastDropped = 2, kMostIterations = 40;
    const Index most = start.parameters.k(), k = start.prominent + kSpare;
    if (!options_.choosesComponents || 2 * k > most ||
        2 * most > std::min(d_, table_.rows() / options_.copies))
      return nullptr;
    Parameters fewer = start.parameters;
    fewer.v = topLeft(fewer.v, k, d_);
    fewer.v.appendRows(start.parameters.v.row(most));
    std::unique_ptr<Optimiser> optimiser = makeOptimiser(context_, options_, fewer);
    while (!optimiser->finished() && optimiser->iterations() < kMostIterations) {
      const Parameters& trial = optimiser->trial().parameters;
      const bool hasDropped = trial.k() <= k - kLeastDropped;
      if (optimiser->take(passFromPrior(trial)) && hasDropped) return optimiser;
    }
    return nullptr;
  }

  SufficientStatistics passFromPrior(const Parameters& parameters) const {
    PassAccumulator pass(context_, parameters.k(), d_);
    inPrecision(isSingle(context_, parameters),
                [&]<class T>(T) { pass.addConverged(table_, PackedModel<T>(context_, parameters)); });
    return perCopy(pass.finish(table_.counts(parameters.frame)));
  }

  SufficientStatistics perCopy(SufficientStatistics statistics) const {
    statistics.divideBy(options_.copies);
    return statistics;
  }

  template <class T>
  SufficientStatistics passFromKept(const Trial& trial) {
    const bool settlesRows = trial.settlesRows || (kept_.empty() && trial.parameters.hasCovariances());
    // At the start the weights have far to go, and rows that are nearly settled serve as well.
    const bool isStart = !trial.parameters.hasCovariances() &&
                         weightTreatmentFor(options_.likelihood) == WeightTreatment::posterior;
    const double tolerance = isStart ? 0.05 : PassAccumulator::kSettledTolerance;
    const PackedModel<T> model(context_, trial.parameters);
    std::optional<SiteForms<T>> forKeptMoments;
    if (trial.forKeptMoments) forKeptMoments.emplace(context_, *trial.forKeptMoments);
    const SiteForms<T>& forms = forKeptMoments ? *forKeptMoments : static_cast<const SiteForms<T>&>(model);
    return takePass<T>(
        model, forms,
        [&](Backend& lane, TileInference<T>& inference, const TileCells& cells, DeviceView<T> moments) {
          if (!settlesRows) return inference.evaluate(cells, model, moments);
          lane.copy(asBytes(inference.converge(cells, model, moments, tolerance)), asBytes(moments));
        });
  }

  // No bound checks a pass that draws its zeros, so each row checks its own step. For that it keeps its
  // natural parameters, in the place of its moments.
  template <class T>
  SufficientStatistics passFromNatural(const Trial& trial) {
    const PackedModel<T> model(context_, trial.parameters);
    const bool startsAfresh = trial.settlesRows || kept_.empty();
    makeRoom<T>(kept_, model.k);
    PassAccumulator pass(context_, model.k, d_);
    pass.add<T>(table_, [&](Backend& lane, TileInference<T>& inference, Index tile, const TileCells& cells,
                            PartialStatistics& partial) {
      const SpillableBuffer::Visit visit = kept_[tile].read(lane);
      const auto natural = momentsOf<T>(visit, tile, model.k);
      if (startsAfresh) lane.zero(asBytes(natural));
      const Settling settling = startsAfresh ? Settling::eachAlone : Settling::afterOneMove;
      inference.addStatistics(
          inference.ascend(cells, model, natural, PassAccumulator::kDrawnTolerance, settling), partial);
      kept_[tile].keep(lane, visit);
    });
    return pass.finish(table_.counts({}));
  }

  std::unique_ptr<Optimiser> optimiser_;
  WildCell wildest_;
  // Of the kept moments.
  std::optional<bool> isSingle_;
  Index heldK_ = 0;
};

}  // namespace

std::unique_ptr<Task> makeInMemoryFit(const Context& context, Shape shape, const LatentOptions& options) {
  return std::make_unique<InMemoryFit>(context, shape, options);
}

}  // namespace pca
