#include "core/latent/fits.h"
#include "core/latent/held_rows.h"
#include "core/latent/start.h"

namespace pca {
namespace {

template <class T>
class InMemoryFit final : public HeldRows<T> {
  using Base = HeldRows<T>;
  using Base::backend_, Base::context_, Base::d_, Base::options_, Base::table_;

 public:
  using Base::Base;

  Next advance() override {
    if (!optimiser_) {
      const StartingPoint start = startingPoint(context_, options_, table_);
      this->requireMemory(table_.rows(), table_.bytes(), start.parameters.likelihood);
      optimiser_ = fitFromFewer(start);
      if (optimiser_) return next();
      optimiser_ = makeOptimiser(context_, options_, start.parameters);
    }
    const Trial& trial = optimiser_->trial();
    if (!Base::keepsMoments(trial.parameters.likelihood)) {
      optimiser_->take(passFromPrior(trial.parameters));
    } else if (optimiser_->take(perCopy(passFromKept(trial)))) {
      this->keepPassMoments();
    }
    return next();
  }

  Index iterationsDone() const override { return optimiser_ ? optimiser_->iterations() : 0; }

  ModelState result() override {
    const Trial best = optimiser_->conclude();
    if (!Base::keepsMoments(best.parameters.likelihood))
      return optimiser_->model(passFromPrior(best.parameters));
    PassAccumulator pass(context_, best.parameters.k(), d_);
    if (!assessFromSingle(best, pass)) assess(best, pass);
    return optimiser_->model(perCopy(pass.finish(table_.counts({}))));
  }

 private:
  void assess(const Trial& best, PassAccumulator& pass) const {
    const PackedModel<T> model(context_, best.parameters);
    const SiteForms<T> forKeptMoments(context_, best.forKeptMoments.value());
    pass.addAssessed(table_, model, PassAccumulator::finalTolerance(best.parameters),
                     [&](Backend& lane, TileInference<T>& inference, Index tile, const TileCells& cells) {
                       // One step carries the kept moments into the canonical coordinates.
                       const auto moments = inference.prior(cells.rows);
                       this->setSitesFromKept(lane, inference, tile, cells, forKeptMoments);
                       inference.infer(model, moments);
                       return moments;
                     });
  }

  // Under a lower bound the rows take a dozen steps to settle, which can be most of a fit. Those in single
  // precision take half as long, and only the last must be in double. False where that does not apply.
  bool assessFromSingle(const Trial& best, PassAccumulator& pass) const {
    if constexpr (std::is_same_v<T, double>) {
      // The weights' squares bound the condition number of a row's posterior.
      constexpr double kMostSquares = 1e6;
      constexpr double kSlowestRowTolerance = 1e-5;
      const Parameters &parameters = best.parameters, &kept = best.forKeptMoments.value();
      if (modelOf(parameters.likelihood).traits.sites != SiteAccuracy::lowerBound ||
          context_.worksByEntries() ||
          dot(parameters.v.values, parameters.v.values) + dot(kept.v.values, kept.v.values) > kMostSquares)
        return false;
      const PackedModel<float> model(context_, parameters);
      const SiteForms<float> forKeptMoments(context_, kept);
      pass.addAssessed(
          table_, PackedModel<double>(context_, parameters), kSlowestRowTolerance,
          [&](Backend& lane, TileInference<double>& inference, Index tile, const TileCells& cells) {
            TileInference<float> single(context_, lane, model.k, d_, cells.rows);
            const DeviceArray<float> start(lane, packedSize(model.k + 1), cells.rows);
            lane.float32().round(this->momentsOf(this->kept_[tile].read(lane), tile, model.k), start);
            single.setSites(cells, start, forKeptMoments);
            single.infer(model, start);
            const auto moments = inference.prior(cells.rows);
            lane.zero(asBytes(moments));
            lane.float32().accumulate(
                single.converge(cells, model, start, kSlowestRowTolerance, Settling::together), moments);
            return moments;
          });
      return true;
    }
    return false;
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
    pass.addConverged(table_, PackedModel<T>(context_, parameters));
    return perCopy(pass.finish(table_.counts(parameters.frame)));
  }

  SufficientStatistics perCopy(SufficientStatistics statistics) const {
    statistics.divideBy(options_.copies);
    return statistics;
  }

  SufficientStatistics passFromKept(const Trial& trial) {
    const PackedModel<T> model(context_, trial.parameters);
    std::optional<SiteForms<T>> forKeptMoments;
    if (trial.forKeptMoments) forKeptMoments.emplace(context_, *trial.forKeptMoments);
    const SiteForms<T>& forms = forKeptMoments ? *forKeptMoments : static_cast<const SiteForms<T>&>(model);
    return this->takePass(
        model, forms,
        [&](Backend& lane, TileInference<T>& inference, const TileCells& cells, DeviceView<T> moments) {
          if (!trial.settlesRows) return inference.evaluate(cells, model, moments);
          lane.copy(asBytes(inference.converge(cells, model, moments, PassAccumulator::kSettledTolerance)),
                    asBytes(moments));
        });
  }

  std::unique_ptr<Optimiser> optimiser_;
};

}  // namespace

std::unique_ptr<Task> makeInMemoryFit(const Context& context, Shape shape, const LatentOptions& options) {
  return inPrecision<InMemoryFit>(context, shape, options);
}

}  // namespace pca
