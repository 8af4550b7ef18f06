#include "napi/snapshot_handle.h"

namespace pca {
namespace {

std::shared_ptr<const State> toState(Napi::Object tensors) {
  auto state = std::make_shared<State>();
  const Napi::Array names = tensors.GetPropertyNames();
  for (std::uint32_t i = 0; i < names.Length(); ++i) {
    const std::string name = names.Get(i).ToString();
    const auto tensor = tensors.Get(name).As<Napi::Object>();
    const auto data = tensor.Get("data").As<Napi::Float64Array>();
    const Index rows = toIndex(tensor["rows"]), cols = toIndex(tensor["cols"]);
    if (rows < 0 || cols < 0 ||
        checkedBytes(rows, cols, sizeof(double)) != static_cast<Index>(data.ByteLength())) {
      throw Error(Code::badModel, text("The tensor \"", name, "\" does not have the size of its shape."));
    }
    HostMatrix matrix(rows, cols);
    std::copy_n(data.Data(), matrix.values.size(), matrix.values.begin());
    state->set(name, std::move(matrix));
  }
  return state;
}

Napi::Value create(const Napi::CallbackInfo& info) {
  return attempt([&]() -> Reply {
    return [state = toState(info[0].As<Napi::Object>())](Napi::Env env) {
      return SnapshotHandle::wrap(env, state);
    };
  })(info.Env());
}

}  // namespace

Napi::Function SnapshotHandle::define(Napi::Env env) {
  const Napi::Function constructor =
      DefineClass(env, "Snapshot",
                  {
                      StaticMethod<&create>("create"),
                      InstanceMethod<&SnapshotHandle::shapes>("shapes"),
                      InstanceMethod<&SnapshotHandle::read>("read"),
                      InstanceMethod<&SnapshotHandle::prepareRows>("prepareRows"),
                      InstanceMethod<&SnapshotHandle::mapRow>("mapRow"),
                      InstanceMethod<&SnapshotHandle::release>("release"),
                  });
  Environment::of(env).snapshotClass = Napi::Persistent(constructor);
  return constructor;
}

Napi::Object SnapshotHandle::wrap(Napi::Env env, std::shared_ptr<const State> state) {
  const Napi::Object handle = Environment::of(env).snapshotClass.New({});
  Unwrap(handle)->hold(env, std::move(state));
  return handle;
}

SnapshotHandle::SnapshotHandle(const Napi::CallbackInfo& info)
    : ObjectWrap(info), siblings_(Environment::of(info.Env()).snapshots) {}

SnapshotHandle::~SnapshotHandle() { siblings_->live.erase(this); }

const std::shared_ptr<const State>& SnapshotHandle::state() const {
  if (!state_) throw Napi::Error::New(Env(), "The snapshot was released.");
  return state_;
}

void SnapshotHandle::hold(Napi::Env env, std::shared_ptr<const State> state) {
  state_ = std::move(state);
  for (const auto& [name, tensor] : state_->tensors()) bytes_ += std::ssize(tensor.values) * 8 + 128;
  siblings_->live.insert(this);
  Napi::MemoryManagement::AdjustExternalMemory(env, bytes_);
  siblings_->bytesSinceSweep += bytes_;
  if (siblings_->bytesSinceSweep > (4 << 20)) freeCollected(env);
}

void SnapshotHandle::free(Napi::Env env) {
  siblings_->live.erase(this);
  state_.reset();
  rowJob_.reset();
  std::int64_t total = 0;
  napi_adjust_external_memory(env, -std::exchange(bytes_, 0), &total);
}

// Node runs finalisers only between turns of the event loop, which a loop of blocking fits never reaches.
void SnapshotHandle::freeCollected(Napi::Env env) {
  siblings_->bytesSinceSweep = 0;
  std::vector<SnapshotHandle*> collected;
  for (SnapshotHandle* handle : siblings_->live) {
    const Napi::HandleScope scope(env);
    if (handle->Value().IsEmpty()) collected.push_back(handle);
  }
  for (SnapshotHandle* handle : collected) handle->free(env);
}

Napi::Value SnapshotHandle::shapes(const Napi::CallbackInfo& info) {
  Napi::Object shapes = Napi::Object::New(info.Env());
  for (const auto& [name, tensor] : state()->tensors()) {
    Napi::Object shape = Napi::Object::New(info.Env());
    shape["rows"] = static_cast<double>(tensor.rows);
    shape["cols"] = static_cast<double>(tensor.cols);
    shapes[name] = shape;
  }
  return shapes;
}

void SnapshotHandle::read(const Napi::CallbackInfo& info) {
  const auto found = state()->tensors().find(info[0].ToString());
  const Index first = toIndex(info[1]);
  auto out = info[2].As<Napi::Float64Array>();
  const Index count = static_cast<Index>(out.ByteLength() / sizeof(double));
  if (found == state_->tensors().end() || first < 0 || first > std::ssize(found->second.values) - count) {
    throw Napi::RangeError::New(info.Env(), "The snapshot has no such values.");
  }
  std::copy_n(found->second.values.begin() + first, count, out.Data());
}

Napi::Value SnapshotHandle::prepareRows(const Napi::CallbackInfo& info) {
  auto job = std::make_unique<Job>(toSettings(info[0].As<Napi::Object>()), std::vector{state()});
  return attempt([&] {
    job->start();
    rowJob_ = std::move(job);
    return Reply();
  })(info.Env());
}

Napi::Value SnapshotHandle::mapRow(const Napi::CallbackInfo& info) {
  if (!rowJob_) throw Napi::Error::New(info.Env(), "prepareRows() must come first.");
  const Slice slice{readOnly(toRows(info[0], 1)), 0, true, {toRows(info[1], 1)}};
  try {
    rowJob_->push(slice);
    return info.Env().Undefined();
  } catch (const std::exception&) {
    return attempt([]() -> Reply { throw; })(info.Env());
  }
}

}  // namespace pca
