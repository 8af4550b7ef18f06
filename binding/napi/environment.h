// What the addon keeps for each JavaScript thread that loads it.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_set>

#include "napi/conversions.h"
#include "napi/job.h"

namespace pca {

class SnapshotHandle;

class Environment {
 public:
  explicit Environment(Napi::Env env);
  static Environment& of(Napi::Env env) { return *env.GetInstanceData<Environment>(); }

  // Runs a step in the background and passes its outcome to `callback`. `held` stays alive until then.
  void runStep(Napi::Env env, std::shared_ptr<Job> job, std::function<Reply()> step, Napi::Function callback,
               Napi::Value held);

  struct Snapshots {
    std::unordered_set<SnapshotHandle*> live;
    Index bytesSinceSweep = 0;
  };

  Napi::FunctionReference snapshotClass;
  // Shared, because a handle may be finalised after its environment.
  const std::shared_ptr<Snapshots> snapshots = std::make_shared<Snapshots>();

 private:
  struct Pending {
    std::shared_ptr<Job> job;
    Napi::FunctionReference callback;
    Napi::Reference<Napi::Value> held;
    Reply reply;
    std::list<Pending>::iterator position;
  };

  static void deliver(napi_env env, napi_value, void* self, void* pending);
  void waitForSteps();

  napi_threadsafe_function courier_ = nullptr;
  // Only the JavaScript thread changes the list.
  std::list<Pending> pending_;
  std::mutex mutex_;
  std::condition_variable stepEnded_;
  int unfinished_ = 0;
};

}  // namespace pca
