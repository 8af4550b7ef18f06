#include "napi/executor.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

namespace pca {
namespace {

struct Work {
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

  void submit(Work work) {
    std::lock_guard lock(mutex_);
    Queue& queue = work.job->isRead() ? reads_ : updates_;
    if (queue.idle <= std::ssize(queue.waiting) && queue.threads < kThreadsPerQueue) hire(queue);
    queue.waiting.push_back(std::move(work));
    queue.arrived.notify_one();
  }

  static void stopBeforeExit() {
    std::atexit([] {
      Executor& self = instance();
      std::unique_lock lock(self.mutex_);
      self.exiting_ = true;
      for (Job* job : self.running_) job->cancel();
      self.stopped_.wait(lock, [&] { return self.running_.empty(); });
    });
  }

 private:
  // Each step spreads over the shared compute pool anyway; more runners only keep a short job from waiting
  // behind a long one.
  static constexpr int kThreadsPerQueue = 4;

  struct Queue {
    std::deque<Work> waiting;
    std::condition_variable arrived;
    int threads = 0;
    int idle = 0;
  };

  Executor() { stopBeforeExit(); }

  void hire(Queue& queue) {
    try {
      std::thread([this, &queue] { serve(queue); }).detach();
      ++queue.threads;
    } catch (const std::system_error&) {
      if (queue.threads == 0) {
        throw Error(Code::limitExceeded, "No thread could be started. Raise the process's limit on threads.");
      }
    }
  }

  [[noreturn]] void serve(Queue& queue) {
    std::unique_lock lock(mutex_);
    for (;;) {
      ++queue.idle;
      queue.arrived.wait(lock, [&] { return !exiting_ && !queue.waiting.empty(); });
      --queue.idle;
      Work work = std::move(queue.waiting.front());
      queue.waiting.pop_front();
      const auto entry = running_.insert(work.job.get());
      lock.unlock();
      work.step();
      lock.lock();
      if (!exiting_) work.done();
      running_.erase(entry);
      stopped_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable stopped_;
  Queue updates_, reads_;
  std::multiset<Job*> running_;
  bool exiting_ = false;
};

}  // namespace

void runInBackground(std::shared_ptr<Job> job, std::function<void()> step, std::function<void()> done) {
  Executor::instance().submit({std::move(job), std::move(step), std::move(done)});
}

void stopStepsBeforeExit() { Executor::stopBeforeExit(); }

}  // namespace pca
