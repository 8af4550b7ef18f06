#include "napi/environment.h"

#include "runtime/executor.h"

namespace pca {
namespace {

Reply attemptStep(Job& job, const std::function<Reply()>& step) {
  Reservation::Step scope(job.memory());
  return attempt([&] {
    scope.reclaim();
    return step();
  });
}

}  // namespace

Environment::Environment(Napi::Env env) {
  NAPI_THROW_IF_FAILED_VOID(
      env, napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, "pca-native"), 0, 1,
                                           nullptr, nullptr, this, deliver, &threadSafeFunction_));
  napi_unref_threadsafe_function(env, threadSafeFunction_);
  // Hooks run last-added first, so the thread-safe function is still there while this one waits.
  napi_add_env_cleanup_hook(env, [](void* self) { static_cast<Environment*>(self)->waitForSteps(); }, this);
}

// A worker that ends frees its buffers, which a step may be reading. Any other step is left to end by itself.
void Environment::waitForSteps() {
  for (const Pending& pending : pending_) pending.job->cancel();
  std::unique_lock lock(gate_->mutex);
  gate_->closed = true;
  gate_->stepEnded.wait(lock, [&] { return gate_->borrowers == 0; });
}

void Environment::runStep(Napi::Env env, std::shared_ptr<Job> job, std::function<Reply()> step,
                          Napi::Function callback, Napi::Value held, bool borrows) {
  const auto reply = std::make_shared<Reply>();
  Pending& pending = pending_.emplace_back(job, Napi::Persistent(callback), Napi::Persistent(held));
  pending.position = std::prev(pending_.end());
  const auto done = [gate = gate_, threadSafeFunction = threadSafeFunction_, pending = &pending, reply,
                     borrows] {
    const std::lock_guard lock(gate->mutex);
    if (!gate->closed) {
      pending->reply = std::move(*reply);
      napi_call_threadsafe_function(threadSafeFunction, pending, napi_tsfn_nonblocking);
    }
    gate->borrowers -= borrows;
    gate->stepEnded.notify_all();
  };
  if (++awaited_ == 1) napi_ref_threadsafe_function(env, threadSafeFunction_);
  {
    const std::lock_guard lock(gate_->mutex);
    gate_->borrowers += borrows;
  }
  job->memory().expectStep(false, [gate = gate_, threadSafeFunction = threadSafeFunction_] {
    const std::lock_guard lock(gate->mutex);
    if (!gate->closed && !std::exchange(gate->isReviewDue, true))
      napi_call_threadsafe_function(threadSafeFunction, nullptr, napi_tsfn_nonblocking);
  });
  try {
    runInBackground(
        job, [reply, job = job.get(), step = std::move(step)] { *reply = attemptStep(*job, step); }, done);
  } catch (const std::exception&) {
    *reply = attempt([]() -> Reply { throw; });
    done();
  }
}

Reply Environment::runStepNow(Napi::Env env, Job& job, const std::function<Reply()>& step) {
  job.memory().expectStep(true, [this, env] {
    // This is how worker.terminate() reaches a blocking call that waits.
    if (!reviewMemory(env)) throw Error(Code::cancelled, "The thread is ending.");
  });
  return attemptStep(job, step);
}

// In plain Node-API, as the wrapper's exceptions cannot be made on a thread that is being stopped.
bool Environment::reviewMemory(napi_env env) {
  bool wasRead = false;
  reviewReservations([&]() -> std::optional<double> {
    const Napi::HandleScope scope(env);
    napi_value answer;
    double bytes = 0;
    wasRead = napi_call_function(env, Napi::Env(env).Undefined(), readFreeMemory.Value(), 0, nullptr,
                                 &answer) == napi_ok &&
              napi_get_value_double(env, answer, &bytes) == napi_ok;
    return wasRead ? std::optional(bytes) : std::nullopt;
  });
  return wasRead;
}

void Environment::abandon(Napi::Env env, const Job& job) {
  for (Pending& pending : pending_) {
    if (pending.job.get() == &job) stopAwaiting(env, pending);
  }
}

void Environment::stopAwaiting(Napi::Env env, Pending& pending) {
  if (std::exchange(pending.isAwaited, false) && --awaited_ == 0)
    napi_unref_threadsafe_function(env, threadSafeFunction_);
}

void Environment::deliver(napi_env rawEnv, napi_value, void* context, void* data) {
  // Without an environment the thread is ending, and the list goes with it.
  if (!rawEnv) return;
  const Napi::Env env(rawEnv);
  Environment& self = *static_cast<Environment*>(context);
  if (!data) {
    self.reviewMemory(env);
    const std::lock_guard lock(self.gate_->mutex);
    self.gate_->isReviewDue = false;
    return;
  }
  std::list<Pending> taken;
  taken.splice(taken.end(), self.pending_, static_cast<Pending*>(data)->position);
  self.stopAwaiting(env, taken.front());
  try {
    taken.front().callback.Call({taken.front().reply(env)});
  } catch (const Napi::Error&) {
    // lib/'s callbacks do not throw, so JavaScript has been stopped.
  }
}

}  // namespace pca
