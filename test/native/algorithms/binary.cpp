// LogisticPCA must find the model that its data was drawn from, and its reads must agree with quadrature.
#include <array>
#include <numbers>

#include "driver.h"

namespace pca::test {
namespace {

double logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

HostMatrix probabilities(const HostMatrix& z, const HostMatrix& w, const HostMatrix& bias) {
  const HostMatrix logits = product(z, w);
  return tabulate(z.rows, w.cols, [&](Index i, Index j) { return logistic(logits[i][j] + bias[0][j]); });
}

// A tenth of the cells are missing.
struct Drawn {
  Drawn(Index rows, Index cols, Index k) : w(randomMatrix(k, cols, -2, 2)), bias(randomMatrix(1, cols)) {
    std::normal_distribution<double> normal;
    p = probabilities(tabulate(rows, k, [&](Index, Index) { return normal(generator); }), w, bias);
    const HostMatrix draws = randomMatrix(rows, cols, 0, 1), hidden = randomMatrix(rows, cols, 0, 1);
    x = tabulate(rows, cols,
                 [&](Index i, Index j) { return hidden[i][j] < 0.1 ? kNaN : draws[i][j] < p[i][j]; });
  }

  // W is known only up to a rotation, so WW' is compared.
  void expectFoundIn(const ModelState& model) const {
    const HostMatrix found = gram(tensor(model, "components")), truth = gram(w);
    double error = 0, size = 0;
    for (std::size_t at = 0; at < truth.values.size(); ++at) {
      error += std::pow(found.values[at] - truth.values[at], 2);
      size += std::pow(truth.values[at], 2);
    }
    // No model at all scores 1; the variational bound shrinks the weights somewhat.
    expect(error < 0.1 * size, text("the drawn weights, not a squared error of ", error / size));
    expectClose("bias", tensor(model, "bias"), bias, 0.4);
  }

  HostMatrix w, bias, p, x;
};

const Options kInMemory{{"task", "latentInMemory"},
                        {"likelihood", "tippingBound"},
                        {"nComponents", 2.0},
                        {"maxIter", 15.0},
                        {"ridge", 0.01},
                        {"init", "svd"},
                        {"tol", 0.0},
                        {"seed", 0.0}};
const Options kStepwise = kInMemory | Options{{"task", "latentStepwise"}};

void expectRisingBounds(const ModelState& model) {
  const HostMatrix& bounds = tensor(model, "lowerBounds");
  expect(bounds.cols > 1 && bounds.values.back() > bounds.values.front(), "the bound to rise");
  for (Index i = 1; i < bounds.cols; ++i) expect(bounds[0][i] >= bounds[0][i - 1] * (1 + 1e-6), "no fall");
}

void everyFit(Backend& backend) {
  const Drawn data(1500, 27, 2);
  for (const Options& variant : std::vector<Options>{
           {},
           {{"init", "random"}},
           {{"init", "given"}, {"givenStart", randomMatrix(3, 27).values}},
           {{"precision", "float32"}},
           {{"rows", 0.0}, {"tol", 1e-4}},
           {{"task", "latentMultiPass"}, {"rows", 0.0}, {"maxIter", 30.0}},
       }) {
    describe(variant.empty() ? "the defaults" : variant.rbegin()->first);
    const ModelState model = fit(backend, kInMemory | variant, data.x);
    data.expectFoundIn(model);
    expectRisingBounds(model);
  }
  describe("the plain update");
  const ModelState plain =
      fit(backend, kInMemory | Options{{"task", "tippingTextbook"}, {"init", "random"}, {"maxIter", 40.0}},
          data.x);
  data.expectFoundIn(plain);
  expect(tensor(plain, "scores").cols == 1500, "a score for every row");
}

void awkwardSizes(Backend& backend) {
  for (const auto& [rows, cols, k] :
       {std::array<Index, 3>{2, 1, 1}, {9, 5, 5}, {33, 301, 3}, {131, 17, 13}}) {
    describe(rows, " x ", cols, ", k = ", k);
    const HostMatrix x = k <= 3 ? randomMatrix(rows, cols, 0, 1) : Drawn(rows, cols, 2).x;
    for (const char* task : {"latentInMemory", "latentMultiPass"}) {
      expectRisingBounds(
          fit(backend, kInMemory | Options{{"task", task}, {"nComponents", 1.0 * k}, {"init", "random"}}, x));
    }
  }
}

void stepwise(Backend& backend) {
  // With half as many columns the bound shrinks the weights too far, in a held fit too.
  const Drawn data(2500, 40, 2);
  Run unbroken(backend, kStepwise, 40);
  std::optional<ModelState> resumed;
  Index done = 0;
  for (const Index count : {1, 4, 200, 10, 1000, 1, 1284}) {
    const HostMatrix batch = rowsOf(data.x, std::exchange(done, done + count), count);
    unbroken.push(batch);
    Run next(backend, kStepwise, 40,
             resumed ? std::vector<const ModelState*>{&*resumed} : std::vector<const ModelState*>{});
    next.push(batch);
    resumed = next.task->result();
  }
  data.expectFoundIn(*resumed);
  expectSameState(*resumed, unbroken.task->result());
}

void shards(Backend& backend) {
  const Drawn data(600, 12, 2);
  const Options given = kInMemory | Options{{"init", "given"}, {"givenStart", randomMatrix(3, 12).values}};
  const ModelState whole = fit(backend, given | Options{{"task", "latentMultiPass"}}, data.x);
  Options withoutTask = given;
  withoutTask.erase("task");
  const Run run(backend, withoutTask, 12);
  for (Vector request = run.coordinator->step({}); !request.empty();) {
    const Options pass = given | Options{{"task", "latentPass"}, {"request", request}};
    const HostMatrix a = tensor(fit(backend, pass, rowsOf(data.x, 0, 250)), "statistics"),
                     b = tensor(fit(backend, pass, rowsOf(data.x, 250, 350)), "statistics");
    request =
        run.coordinator->step(tabulate(1, a.cols, [&](Index, Index j) { return a[0][j] + b[0][j]; }).values);
  }
  expectClose("components", tensor(run.coordinator->result(), "components"), tensor(whole, "components"),
              1e-6);
}

void selection(Backend& backend) {
  const Options options = kInMemory | Options{{"task", "latentSelection"}, {"candidates", Vector{1, 8, 2}}};
  expect(fit(backend, options, Drawn(400, 30, 2).x).count("best") == 2, "the number that was drawn");
}

void binaryReads(Backend& backend) {
  const Drawn data(700, 19, 1);
  ModelState model;
  model.set("components", data.w);
  model.set("bias", data.bias);
  const auto apply = [&](const char* name, const HostMatrix& x) {
    return read(backend, {{"task", "latentApply"}, {"method", name}}, model, x);
  };
  const HostMatrix z = apply("transform", data.x)[0], p = probabilities(z, data.w, data.bias);
  const auto posterior = apply("posterior", data.x);
  expectEqual("means", posterior[0], z);
  expectClose("predictProba", apply("predictProba", data.x)[0], p, 1e-12);
  expectClose("inverseTransform", apply("inverseTransform", z)[0], p, 1e-12);
  expectClose(
      "impute", apply("impute", data.x)[0],
      tabulate(700, 19, [&](Index i, Index j) { return std::isnan(data.x[i][j]) ? p[i][j] : data.x[i][j]; }),
      1e-12);

  const HostMatrix bounds = apply("scoreSamples", data.x)[0];
  const HostMatrix grid = tabulate(241, 1, [](Index i, Index) { return -6 + 0.05 * i; });
  const HostMatrix gridP = probabilities(grid, data.w, data.bias);
  for (Index i = 0; i < 700; ++i) {
    describe("row ", i);
    double mass = 0, moment = 0;
    for (Index g = 0; g < grid.rows; ++g) {
      double weight = 0.05 * std::exp(-grid[g][0] * grid[g][0] / 2) / std::sqrt(2 * std::numbers::pi);
      for (Index j = 0; j < 19; ++j)
        weight *= data.x[i][j] == 1 ? gridP[g][j] : data.x[i][j] == 0 ? 1 - gridP[g][j] : 1;
      mass += weight;
      moment += weight * grid[g][0];
    }
    expect(bounds[i][0] <= std::log(mass) && bounds[i][0] > std::log(mass) - 0.5, "a close lower bound");
    expect(std::abs(z[i][0] - moment / mass) < 0.3, "about the exact posterior mean");
    expect(posterior[1][i][0] > 0 && posterior[1][i][0] < 1, "a variance below the prior's");
  }
}

void binaryFailures(Backend& backend) {
  const Drawn data(400, 10, 2);
  HostMatrix outside = data.x;
  outside[390][2] = 2;
  for (const char* name : {"latentInMemory", "latentMultiPass", "tippingTextbook", "latentStepwise"}) {
    describe(name);
    const Options task = kInMemory | Options{{"task", name}, {"init", "random"}};
    expectError(Code::invalidInput, "2", [&] { fit(backend, task, outside); });
    expectError(Code::limitExceeded, "bytes",
                [&] { fit(backend, task | Options{{"memoryLimit", 99.0}}, data.x); });
    Run run(backend, task, 10);
    run.cancellation.request();
    expectError(Code::cancelled, "cancelled", [&] { run.fit(data.x); });
  }
  ModelState broken = fit(backend, kInMemory, data.x);
  broken.set("resume.totals", HostMatrix(1, 5));
  expectError(Code::badModel, "resume.totals", [&] { fit(backend, kStepwise, data.x, {&broken}); });
}

}  // namespace

std::vector<Case> binaryCases() {
  return {{"LogisticPCA from every start, held and in passes", everyFit},
          {"LogisticPCA at awkward sizes", awkwardSizes},
          {"stepwise LogisticPCA, resumed at each batch", stepwise},
          {"LogisticPCA over shards", shards},
          {"selecting the number of components", selection},
          {"logistic reads", binaryReads},
          {"logistic failures", binaryFailures}};
}

}  // namespace pca::test
