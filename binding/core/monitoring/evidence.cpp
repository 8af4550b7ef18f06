#include "core/monitoring/evidence.h"

#include "core/host_rows.h"
#include "core/latent/apply.h"
#include "core/latent/diagnosis.h"
#include "core/linear/projection.h"
#include "core/linear/residual_spectrum.h"
#include "core/monitoring/left_out.h"
#include "core/monitoring/unlike_shards.h"

namespace pca {
namespace {

bool isLinear(const ModelState& model) { return model.has("whiteningFactors"); }

bool hasUnder(double rowsPerScore, const ModelState& model) {
  return !model.has("mean") || static_cast<double>(model.count("nSamplesSeen") - 2) <
                                   rowsPerScore * static_cast<double>(liveScores(model));
}

// With so few rows for its components, what it says of them holds only for a model of about as many.
bool isImmature(const ModelState& model) { return hasUnder(4, model); }

Context inDoubleOnHost(const Context& context) {
  return {context.host, context.host, Precision::float64, context.memory, context.cancellation};
}

// Each with a weight of 1.
void appendDistances(Task& diagnose, Slice rows, std::vector<Distances>& distances) {
  HostMatrix results(3, rows.x.rows);
  rows.outputs.clear();
  for (Index i = 0; i < results.rows; ++i)
    rows.outputs.push_back({results[i], Element::float64, results.cols, 1});
  diagnose.push(rows);
  for (Index i = 0; i < results.cols; ++i) distances.push_back({results[0][i], results[1][i], 1});
}

void addLatentSample(const Context& context, const ModelState& model, const RowSample& sample,
                     LimitSummary& summary) {
  const double t2 = static_cast<double>(liveScores(model)),
               q = std::pow(latentResidualMoments(model).rootMean, 2);
  if (!std::isnormal(q)) return;
  const auto diagnose =
      makeLatentApply(context, LatentMethod::diagnose, model, nullptr, {.wereFitted = true});
  std::vector<Distances> distances;
  const auto rows = sample.rows();
  const Index tileRows = std::clamp<Index>((1 << 20) / sample.cols(), 1, 512);
  try {
    for (Index top = 0; top < std::ssize(rows); top += tileRows) {
      std::vector<const RowSample::Row*> tile;
      for (Index i = top; i < std::min<Index>(top + tileRows, std::ssize(rows)); ++i)
        tile.push_back(&rows[i]);
      const HostMatrix cells = sample.cellsOf(tile);
      appendDistances(*diagnose, {asRows(cells), 0, true, {}}, distances);
    }
  } catch (const Error& error) {
    // A cell so wild that it overflows was clipped in the fit, and must not fail a save.
    if (error.code != Code::numerical) throw;
    return;
  }
  for (std::size_t i = 0; i < rows.size(); ++i)
    distances[i] = {distances[i].t2 / std::max(t2, 1.0), distances[i].q / q, sample.shareOf(rows[i])};
  summary.add(distances);
}

class SampledFit final : public Task {
 public:
  SampledFit(const Context& context, std::unique_ptr<Task> fit, Shape shape, Sampling sampling,
             std::span<const ModelState* const> models)
      : context_(context), fit_(std::move(fit)), shape_(shape), sampling_(std::move(sampling)) {
    follow(models);
  }

  Index blockRows() const override { return fit_->blockRows(); }
  bool takesWholeBatches() const override { return fit_->takesWholeBatches(); }
  Index shortestTail() const override { return fit_->shortestTail(); }
  std::optional<Element> uploadsAs(Element given) const override { return fit_->uploadsAs(given); }
  Index iterationsDone() const override { return fit_->iterationsDone(); }

  void push(const Slice& slice) override {
    fit_->push(slice);
    if (!isFirstPass_) return;
    sample_->add(slice);
    if (!sampling_.intake.isMeasuredAtOnce) return;
    const ModelState measured = withoutSample(context_, result());
    follow(std::array{&measured});
  }

  Next advance() override {
    isFirstPass_ = false;
    return fit_->advance();
  }

  ModelState result() override {
    ModelState model = fit_->result();
    summary_.decay(sample_->decay());
    sample_->finish(fadeEarlyRows());
    moments_.rows *= sample_->decay();
    model.set(LimitSummary::kFitted, summary_.flattened());
    if (hasUnlikeShards_) model.set(LimitSummary::kOfUnlikeShards, 1.0);
    if (!hasRowSummary(model)) moments_.saveTo(model);
    if (sample_->rows().empty()) return model;
    if (model.has("mean")) {
      model.sample = sample_;
    } else if (sampling_.withAttributes) {
      ModelState whole = sampling_.withAttributes(model);
      if (!whole.has("mean") || isImmature(whole)) return model;
      whole.takeAll("limits.", model);
      whole.sample = sample_;
      model.takeAll("limits.", withoutSample(context_, std::move(whole)));
    }
    return model;
  }

 private:
  void follow(std::span<const ModelState* const> models) {
    summary_ = {};
    moments_ = {};
    Index rows = 0;
    hasUnlikeShards_ = models.size() > 1 && areUnlike(models, shape_.cols);
    for (const ModelState* model : models) {
      hasUnlikeShards_ |= model->has(LimitSummary::kOfUnlikeShards);
      rows += model->count("nSamplesSeen");
      const bool misleads = models.size() > 1 ? isImmature(*model) : hasUnder(kLeastRowsPerScore, *model);
      if (misleads && model->has("mean")) continue;
      const ModelState measured = withoutSample(context_, *model);
      summary_.add(LimitSummary::savedIn(measured, LimitSummary::kFitted));
      moments_.add(ResidualMoments::savedIn(measured));
    }
    // A shard without attributes may still have a summary.
    const bool isEarly = models.size() == 1 && isImmature(*models[0]) &&
                         (models[0]->has("mean") || summary_[LimitSummary::kWeight] == 0);
    earlyRows_ = isEarly ? static_cast<double>(rows) : 0;
    sample_ = std::make_shared<RowSample>(shape_, context_.absent, sampling_.intake, rows,
                                          summary_[LimitSummary::kWeight]);
  }

  // What an immature model said gives way as the rows grow. Gives the weight that the new rows inherit.
  double fadeEarlyRows() {
    if (earlyRows_ == 0) return 0;
    summary_.decay(std::pow(earlyRows_ / (earlyRows_ + static_cast<double>(sample_->rowsAdded())), 4));
    return std::max(earlyRows_ * sample_->decay() - summary_[LimitSummary::kWeight], 0.0);
  }

  // With fewer, nearly every row makes a component of its own.
  static constexpr double kLeastRowsPerScore = 1.25;

  const Context context_;
  const std::unique_ptr<Task> fit_;
  const Shape shape_;
  const Sampling sampling_;
  // Of the rows before this update.
  LimitSummary summary_;
  ResidualMoments moments_;
  // Their number, if their model was immature.
  double earlyRows_ = 0;
  std::shared_ptr<RowSample> sample_;
  bool isFirstPass_ = true, hasUnlikeShards_ = false;
};

class Measurement final : public Task {
 public:
  Measurement(const Context& context, const ModelState& model, Shape shape, Intake intake)
      : context_(context),
        model_(model),
        sample_(std::make_shared<RowSample>(shape, context.absent, intake)) {}

  Index blockRows() const override { return 1; }

  void push(const Slice& slice) override {
    requireWidth(slice, sample_->cols());
    sample_->add(slice);
  }

  ModelState result() override {
    ModelState summary;
    summary.set(LimitSummary::kFitted, summaryOfSample(context_, std::move(model_), sample_));
    return summary;
  }

 private:
  const Context context_;
  ModelState model_;
  const std::shared_ptr<RowSample> sample_;
};

class Calibration final : public Task {
 public:
  Calibration(const Context& context, const ModelState& model) : model_(model) {
    diagnose_ = isLinear(model_) ? makeLinearApply(context, LinearMethod::diagnose, model_, {})
                                 : makeLatentApply(context, LatentMethod::diagnose, model_);
  }

  Index blockRows() const override { return diagnose_->blockRows(); }
  std::optional<Element> uploadsAs(Element given) const override { return diagnose_->uploadsAs(given); }

  void push(const Slice& slice) override {
    constexpr Index kBatchRows = 1 << 16;
    appendDistances(*diagnose_, slice, pending_);
    for (; std::ssize(pending_) >= kBatchRows;
         pending_.erase(pending_.begin(), pending_.begin() + kBatchRows))
      take(std::span(pending_).first(kBatchRows));
  }

  ModelState result() override {
    take(pending_);
    if (summary_[LimitSummary::kWeight] < kLeastLimitRows) {
      throw Error(Code::invalidInput,
                  text("calibrate needs at least ", kLeastLimitRows, " rows, but got ",
                       summary_[LimitSummary::kWeight], ". A thousand give good limits."));
    }
    model_.set(LimitSummary::kCalibrated, summary_.flattened());
    return std::move(model_);
  }

 private:
  // The bins are finest near 1, so the first rows' medians are the units.
  void take(std::span<Distances> rows) {
    for (const auto& [field, member] :
         {std::pair(LimitSummary::kT2Unit, &Distances::t2), std::pair(LimitSummary::kQUnit, &Distances::q)}) {
      double& unit = summary_[field];
      const Vector values =
          tabulate(std::ssize(rows), [&, member = member](Index i) { return rows[i].*member; });
      if (unit == 0) unit = std::max(median(values), 1e-6 * largestMagnitude(values));
      for (Distances& row : rows) row.*member = unit > 0 ? row.*member / unit : 0;
    }
    summary_.add(rows);
  }

  ModelState model_;
  std::unique_ptr<Task> diagnose_;
  LimitSummary summary_;
  std::vector<Distances> pending_;
};

}  // namespace

ModelState withoutSample(const Context& context, ModelState model) {
  const std::shared_ptr<const RowSample> sample = std::exchange(model.sample, nullptr);
  if (!sample) return model;
  LimitSummary summary = LimitSummary::savedIn(model, LimitSummary::kFitted);
  if (isLinear(model)) {
    ResidualMoments moments = ResidualMoments::savedIn(model);
    moments.add(addLeftOut(inDoubleOnHost(context), model, *sample, summary));
    if (!hasRowSummary(model)) moments.saveTo(model);
  } else {
    addLatentSample(inDoubleOnHost(context), model, *sample, summary);
  }
  model.set(LimitSummary::kFitted, summary.flattened());
  return model;
}

Vector summaryOfSample(const Context& context, ModelState model, const std::shared_ptr<RowSample>& sample) {
  sample->finish();
  model.set(LimitSummary::kFitted, LimitSummary().flattened());
  model.sample = sample;
  return withoutSample(context, std::move(model)).unchecked(LimitSummary::kFitted).values;
}

std::unique_ptr<Task> withRowSample(const Context& context, std::unique_ptr<Task> fit, Shape shape,
                                    Sampling sampling, std::span<const ModelState* const> models) {
  return std::make_unique<SampledFit>(context, std::move(fit), shape, std::move(sampling), models);
}

std::unique_ptr<Task> makeMeasurement(const Context& context, const ModelState& model, Shape shape,
                                      Intake intake) {
  return std::make_unique<Measurement>(context, model, shape, intake);
}

std::unique_ptr<Task> makeCalibration(const Context& context, const ModelState& model) {
  return std::make_unique<Calibration>(context, model);
}

}  // namespace pca
