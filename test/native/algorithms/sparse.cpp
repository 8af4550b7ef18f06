// Each task must make of sparse rows what it makes of their dense form.
#include "driver.h"

namespace pca::test {
namespace {

// Row 1 and column 0 are empty.
HostMatrix thinTable(Index rows, Index cols, double share, double absent, bool isBinary) {
  std::uniform_real_distribution<double> uniform;
  const HostMatrix factors = product(randomMatrix(rows, 2), randomMatrix(2, cols, -3, 3));
  return tabulate(rows, cols, [&](Index i, Index j) {
    const double cell = factors[i][j] + uniform(generator) - 0.5;
    return i == 1 || j == 0 || uniform(generator) > share ? absent : isBinary ? cell > 0 : cell;
  });
}

void expectSameTensors(const ModelState& found, const ModelState& expected,
                       std::initializer_list<const char*> names, double tolerance = 1e-8) {
  for (const char* name : names) expectClose(name, tensor(found, name), tensor(expected, name), tolerance);
}

void expectSameReads(Backend& backend, const Options& task, const char* absent, const ModelState& model,
                     const HostMatrix& x, std::initializer_list<const char*> methods) {
  for (const char* method : methods) {
    const Options options = task | Options{{"method", method}};
    expectClose(method, read(backend, options | Options{{"absent", absent}}, model, x)[0],
                read(backend, options, model, x)[0], 1e-8);
  }
}

void sparseLinearFits(Backend& backend) {
  const Options pca{{"task", "pca"},       {"halfLife", nullptr}, {"mle", 0.0},       {"solver", "auto"},
                    {"center", 1.0},       {"scale", 0.0},        {"seed", 0.0},      {"nComponents", 4.0},
                    {"fraction", nullptr}, {"canRevisit", 0.0},   {"decompose", 1.0}, {"resumable", 1.0}};
  const Options krylov = pca | Options{{"resumable", 0.0}};
  for (const auto& [rows, cols] : {std::pair{300, 210}, {30, 90}, {40, 17}}) {
    HostMatrix x = thinTable(rows, cols, 0.05, 0, false);
    for (const double dominance : {1.0, 1e4}) {
      for (Index i = 0; i < rows; ++i) x[i][3] = 100 + dominance * std::sin(static_cast<double>(i));
      const ModelState dense = fit(backend, pca, x);
      for (const Options& options : {pca, krylov}) {
        describe(rows, " x ", cols, ", with a column of size ", dominance);
        expectSameTensors(fit(backend, options | Options{{"absent", "zero"}}, x), dense,
                          {"singularValues", "components", "mean"});
      }
      expectSameReads(backend, {{"task", "linearApply"}, {"whiten", 1.0}, {"normalize", 0.0}}, "zero", dense,
                      x, {"transform", "reconstructionError"});
    }
  }
}

void sparseIncrementalFit(Backend& backend) {
  const Options options{{"task", "incremental"},
                        {"solver", "auto"},
                        {"nComponents", 2.0},
                        {"batchSize", 24.0},
                        {"halfLife", nullptr}};
  const HostMatrix x = thinTable(48, 90'000, 0.001, 0, false);
  expectSameTensors(fit(backend, options | Options{{"absent", "zero"}}, x), fit(backend, options, x),
                    {"singularValues", "components"});
}

void sparseLatentFits(Backend& backend) {
  const Options common{{"nComponents", 2.0}, {"maxIter", 4.0}, {"tol", 0.0},        {"seed", 0.0},
                       {"ridge", 0.01},      {"init", "svd"},  {"noise", "column"}, {"scale", 0.0}};
  for (const std::string likelihood : {"tippingBound", "bernoulli", "gaussian"}) {
    for (const std::string absent : {"zero", "missing"}) {
      const HostMatrix x = thinTable(530, 11, 0.7, absent == "zero" ? 0 : kNaN, likelihood != "gaussian");
      for (const char* task : {"latentInMemory", "latentMultiPass", "latentStepwise"}) {
        describe(task, " by ", likelihood, ", with absent cells ", absent);
        const Options options = common | Options{{"task", task}, {"likelihood", likelihood}};
        const ModelState dense = fit(backend, options, x);
        expectSameTensors(fit(backend, options | Options{{"absent", absent}}, x), dense,
                          {"components", "lowerBounds"}, 1e-6);
        expectSameReads(backend, {{"task", "latentApply"}}, absent.c_str(), dense, rowsOf(x, 0, 20),
                        {"transform", "impute"});
      }
    }
  }
}

void givenEntries(Backend&) {
  const std::vector<std::int32_t> starts{0, 3, 3}, columns{2, 0, 2};
  const std::vector<double> values{1, 2, 4};
  SparseMatrix summed(3, Absent::zero);
  summed.appendGiven({starts, columns, values}, 0);
  expect(expanded(summed).values == std::vector<double>{2, 0, 5, 0, 0, 0}, "duplicates to add up");
  expectError(Code::invalidInput, "more than one entry",
              [&] { SparseMatrix(3, Absent::missing).appendGiven({starts, columns, values}, 0); });
}

}  // namespace

std::vector<Case> sparseFitCases() {
  return {{"entries as they are given", givenEntries},
          {"PCA on sparse rows", sparseLinearFits},
          {"IncrementalPCA on sparse rows", sparseIncrementalFit},
          {"latent models on sparse rows", sparseLatentFits}};
}

}  // namespace pca::test
