#include "runtime/task_factory.h"

#include "core/latent/arithmetic.h"
#include "core/latent/effort.h"
#include "core/latent/fits.h"
#include "core/latent/selection.h"
#include "core/linear/effort.h"
#include "core/linear/recall.h"
#include "core/monitoring/evidence.h"
#include "core/schema.h"
#include "runtime/derivations.h"
#include "runtime/task_options.h"

namespace pca {
namespace {

std::unique_ptr<Task> pcaFit(const Context& context, const Settings& settings, Models models) {
  const Shape shape = shapeOf(settings);
  PcaOptions options = pcaOptions(settings, context.isSparse());
  auto fit = makePcaFit(context, shape, options, models);
  Sampling sampling{{options.halfLife, options.slicesAreBatches ? 0 : 1}};
  if (!std::exchange(options.decompose, true)) {
    sampling.withAttributes = [=](const ModelState& shard) {
      const auto whole = makePcaFit(context.withDenseRows(), {shape.cols}, options, std::array{&shard});
      whole->advance();
      return whole->result();
    };
  }
  return withRowSample(context, std::move(fit), shape, std::move(sampling), models);
}

std::unique_ptr<Task> incrementalFit(const Context& context, const Settings& settings, Models models) {
  const IncrementalOptions options = incrementalOptions(settings);
  const Shape shape = shapeOf(settings);
  // Copies of even a few such rows would raise the peak of a partialFit by a batch.
  const bool isVeryWideBatch = shape.cols > 1 << 15 && options.batchSize == 0 && !context.isSparse();
  return withRowSample(context, makeIncrementalFit(context, shape, options, models), shape,
                       {{options.halfLife, options.batchSize, true, isVeryWideBatch}}, models);
}

template <auto make>
std::unique_ptr<Task> latentTask(const Context& context, const Settings& settings, Models) {
  const LatentOptions options = latentOptions(settings);
  const Shape shape = shapeOf(settings);
  return make(skippingZeros(context, options.likelihood, shape.cols), shape, options);
}

std::unique_ptr<Task> latentStepwise(const Context& context, const Settings& settings, Models models) {
  return makeStepwiseFit(context, shapeOf(settings), latentOptions(settings),
                         models.empty() ? nullptr : models[0], settings.flag("partial"));
}

// Only real cells can be diagnosed.
template <auto make>
std::unique_ptr<Task> latentFit(const Context& context, const Settings& settings, Models models) {
  const LatentOptions options = latentOptions(settings);
  auto fit = make(context, settings, models);
  if (!options.hasRealCells()) return fit;
  return withRowSample(context, std::move(fit), shapeOf(settings), {{options.halfLife}}, models);
}

std::unique_ptr<Task> latentPass(const Context& context, const Settings& settings, Models) {
  const Shape shape = shapeOf(settings);
  const LatentOptions options = sharedLatentOptions(settings);
  return makeShardPass(skippingZeros(context, options.likelihood, shape.cols), shape, options,
                       settings.vector("request"));
}

std::unique_ptr<Task> latentSelection(const Context& context, const Settings& settings, Models) {
  const Vector& candidates = settings.vector("candidates");
  return makeSelection(context, shapeOf(settings), sharedLatentOptions(settings),
                       {candidates.begin(), candidates.end()});
}

LinearMethod linearMethod(const Settings& settings) {
  using enum LinearMethod;
  return settings.choice<LinearMethod>("method", {{"transform", transform},
                                                  {"int8", transform},
                                                  {"bits", transform},
                                                  {"inverseTransform", inverseTransform},
                                                  {"reconstructionError", reconstructionError},
                                                  {"scoreSamples", scoreSamples},
                                                  {"diagnose", diagnose},
                                                  {"recommend", recommend}});
}

LatentMethod latentMethod(const Settings& settings) {
  using enum LatentMethod;
  return settings.choice<LatentMethod>("method", {{"transform", transform},
                                                  {"posterior", posterior},
                                                  {"predictProba", predictProba},
                                                  {"impute", impute},
                                                  {"scoreSamples", scoreSamples},
                                                  {"inverseTransform", inverseTransform},
                                                  {"diagnose", diagnose},
                                                  {"recommend", recommend}});
}

ReadOptions readOptions(const Settings& settings) {
  const std::string& method = settings.get<std::string>("method");
  if (method == "diagnose")
    return {.givesContributions = settings.flag("contributions"),
            .keepsPlainSums = settings.flag("gaussian")};
  if (method == "int8" || method == "bits") return {.codes = method == "int8" ? Codes::int8 : Codes::bits};
  if (method == "impute") return {.categories = categoriesOf(settings)};
  if (method != "recommend") return {};
  return {settings.count("n"), settings.flag("lacksZeros")};
}

SearchPlan searchPlan(const Settings& settings, Models models) {
  SearchPlan plan{settings.choice<Metric>(
                      "metric", {{"cosine", Metric::cosine}, {"dot", Metric::dot}, {"l2", Metric::l2}}),
                  settings.count("neighbours"),
                  {settings.flag("whiten"), settings.flag("normalize")},
                  {}};
  for (const ModelState* model : models) {
    const double bits = settings.vector("bits").at(plan.trials.size());
    plan.trials.push_back({model, bits == 1 ? Codes::bits : bits == 8 ? Codes::int8 : Codes::none});
  }
  return plan;
}

bool isLinearApply(const Settings& settings) { return settings.get<std::string>("task") == "linearApply"; }

TaskPlan pcaPlan(const Settings& settings, const Workload& work) {
  return {effortOf(pcaOptions(settings, work.absent.has_value()), settings.flag("partial"), work)};
}

TaskPlan incrementalPlan(const Settings& settings, const Workload& work) {
  return {effortOf(incrementalOptions(settings), work)};
}

template <bool kRereads>
TaskPlan iteratedPlan(const Settings& settings, const Workload& work) {
  const LatentOptions options = latentOptions(settings);
  Effort effort = effortOfIterations(likelyIterations(options), options, work);
  if (kRereads) effort.passes = effort.iterations;
  return {effort, options.maxIter};
}

TaskPlan passPlan(const Settings& settings, const Workload& work) {
  return {effortOfIterations(kRoughIterations, latentOptions(settings), work)};
}

TaskPlan stepwisePlan(const Settings& settings, const Workload& work) {
  TaskPlan plan = passPlan(settings, work);
  plan.effort.batchRows = work.firstRows;
  return plan;
}

TaskPlan startPlan(const Settings& settings, const Workload& work) {
  return {effortOfIterations(1, latentOptions(settings), work)};
}

// Progress counts each whole fit as one iteration.
TaskPlan selectionPlan(const Settings& settings, const Workload& work) {
  const Vector& candidates = settings.vector("candidates");
  LatentOptions largest = sharedLatentOptions(settings);
  largest.nComponents = static_cast<Index>(std::ranges::max(candidates));
  const Index fits = kSelectionRepeats * std::ssize(candidates);
  return {effortOfIterations(fits * likelyIterations(largest), largest, work), fits};
}

struct FitKind {
  std::unique_ptr<Task> (*make)(const Context&, const Settings&, Models);
  TaskPlan (*plan)(const Settings&, const Workload&);
};

// Null for a task that takes no rows.
const FitKind* fitKindOf(const Settings& settings) {
  static constexpr std::pair<std::string_view, FitKind> kKinds[] = {
      {"pca", {pcaFit, pcaPlan}},
      {"incremental", {incrementalFit, incrementalPlan}},
      {"latentInMemory", {latentFit<latentTask<makeInMemoryFit>>, iteratedPlan<false>}},
      {"latentMultiPass", {latentFit<latentTask<makeMultiPassFit>>, iteratedPlan<true>}},
      {"tippingTextbook", {latentTask<makeTextbookFit>, iteratedPlan<false>}},
      {"latentStepwise", {latentFit<latentStepwise>, stepwisePlan}},
      {"latentStart", {latentTask<makeClusterStart>, startPlan}},
      {"latentPass", {latentPass, passPlan}},
      {"latentSelection", {latentSelection, selectionPlan}},
  };
  const auto found = std::ranges::find(kKinds, settings.get<std::string>("task"),
                                       [](const auto& kind) { return kind.first; });
  return found == std::end(kKinds) ? nullptr : &found->second;
}

Effort effortOfApply(const Settings& settings, const ModelState& model, const Workload& work) {
  const HostMatrix& components = model.unchecked("components");
  const double k = components.rows, d = components.cols;
  Effort effort = isLinearApply(settings)
                      ? effortOf(linearMethod(settings), k, d, work.absent)
                      : effortOf(latentMethod(settings), model.has("columnNoise"), k, d, work.absent);
  if (effort.flopsPerEntry > 0) effort.flopsPerRow = effort.flopsPerEntry * (work.entriesPerRow + 1);
  for (const Index cols : widthsOfApply(settings, model).outputs) effort.resultCols += cols;
  return effort;
}

}  // namespace

std::unique_ptr<Task> makeTask(const Context& context, const Settings& settings, Models models,
                               MapCache* maps) {
  if (const FitKind* kind = fitKindOf(settings)) {
    for (const ModelState* model : models) {
      if (const auto refusal = whyNotResumable(*model)) throw *refusal;
    }
    return kind->make(context, settings, models);
  }
  if (settings.get<std::string>("task") == "calibrate") return makeCalibration(context, onlyModel(models));
  if (settings.get<std::string>("task") == "measure") {
    const Intake intake{.batchRows = settings.countOr("batchSize", 1),
                        .truncates = !settings.isNull("batchSize")};
    return makeMeasurement(context, onlyModel(models), shapeOf(settings), intake);
  }
  if (settings.get<std::string>("task") == "recall")
    return makeRecall(context, shapeOf(settings), searchPlan(settings, models));
  if (!isApplyTask(settings)) return makeDerivation(context, settings, models);
  const ModelState& model = onlyModel(models);
  return isLinearApply(settings)
             ? makeLinearApply(context, linearMethod(settings), model,
                               {settings.flag("whiten"), settings.flag("normalize")}, maps,
                               readOptions(settings))
             : makeLatentApply(context, latentMethod(settings), model, maps, readOptions(settings));
}

std::unique_ptr<Coordinator> makeCoordinator(const Context& context, const Settings& settings) {
  return makeLatentCoordinator(context, shapeOf(settings), latentOptions(settings));
}

TaskPlan planOf(const Settings& settings, const ModelState* model) {
  const Workload work = workloadOf(settings);
  if (model && isApplyTask(settings)) return {effortOfApply(settings, *model, work)};
  const FitKind* kind = fitKindOf(settings);
  return kind ? kind->plan(settings, work) : TaskPlan{};
}

Workload workloadOf(const Settings& settings) {
  Workload work{settings.number("cols"), settings.numberOr("rows", INFINITY), settings.number("firstRows")};
  if (settings.isNull("absent")) return work;
  work.absent = settings.choice<Absent>("absent", {{"zero", Absent::zero}, {"missing", Absent::missing}});
  work.entriesPerRow = settings.number("entriesPerRow");
  return work;
}

Precision precisionOf(const Settings& settings) {
  using enum Precision;
  const auto precision = settings.choice<Precision>(
      "precision", {{"auto", automatic}, {"float64", float64}, {"float32", float32}});
  if (precision != automatic) return precision;
  const std::string& task = settings.get<std::string>("task");
  // The bound's rounding in single precision is about a tenth of this.
  constexpr double kLeastSingleTol = 1e-6;
  if (task.starts_with("latent") && task != "latentApply") {
    const LatentOptions options = sharedLatentOptions(settings);
    return options.likelihood == Likelihood::bernoulli && options.tol >= kLeastSingleTol ? automatic
                                                                                         : float64;
  }
  const bool mayChoose = task == "pca" || task == "incremental" || task == "recall" ||
                         (isLinearApply(settings) && linearMethod(settings) == LinearMethod::transform);
  return mayChoose && settings.flag("isNarrow") && settings.isNull("absent") ? automatic : float64;
}

bool isCoordinator(const Settings& settings) {
  return settings.get<std::string>("task") == "latentCoordinator";
}

bool isApplyTask(const Settings& settings) {
  return isLinearApply(settings) || settings.get<std::string>("task") == "latentApply";
}

Widths widthsOfApply(const Settings& settings, const ModelState& model) {
  const HostMatrix& components = model.unchecked("components");
  return isLinearApply(settings)
             ? linearWidths(linearMethod(settings), components.rows, components.cols, readOptions(settings))
             : latentWidths(latentMethod(settings), components.rows, components.cols, readOptions(settings));
}

}  // namespace pca
