#include "napi/environment.h"

#include "napi/executor.h"

namespace pca {

Environment::Environment(Napi::Env env) {
  NAPI_THROW_IF_FAILED_VOID(
      env, napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, "pca-native"), 0, 1,
                                           nullptr, nullptr, this, deliver, &courier_));
  napi_unref_threadsafe_function(env, courier_);
  // Hooks run last-added first, so the courier is still there while this one waits.
  napi_add_env_cleanup_hook(env, [](void* self) { static_cast<Environment*>(self)->waitForSteps(); }, this);
}

// A worker that ends frees its buffers, which a step may be reading.
void Environment::waitForSteps() {
  for (const Pending& pending : pending_) pending.job->cancel();
  std::unique_lock lock(mutex_);
  stepEnded_.wait(lock, [&] { return unfinished_ == 0; });
}

void Environment::runStep(Napi::Env env, std::shared_ptr<Job> job, std::function<Reply()> step,
                          Napi::Function callback, Napi::Value held) {
  Pending& pending = pending_.emplace_back(job, Napi::Persistent(callback), Napi::Persistent(held));
  pending.position = std::prev(pending_.end());
  const auto count = [this](int change) {
    std::lock_guard lock(mutex_);
    unfinished_ += change;
    stepEnded_.notify_all();
  };
  const auto done = [this, &pending, count] {
    napi_call_threadsafe_function(courier_, &pending, napi_tsfn_nonblocking);
    count(-1);
  };
  if (pending_.size() == 1) napi_ref_threadsafe_function(env, courier_);
  count(1);
  try {
    runInBackground(job, [&pending, step = std::move(step)] { pending.reply = attempt(step); }, done);
  } catch (const std::exception&) {
    pending.reply = attempt([]() -> Reply { throw; });
    done();
  }
}

void Environment::deliver(napi_env rawEnv, napi_value, void* context, void* data) {
  // Without an environment the thread is ending, and the list goes with it.
  if (!rawEnv) return;
  const Napi::Env env(rawEnv);
  Environment& self = *static_cast<Environment*>(context);
  std::list<Pending> taken;
  taken.splice(taken.end(), self.pending_, static_cast<Pending*>(data)->position);
  if (self.pending_.empty()) napi_unref_threadsafe_function(env, self.courier_);
  try {
    taken.front().callback.Call({taken.front().reply(env)});
  } catch (const Napi::Error&) {
    // lib/'s callbacks do not throw, so JavaScript has been stopped.
  }
}

}  // namespace pca
