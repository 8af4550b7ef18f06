#include "napi/job.h"

#include "cpu/cpu_backend.h"
#include "cpu/interruption.h"
#include "cpu/memory.h"
#include "napi/cuda_devices.h"
#include "napi/task_factory.h"

namespace pca {

void Job::start() {
  const int threads = narrow(settings_.count("threads"));
  backend_ = settings_.has("card") ? leaseCudaBackend(narrow(settings_.count("card")), threads)
                                   : makeCpuBackend(threads);
  memory_ = MemoryBudget(settings_.number("memoryLimit"));
  const Context context{*backend_,
                        settings_.choice<Precision>(
                            "precision", {{"float64", Precision::float64}, {"float32", Precision::float32}}),
                        memory_, cancelled_};
  context.stopIfCancelled();
  std::vector<const State*> models;
  for (const auto& model : models_) models.push_back(model.get());
  task_ = makeTask(context, settings_, models);
  models_.clear();
}

Task& Job::task() {
  if (!task_ || cancelled_) throw Error(Code::cancelled, "The call was cancelled.");
  return *task_;
}

void Job::push(const Slice& slice) {
  const std::vector<Index> widths = task().outputCols();
  bool fits = slice.x.cols == settings_.count("cols") && slice.outputs.size() == widths.size();
  for (std::size_t i = 0; fits && i < widths.size(); ++i) fits = slice.outputs[i].cols == widths[i];
  if (!fits) throw Error(Code::invalidInput, "A slice's shape does not match its task.");
  const Interruption interruption(cancelled_);
  task().push(slice);
}

Next Job::advance() {
  const Interruption interruption(cancelled_);
  return task().advance();
}

void Job::close() {
  task_.reset();
  backend_.reset();
  models_.clear();
  settings_ = {};
  // What the allocators keep counts as used, and would get the same job refused next time.
  if (std::exchange(memory_, MemoryBudget()).wasTight()) returnIdleHostMemory();
}

}  // namespace pca
