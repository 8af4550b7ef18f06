// Drives the core's tasks as lib/ does, so that the sanitizers see each route.
#pragma once

#include <optional>

#include "../operations/harness.h"
#include "runtime/task_factory.h"

namespace pca::test {

std::vector<Case> linearCases();
std::vector<Case> binaryCases();
std::vector<Case> posteriorCases();
std::vector<Case> sparseFitCases();
std::vector<Case> productionCases();
std::vector<Case> sinkCases();

using Options = std::map<std::string, Settings::Value>;

// Where both have a name, `more` wins.
inline Options operator|(Options base, Options more) {
  more.merge(base);
  return more;
}

HostMatrix rowsOf(const HostMatrix& x, Index first, Index count);

// One task, or without the option "task" a coordinator. The options "memoryLimit", "precision" and "absent"
// set its context.
class Run {
 public:
  Run(Backend& backend, const Options& options, Index cols,
      const std::vector<const ModelState*>& models = {});

  // Each slice is a buffer of its own, freed after its push, so that a stray or late read is caught.
  std::vector<HostMatrix> push(const HostMatrix& x, Index firstRow = 0, bool last = true);
  // As many passes and iterations as the task asks for.
  ModelState fit(const HostMatrix& x);

  Cancellation cancellation;
  MemoryBudget memory;
  int passes = 0;
  std::unique_ptr<Task> task;
  std::unique_ptr<Coordinator> coordinator;

 private:
  const bool isFloat32_;
  std::optional<Absent> absent_;
};

ModelState fit(Backend& backend, const Options& options, const HostMatrix& x,
               const std::vector<const ModelState*>& models = {});
std::vector<HostMatrix> read(Backend& backend, const Options& options, const ModelState& model,
                             const HostMatrix& x);

inline const HostMatrix& tensor(const ModelState& state, const char* name) { return state.unchecked(name); }
void expectSameState(const ModelState& found, const ModelState& expected);

}  // namespace pca::test
