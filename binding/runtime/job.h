// One piece of native work, with its device, its memory and the sink for its rows. Its steps run one at a
// time, on any thread.
#pragma once

#include <chrono>

#include "runtime/device_choice.h"
#include "runtime/reservation.h"
#include "runtime/sink.h"
#include "runtime/task_factory.h"

namespace pca {

class Job : public std::enable_shared_from_this<Job> {
 public:
  using Models = std::vector<std::shared_ptr<const ModelState>>;

  // On the thread that drives it. `maps` are those of the first model.
  Job(Settings settings, Models models, std::shared_ptr<MapCache> maps = nullptr);

  struct Started {
    bool isOnCard;
    // 0 where progress counts rows.
    Index mostIterations;
    // Why "auto" could not use the card that it wanted, if the user should hear of it.
    std::optional<Error> fallback;
  };

  // A step: chooses and opens the device, and sets the task up.
  Started start();

  // Between steps, or beside one that works on a slice.
  Sink::Receipt write(const GivenRows& given, Index left, bool mayBorrow);
  Sink& sink();
  Sink::Step takeStep() { return sink_ ? sink_->takeStep() : nullptr; }
  // Throws if the job was cancelled or closed.
  void requireRunning() const;

  struct Progress {
    Next next;
    Index iterations;
    // Of a coordinator: what the shards need for the next pass.
    std::vector<double> request;
  };

  // A step, after a pass. A coordinator is given the result of one that ran elsewhere.
  Progress advance(std::span<const double> given);
  // A step, which closes the job too.
  ModelState finish();
  // Frees all that it can and gives the device back: the rest waits for a turn of the event loop.
  void close();

  // For a read that is done on the caller's thread, without the sink.
  void applyAtOnce(const GivenRows& given, Index firstRow, std::vector<HostOutput> outputs);

  // Safe from any thread.
  void cancel() { cancellation_.request(); }
  bool isCancelled() const { return cancellation_.isRequested(); }
  Reservation& memory() { return memory_; }
  // Whether it applies a model, rather than fits one.
  bool isApply() const { return isApply_; }
  Index cols() const { return cols_; }

 private:
  void setUp(std::shared_ptr<Backend> backend);
  void tearDown();
  Context contextOn(Backend& backend);

  Settings settings_;
  Models models_;
  std::shared_ptr<MapCache> maps_;
  const bool isApply_ = isApplyTask(settings_),
             choosesDevice_ = settings_.get<std::string>("device") == "auto";
  const Index cols_ = settings_.count("cols");
  const TaskPlan plan_;
  const JobCost cost_;
  Cancellation cancellation_;
  Reservation memory_{cancellation_};
  std::shared_ptr<Backend> host_, backend_;
  // One of the two.
  std::unique_ptr<Task> task_;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Sink> sink_;
  std::chrono::steady_clock::time_point writtenAt_;
};

}  // namespace pca
