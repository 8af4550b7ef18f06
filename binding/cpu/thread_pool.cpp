#include "cpu/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace pca {
namespace {

// Operations follow each other within microseconds, and waking a sleeping thread takes far longer.
template <class Condition>
bool spinUntil(Condition holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  do {
    for (int i = 0; i < 512; ++i) {
      if (holds()) return true;
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

std::unique_lock<std::mutex> lockWithoutSleeping(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  if (!spinUntil([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

struct Job {
  Job(const std::function<void(int)>& body, int count, int seats) : body(body), count(count), seats(seats) {}

  void work() noexcept {
    for (int task; (task = next.fetch_add(1)) < count;) {
      try {
        body(task);
      } catch (...) {
        std::lock_guard lock(errorMutex);
        if (!error || task < failedTask) {
          error = std::current_exception();
          failedTask = task;
        }
      }
    }
  }

  const std::function<void(int)>& body;
  const int count;
  int seats;  // helpers that may still join; guarded by the pool's mutex
  std::atomic<int> next = 0;
  std::atomic<int> helpers = 0;
  std::mutex errorMutex;
  std::exception_ptr error;
  int failedTask = 0;
};

class Pool {
 public:
  void run(Job& job) {
    {
      const auto lock = lockWithoutSleeping(mutex_);
      hire(job.seats);
      jobs_.push_back(&job);
      openSeats_ += job.seats;
      for (int i = 0; i < job.seats; ++i) seatOpened_.notify_one();
    }
    job.work();
    {
      const auto lock = lockWithoutSleeping(mutex_);
      std::erase(jobs_, &job);
      openSeats_ -= job.seats;
    }
    const auto helpersLeft = [&] { return job.helpers == 0; };
    if (!spinUntil(helpersLeft)) {
      std::unique_lock lock(mutex_);
      helperLeft_.wait(lock, helpersLeft);
    }
  }

 private:
  void hire(int wanted) {
    try {
      for (; helperCount_ < wanted; ++helperCount_) std::thread([this] { help(); }).detach();
    } catch (const std::system_error&) {
      // At a container's thread limit the job runs on the threads that there are.
    }
  }

  [[noreturn]] void help() {
    const auto seatIsOpen = [&] { return openSeats_ > 0; };
    for (;;) {
      const bool sawSeat = spinUntil(seatIsOpen);
      auto lock = lockWithoutSleeping(mutex_);
      if (sawSeat && !seatIsOpen()) continue;
      // One wake-up is enough to go back to spinning, even if the job that sent it is over by then.
      if (!seatIsOpen()) seatOpened_.wait(lock);
      if (!seatIsOpen()) continue;
      Job& job = **std::ranges::find_if(jobs_, [](const Job* open) { return open->seats > 0; });
      --job.seats;
      --openSeats_;
      ++job.helpers;
      lock.unlock();
      job.work();
      lock = lockWithoutSleeping(mutex_);
      if (--job.helpers == 0) helperLeft_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable seatOpened_;
  std::condition_variable helperLeft_;
  std::vector<Job*> jobs_;
  std::atomic<int> openSeats_ = 0;
  int helperCount_ = 0;
};

}  // namespace

void parallelFor(int threads, int count, const std::function<void(int)>& body) {
  const int seats = std::min({threads, count, kMostThreads}) - 1;
  if (seats <= 0) {
    for (int task = 0; task < count; ++task) body(task);
    return;
  }
  // Never destroyed: its threads outlive static destructors.
  static Pool& pool = *new Pool;
  Job job(body, count, seats);
  pool.run(job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace pca
