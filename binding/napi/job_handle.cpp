#include "napi/job_handle.h"

#include "napi/snapshot_handle.h"

namespace pca {

Napi::Function JobHandle::define(Napi::Env env) {
  return DefineClass(env, "Job",
                     {
                         InstanceMethod<&JobHandle::start>("start"),
                         InstanceMethod<&JobHandle::push>("push"),
                         InstanceMethod<&JobHandle::advance>("advance"),
                         InstanceMethod<&JobHandle::finish>("finish"),
                         InstanceMethod<&JobHandle::close>("close"),
                         InstanceMethod<&JobHandle::cancel>("cancel"),
                         InstanceMethod<&JobHandle::abandon>("abandon"),
                     });
}

JobHandle::JobHandle(const Napi::CallbackInfo& info) : ObjectWrap(info) {
  const auto snapshots = info[1].As<Napi::Array>();
  std::vector<std::shared_ptr<const State>> models;
  for (std::uint32_t i = 0; i < snapshots.Length(); ++i) {
    models.push_back(SnapshotHandle::Unwrap(snapshots.Get(i).As<Napi::Object>())->state());
  }
  job_ = std::make_shared<Job>(toSettings(info[0].As<Napi::Object>()), std::move(models));
}

Napi::Value JobHandle::run(const Napi::CallbackInfo& info, std::function<Reply(Job&)> step) {
  const Napi::Env env = info.Env();
  const auto bound = [job = job_.get(), step = std::move(step)] { return step(*job); };
  if (!info[0].IsFunction()) return attempt(bound)(env);
  const bool hasSlice = info[1].IsObject();
  Environment::of(env).runStep(env, job_, bound, info[0].As<Napi::Function>(),
                               hasSlice ? info[1] : info.This(), hasSlice);
  return env.Undefined();
}

Napi::Value JobHandle::start(const Napi::CallbackInfo& info) {
  return run(info, [](Job& job) -> Reply {
    job.start();
    return [blockRows = job.task().blockRows()](Napi::Env env) {
      return Napi::Number::New(env, static_cast<double>(blockRows));
    };
  });
}

Napi::Value JobHandle::push(const Napi::CallbackInfo& info) {
  const auto given = info[1].As<Napi::Object>();
  const Index rows = toIndex(given["rows"]);
  Slice slice{
      readOnly(toRows(given["data"], rows)), toIndex(given["firstRow"]), given.Get("last").ToBoolean(), {}};
  const auto outputs = given.Get("outputs").As<Napi::Array>();
  for (std::uint32_t i = 0; i < outputs.Length(); ++i) slice.outputs.push_back(toRows(outputs[i], rows));
  return run(info, [slice](Job& job) {
    job.push(slice);
    return Reply();
  });
}

Napi::Value JobHandle::advance(const Napi::CallbackInfo& info) {
  return run(info, [](Job& job) -> Reply {
    const Next next = job.advance();
    return [next, iterations = job.task().iterationsDone()](Napi::Env env) {
      Napi::Object progress = Napi::Object::New(env);
      progress["next"] = next == Next::finished ? "finished" : next == Next::pass ? "pass" : "iteration";
      progress["iterations"] = static_cast<double>(iterations);
      return progress;
    };
  });
}

Napi::Value JobHandle::finish(const Napi::CallbackInfo& info) {
  return run(info, [](Job& job) -> Reply {
    const auto state = std::make_shared<const State>(job.task().result());
    job.close();
    return [state](Napi::Env env) { return SnapshotHandle::wrap(env, state); };
  });
}

Napi::Value JobHandle::close(const Napi::CallbackInfo& info) {
  return run(info, [](Job& job) {
    job.close();
    return Reply();
  });
}

}  // namespace pca
