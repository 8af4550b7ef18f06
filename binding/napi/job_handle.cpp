#include "napi/job_handle.h"

#include "napi/arrays.h"
#include "napi/snapshot_handle.h"
#include "runtime/executor.h"

namespace pca {
namespace {

Reply replyToStart(TaskJob& job) {
  return [blockRows = job.task().blockRows()](Napi::Env env) { return toNumber(env, blockRows); };
}

Reply replyToStart(CoordinatorJob&) { return {}; }

int toSlot(Napi::Value value) { return toIndex(value) != 0; }
int toInt(Napi::Value value) { return value.As<Napi::Number>().Int32Value(); }

Reply replyWithResult(Job& job) {
  const auto state = std::make_shared<const ModelState>(job.result());
  return [state](Napi::Env env) { return SnapshotHandle::wrap(env, state); };
}

template <class Kind>
class JobHandle : public Napi::ObjectWrap<JobHandle<Kind>> {
  using Wrap = Napi::ObjectWrap<JobHandle>;
  using Methods = std::vector<typename Wrap::PropertyDescriptor>;

 public:
  // With the methods of every job added to `methods`.
  static Napi::Function define(Napi::Env env, const char* name, Methods methods) {
    methods.insert(methods.end(), {
                                      Wrap::InstanceMethod("start", &JobHandle::start),
                                      Wrap::InstanceMethod("finish", &JobHandle::finish),
                                      Wrap::InstanceMethod("close", &JobHandle::close),
                                      Wrap::InstanceMethod("cancel", &JobHandle::cancel),
                                      Wrap::InstanceMethod("abandon", &JobHandle::abandon),
                                  });
    return Wrap::DefineClass(env, name, methods);
  }

  explicit JobHandle(const Napi::CallbackInfo& info) : Wrap(info) {
    const auto snapshots = info[1].As<Napi::Array>();
    Job::Models models;
    std::shared_ptr<MapCache> maps;
    for (std::uint32_t i = 0; i < snapshots.Length(); ++i) {
      const SnapshotHandle& snapshot = *SnapshotHandle::Unwrap(snapshots.Get(i).As<Napi::Object>());
      models.push_back(snapshot.state());
      if (i == 0) maps = snapshot.maps();
    }
    try {
      Settings settings = toSettings(info[0].As<Napi::Object>());
      if constexpr (std::is_same_v<Kind, TaskJob>) {
        job_ = std::make_shared<Kind>(settings, std::move(models), std::move(maps));
      } else {
        job_ = std::make_shared<Kind>(std::move(settings), std::move(models));
      }
    } catch (const Error& error) {
      throw Napi::TypeError::New(info.Env(), error.what());
    }
  }

  Napi::Value push(const Napi::CallbackInfo& info) {
    const auto given = info[1].As<Napi::Object>();
    const Index rows = toIndex(given["rows"]);
    const bool isInInbox = given.Get("data").IsNumber();
    const int slot = isInInbox ? toSlot(given["data"]) : 0;
    const GivenRows data = isInInbox ? GivenRows{{.rows = rows}, {}} : toGivenRows(given["data"], rows);
    Slice slice{data.x, toIndex(given["firstRow"]), given.Get("last").ToBoolean(), {}};
    const auto outputs = given.Get("outputs").As<Napi::Array>();
    for (std::uint32_t i = 0; i < outputs.Length(); ++i) slice.outputs.push_back(toRows(outputs[i], rows));
    const auto step = [=](Kind& job) {
      isInInbox ? job.pushFromInbox(slot, slice) : job.push(slice, data.entries);
      return Reply();
    };
    return run(info, step, given);
  }

  Napi::Value inboxRows(const Napi::CallbackInfo& info) {
    return now(info, [&]() -> Reply {
      return [rows = job_->inboxRows()](Napi::Env env) { return toNumber(env, rows); };
    });
  }

  Napi::Value reserve(const Napi::CallbackInfo& info) {
    const auto given = info[1].As<Napi::Object>();
    const Inbox::Request request{static_cast<Element>(toIndex(given["type"])), toIndex(given["rows"]),
                                 toInt(given["slots"]), toSlot(given["keptSlot"]),
                                 toIndex(given["keptRows"])};
    return run(info, [request](Kind& job) {
      job.reserve(request);
      return Reply();
    });
  }

  Napi::Value write(const Napi::CallbackInfo& info) {
    const InputCells from = toInputCells(info);
    return now(info, [&] {
      job_->inbox().write(toSlot(info[6]), toIndex(info[7]), from, toIndex(info[8]), toInt(info[9]));
      return Reply();
    });
  }

  Napi::Value carryOver(const Napi::CallbackInfo& info) {
    return now(info, [&] {
      job_->inbox().carryOver(toSlot(info[0]), toIndex(info[1]), toIndex(info[2]), toIndex(info[3]),
                              toInt(info[4]));
      return Reply();
    });
  }

  // A call into CUDA can block. As a step, it is also waited for when the process exits.
  Napi::Value sendAhead(const Napi::CallbackInfo& info) {
    const auto send = [job = job_.get(), slot = toSlot(info[0])] { job->inbox().sendAhead(slot); };
    return now(info, [&] {
      info[1].ToBoolean() ? runInBackground(job_, send, [] {}) : send();
      return Reply();
    });
  }

  void noteMovement(const Napi::CallbackInfo&) { job_->memory().noteMovement(); }

  void keepRows(const Napi::CallbackInfo&) { job_->keepRows(); }

  Napi::Value resultIfKept(const Napi::CallbackInfo& info) {
    return run(info, [](Kind& job) { return job.hasKeptRows() ? replyWithResult(job) : Reply(); });
  }

  Napi::Value transformKeptRows(const Napi::CallbackInfo& info) {
    const auto step = [method = toSettings(info[1].As<Napi::Object>()),
                       model = SnapshotHandle::Unwrap(info[2].As<Napi::Object>())->state(),
                       scores = toRows(info[3], toIndex(info[4]))](Kind& job) {
      job.transformKeptRows(method, *model, scores);
      return Reply();
    };
    return run(info, step, info[3]);
  }

  Napi::Value advance(const Napi::CallbackInfo& info) {
    return run(info, [](Kind& job) -> Reply {
      const Next next = job.task().advance();
      return [next, iterations = job.task().iterationsDone()](Napi::Env env) {
        Napi::Object progress = Napi::Object::New(env);
        progress["next"] = next == Next::finished ? "finished" : next == Next::pass ? "pass" : "iteration";
        progress["iterations"] = toNumber(env, iterations);
        return progress;
      };
    });
  }

  Napi::Value step(const Napi::CallbackInfo& info) {
    return run(info, [given = info[1].IsNull() ? Vector() : toVector(info[1])](Kind& job) -> Reply {
      Vector request = job.coordinator().step(given);
      return [request = std::move(request), iterations = job.coordinator().iterationsDone()](Napi::Env env) {
        Napi::Object round = Napi::Object::New(env);
        round["request"] = request.empty() ? env.Null() : toFloat64Array(env, request);
        round["iterations"] = toNumber(env, iterations);
        return round;
      };
    });
  }

 private:
  static Napi::Value now(const Napi::CallbackInfo& info, const std::function<Reply()>& action) {
    return attempt(action)(info.Env());
  }

  // In the background if the call's first argument is a callback. The step may use the memory of `borrowed`.
  Napi::Value run(const Napi::CallbackInfo& info, std::function<Reply(Kind&)> step,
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
    return run(info, [](Kind& job) {
      job.start();
      return replyToStart(job);
    });
  }

  Napi::Value finish(const Napi::CallbackInfo& info) {
    return run(info, [](Kind& job) -> Reply {
      const Reply reply = replyWithResult(job);
      job.close();
      return reply;
    });
  }

  Napi::Value close(const Napi::CallbackInfo& info) {
    return run(info, [](Kind& job) {
      job.close();
      return Reply();
    });
  }

  void cancel(const Napi::CallbackInfo&) { job_->cancel(); }
  void abandon(const Napi::CallbackInfo& info) { Environment::of(info.Env()).abandon(info.Env(), *job_); }

  std::shared_ptr<Kind> job_;
};

}  // namespace

Napi::Function defineTaskJob(Napi::Env env) {
  using Handle = JobHandle<TaskJob>;
  return Handle::define(env, "Job",
                        {
                            Handle::InstanceMethod("push", &Handle::push, kTakesArrays),
                            Handle::InstanceMethod("advance", &Handle::advance),
                            Handle::InstanceMethod("inboxRows", &Handle::inboxRows),
                            Handle::InstanceMethod("reserve", &Handle::reserve),
                            Handle::InstanceMethod("write", &Handle::write),
                            Handle::InstanceMethod("carryOver", &Handle::carryOver),
                            Handle::InstanceMethod("sendAhead", &Handle::sendAhead),
                            Handle::InstanceMethod("noteMovement", &Handle::noteMovement),
                            Handle::InstanceMethod("keepRows", &Handle::keepRows),
                            Handle::InstanceMethod("resultIfKept", &Handle::resultIfKept),
                            Handle::InstanceMethod("transformKeptRows", &Handle::transformKeptRows),
                        });
}

Napi::Function defineCoordinatorJob(Napi::Env env) {
  using Handle = JobHandle<CoordinatorJob>;
  return Handle::define(env, "Coordinator", {Handle::InstanceMethod("step", &Handle::step, kTakesArrays)});
}

}  // namespace pca
