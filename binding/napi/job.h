// A task with all that it runs on. Its steps run one at a time, on any thread.
#pragma once

#include "core/task.h"
#include "napi/settings.h"

namespace pca {

class Job {
 public:
  Job(Settings settings, std::vector<std::shared_ptr<const State>> models)
      : isRead_(settings.has("read")), settings_(std::move(settings)), models_(std::move(models)) {}

  // Opens the device and makes the task, either of which may be slow.
  void start();
  // Checks the slice against the task first: its pointers come from JavaScript.
  void push(const Slice& slice);
  Next advance();
  Task& task();
  // Frees all that it can and gives the device back: the rest waits for a turn of the event loop.
  void close();

  // Safe from any thread.
  void cancel() { cancelled_ = true; }
  bool isRead() const { return isRead_; }

 private:
  const bool isRead_;
  Settings settings_;
  std::vector<std::shared_ptr<const State>> models_;
  std::atomic<bool> cancelled_ = false;
  MemoryBudget memory_;
  // Before the task, which must not outlive it.
  std::shared_ptr<Backend> backend_;
  std::unique_ptr<Task> task_;
};

}  // namespace pca
