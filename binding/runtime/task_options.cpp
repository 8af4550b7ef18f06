#include "runtime/task_options.h"

namespace pca {

const ModelState& onlyModel(Models models) {
  if (models.size() != 1) throw Error(Code::invalidOption, "This task takes exactly one model.");
  return *models[0];
}

Shape shapeOf(const Settings& settings) {
  return {narrow(settings.count("cols")), settings.countOr("rows", 0)};
}

Categories categoriesOf(const Settings& settings) {
  return settings.isNull("categoryOf") ? Categories{} : Categories{settings.vector("categoryOf")};
}

PcaOptions pcaOptions(const Settings& settings, bool isSparse) {
  using Solver = PcaOptions::Solver;
  const double halfLife = settings.numberOr("halfLife", 0);
  PcaOptions options{
      .nComponents = settings.countOr("nComponents", 0),
      .fraction = settings.numberOr("fraction", 0),
      .choosesByEvidence = settings.flag("mle"),
      .halfLife = halfLife,
      .slicesAreBatches = halfLife > 0 && settings.flag("partial"),
      .center = settings.flag("center"),
      .scale = settings.flag("scale"),
      .categories = categoriesOf(settings),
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
  const double cols = settings.number("cols");
  if (options.solver == Solver::automatic && cols > kMostResumableCols && !settings.flag("partial")) {
    if (settings.numberOr("rows", INFINITY) < cols || (isSparse && options.decompose && halfLife == 0))
      options.resumable = false;
  }
  return options;
}

IncrementalOptions incrementalOptions(const Settings& settings) {
  return {
      .nComponents = settings.countOr("nComponents", 0),
      .batchSize = settings.countOr("batchSize", 0),
      .alwaysSvd = settings.choice<bool>("solver", {{"auto", false}, {"svd", true}}),
      .halfLife = settings.numberOr("halfLife", 0),
  };
}

LatentOptions sharedLatentOptions(const Settings& settings) {
  LatentOptions options;
  options.likelihood = settings.choice<Likelihood>("likelihood", {{"tippingBound", Likelihood::tippingBound},
                                                                  {"bernoulli", Likelihood::bernoulli},
                                                                  {"gaussian", Likelihood::gaussian}});
  if (options.hasRealCells()) {
    options.columnNoise = settings.choice<bool>("noise", {{"shared", false}, {"column", true}});
    options.scale = settings.flag("scale");
    if (options.scale) options.scaledCategories = categoriesOf(settings);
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
  options.halfLife = settings.numberOr("halfLife", 0);
  options.addsComponents = options.choosesComponents && settings.flag("addsComponents");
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

}  // namespace pca
