#include "napi/task_factory.h"

#include "core/linear/exact_pca.h"
#include "core/linear/incremental_pca.h"
#include "core/linear/projection.h"
#include "core/logistic/fits.h"
#include "core/logistic/reads.h"

namespace pca {
namespace {

using Models = std::span<const State* const>;
using Maker = std::unique_ptr<Task> (*)(const Context&, const Settings&, Models);

Shape shapeOf(const Settings& settings) { return {narrow(settings.count("cols")), settings.count("rows")}; }

const State& onlyModel(Models models) {
  if (models.size() != 1) throw Error(Code::invalidOption, "A read takes exactly one model.");
  return *models[0];
}

std::unique_ptr<Task> pcaFit(const Context& context, const Settings& settings, Models models) {
  using Solver = PcaOptions::Solver;
  const PcaOptions options{
      .nComponents = settings.count("nComponents"),
      .fraction = settings.number("fraction"),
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
      .decompose = !settings.flag("summaryOnly"),
  };
  return makePcaFit(context, shapeOf(settings), options, models);
}

std::unique_ptr<Task> incrementalFit(const Context& context, const Settings& settings, Models models) {
  const IncrementalOptions options{
      .nComponents = settings.count("nComponents"),
      .batchSize = settings.count("batchSize"),
      .alwaysSvd = settings.choice<bool>("solver", {{"auto", false}, {"svd", true}}),
  };
  return makeIncrementalFit(context, shapeOf(settings), options, models);
}

// V, whose rows have `cols` values.
HostMatrix parametersOf(const Settings& settings, const char* name, Index cols) {
  HostMatrix v(settings.count("nComponents") + 1, cols);
  const auto& values = settings.get<std::vector<double>>(name);
  if (values.size() != v.values.size()) throw Error(Code::invalidOption, text(name, " has the wrong size."));
  v.values = values;
  return v;
}

LogisticOptions logisticOptions(const Settings& settings) {
  using Start = LogisticOptions::Start;
  LogisticOptions options{
      .nComponents = settings.count("nComponents"),
      .maxIter = settings.count("maxIter"),
      .tol = settings.number("tol"),
      .ridge = settings.number("ridge"),
      .start = settings.choice<Start>(
          "init", {{"svd", Start::svd}, {"random", Start::random}, {"given", Start::given}}),
      .givenStart = {},
      .seed = static_cast<std::uint64_t>(settings.count("seed")),
  };
  if (options.start == Start::given) {
    options.givenStart = parametersOf(settings, "givenStart", settings.count("cols"));
  }
  return options;
}

template <auto make>
std::unique_ptr<Task> logisticFit(const Context& context, const Settings& settings, Models) {
  return make(context, shapeOf(settings), logisticOptions(settings));
}

std::unique_ptr<Task> stepwiseLogistic(const Context& context, const Settings& settings, Models models) {
  return makeStepwiseLogisticFit(context, shapeOf(settings), logisticOptions(settings),
                                 models.empty() ? nullptr : models[0]);
}

std::unique_ptr<Task> logisticTally(const Context& context, const Settings& settings, Models) {
  return makeLogisticTally(context, parametersOf(settings, "parameters", shapeOf(settings).cols),
                           settings.flag("assess"));
}

// Its "cols" is the size of the totals.
std::unique_ptr<Task> logisticCoordinator(const Context& context, const Settings& settings, Models) {
  return makeLogisticCoordinator(context, logisticOptions(settings),
                                 parametersOf(settings, "parameters", settings.count("dataCols")));
}

std::unique_ptr<Task> linearRead(const Context& context, const Settings& settings, Models models) {
  using enum LinearRead;
  const auto read = settings.choice<LinearRead>("read", {{"transform", transform},
                                                         {"inverseTransform", inverseTransform},
                                                         {"reconstructionError", reconstructionError}});
  return makeLinearRead(context, read, onlyModel(models), settings.flag("whiten"));
}

std::unique_ptr<Task> logisticRead(const Context& context, const Settings& settings, Models models) {
  using enum LogisticRead;
  const auto read = settings.choice<LogisticRead>("read", {{"transform", transform},
                                                           {"posterior", posterior},
                                                           {"predictProba", predictProba},
                                                           {"impute", impute},
                                                           {"scoreSamples", scoreSamples},
                                                           {"inverseTransform", inverseTransform}});
  return makeLogisticRead(context, read, onlyModel(models));
}

}  // namespace

std::unique_ptr<Task> makeTask(const Context& context, const Settings& settings, Models models) {
  const Maker make =
      settings.choice<Maker>("task", {
                                         {"pca", pcaFit},
                                         {"incremental", incrementalFit},
                                         {"heldLogistic", logisticFit<makeHeldLogisticFit>},
                                         {"multiPassLogistic", logisticFit<makeMultiPassLogisticFit>},
                                         {"plainLogistic", logisticFit<makePlainLogisticFit>},
                                         {"stepwiseLogistic", stepwiseLogistic},
                                         {"logisticTally", logisticTally},
                                         {"logisticCoordinator", logisticCoordinator},
                                         {"linearRead", linearRead},
                                         {"logisticRead", logisticRead},
                                     });
  return make(context, settings, models);
}

}  // namespace pca
