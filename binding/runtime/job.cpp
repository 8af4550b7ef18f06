#include "runtime/job.h"

#include "cpu/cpu_backend.h"
#include "cpu/memory.h"
#include "runtime/cuda_devices.h"
#include "runtime/executor.h"

namespace pca {
namespace {

// Of "cuda" or "cuda:N".
std::optional<int> namedCard(const std::string& device) {
  if (!device.starts_with("cuda")) return {};
  return device.size() > 5 ? std::atoi(device.c_str() + 5) : 0;
}

}  // namespace

Job::Job(Settings settings, Models models, std::shared_ptr<MapCache> maps)
    : settings_(std::move(settings)),
      models_(std::move(models)),
      maps_(isApplyTask(settings_) ? std::move(maps) : nullptr),
      plan_(planOf(settings_, models_.empty() ? nullptr : models_[0].get())),
      cost_{workloadOf(settings_), plan_.effort, precisionOf(settings_), narrow(settings_.count("threads")),
            settings_.numberOr("likelyRows", kRowsOfAStream)} {
  if (choosesDevice_ ? mayChooseCard(cost_) : namedCard(settings_.get<std::string>("device")).has_value())
    stopStepsFirstAtExit();
}

Job::Started Job::start() {
  memory_.open(settings_.number("memoryLimit"));
  host_ = makeCpuBackend(cost_.threads, cancellation_);
  std::optional<Error> fallback;
  if (const auto card = namedCard(settings_.get<std::string>("device"))) {
    setUp(leaseCudaBackend(*card, *host_, cost_.threads));
  } else if (choosesDevice_) {
    try {
      if (auto chosen = chooseCard(cost_, contextOn(*host_))) setUp(std::move(chosen));
    } catch (const Error& error) {
      tearDown();
      fallback = noteCardFailure(error);
    }
  }
  if (!backend_) setUp(host_);
  models_.clear();
  return {backend_ != host_, plan_.mostIterations, fallback};
}

Context Job::contextOn(Backend& backend) {
  Context context{backend, *host_, cost_.precision, memory_, cancellation_, cost_.work.absent};
  // The operations on entries are all in double.
  if (context.worksByEntries()) context.precision = Precision::float64;
  return context;
}

void Job::setUp(std::shared_ptr<Backend> backend) {
  backend_ = std::move(backend);
  cancellation_.throwIfRequested();
  const Context context = contextOn(*backend_);
  if (isCoordinator(settings_)) {
    coordinator_ = makeCoordinator(context, settings_);
    return;
  }
  std::vector<const ModelState*> models;
  for (const auto& model : models_) models.push_back(model.get());
  task_ = makeTask(context, settings_, models, backend_ == host_ ? maps_.get() : nullptr);
  // As a step, an action is also waited for when the process exits.
  const auto inBackground = [this](std::function<void()> action) {
    runInBackground(shared_from_this(), std::move(action), [] {});
  };
  const Feed feed{cols_, settings_.countOr("rows", 0), settings_.count("rowsBefore"),
                  settings_.flag("blocking"), inBackground};
  sink_ = context.isSparse() ? makeSparseSink(context, *task_, feed) : makeDenseSink(context, *task_, feed);
}

void Job::requireRunning() const {
  cancellation_.throwIfRequested();
  if (!task_ && !coordinator_) throw Error(Code::cancelled, "The job is not running.");
}

Sink& Job::sink() {
  requireRunning();
  if (!sink_) throw Error(Code::invalidInput, "This job takes no rows.");
  return *sink_;
}

Sink::Receipt Job::write(const GivenRows& given, Index left, bool mayBorrow) {
  // A slow source can take long to fill a slice, and jobs that wait for this one's memory must not give up.
  if (const auto now = std::chrono::steady_clock::now(); now - writtenAt_ > std::chrono::milliseconds(50)) {
    writtenAt_ = now;
    memory_.noteMovement();
  }
  return sink().write(given, left, mayBorrow);
}

Job::Progress Job::advance(std::span<const double> given) {
  requireRunning();
  if (coordinator_) {
    std::vector<double> request = coordinator_->step(given);
    return {request.empty() ? Next::finished : Next::pass, coordinator_->iterationsDone(),
            std::move(request)};
  }
  // Pinned buffers are slow to make, so a card keeps its own for a later pass.
  if (backend_ == host_) sink_->release();
  const Next next = task_->advance();
  return {next, task_->iterationsDone(), {}};
}

ModelState Job::finish() {
  requireRunning();
  ModelState model = task_ ? task_->result() : coordinator_->result();
  if (choosesDevice_ && sink_ && backend_ == host_ && !std::isfinite(cost_.work.rows)) {
    JobCost done = cost_;
    done.likelyRows = static_cast<double>(sink_->rowsSent());
    countCpuWork(done);
  }
  close();
  return model;
}

void Job::tearDown() {
  sink_.reset();
  task_.reset();
  coordinator_.reset();
  backend_.reset();
}

void Job::close() {
  tearDown();
  maps_.reset();
  host_.reset();
  models_.clear();
  settings_ = {};
  memory_.close();
}

void Job::applyAtOnce(const GivenRows& given, Index firstRow, std::vector<HostOutput> outputs) {
  const Element element = given.fitsFloat32() ? Element::float32 : Element::float64;
  Slice slice{{nullptr, element, given.rows, cols_}, firstRow, true, {}};
  if (const std::optional<Absent> absent = cost_.work.absent) {
    const EntryRun run = given.entries(*absent);
    SparseMatrix x(cols_, *absent);
    x.reserve(std::ssize(run.values));
    x.appendGiven(run.rowRange(0, run.rows()), firstRow);
    slice.x.rows = x.rows();
    slice.sparse = x;
    return pushSlice(*task_, slice, std::move(outputs));
  }
  std::optional<Scratch<char>> copy;
  if (const auto x = given.inPlace(given.rows)) {
    slice.x = *x;
  } else {
    slice.x.address = copy.emplace(checkedBytes(given.rows, cols_, sizeOf(element))).data();
    given.copyTo({copy->data(), element, given.rows, cols_}, cost_.threads);
  }
  pushSlice(*task_, slice, std::move(outputs));
}

}  // namespace pca
