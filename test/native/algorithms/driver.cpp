#include "driver.h"

namespace pca::test {

HostMatrix rowsOf(const HostMatrix& x, Index first, Index count) {
  return tabulate(count, x.cols, [&](Index i, Index j) { return x[first + i][j]; });
}

Run::Run(Backend& backend, const Options& options, Index cols, const std::vector<const ModelState*>& models)
    : isFloat32_(options.contains("precision")) {
  Settings settings;
  for (const auto& [name, value] : Options{{"memoryLimit", 1e10},
                                           {"cols", 1.0 * cols},
                                           {"rows", nullptr},
                                           {"halfLife", nullptr},
                                           {"categoryOf", nullptr},
                                           {"partial", 1.0},
                                           {"addsComponents", 0.0},
                                           {"gaussian", 0.0},
                                           {"contributions", 0.0}} |
                                       options) {
    settings.set(name, value);
  }
  const Precision precision =
      isFloat32_ ? settings.choice<Precision>(
                       "precision", {{"float32", Precision::float32}, {"auto", Precision::automatic}})
                 : Precision::float64;
  memory = MemoryBudget(settings.number("memoryLimit"));
  if (options.contains("absent"))
    absent_ = settings.choice<Absent>("absent", {{"zero", Absent::zero}, {"missing", Absent::missing}});
  const Context context{backend, backend, precision, memory, cancellation, absent_};
  if (options.contains("task")) {
    task = makeTask(context, settings, models);
  } else {
    coordinator = makeCoordinator(context, settings);
  }
}

std::vector<HostMatrix> Run::push(const HostMatrix& x, Index firstRow, bool last) {
  std::vector<HostMatrix> results;
  for (const Index cols : task->outputCols()) results.push_back(filled(x.rows, cols, kNaN));
  const std::vector<double> doubles = x.values;
  const std::vector<float> floats(doubles.begin(), doubles.end());
  Slice slice{{doubles.data(), Element::float64, x.rows, x.cols}, firstRow, last, {}};
  if (isFloat32_) slice.x = {floats.data(), Element::float32, x.rows, x.cols};
  const SparseMatrix entries = absent_ ? SparseMatrix(x, *absent_) : SparseMatrix();
  if (absent_) {
    slice.x.address = nullptr;
    slice.sparse = entries;
  }
  for (HostMatrix& out : results)
    slice.outputs.push_back({out.values.data(), Element::float64, out.rows, out.cols});
  task->push(slice);
  return results;
}

ModelState Run::fit(const HostMatrix& x) {
  for (Next next = Next::pass; next != Next::finished; next = task->advance()) {
    if (next != Next::pass) continue;
    ++passes;
    const Index block = task->blockRows(), head = x.rows / 2 / block * block;
    if (head > 0) push(rowsOf(x, 0, head), 0, false);
    if (x.rows > 0) push(rowsOf(x, head, x.rows - head), head);
  }
  return task->result();
}

ModelState fit(Backend& backend, const Options& options, const HostMatrix& x,
               const std::vector<const ModelState*>& models) {
  return Run(backend, Options{{"rows", 1.0 * x.rows}} | options, x.cols, models).fit(x);
}

std::vector<HostMatrix> read(Backend& backend, const Options& options, const ModelState& model,
                             const HostMatrix& x) {
  return Run(backend, options, x.cols, {&model}).push(x);
}

void expectSameState(const ModelState& found, const ModelState& expected) {
  expect(found.tensors().size() == expected.tensors().size(), "as many tensors");
  for (const auto& [name, values] : expected.tensors()) {
    // Limits are measured on a sample of each update's rows, so they depend on where the updates end.
    if (!name.starts_with("limits.")) expectEqual(name.c_str(), tensor(found, name.c_str()), *values);
  }
}

}  // namespace pca::test
