// Uploads rows in the background. One thread cannot fill pinned memory as fast as the bus empties it, so
// several share each upload, a chunk at a time, and send their chunks on a stream of their own.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "queue.h"

namespace pca::cuda {

class Uploader {
 public:
  explicit Uploader(Queue& queue) : queue_(queue) {}
  ~Uploader();

  std::unique_ptr<Staged> stage(HostRows x, int threads);

 private:
  // Device memory that uploads take in turn. Were it to come from the queue's cache each time, an upload
  // would have to wait for all the work issued before it, not only for the last readers of this memory.
  struct Landing {
    Allocation memory;
    Index bytes = 0;
    Event vacated = makeEvent();
    Event filled = makeEvent();
  };

  // A thread's two pinned chunks: it fills one while the other is on the bus.
  struct Feeder {
    explicit Feeder(Index chunkBytes);
    Pinned chunks;
    std::array<Event, 2> sent;
    int turn = 0;
    std::thread thread;
  };

  class Upload;

  std::unique_ptr<Landing> takeLanding(Index bytes);
  void feed(Feeder& feeder, int rank);
  void send(Feeder& feeder, const char* from, char* to, Index bytes);

  Queue& queue_;
  Stream stream_ = makeStream();
  std::vector<std::unique_ptr<Landing>> idleLandings_;
  int landingsInUse_ = 0;
  std::vector<std::unique_ptr<Feeder>> feeders_;

  std::mutex mutex_;
  std::condition_variable workArrived_;
  std::condition_variable workDone_;
  // Uploads with chunks that no feeder has claimed.
  std::deque<Upload*> waiting_;
  int activeFeeders_ = 0;
  bool stopping_ = false;
};

}  // namespace pca::cuda
