#include "napi/executor.h"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

// Takes the terminal out of raw mode, as Node's own exit handler would.
extern "C" [[gnu::weak]] int uv_tty_reset_mode();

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
#ifdef __GLIBC__
    on_exit([](int status, void*) { instance().stop(status); }, nullptr);
#else
    std::atexit([] { instance().stop(std::nullopt); });
#endif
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

  void stop(std::optional<int> exitStatus) {
    std::unique_lock lock(mutex_);
    exiting_ = true;
    for (Job* job : running_) job->cancel();
    const auto allStopped = [&] { return running_.empty(); };
    if (!exitStatus) return stopped_.wait(lock, allStopped);
    if (stopped_.wait_for(lock, std::chrono::milliseconds(250), allStopped)) return;
    // A LAPACK call may go on for minutes, and the remaining exit handlers would free what it uses.
    std::fflush(nullptr);
    if (uv_tty_reset_mode) uv_tty_reset_mode();
    std::_Exit(*exitStatus);
  }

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
