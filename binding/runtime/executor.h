// The threads that run background steps. They are not libuv's, whose four also serve fs and DNS.
#pragma once

#include <functional>

#include "runtime/job.h"

namespace pca {

// Runs step() and then done() on another thread. Jobs that apply a model have threads of their own, so that
// they never queue behind updates. When the process exits, running steps are cancelled and waited for, since
// OpenBLAS and CUDA are about to free what they use; done() is then not called, and a step that does not stop
// soon ends the process without those handlers. Neither function may throw. `job` is null for a
// step that belongs to none.
void runInBackground(std::shared_ptr<Job> job, std::function<void()> step, std::function<void()> done);

// While it lasts, the calling step only waits for other jobs, so another thread takes its place. It does
// nothing on a thread that is not the executor's.
class StepPause {
 public:
  StepPause();
  StepPause(const StepPause&) = delete;
  ~StepPause();
};

// Makes that wait come before the exit handlers of every library loaded so far.
void stopStepsBeforeExit();

// The same, once the calling thread ends or exits the process, and so for handlers added in the meantime too.
// CUDA's libraries add some all through a card's first use, which the process may exit in.
void stopStepsFirstAtExit();

}  // namespace pca
