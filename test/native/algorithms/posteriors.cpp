// The fits that keep a posterior for the weights must find, by each route, the two factors of their data.
#include <array>

#include "driver.h"

namespace pca::test {
namespace {

const Options kChoosing{{"task", "latentInMemory"},
                        {"nComponents", nullptr},
                        {"maxComponents", 5.0},
                        {"maxIter", 40.0},
                        {"tol", 1e-5},
                        {"seed", 0.0}};
const Options kBernoulli = kChoosing | Options{{"likelihood", "bernoulli"}, {"ridge", 0.01}, {"init", "svd"}};
const Options kGaussian =
    kChoosing | Options{{"likelihood", "gaussian"}, {"noise", "shared"}, {"scale", 0.0}};

// A table of two factors with a tenth of its cells missing, and the options of the likelihood that drew it.
struct TwoFactors {
  TwoFactors(bool areReal, Index rows, Index cols)
      : areReal(areReal), options(areReal ? kGaussian : kBernoulli) {
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    const HostMatrix z = tabulate(rows, 2, [&](Index, Index) { return normal(generator); });
    const HostMatrix signal = product(z, randomMatrix(2, cols, -2, 2));
    means = tabulate(rows, cols, [&](Index i, Index j) {
      return areReal ? signal[i][j] + 10 * j : 1 / (1 + std::exp(1 - signal[i][j]));
    });
    x = tabulate(rows, cols, [&](Index i, Index j) -> double {
      if (uniform(generator) < 0.1) return kNaN;
      return areReal ? means[i][j] + normal(generator) / 2 : uniform(generator) < means[i][j];
    });
  }

  std::vector<HostMatrix> apply(Backend& backend, const char* method, const ModelState& model,
                                const HostMatrix& rows) const {
    return read(backend, {{"task", "latentApply"}, {"method", method}}, model, rows);
  }

  void expectFoundIn(Backend& backend, const ModelState& model) const {
    // On real cells a marginal third may stay, if noise alone explains it: under the Marchenko-Pastur edge.
    const double noiseEdge = std::pow(1 + std::sqrt(x.cols / (0.9 * x.rows)), 2) / 4;
    const Index packed = tensor(model, "weightCovariances").rows;
    const bool keepsNoise = areReal && packed == 10 && tensor(model, "explainedVariance")[0][2] < noiseEdge;
    expect(packed == 6 || keepsNoise, "two components to be kept");
    const HostMatrix filledIn = apply(backend, "impute", model, x)[0];
    double error = 0, spread = 0;
    for (Index j = 0; j < x.cols; ++j) {
      double centre = 0;
      for (Index i = 0; i < x.rows; ++i) centre += means[i][j] / x.rows;
      for (Index i = 0; i < x.rows; ++i) {
        if (!std::isnan(x[i][j])) continue;
        error += std::pow(filledIn[i][j] - means[i][j], 2);
        spread += std::pow(centre - means[i][j], 2);
      }
    }
    // The columns' means score 1.
    expect(error < (areReal ? 0.03 : 0.4) * spread, text("the gaps' true means, not ", error / spread));
  }

  const bool areReal;
  const Options options;
  HostMatrix means, x;
};

void expectSoundBounds(const ModelState& model) {
  const Vector& bounds = tensor(model, "lowerBounds").values;
  expect(std::ranges::is_sorted(bounds) && std::isfinite(bounds.front() + bounds.back()), "rising bounds");
}

template <bool areReal>
void everyRoute(Backend& backend) {
  const TwoFactors data(areReal, 900, 27);
  for (const Options& variant : std::vector<Options>{
           {},
           {{"precision", "float32"}},
           {{"nComponents", 4.0}},
           {{"task", "latentMultiPass"}, {"rows", 0.0}},
           {{"init", "random"}, {"noise", "column"}},
           {{"scale", 1.0}, {"nComponents", 2.0}},
       }) {
    describe(variant.empty() ? "the defaults" : variant.rbegin()->first);
    const ModelState model = fit(backend, data.options | variant, data.x);
    data.expectFoundIn(backend, model);
    expectSoundBounds(model);
  }
}

template <bool areReal>
void smallShapes(Backend& backend) {
  for (const auto& [rows, cols, k] :
       {std::array<Index, 3>{2, 1, 1}, {9, 5, 5}, {33, 301, 3}, {131, 17, 13}}) {
    const TwoFactors data(areReal, rows, cols);
    for (const char* task : {"latentInMemory", "latentMultiPass", "latentStepwise"}) {
      for (const Settings::Value& count : {Settings::Value(1.0 * k), Settings::Value(nullptr)}) {
        describe(task, " on ", rows, " x ", cols, ", k = ", k);
        Run run(backend, data.options | Options{{"task", task}, {"nComponents", count}, {"maxIter", 12.0}},
                cols);
        const bool isStepwise = task == std::string("latentStepwise");
        if (isStepwise) run.push(data.x);
        const ModelState model = isStepwise ? run.task->result() : run.fit(data.x);
        expectSoundBounds(model);
        const HostMatrix filledIn = data.apply(backend, "impute", model, data.x)[0];
        expect(std::ranges::all_of(filledIn.values, [](double x) { return std::isfinite(x); }), "no gaps");
      }
    }
  }
}

template <bool areReal>
void resumedSteps(Backend& backend) {
  const TwoFactors data(areReal, 5000, 27);
  const Options options = data.options | Options{{"task", "latentStepwise"}, {"maxComponents", 3.0}};
  Run unbroken(backend, options, 27);
  std::vector<ModelState> saved;
  Index done = 0;
  for (const Index count : {1, 4, 200, 10, 1000, 1, 3384, 300, 100}) {
    describe(count, " rows after ", done);
    const HostMatrix batch = rowsOf(data.x, std::exchange(done, done + count), count);
    unbroken.push(batch);
    Run next(backend, options, 27, std::vector<const ModelState*>(!saved.empty(), saved.data()));
    next.push(batch);
    saved = {next.task->result()};
  }
  expect(!saved[0].has("resume.firstRows"), "the warm-up to be over");
  data.expectFoundIn(backend, saved[0]);
  expectSameState(saved[0], unbroken.task->result());
}

template <bool areReal>
void overShards(Backend& backend) {
  const TwoFactors data(areReal, 600, 27);
  const Options start = data.options | Options{{"task", "latentStart"}};
  Options withoutTask = data.options;
  withoutTask.erase("task");
  const Run run(backend, withoutTask, 27);
  Vector given = tensor(fit(backend, start, rowsOf(data.x, 0, 200)), "request").values;
  for (Vector request; !(request = run.coordinator->step(given)).empty();) {
    const Options pass = data.options | Options{{"task", "latentPass"}, {"request", request}};
    given = tensor(fit(backend, pass, rowsOf(data.x, 0, 250)), "statistics").values;
    const HostMatrix rest = tensor(fit(backend, pass, rowsOf(data.x, 250, 350)), "statistics");
    std::ranges::transform(given, rest.values, given.begin(), std::plus{});
  }
  const ModelState model = run.coordinator->result();
  data.expectFoundIn(backend, model);
  expectClose("predictions", data.apply(backend, "impute", model, data.x)[0],
              data.apply(backend, "impute", fit(backend, data.options, data.x), data.x)[0], 0.02);
}

// With two components more than the data supports.
template <bool areReal>
void paddedReads(Backend& backend) {
  const TwoFactors data(areReal, 500, 19);
  const ModelState model = fit(backend, data.options | Options{{"nComponents", 4.0}}, data.x);
  const HostMatrix z = data.apply(backend, "transform", model, data.x)[0];
  const auto posterior = data.apply(backend, "posterior", model, data.x);
  expectEqual("means", posterior[0], z);
  const HostMatrix restored = data.apply(backend, "inverseTransform", model, z)[0],
                   filledIn = data.apply(backend, "impute", model, data.x)[0],
                   bounds = data.apply(backend, "scoreSamples", model, data.x)[0];
  expectClose(
      "impute", filledIn,
      tabulate(500, 19,
               [&](Index i, Index j) { return std::isnan(data.x[i][j]) ? restored[i][j] : data.x[i][j]; }),
      // Probabilities are averaged over the posterior, which draws them a little towards 1/2.
      areReal ? 1e-12 : 0.1);
  for (Index i = 0; i < 500; ++i) {
    describe("row ", i);
    expect(z[i][2] == 0 && z[i][3] == 0, "no score on a dropped component");
    expect(posterior[1][i][0] > 0 && posterior[1][i][15] == !areReal, "its variances");
    expect(bounds[i][0] < 0 && bounds[i][0] > -60, "a likely row");
  }
}

template <bool areReal>
void refusals(Backend& backend) {
  const TwoFactors data(areReal, 300, 10);
  HostMatrix spoiled = data.x;
  spoiled[290][2] = INFINITY;
  for (const char* name : {"latentInMemory", "latentMultiPass", "latentStepwise"}) {
    describe(name);
    const Options task = data.options | Options{{"task", name}};
    expectError(Code::invalidInput, "Infinity", [&] { fit(backend, task, spoiled); });
    expectError(Code::limitExceeded, "bytes",
                [&] { fit(backend, task | Options{{"memoryLimit", 99.0}}, data.x); });
  }
  const ModelState model = fit(backend, data.options, data.x);
  for (const char* name : {"resume.totals", "resume.priors", "weightCovariances"}) {
    ModelState broken = model;
    broken.set(name, HostMatrix(1, 10));
    expectError(Code::badModel, name,
                [&] { fit(backend, data.options | Options{{"task", "latentStepwise"}}, data.x, {&broken}); });
  }
}

}  // namespace

std::vector<Case> posteriorCases() {
  return {{"Bernoulli cells, held and in passes", everyRoute<false>},
          {"Gaussian cells, held and in passes", everyRoute<true>},
          {"Bernoulli cells at awkward sizes", smallShapes<false>},
          {"Gaussian cells at awkward sizes", smallShapes<true>},
          {"Bernoulli cells stepwise, resumed at each batch", resumedSteps<false>},
          {"Gaussian cells stepwise, resumed at each batch", resumedSteps<true>},
          {"Bernoulli cells over shards", overShards<false>},
          {"Gaussian cells over shards", overShards<true>},
          {"reads of Bernoulli cells", paddedReads<false>},
          {"reads of Gaussian cells", paddedReads<true>},
          {"failures on Bernoulli cells", refusals<false>},
          {"failures on Gaussian cells", refusals<true>}};
}

}  // namespace pca::test
