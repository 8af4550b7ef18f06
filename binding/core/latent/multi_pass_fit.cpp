// The fit that holds no rows, and its parts for when the rows are on other machines.
#include <variant>

#include "core/latent/arithmetic.h"
#include "core/latent/fits.h"
#include "core/latent/optimiser.h"
#include "core/latent/pass.h"
#include "core/latent/start.h"
#include "core/latent/tensors.h"
#include "core/monitoring/evidence.h"

namespace pca {
namespace {

// Adds up one requested pass, a block of rows at a time.
class StreamedPass : public Task {
 public:
  StreamedPass(const Context& context, const PassRequest& request, Index tileRows)
      : context_(context),
        assess_(request.assess),
        tolerance_(assess_ || !request.parameters.drawPeriods.empty()
                       ? PassAccumulator::finalTolerance(request.parameters)
                       : PassAccumulator::kSettledTolerance),
        frame_(request.parameters.frame),
        limits_(request.parameters.limits),
        model_(inPrecision(isSingle(context, request.parameters),
                           [&]<class T>(T) { return Model(PackedModel<T>(context, request.parameters)); })),
        table_(context, request.parameters.cols(), tileRows, request.parameters.hasRealCells()),
        pass_(context, request.parameters.k(), table_.cols()) {}

  Index blockRows() const override { return latentBlockRows(context_, table_.cols(), table_.tileRows()); }

  void push(const Slice& slice) override {
    for (Index top = 0; top < slice.x.rows; top += blockRows()) {
      const Index rows = std::min(blockRows(), slice.x.rows - top);
      table_.add(ClippedRows(slice.rowRange(top, rows), limits_, Spared::movedColumns).slice());
      add(table_);
      table_.dropTiles();
    }
  }

  // For rows that the caller holds, and counts.
  void add(const CellTiles& table) {
    std::visit(
        [&](const auto& model) {
          assess_ ? pass_.addAssessed(table, model, tolerance_)
                  : pass_.addConverged(table, model, tolerance_);
        },
        model_);
  }

  SufficientStatistics finish(const CellTiles* held = nullptr) {
    ColumnCounts counts = table_.counts(frame_);
    if (held) counts.add(held->counts(frame_));
    return pass_.finish(std::move(counts));
  }

  ModelState result() override {
    ModelState state;
    state.set("statistics", finish().flattened());
    return state;
  }

 private:
  using Model = std::variant<PackedModel<double>, PackedModel<float>>;

  const Context context_;
  const bool assess_;
  const double tolerance_;
  const ColumnFrame frame_;
  const CellLimits limits_;
  const Model model_;
  CellTiles table_;
  PassAccumulator pass_;
};

bool measuresLimits(const PassRequest& request) {
  return request.assess && request.parameters.hasRealCells();
}

// A shard's last pass, which also measures a sample of its rows by the finished model.
class LastShardPass final : public StreamedPass {
 public:
  LastShardPass(const Context& context, Shape shape, const LatentOptions& options, const PassRequest& request,
                Index tileRows)
      : StreamedPass(context, request, tileRows),
        context_(context),
        options_(options),
        parameters_(request.parameters),
        sample_(std::make_shared<RowSample>(shape, context.absent)) {}

  void push(const Slice& slice) override {
    StreamedPass::push(slice);
    sample_->add(slice);
  }

  ModelState result() override {
    const SufficientStatistics statistics = finish();
    ModelState model =
        modelOf(parameters_.likelihood).tensors(context_, options_, parameters_, statistics, parameters_.k());
    model.set("weightCovariances", parameters_.covariances);
    // The shard's own deviations are not the model's, but the fit's units are.
    if (options_.scale) model.set("scale", parameters_.frame.units);
    Vector values = summaryOfSample(context_, std::move(model), sample_);
    std::ranges::copy(statistics.flattened(), std::back_inserter(values));
    ModelState state;
    state.set("statistics", std::move(values));
    return state;
  }

 private:
  const Context context_;
  const LatentOptions options_;
  const Parameters parameters_;
  const std::shared_ptr<RowSample> sample_;
};

// Which pass comes next: one for each iteration, then one that assesses the result.
class PassSchedule {
 public:
  PassSchedule(const Context& context, const LatentOptions& options, const Parameters& start)
      : request_{start, false} {
    requireLatentMemory(context, start.k(), start.cols(), 0, start.likelihood);
    optimiser_ = makeOptimiser(context, options, start);
    optimiser_->requireMemoryFor = [context, d = start.cols(), likelihood = start.likelihood](Index k) {
      requireLatentMemory(context, k, d, 0, likelihood);
    };
  }

  const PassRequest& request() const { return request_; }
  Index iterations() const { return optimiser_->iterations(); }
  std::optional<ModelState>& model() { return model_; }

  void take(SufficientStatistics statistics) {
    if (request_.assess) {
      model_ = optimiser_->model(statistics);
      return;
    }
    optimiser_->take(std::move(statistics));
    request_.assess = optimiser_->finished();
    request_.parameters =
        request_.assess ? optimiser_->conclude().parameters : optimiser_->trial().parameters;
  }

 private:
  std::unique_ptr<Optimiser> optimiser_;
  PassRequest request_;
  std::optional<ModelState> model_;
};

class MultiPassFit final : public Task {
 public:
  MultiPassFit(const Context& context, Shape shape, const LatentOptions& options)
      : context_(context), options_(options), d_(shape.cols), mostK_(options.mostComponents(d_)) {
    requireLatentMemory(context, mostK_, d_, 8.0 * static_cast<double>(kStartCells), options.likelihood);
    tileRows_ = latentTileRows(context, mostK_, d_);
    firstRows_.emplace(context, d_, tileRows_, options.hasRealCells()).startSample();
  }

  Index blockRows() const override { return latentBlockRows(context_, d_, tileRows_); }

  void push(const Slice& slice) override {
    for (Index top = 0; top < slice.x.rows; top += blockRows()) {
      const Slice block = slice.rowRange(top, std::min(blockRows(), slice.x.rows - top));
      if (schedule_) {
        if (schedule_->request().assess) schedule_->request().parameters.limits.findWildest(block, wildest_);
        pass_->push(block);
      } else {
        firstRows_->add(block);
        if (canStart()) start();
      }
    }
  }

  Next advance() override {
    if (!schedule_) start();
    schedule_->take(pass_->finish(firstRows_ ? &*firstRows_ : nullptr));
    firstRows_.reset();
    if (schedule_->model()) return Next::finished;
    pass_.emplace(context_, schedule_->request(), tileRows_);
    return Next::pass;
  }

  Index iterationsDone() const override { return schedule_ ? schedule_->iterations() : 0; }

  ModelState result() override {
    wildest_.saveTo(schedule_->model().value());
    return std::move(*schedule_->model());
  }

 private:
  // The start is made from the first rows, which wait until there are this many cells. Sparse rows wait
  // until they take as much room, as so many of their cells might hold next to nothing.
  static constexpr Index kStartCells = 1 << 22;

  bool canStart() const {
    const Index rows = firstRows_->rows();
    return rows >= 2 * mostK_ &&
           (context_.isSparse() ? firstRows_->bytes() >= 8 * kStartCells : rows >= kStartCells / d_);
  }

  void start() {
    schedule_.emplace(context_, options_, startingPoint(context_, options_, *firstRows_).parameters);
    pass_.emplace(context_, schedule_->request(), tileRows_);
    pass_->add(*firstRows_);
    firstRows_->dropTiles();
  }

  const Context context_;
  const LatentOptions options_;
  const Index d_, mostK_;
  // It stays the same when components are dropped, since the caller's slices are cut to it.
  Index tileRows_;
  std::optional<CellTiles> firstRows_;
  std::optional<PassSchedule> schedule_;
  std::optional<StreamedPass> pass_;
  WildCell wildest_;
};

class ClusterStart final : public Task {
 public:
  ClusterStart(const Context& context, Shape shape, const LatentOptions& options)
      : context_(context), options_(options) {
    const Index k = options.mostComponents(shape.cols);
    requireLatentMemory(context, k, shape.cols,
                        context.isSparse() ? 0 : 8.0 * static_cast<double>(shape.rows * shape.cols),
                        options.likelihood);
    sample_.emplace(context, shape.cols, latentTileRows(context, k, shape.cols), options.hasRealCells())
        .startSample();
  }

  Index blockRows() const override { return latentBlockRows(context_, sample_->cols(), sample_->tileRows()); }
  void push(const Slice& slice) override { sample_->add(slice); }

  ModelState result() override {
    Parameters start = startingPoint(context_, options_, *sample_).parameters;
    if (weightTreatmentFor(start.likelihood) == WeightTreatment::pointEstimates) start = afterOneStep(start);
    ModelState state;
    state.set("request", PassRequest{start, false}.flattened());
    return state;
  }

 private:
  // It spares the cluster a pass. More would overfit the sample of a wide table.
  Parameters afterOneStep(const Parameters& start) const {
    const std::unique_ptr<Optimiser> optimiser = makeOptimiser(context_, options_, start);
    PassAccumulator pass(context_, start.k(), start.cols());
    inPrecision(isSingle(context_, start),
                [&]<class T>(T) { pass.addOneStep(*sample_, PackedModel<T>(context_, start)); });
    optimiser->take(pass.finish(sample_->counts({})));
    return optimiser->conclude().parameters;
  }

  const Context context_;
  const LatentOptions options_;
  std::optional<CellTiles> sample_;
};

class LatentCoordinator final : public Coordinator {
 public:
  LatentCoordinator(const Context& context, Index d, const LatentOptions& options)
      : context_(context), d_(d), options_(options) {}

  Vector step(std::span<const double> given) override {
    if (schedule_) {
      const Index prefix =
          std::min(measuresLimits(schedule_->request()) ? LimitSummary::kSize : 0, Index(given.size()));
      schedule_->take(
          {schedule_->request().parameters.k(), d_, options_.hasRealCells(), given.subspan(prefix)});
      if (prefix > 0)
        schedule_->model()->set(LimitSummary::kFitted, LimitSummary(given.first(prefix)).flattened());
    } else if (options_.start == LatentOptions::Start::given) {
      schedule_.emplace(context_, options_, Parameters{options_.likelihood, options_.givenStart});
    } else {
      schedule_.emplace(context_, options_, PassRequest::fromFlattened(given, d_).parameters);
    }
    return schedule_->model() ? Vector() : schedule_->request().flattened();
  }

  Index iterationsDone() const override { return schedule_ ? schedule_->iterations() : 0; }
  ModelState result() override { return std::move(schedule_.value().model().value()); }

 private:
  const Context context_;
  const Index d_;
  const LatentOptions options_;
  std::optional<PassSchedule> schedule_;
};

}  // namespace

std::unique_ptr<Task> makeMultiPassFit(const Context& context, Shape shape, const LatentOptions& options) {
  return std::make_unique<MultiPassFit>(context, shape, options);
}

std::unique_ptr<Task> makeClusterStart(const Context& context, Shape shape, const LatentOptions& options) {
  return std::make_unique<ClusterStart>(context, shape, options);
}

std::unique_ptr<Task> makeShardPass(const Context& context, Shape shape, const LatentOptions& options,
                                    std::span<const double> values) {
  const PassRequest request = PassRequest::fromFlattened(values, shape.cols);
  const Index k = request.parameters.k();
  requireLatentMemory(context, k, shape.cols, 0, {});
  const Index tileRows = latentTileRows(context, k, shape.cols);
  if (measuresLimits(request))
    return std::make_unique<LastShardPass>(context, shape, options, request, tileRows);
  return std::make_unique<StreamedPass>(context, request, tileRows);
}

std::unique_ptr<Coordinator> makeLatentCoordinator(const Context& context, Shape shape,
                                                   const LatentOptions& options) {
  requireLatentMemory(context, options.mostComponents(shape.cols), shape.cols, 0, options.likelihood);
  return std::make_unique<LatentCoordinator>(context, shape.cols, options);
}

}  // namespace pca
