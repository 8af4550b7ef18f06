// Alignment, truncation, forgetting and control limits, by each route.
#include "driver.h"

namespace pca::test {
namespace {

const Options kEveryTask{
    {"task", "pca"},       {"halfLife", nullptr},  {"mle", 0.0},        {"solver", "auto"},
    {"center", 1.0},       {"scale", 0.0},         {"seed", 0.0},       {"nComponents", 3.0},
    {"fraction", nullptr}, {"canRevisit", 0.0},    {"decompose", 1.0},  {"resumable", 1.0},
    {"whiten", 0.0},       {"normalize", 0.0},     {"batchSize", 50.0}, {"partial", 0.0},
    {"noise", "shared"},   {"maxIter", 20.0},      {"tol", 0.0},        {"likelihood", "gaussian"},
    {"alpha", 0.1},        {"method", "transform"}};

HostMatrix threeFactors(const HostMatrix& weights, Index rows) {
  std::normal_distribution<double> normal;
  const HostMatrix signal =
      product(tabulate(rows, 3, [&](Index, Index) { return normal(generator); }), weights);
  return tabulate(rows, weights.cols,
                  [&](Index i, Index j) { return signal[i][j] + 0.01 * normal(generator); });
}

ModelState derived(Backend& backend, const Options& options, const std::vector<const ModelState*>& models) {
  return Run(backend, kEveryTask | options, 1, models).task->result();
}

void alignedScores(Backend& backend) {
  const HostMatrix weights = randomMatrix(3, 11), x = threeFactors(weights, 400),
                   y = threeFactors(weights, 300);
  for (const auto& [task, apply] : {std::pair{"pca", "linearApply"}, {"latentInMemory", "latentApply"}}) {
    describe(task);
    const Options fitting = kEveryTask | Options{{"task", task}},
                  reading = kEveryTask | Options{{"task", apply}};
    const ModelState old = fit(backend, fitting, x), fresh = fit(backend, fitting, y);
    for (const double rotates : {1.0, 0.0}) {
      const ModelState reference =
                           derived(backend, {{"task", "reference"}, {"rotates", rotates}, {"takesOver", 0.0}},
                                   {&old}),
                       model = derived(backend, {{"task", "align"}}, {rotates ? &fresh : &old, &reference});
      const HostMatrix scores = read(backend, reading, model, x)[0];
      expectClose("scores", scores, read(backend, reading, old, x)[0], 0.01);
      expectClose(
          "rows",
          Run(backend, reading | Options{{"method", "inverseTransform"}}, 3, {&model}).push(scores)[0], x,
          0.1);
    }
  }
}

void fewerComponents(Backend& backend) {
  const HostMatrix x = threeFactors(randomMatrix(3, 11), 400);
  const ModelState direct = fit(backend, kEveryTask, x),
                   all = fit(backend, kEveryTask | Options{{"nComponents", nullptr}}, x);
  for (const ModelState& model :
       {derived(backend, {{"task", "truncate"}}, {&all}),
        fit(backend, kEveryTask | Options{{"nComponents", nullptr}, {"mle", 1.0}}, x)}) {
    for (const char* name : {"components", "noiseVariance"})
      expectClose(name, tensor(model, name), tensor(direct, name), 1e-9);
  }
}

void forgetting(Backend& backend) {
  HostMatrix x = threeFactors(randomMatrix(3, 11), 600);
  const HostMatrix late = threeFactors(randomMatrix(3, 11), 600);
  x.appendRows(late.values);
  for (const char* task : {"pca", "incremental"}) {
    const Options options = kEveryTask | Options{{"task", task}, {"halfLife", 10.0}};
    expectClose(task, tensor(fit(backend, options, x), "components"),
                tensor(fit(backend, options, late), "components"), 1e-6);
  }
}

void flaggedShares(Backend& backend) {
  const HostMatrix weights = randomMatrix(3, 11), x = threeFactors(weights, 900),
                   y = threeFactors(weights, 900);
  for (const auto& [options, apply] : {std::pair{Options{}, "linearApply"},
                                       {Options{{"solver", "svd"}}, "linearApply"},
                                       {Options{{"solver", "gram"}, {"resumable", 0.0}}, "linearApply"},
                                       {Options{{"task", "incremental"}}, "linearApply"},
                                       {Options{{"task", "latentInMemory"}}, "latentApply"}}) {
    const ModelState model = fit(backend, kEveryTask | options, x),
                     limits = derived(backend, {{"task", "limits"}}, {&model});
    const auto found = read(backend, kEveryTask | Options{{"task", apply}, {"method", "diagnose"}}, model, y);
    for (const auto& [output, name] : {std::pair{0, "t2Limit"}, {1, "qLimit"}}) {
      const double limit = limits.row("limits", 4)[output];
      const auto flagged =
          std::ranges::count_if(found[output].values, [&](double value) { return value > limit; });
      expect(flagged > 45 && flagged < 150, text("a tenth of the rows to exceed ", name, ", not ", flagged));
    }
  }
}

}  // namespace

std::vector<Case> productionCases() {
  return {{"aligned scores", alignedScores},
          {"fewer components", fewerComponents},
          {"forgetting", forgetting},
          {"control limits", flaggedShares}};
}

}  // namespace pca::test
