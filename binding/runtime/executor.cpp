#include "runtime/executor.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "platform/exit_hooks.h"

namespace pca {
namespace {

struct QueuedStep {
  std::shared_ptr<Job> job;
  std::function<void()> step, done;
};

class Executor {
 public:
  static Executor& instance() {
    // Never destroyed: its threads outlive static destructors.
    static Executor& executor = *new Executor;
    return executor;
  }

  void submit(QueuedStep queued) {
    std::lock_guard lock(mutex_);
    Queue& queue = queued.job && queued.job->isApply() ? applies_ : updates_;
    if (queue.idle.size() <= queue.waiting.size() && queue.threads < kThreadsPerQueue) spawn(queue);
    queue.waiting.push_back(std::move(queued));
    queue.wakeOne();
  }

  void pauseStep() {
    if (!served_) return;
    std::lock_guard lock(mutex_);
    // The queue always keeps a thread, as the jobs that this step waits for need one.
    if (--served_->threads == 0 || served_->idle.size() < served_->waiting.size()) {
      try {
        spawn(*served_);
      } catch (const Error&) {
        ++served_->threads;
        throw;
      }
    }
    ++served_->paused;
  }

  void resumeStep() {
    if (!served_) return;
    std::lock_guard lock(mutex_);
    ++served_->threads;
    --served_->paused;
  }

  static void stopBeforeExit() {
    platform::onExit([](std::optional<int> status) { instance().stop(status); });
  }

 private:
  // Each step spreads over the shared compute pool anyway; more runners only keep a short job from waiting
  // behind a long one.
  static constexpr int kThreadsPerQueue = 4;
  // A paused step keeps its thread. Past this many, jobs that have no memory yet wait in the queue instead.
  static constexpr int kMostPaused = 16;

  struct Queue {
    std::deque<QueuedStep> waiting;
    std::vector<std::condition_variable*> idle;
    // Without those whose step is paused.
    int threads = 0;
    int paused = 0;

    // The last to fall idle, so that a loop of calls stays on one thread and reuses what its malloc arena
    // keeps.
    void wakeOne() {
      if (!waiting.empty() && !idle.empty()) idle.back()->notify_one();
    }

    auto next() {
      return std::ranges::find_if(waiting, [&](const QueuedStep& queued) {
        Job* job = queued.job.get();
        return paused < kMostPaused || !job || job->memory().holdsMemory() || job->isCancelled();
      });
    }
  };

  Executor() { stopBeforeExit(); }

  void stop(std::optional<int> exitStatus) {
    std::unique_lock lock(mutex_);
    exiting_ = true;
    for (Job* job : running_) {
      if (job) job->cancel();
    }
    const auto allStopped = [&] { return running_.empty(); };
    if (!exitStatus) return stopped_.wait(lock, allStopped);
    if (stopped_.wait_for(lock, std::chrono::milliseconds(250), allStopped)) return;
    // A LAPACK call may go on for minutes, and the remaining exit handlers would free what it uses.
    platform::exitAtOnce(*exitStatus);
  }

  void spawn(Queue& queue) {
    try {
      std::thread([this, &queue] { serve(queue); }).detach();
      ++queue.threads;
    } catch (const std::system_error&) {
      if (queue.threads == 0) {
        throw Error(Code::limitExceeded, "No thread could be started. Raise the process's limit on threads.");
      }
    }
  }

  QueuedStep take(Queue& queue, std::unique_lock<std::mutex>& lock) {
    std::condition_variable arrived;
    queue.idle.push_back(&arrived);
    while (exiting_ || queue.next() == queue.waiting.end()) {
      // Nothing announces that a step which was held back has been cancelled.
      if (exiting_ || queue.waiting.empty())
        arrived.wait(lock);
      else
        arrived.wait_for(lock, std::chrono::milliseconds(20));
    }
    std::erase(queue.idle, &arrived);
    const auto next = queue.next();
    QueuedStep queued = std::move(*next);
    queue.waiting.erase(next);
    queue.wakeOne();
    return queued;
  }

  void serve(Queue& queue) {
    served_ = &queue;
    std::unique_lock lock(mutex_);
    // There are too many once a paused step has gone on.
    while (queue.threads <= kThreadsPerQueue) {
      QueuedStep queued = take(queue, lock);
      auto entry = running_.insert(queued.job.get());
      lock.unlock();
      queued.step();
      lock.lock();
      if (!exiting_) queued.done();
      // This may be the job's last owner, and a job that gives a card back may submit a step.
      running_.erase(entry);
      entry = running_.insert(nullptr);
      lock.unlock();
      queued = {};
      lock.lock();
      running_.erase(entry);
      stopped_.notify_all();
    }
    --queue.threads;
    queue.wakeOne();
  }

  static inline thread_local Queue* served_ = nullptr;
  std::mutex mutex_;
  std::condition_variable stopped_;
  Queue updates_, applies_;
  std::multiset<Job*> running_;
  bool exiting_ = false;
};

}  // namespace

void runInBackground(std::shared_ptr<Job> job, std::function<void()> step, std::function<void()> done) {
  Executor::instance().submit({std::move(job), std::move(step), std::move(done)});
}

StepPause::StepPause() { Executor::instance().pauseStep(); }
StepPause::~StepPause() { Executor::instance().resumeStep(); }

void stopStepsBeforeExit() { Executor::stopBeforeExit(); }

void stopStepsFirstAtExit() {
  thread_local bool isArranged = false;
  if (!std::exchange(isArranged, true)) platform::onThreadEnd(stopStepsBeforeExit);
}

}  // namespace pca
