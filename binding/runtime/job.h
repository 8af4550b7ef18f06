// One piece of native work, with the device and memory that it runs on. Its steps run one at a time, on any
// thread.
#pragma once

#include "core/kept_rows.h"
#include "core/latent/coordinator.h"
#include "core/map_cache.h"
#include "core/task.h"
#include "runtime/inbox.h"
#include "runtime/reservation.h"
#include "runtime/settings.h"

namespace pca {

class Job {
 public:
  using Models = std::vector<std::shared_ptr<const ModelState>>;

  Job(Settings settings, Models models) : settings_(std::move(settings)), models_(std::move(models)) {}
  virtual ~Job() = default;

  // Opens the device and sets the work up, either of which may be slow.
  void start();
  // Frees all that it can and gives the device back: the rest waits for a turn of the event loop.
  void close();
  virtual ModelState result() = 0;

  // Safe from any thread.
  void cancel() { cancellation_.request(); }
  bool isCancelled() const { return cancellation_.isRequested(); }
  Reservation& memory() { return memory_; }
  // Whether it applies a model, rather than fits one.
  virtual bool isApply() const { return false; }

 protected:
  virtual void setUp(const Context& context, const Settings& settings,
                     std::span<const ModelState* const> models) = 0;
  virtual void tearDown() = 0;

  // Throws if the job was cancelled or closed.
  template <class Work>
  Work& ifRunning(const std::unique_ptr<Work>& work) const {
    cancellation_.throwIfRequested();
    if (!work) throw Error(Code::cancelled, "The job is not running.");
    return *work;
  }

 private:
  Settings settings_;
  Models models_;
  Cancellation cancellation_;
  Reservation memory_{cancellation_};
  std::shared_ptr<Backend> host_, backend_;
};

// Runs a Task.
class TaskJob final : public Job {
 public:
  // `maps` are those of the first model.
  TaskJob(const Settings& settings, Models models, std::shared_ptr<MapCache> maps = nullptr);

  Task& task() const { return ifRunning(task_); }
  // Checks the slice against the task first: its pointers come from JavaScript.
  void push(const Slice& slice);
  // With `entries`, the slice gives only the number of rows and their type.
  void push(Slice slice, const std::optional<GivenEntries>& entries);
  ModelState result() override { return task().result(); }
  bool isApply() const override { return isApply_; }

  Inbox& inbox() { return inbox_; }
  // How many rows a slice in the inbox should have.
  Index inboxRows() const;
  void reserve(const Inbox::Request& request);
  // `slice` gives the number of rows.
  void pushFromInbox(int slot, Slice slice);

  // Asks a fit of one matrix to leave its rows on the card, if they fit.
  void keepRows() { keepsRows_ = true; }
  bool hasKeptRows() const { return task().holdsRows() || (kept_ && kept_->isWhole()); }
  // Once the fit has given its result. `method` is the spec of its transform.
  void transformKeptRows(const Settings& method, const ModelState& model, HostOutput scores);

 private:
  void setUp(const Context& context, const Settings& settings,
             std::span<const ModelState* const> models) override;
  void tearDown() override {
    task_.reset();
    kept_.reset();
    inbox_.close();
    context_.reset();
    maps_.reset();
  }

  const bool isApply_;
  std::shared_ptr<MapCache> maps_;
  std::optional<Context> context_;
  Index rows_ = 0, cols_ = 0;
  Inbox inbox_;
  bool keepsRows_ = false;
  std::optional<KeptRows> kept_;
  std::unique_ptr<Task> task_;
};

// Runs a Coordinator.
class CoordinatorJob final : public Job {
 public:
  using Job::Job;

  Coordinator& coordinator() const { return ifRunning(coordinator_); }
  ModelState result() override { return coordinator().result(); }

 private:
  void setUp(const Context& context, const Settings& settings, std::span<const ModelState* const>) override;
  void tearDown() override { coordinator_.reset(); }

  std::unique_ptr<Coordinator> coordinator_;
};

}  // namespace pca
