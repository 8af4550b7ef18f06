#include "runtime/job.h"

#include "cpu/cpu_backend.h"
#include "runtime/cuda_devices.h"
#include "runtime/task_factory.h"

namespace pca {

void Job::start() {
  memory_.open(settings_.number("memoryLimit"));
  const int threads = narrow(settings_.count("threads"));
  host_ = makeCpuBackend(threads, cancellation_);
  backend_ =
      settings_.isNull("card") ? host_ : leaseCudaBackend(narrow(settings_.count("card")), *host_, threads);
  const auto precision = settings_.choice<Precision>(
      "precision", {{"float64", Precision::float64}, {"float32", Precision::float32}});
  std::optional<Absent> absent;
  if (!settings_.isNull("absent"))
    absent = settings_.choice<Absent>("absent", {{"zero", Absent::zero}, {"missing", Absent::missing}});
  cancellation_.throwIfRequested();
  std::vector<const ModelState*> models;
  for (const auto& model : models_) models.push_back(model.get());
  Context context{*backend_, *host_, precision, memory_, cancellation_, absent};
  // The operations on entries are all in double.
  if (context.worksByEntries()) context.precision = Precision::float64;
  setUp(context, settings_, models);
  models_.clear();
}

void Job::close() {
  tearDown();
  backend_.reset();
  host_.reset();
  models_.clear();
  settings_ = {};
  memory_.close();
}

TaskJob::TaskJob(const Settings& settings, Models models, std::shared_ptr<MapCache> maps)
    : Job(settings, std::move(models)),
      isApply_(isApplyTask(settings)),
      maps_(isApply_ && settings.isNull("card") ? std::move(maps) : nullptr) {}

void TaskJob::setUp(const Context& context, const Settings& settings,
                    std::span<const ModelState* const> models) {
  context_.emplace(context);
  rows_ = settings.countOr("rows", 0);
  cols_ = settings.count("cols");
  task_ = makeTask(context, settings, models, maps_.get());
}

void TaskJob::push(const Slice& slice) {
  const std::vector<Index> widths = task().outputCols();
  bool fits = slice.x.cols == cols_ && slice.outputs.size() == widths.size() &&
              slice.sparse.has_value() == context_->isSparse();
  for (std::size_t i = 0; fits && i < widths.size(); ++i) fits = slice.outputs[i].cols == widths[i];
  if (!fits) throw Error(Code::invalidInput, "A slice's shape does not match its task.");
  if (keepsRows_ && !task().holdsRows() && task().uploadsAs(slice.x.element)) {
    // A second pass, by another solver, may need more than the first.
    const auto workingBytes = static_cast<Index>(2 * context_->memory.peak());
    if (!kept_) kept_.emplace(context_->backend, slice.x.element, rows_, cols_, workingBytes);
    kept_->add(slice.x, slice.firstRow);
  }
  task().push(slice);
}

void TaskJob::push(Slice slice, const std::optional<GivenEntries>& entries) {
  if (!entries || !task_) return push(slice);
  const SparseMatrix rows =
      canonicalRows(*entries, cols_, context_->absent.value_or(Absent::zero), slice.firstRow);
  if (rows.rows() != slice.x.rows || rows.rows() == 0)
    throw Error(Code::invalidInput, "A slice's entries do not match its rows.");
  slice.x.cols = cols_;
  slice.sparse = rows;
  push(slice);
}

Index TaskJob::inboxRows() const {
  const Index block = task().blockRows();
  return std::max<Index>(1, context_->backend.blockRows(8 * cols_) / block) * block;
}

void TaskJob::reserve(const Inbox::Request& request) {
  const Task& running = task();
  inbox_.reserve(context_->backend, running, cols_, request, context_->host.laneCount());
}

void TaskJob::pushFromInbox(int slot, Slice slice) {
  slice.x = inbox_.rows(slot, slice.x.rows);
  push(slice);
  inbox_.vacate(context_->backend, slot);
}

void TaskJob::transformKeptRows(const Settings& method, const ModelState& model, HostOutput scores) {
  if (!hasKeptRows() || !isApplyTask(method)) throw Error(Code::invalidInput, "No rows were kept.");
  const std::unique_ptr<Task> transform = makeTask(*context_, method, std::array{&model}, nullptr);
  if (scores.rows != rows_ || transform->outputCols() != std::vector{scores.cols})
    throw Error(Code::invalidInput, "The scores' shape does not match the rows.");
  const auto apply = [&](DeviceRows x, Index top) {
    transform->push({{nullptr, x.element, x.rows, x.cols}, top, false, {scores.rowRange(top, x.rows)}, x});
  };
  kept_ ? apply(kept_->rows(), 0) : task().forHeldRows(apply);
}

void CoordinatorJob::setUp(const Context& context, const Settings& settings,
                           std::span<const ModelState* const>) {
  coordinator_ = makeCoordinator(context, settings);
}

}  // namespace pca
