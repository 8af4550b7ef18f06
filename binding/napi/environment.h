// What the addon keeps for each JavaScript thread that loads it.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_set>

#include "napi/conversions.h"
#include "runtime/job.h"

namespace pca {

class ModelHandle;

class Environment {
 public:
  explicit Environment(Napi::Env env);
  static Environment& of(Napi::Env env) { return *env.GetInstanceData<Environment>(); }

  // Runs a step in the background and passes its outcome to `callback`. `held` stays alive until then;
  // `borrows` says whether the step uses its memory.
  void runStep(Napi::Env env, std::shared_ptr<Job> job, std::function<Reply()> step, Napi::Function callback,
               Napi::Value held, bool borrows);

  // The same, on this thread.
  Reply runStepNow(Napi::Env env, Job& job, const std::function<Reply()>& step);

  // Lets the event loop end without waiting for this job's running step.
  void abandon(Napi::Env env, const Job& job);

  struct Models {
    std::unordered_set<ModelHandle*> live;
    Index bytesSinceSweep = 0;
  };

  int cudaRetainers = 0;
  // Gives the bytes that are free at this moment.
  Napi::FunctionReference readFreeMemory;
  Napi::FunctionReference modelClass;
  // Shared, because a handle may be finalised after its environment.
  const std::shared_ptr<Models> models = std::make_shared<Models>();

 private:
  struct Pending {
    std::shared_ptr<Job> job;
    Napi::FunctionReference callback;
    Napi::Reference<Napi::Value> held;
    Reply reply;
    std::list<Pending>::iterator position;
    bool isAwaited = true;
  };

  // All that a step may touch once its environment has ended.
  struct StepGate {
    std::mutex mutex;
    std::condition_variable stepEnded;
    int borrowers = 0;
    bool closed = false;
    bool isReviewDue = false;
  };

  // Without a `pending`, it is a step's request for a review of memory.
  static void deliver(napi_env env, napi_value, void* self, void* pending);
  void waitForSteps();
  // False if JavaScript has been stopped.
  bool reviewMemory(napi_env env);
  void stopAwaiting(Napi::Env env, Pending& pending);

  napi_threadsafe_function threadSafeFunction_ = nullptr;
  // Only the JavaScript thread changes the list.
  std::list<Pending> pending_;
  int awaited_ = 0;
  const std::shared_ptr<StepGate> gate_ = std::make_shared<StepGate>();
};

}  // namespace pca
