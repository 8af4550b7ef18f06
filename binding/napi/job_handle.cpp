#include "napi/job_handle.h"

#include "napi/arrays.h"
#include "napi/model_handle.h"

namespace pca {
namespace {

Napi::Value toReceipt(Napi::Env env, const Sink::Receipt& receipt) {
  Napi::Object reply = Napi::Object::New(env);
  reply["taken"] = toNumber(env, receipt.taken);
  if (receipt.due) reply["due"] = toNumber(env, *receipt.due);
  if (receipt.borrows) reply["borrows"] = true;
  return reply;
}

class JobHandle : public Napi::ObjectWrap<JobHandle> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "Job",
                       {
                           InstanceMethod<&JobHandle::start>("start"),
                           InstanceMethod<&JobHandle::write>("write", kTakesArrays),
                           InstanceMethod<&JobHandle::advance>("advance", kTakesArrays),
                           InstanceMethod<&JobHandle::finish>("finish"),
                           InstanceMethod<&JobHandle::close>("close"),
                           InstanceMethod<&JobHandle::cancel>("cancel"),
                           InstanceMethod<&JobHandle::abandon>("abandon"),
                       });
  }

  explicit JobHandle(const Napi::CallbackInfo& info) : ObjectWrap(info) {
    const auto handles = info[1].As<Napi::Array>();
    Job::Models models;
    std::shared_ptr<MapCache> maps;
    for (std::uint32_t i = 0; i < handles.Length(); ++i) {
      ModelHandle& model = *ModelHandle::Unwrap(handles.Get(i).As<Napi::Object>());
      models.push_back(model.state());
      if (i == 0) maps = model.maps();
    }
    try {
      job_ =
          std::make_shared<Job>(toSettings(info[0].As<Napi::Object>()), std::move(models), std::move(maps));
    } catch (const Error& error) {
      throw Napi::TypeError::New(info.Env(), error.what());
    }
  }

 private:
  // In the background if the call's first argument is a callback. The step may use the memory of `borrowed`.
  Napi::Value run(const Napi::CallbackInfo& info, std::function<Reply(Job&)> step,
                  Napi::Value borrowed = {}) {
    const Napi::Env env = info.Env();
    const auto bound = [job = job_.get(), step = std::move(step)] { return step(*job); };
    if (!info[0].IsFunction()) return Environment::of(env).runStepNow(env, *job_, bound)(env);
    const bool borrows = !borrowed.IsEmpty();
    Environment::of(env).runStep(env, job_, bound, info[0].As<Napi::Function>(),
                                 borrows ? borrowed : info.This(), borrows);
    return env.Undefined();
  }

  Napi::Value start(const Napi::CallbackInfo& info) {
    return run(info, [](Job& job) -> Reply {
      return [started = job.start()](Napi::Env env) {
        Napi::Object reply = Napi::Object::New(env);
        reply["device"] = started.isOnCard ? "cuda" : "cpu";
        reply["mostIterations"] = toNumber(env, started.mostIterations);
        if (started.fallback) reply["fallback"] = toFailure(env, *started.fallback);
        return reply;
      };
    });
  }

  Napi::Value write(const Napi::CallbackInfo& info) {
    const Napi::Env env = info.Env();
    try {
      if (info.Length() == 0) {
        const std::optional<Sink::Receipt> receipt = job_->sink().endPass();
        isBorrowing_ = false;
        return receipt ? toReceipt(env, *receipt) : toNumber(env, 0);
      }
      const Sink::Receipt receipt =
          job_->write(toGivenRows(info, 2, job_->cols()), toIndex(info[0]), info[1].ToBoolean());
      isBorrowing_ = receipt.borrows;
      return receipt.due ? toReceipt(env, receipt) : toNumber(env, receipt.taken);
    } catch (const Napi::Error&) {
      throw;
    } catch (const std::exception&) {
      return currentFailure(env);
    }
  }

  Napi::Value advance(const Napi::CallbackInfo& info) {
    if (info[1].IsObject() && !memoryOf(info[1])) return workOnSlice(info, info[1].As<Napi::Object>());
    return run(info, [given = info[1].IsUndefined() ? Vector() : toVector(info[1])](Job& job) -> Reply {
      return [progress = job.advance(given)](Napi::Env env) {
        Napi::Object reply = Napi::Object::New(env);
        const Next next = progress.next;
        reply["next"] = next == Next::finished ? "finished" : next == Next::pass ? "pass" : "iteration";
        reply["iterations"] = toNumber(env, progress.iterations);
        if (!progress.request.empty()) reply["request"] = toFloat64Array(env, progress.request);
        return reply;
      };
    });
  }

  Napi::Value workOnSlice(const Napi::CallbackInfo& info, Napi::Object slice) {
    const std::vector<HostOutput> outputs = toOutputs(slice["outputs"], toIndex(slice["rows"]));
    const Sink::Step step = job_->takeStep();
    if (!step) throw Napi::Error::New(info.Env(), "No step is due.");
    const auto work = [step, outputs](Job& job) {
      job.requireRunning();
      step(outputs);
      return Reply();
    };
    return run(info, work, isBorrowing_ || !outputs.empty() ? Napi::Value(slice) : Napi::Value());
  }

  Napi::Value finish(const Napi::CallbackInfo& info) {
    return run(info, [](Job& job) -> Reply {
      return [state = std::make_shared<const ModelState>(job.finish())](Napi::Env env) {
        return ModelHandle::wrap(env, state);
      };
    });
  }

  Napi::Value close(const Napi::CallbackInfo& info) {
    return run(info, [](Job& job) {
      job.close();
      return Reply();
    });
  }

  void cancel(const Napi::CallbackInfo&) { job_->cancel(); }
  void abandon(const Napi::CallbackInfo& info) { Environment::of(info.Env()).abandon(info.Env(), *job_); }

  std::shared_ptr<Job> job_;
  // Whether the step that is due reads the caller's own rows.
  bool isBorrowing_ = false;
};

}  // namespace

Napi::Function defineJob(Napi::Env env) { return JobHandle::define(env); }

}  // namespace pca
