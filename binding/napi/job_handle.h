// A job, as JavaScript drives it. lib/native.ts describes the methods.
#pragma once

#include "napi/environment.h"

namespace pca {

class JobHandle : public Napi::ObjectWrap<JobHandle> {
 public:
  static Napi::Function define(Napi::Env env);
  explicit JobHandle(const Napi::CallbackInfo& info);

 private:
  // In the background if the call's first argument is a callback; its second is kept alive meanwhile.
  Napi::Value run(const Napi::CallbackInfo& info, std::function<Reply(Job&)> step);

  Napi::Value start(const Napi::CallbackInfo& info);
  Napi::Value push(const Napi::CallbackInfo& info);
  Napi::Value advance(const Napi::CallbackInfo& info);
  Napi::Value finish(const Napi::CallbackInfo& info);
  Napi::Value close(const Napi::CallbackInfo& info);
  void cancel(const Napi::CallbackInfo&) { job_->cancel(); }
  void abandon(const Napi::CallbackInfo& info) { Environment::of(info.Env()).abandon(info.Env(), *job_); }

  std::shared_ptr<Job> job_;
};

}  // namespace pca
