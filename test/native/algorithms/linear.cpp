// PCA and IncrementalPCA must find the spectrum that was planted in their data.
#include <numeric>

#include "cpu/cpu_backend.h"
#include "driver.h"

namespace pca::test {
namespace {

// Gram-Schmidt, twice. With `centred`, each row also sums to zero.
HostMatrix orthonormalRows(Index rows, Index cols, bool centred) {
  HostMatrix q = randomMatrix(rows + centred, cols);
  if (centred) std::ranges::fill(q.row(0), 1.0);
  const auto overlap = [&](Index a, Index b) { return std::inner_product(q[a], q[a] + cols, q[b], 0.0); };
  for (Index i = 0; i < q.rows; ++i) {
    for (Index step = 0; step < 2 * i; ++step) {
      const double share = overlap(i, step % i);
      for (Index j = 0; j < cols; ++j) q[i][j] -= share * q[step % i][j];
    }
    const double norm = std::sqrt(overlap(i, i));
    for (double& x : q.row(i)) x /= norm;
  }
  return rowsOf(q, centred, rows);
}

// x = scores * axes + mean, where the scores' columns are centred and orthogonal, with norms `values`.
struct Planted {
  Planted(Index rows, Index cols, Index rank, double decay = 0.7, double offset = 3)
      : values(tabulate(1, rank, [&](Index, Index i) { return 50 * std::pow(decay, i); })),
        axes(orthonormalRows(rank, cols, false)),
        mean(randomMatrix(1, cols, 0, offset)) {
    for (Index i = 0; i < rank; ++i) {
      const double sign = std::copysign(1, std::ranges::max(axes.row(i), {}, [](double a) { return a * a; }));
      for (double& a : axes.row(i)) a *= sign;
    }
    const HostMatrix left = orthonormalRows(rank, rows, true);
    scores = tabulate(rows, rank, [&](Index i, Index j) { return left[j][i] * values[0][j]; });
    const HostMatrix centred = product(scores, axes);
    x = tabulate(rows, cols, [&](Index i, Index j) { return centred[i][j] + mean[0][j]; });
  }

  void expectFoundIn(const ModelState& model, Index k, double tolerance = 1e-9) const {
    expectClose("singularValues", tensor(model, "singularValues"),
                transposed(rowsOf(transposed(values), 0, k)), tolerance, 0);
    expectClose("components", tensor(model, "components"), rowsOf(axes, 0, k), tolerance);
    expectClose("mean", tensor(model, "mean"), mean, tolerance);
    expect(model.count("nSamplesSeen") == x.rows, "every row to be counted");
  }

  HostMatrix values, axes, mean, scores, x;
};

const Options kExact{{"task", "pca"},      {"solver", "auto"},    {"center", 1.0},       {"resumable", 1.0},
                     {"nComponents", 5.0}, {"fraction", nullptr}, {"scale", 0.0},        {"seed", 0.0},
                     {"canRevisit", 0.0},  {"decompose", 1.0},    {"halfLife", nullptr}, {"mle", 0.0}};
const Options kIncremental{{"task", "incremental"},
                           {"solver", "auto"},
                           {"nComponents", 5.0},
                           {"batchSize", nullptr},
                           {"halfLife", nullptr}};
const Options kFloat32{{"precision", "float32"}};

void everySolver(Backend& backend) {
  for (const auto& [rows, cols] : {Shape{6, 5}, {700, 23}, {19, 150}, {9000, 70}, {420, 400}}) {
    const Planted data(rows, cols, std::min<Index>({rows - 1, cols, 12}));
    for (const char* solver : {"auto", "covariance", "gram", "svd", "randomized"}) {
      describe(rows, " x ", cols, ", ", solver);
      const Options options = kExact | Options{{"solver", solver}};
      data.expectFoundIn(fit(backend, options, data.x), 5);
      if (rows > 1000) continue;
      data.expectFoundIn(fit(backend, options | Options{{"rows", 0.0}}, data.x), 5);
      data.expectFoundIn(fit(backend, options | kFloat32, data.x), 5, 1e-4);
    }
  }
}

// Narrow and wide matrices, with a prediction and with a bound.
void chosenProducts(Backend& backend) {
  for (const auto& [rows, cols] : {Shape{12'000, 96}, {6000, 300}}) {
    const Planted data(rows, cols, 30, 0.95);
    for (const double canRevisit : {1.0, 0.0}) {
      describe(rows, " x ", cols, ", canRevisit ", canRevisit);
      const ModelState model =
          fit(backend, kExact | Options{{"precision", "auto"}, {"canRevisit", canRevisit}}, data.x);
      expect(model.has("resume.steps"), "a faster product than double");
      expectClose("singularValues", tensor(model, "singularValues"),
                  transposed(rowsOf(transposed(data.values), 0, 5)), 1e-5, 0);
    }
  }
}

void steepSpectrum(Backend& backend) {
  const Planted data(300, 8, 5, 0.01, 0);
  Run run(backend, kExact | Options{{"canRevisit", 1.0}, {"rows", 300.0}}, 8);
  data.expectFoundIn(run.fit(data.x), 5, 1e-6);
  expect(run.passes == 2, "a second pass");
  data.expectFoundIn(fit(backend, kIncremental | Options{{"batchSize", 40.0}}, data.x), 5, 1e-6);
}

void choiceOfComponents(Backend& backend) {
  const Planted data(200, 9, 4, 0.5);
  // The shares are 64, 16, 4 and 1 in 85.
  data.expectFoundIn(fit(backend, kExact | Options{{"nComponents", 0.0}, {"fraction", 0.95}}, data.x), 3);
  for (const HostMatrix& x : {data.x, filled(20, 9, 2.5)}) {
    for (const Options& task : {kExact, kIncremental}) {
      const HostMatrix all = tensor(fit(backend, task | Options{{"nComponents", 0.0}}, x), "components");
      expectClose("products of components", gram(all), identity(9), 1e-12);
    }
  }
}

void scalingAndCentring(Backend& backend) {
  const Planted data(150, 7, 7);
  const ModelState scaled = fit(backend, kExact | Options{{"scale", 1.0}, {"nComponents", 7.0}}, data.x);
  expectClose("the total variance", product(tensor(scaled, "explainedVariance"), filled(7, 1, 1)),
              filled(1, 1, 7), 1e-12);
  const ModelState raw = fit(backend, kExact | Options{{"center", 0.0}, {"nComponents", 7.0}}, data.x);
  const HostMatrix &v = tensor(raw, "components"), &s = tensor(raw, "singularValues");
  expectClose("X'X", gram(tabulate(7, 7, [&](Index i, Index j) { return s[0][i] * v[i][j]; })), gram(data.x),
              1e-10);
}

// With the rank at most k nothing is truncated, so the update is exact.
void everyBatchShape(Backend& backend) {
  for (const auto& [rows, cols] : {Shape{203, 11}, {61, 90}, {1300, 300}}) {
    const Planted data(rows, cols, 5);
    for (const double batch : {3.0, 20.0, 400.0}) {
      if (rows / batch > 70) continue;
      for (const char* solver : {"auto", "svd"}) {
        describe(rows, " x ", cols, " in batches of ", batch, ", ", solver);
        const Options options = kIncremental | Options{{"batchSize", batch}, {"solver", solver}};
        data.expectFoundIn(fit(backend, options, data.x), 5);
        data.expectFoundIn(fit(backend, options | kFloat32, data.x), 5, 1e-4);
      }
    }
  }
}

void resumingAndMerging(Backend& backend) {
  const Planted data(120, 14, 5);
  for (const Options& task : {kExact, kExact | Options{{"solver", "svd"}}, kIncremental}) {
    for (const Index cut : {1, 3, 60, 119}) {
      describe(std::get<std::string>(task.at("task")), " cut at ", cut);
      const HostMatrix rest = rowsOf(data.x, cut, 120 - cut);
      const ModelState first = fit(backend, task, rowsOf(data.x, 0, cut)), second = fit(backend, task, rest);
      data.expectFoundIn(fit(backend, task, rest, {&first}), 5);
      data.expectFoundIn(fit(backend, task, HostMatrix(0, 14), {&first, &second}), 5);
    }
  }
}

void linearReads(Backend& backend) {
  for (const auto& [rows, cols] : {Shape{7, 6}, {2500, 45}}) {
    describe(rows, " x ", cols);
    const Planted data(rows, cols, 6);
    const ModelState model = fit(backend, kExact, data.x),
                     whole = fit(backend, kExact | Options{{"nComponents", 6.0}}, data.x);
    const auto apply = [&](const char* name, const ModelState& state, const HostMatrix& x,
                           const Options& more = {}) {
      return read(
          backend,
          Options{{"task", "linearApply"}, {"whiten", 0.0}, {"normalize", 0.0}, {"method", name}} | more,
          state, x)[0];
    };
    expectClose("scores", apply("transform", whole, data.x), data.scores, 1e-9);
    expectClose("float32 scores", apply("transform", whole, data.x, kFloat32), data.scores, 1e-4);
    expectClose("one row", apply("transform", whole, rowsOf(data.x, 0, 1)), rowsOf(data.scores, 0, 1), 1e-9);
    expectClose("rows", apply("inverseTransform", whole, data.scores), data.x, 1e-9);
    expectClose("errors", apply("reconstructionError", model, data.x),
                tabulate(rows, 1, [&](Index i, Index) { return std::pow(data.scores[i][5], 2); }), 1e-9);
    expectClose("whitened scatter", gram(apply("transform", model, data.x, {{"whiten", 1.0}})),
                tabulate(5, 5, [&](Index i, Index j) { return (i == j) * (data.x.rows - 1); }), 1e-7);
  }
}

void linearFailures(Backend& backend) {
  const Planted data(90, 12, 5);
  HostMatrix holed = data.x;
  holed[80][3] = kNaN;
  for (const Options& task : {kExact, kIncremental}) {
    expectError(Code::invalidInput, "NaN", [&] { fit(backend, task, holed); });
    expectError(Code::limitExceeded, "bytes",
                [&] { fit(backend, task | Options{{"memoryLimit", 99.0}}, data.x); });
    Options lacking = task;
    lacking.erase("nComponents");
    expectError(Code::invalidOption, "\"nComponents\" is missing", [&] { fit(backend, lacking, data.x); });
    Run run(backend, task, 12);
    run.cancellation.request();
    expectError(Code::cancelled, "cancelled", [&] { run.fit(data.x); });

    const ModelState model = fit(backend, task, data.x);
    for (const auto& [name, values] : model.tensors()) {
      if (!name.starts_with("resume.")) continue;
      describe("a wider ", name);
      ModelState broken = model;
      broken.set(name, HostMatrix(values->rows, values->cols + 1));
      expectError(Code::badModel, "model", [&] { fit(backend, task, data.x, {&broken}); });
    }
  }
}

void interruptedEigensolver(Backend& backend) {
  const Planted data(200, 70, 6);
  // The task's own flag stays clear, so only the operation can notice.
  Cancellation cancellation;
  cancellation.request();
  expectError(Code::cancelled, "cancelled", [&] { fit(*makeCpuBackend(1, cancellation), kExact, data.x); });
  data.expectFoundIn(fit(backend, kExact, data.x), 5);
}

}  // namespace

std::vector<Case> linearCases() {
  return {{"PCA by every solver", everySolver},
          {"products that are chosen", chosenProducts},
          {"a steep spectrum", steepSpectrum},
          {"a fraction, and more components than the rank", choiceOfComponents},
          {"scaled and uncentred", scalingAndCentring},
          {"IncrementalPCA in tall and wide batches", everyBatchShape},
          {"resuming and merging", resumingAndMerging},
          {"linear reads", linearReads},
          {"linear failures", linearFailures},
          {"an interrupted eigensolver", interruptedEigensolver}};
}

}  // namespace pca::test
