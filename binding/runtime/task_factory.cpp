#include "runtime/task_factory.h"

#include "core/alignment.h"
#include "core/column_order.h"
#include "core/control_limits.h"
#include "core/latent/apply.h"
#include "core/latent/fits.h"
#include "core/latent/selection.h"
#include "core/linear/exact_pca.h"
#include "core/linear/incremental_pca.h"
#include "core/linear/projection.h"
#include "core/linear/truncation.h"
#include "core/linear/without_rows.h"
#include "runtime/cuda_loader.h"
#include "runtime/rates.h"

namespace pca {
namespace {

using Models = std::span<const ModelState* const>;
using Maker = std::unique_ptr<Task> (*)(const Context&, const Settings&, Models);

Shape shapeOf(const Settings& settings) {
  return {narrow(settings.count("cols")), settings.countOr("rows", 0)};
}

const ModelState& onlyModel(Models models) {
  if (models.size() != 1) throw Error(Code::invalidOption, "Exactly one model can be applied.");
  return *models[0];
}

std::unique_ptr<Task> pcaFit(const Context& context, const Settings& settings, Models models) {
  using Solver = PcaOptions::Solver;
  const double halfLife = settings.numberOr("halfLife", 0);
  const PcaOptions options{
      .nComponents = settings.countOr("nComponents", 0),
      .fraction = settings.numberOr("fraction", 0),
      .choosesByEvidence = settings.flag("mle"),
      .halfLife = halfLife,
      .slicesAreBatches = halfLife > 0 && settings.flag("slicesAreBatches"),
      .center = settings.flag("center"),
      .scale = settings.flag("scale"),
      .solver = settings.choice<Solver>("solver", {{"auto", Solver::automatic},
                                                   {"covariance", Solver::covariance},
                                                   {"gram", Solver::gram},
                                                   {"svd", Solver::svd},
                                                   {"randomized", Solver::randomized}}),
      .seed = static_cast<std::uint64_t>(settings.count("seed")),
      .canRevisit = settings.flag("canRevisit"),
      .resumable = settings.flag("resumable"),
      .decompose = settings.flag("decompose"),
  };
  return makePcaFit(context, shapeOf(settings), options, models);
}

std::unique_ptr<Task> incrementalFit(const Context& context, const Settings& settings, Models models) {
  const IncrementalOptions options{
      .nComponents = settings.countOr("nComponents", 0),
      .batchSize = settings.countOr("batchSize", 0),
      .alwaysSvd = settings.choice<bool>("solver", {{"auto", false}, {"svd", true}}),
      .halfLife = settings.numberOr("halfLife", 0),
  };
  return makeIncrementalFit(context, shapeOf(settings), options, models);
}

// Those that do not depend on the number of components.
LatentOptions sharedLatentOptions(const Settings& settings) {
  LatentOptions options;
  options.likelihood =
      settings.choice<std::optional<Likelihood>>("likelihood", {{"binary", std::nullopt},
                                                                {"tippingBound", Likelihood::tippingBound},
                                                                {"bernoulli", Likelihood::bernoulli},
                                                                {"gaussian", Likelihood::gaussian}});
  if (options.hasRealCells()) {
    options.columnNoise = settings.choice<bool>("noise", {{"shared", false}, {"column", true}});
    options.scale = settings.flag("scale");
  } else {
    options.ridge = settings.number("ridge");
  }
  options.maxIter = settings.count("maxIter");
  options.tol = settings.number("tol");
  options.seed = static_cast<std::uint64_t>(settings.count("seed"));
  return options;
}

LatentOptions latentOptions(const Settings& settings) {
  using Start = LatentOptions::Start;
  LatentOptions options = sharedLatentOptions(settings);
  options.choosesComponents = settings.isNull("nComponents");
  options.nComponents = settings.count(options.choosesComponents ? "maxComponents" : "nComponents");
  if (options.hasRealCells()) return options;
  options.start = settings.choice<Start>(
      "init", {{"svd", Start::svd}, {"random", Start::random}, {"given", Start::given}});
  if (options.start != Start::given) return options;
  options.givenStart = HostMatrix(options.nComponents + 1, settings.count("cols"));
  const Vector& values = settings.vector("givenStart");
  if (values.size() != options.givenStart.values.size())
    throw Error(Code::invalidOption, "givenStart has the wrong size.");
  options.givenStart.values = values;
  return options;
}

template <auto make>
std::unique_ptr<Task> latentFit(const Context& context, const Settings& settings, Models) {
  return make(context, shapeOf(settings), latentOptions(settings));
}

std::unique_ptr<Task> latentStepwise(const Context& context, const Settings& settings, Models models) {
  return makeStepwiseFit(context, shapeOf(settings), latentOptions(settings),
                         models.empty() ? nullptr : models[0]);
}

std::unique_ptr<Task> latentPass(const Context& context, const Settings& settings, Models) {
  return makeShardPass(context, shapeOf(settings), settings.vector("request"));
}

std::unique_ptr<Task> latentSelection(const Context& context, const Settings& settings, Models) {
  const Vector& candidates = settings.vector("candidates");
  return makeSelection(context, shapeOf(settings), sharedLatentOptions(settings),
                       {candidates.begin(), candidates.end()});
}

LinearMethod linearMethod(const Settings& settings) {
  using enum LinearMethod;
  return settings.choice<LinearMethod>("method", {{"transform", transform},
                                                  {"inverseTransform", inverseTransform},
                                                  {"reconstructionError", reconstructionError},
                                                  {"scoreSamples", scoreSamples},
                                                  {"diagnose", diagnose}});
}

LatentMethod latentMethod(const Settings& settings) {
  using enum LatentMethod;
  return settings.choice<LatentMethod>("method", {{"transform", transform},
                                                  {"posterior", posterior},
                                                  {"predictProba", predictProba},
                                                  {"impute", impute},
                                                  {"scoreSamples", scoreSamples},
                                                  {"inverseTransform", inverseTransform},
                                                  {"diagnose", diagnose}});
}

bool isLinearApply(const Settings& settings) { return settings.get<std::string>("task") == "linearApply"; }

// All its work was done as its job started.
struct Finished final : Task {
  explicit Finished(ModelState made) : state(std::move(made)) {}
  Index blockRows() const override { return 1; }
  void push(const Slice&) override { throw Error(Code::invalidInput, "This task takes no rows."); }
  ModelState result() override { return std::move(state); }

  ModelState state;
};

template <auto make>
std::unique_ptr<Task> derived(const Context& context, const Settings& settings, Models models) {
  return std::make_unique<Finished>(make(context, settings, models));
}

// Starting its job opens the device, which is all that it is for.
ModelState probe(const Context&, const Settings&, Models) { return {}; }

ModelState takeReference(const Context& context, const Settings& settings, Models models) {
  const ModelState& model = onlyModel(models);
  if (settings.flag("takesOver")) return referenceHeldBy(model, settings.flag("rotates"));
  return referenceOf(context, model, settings.flag("whiten"), settings.flag("rotates"));
}

ModelState copyModel(const Context&, const Settings&, Models models) { return onlyModel(models); }

ModelState reorderColumns(const Context& context, const Settings& settings, Models models) {
  const Vector& order = settings.vector("order");
  return withColumnsInOrder(context, onlyModel(models), {order.begin(), order.end()});
}

ModelState alignModel(const Context& context, const Settings& settings, Models models) {
  const ModelState* holder = models.size() == 2 ? models[1] : nullptr;
  return aligned(context, onlyModel(holder ? models.first(1) : models), holder, settings.flag("whiten"));
}

ModelState truncateModel(const Context& context, const Settings& settings, Models models) {
  const ModelState state = truncated(context, onlyModel(models), settings.count("nComponents"));
  return aligned(context, state, state.has("reference.weights") ? &state : nullptr, settings.flag("whiten"));
}

ModelState dropLinearRows(const Context& context, const Settings& settings, Models models) {
  return linearWithoutRows(context, onlyModel(models), settings.flag("center"));
}

ModelState dropLatentRows(const Context& context, const Settings& settings, Models models) {
  return latentWithoutRows(context, shapeOf(settings), latentOptions(settings), onlyModel(models));
}

ModelState findLimits(const Context& context, const Settings& settings, Models models) {
  ModelState known;
  if (!settings.isNull("moments")) known.set(ResidualMoments::kTensor, settings.vector("moments"));
  return controlLimits(context, onlyModel(models), settings.flag("center"), settings.number("alpha"),
                       ResidualMoments::savedIn(known));
}

std::unique_ptr<Task> rates(const Context& context, const Settings& settings, Models) {
  if (settings.flag("needsDriver")) cudaDriverVersion();
  return makeRatesTask(context, settings.countOr("card", -1));
}

Maker makerOf(const Settings& settings) {
  return settings.choice<Maker>("task", {
                                            {"pca", pcaFit},
                                            {"incremental", incrementalFit},
                                            {"latentInMemory", latentFit<makeInMemoryFit>},
                                            {"latentMultiPass", latentFit<makeMultiPassFit>},
                                            {"latentStepwise", latentStepwise},
                                            {"latentStart", latentFit<makeClusterStart>},
                                            {"latentPass", latentPass},
                                            {"latentSelection", latentSelection},
                                            {"tippingTextbook", latentFit<makeTextbookFit>},
                                            {"reference", derived<takeReference>},
                                            {"copy", derived<copyModel>},
                                            {"reorder", derived<reorderColumns>},
                                            {"align", derived<alignModel>},
                                            {"truncate", derived<truncateModel>},
                                            {"linearWithoutRows", derived<dropLinearRows>},
                                            {"latentWithoutRows", derived<dropLatentRows>},
                                            {"limits", derived<findLimits>},
                                            {"probe", derived<probe>},
                                            {"rates", rates},
                                        });
}

}  // namespace

std::unique_ptr<Task> makeTask(const Context& context, const Settings& settings, Models models,
                               MapCache* maps) {
  if (!isApplyTask(settings)) return makerOf(settings)(context, settings, models);
  const ModelState& model = onlyModel(models);
  return isLinearApply(settings)
             ? makeLinearApply(context, linearMethod(settings), model,
                               {settings.flag("whiten"), settings.flag("normalize")}, maps)
             : makeLatentApply(context, latentMethod(settings), model, maps);
}

std::unique_ptr<Coordinator> makeCoordinator(const Context& context, const Settings& settings) {
  return makeLatentCoordinator(context, shapeOf(settings), latentOptions(settings));
}

bool isApplyTask(const Settings& settings) {
  return isLinearApply(settings) || settings.get<std::string>("task") == "latentApply";
}

Widths widthsOfApply(const Settings& settings, const ModelState& model) {
  const HostMatrix& components = model.unchecked("components");
  return isLinearApply(settings) ? linearWidths(linearMethod(settings), components.rows, components.cols)
                                 : latentWidths(latentMethod(settings), components.rows, components.cols);
}

}  // namespace pca
