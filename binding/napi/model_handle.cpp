#include "napi/model_handle.h"

#include <thread>

#include "core/schema.h"
#include "cpu/cpu_backend.h"

namespace pca {
namespace {

// Unmapping takes tens of milliseconds a gigabyte, which the event loop cannot spare.
constexpr Index kMostBytesFreedAtOnce = 128 << 20;

#ifdef __EMSCRIPTEN__
// emnapi's weak references are WeakRefs. A look at one keeps its target alive through the collection that is
// under way, so a sweep would save the very models that it looks for.
constexpr bool kLooksForCollected = false;
#else
constexpr bool kLooksForCollected = true;
#endif

template <class... Held>
void freeInBackground(Held... held) {
  try {
    std::thread([... held = std::move(held)] {}).detach();
  } catch (const std::system_error&) {
    // Without a thread, they have been freed here.
  }
}

}  // namespace

Napi::Function ModelHandle::define(Napi::Env env) {
  const Napi::Function constructor =
      DefineClass(env, "Model",
                  {
                      InstanceMethod<&ModelHandle::append>("append", kTakesArrays),
                      InstanceMethod<&ModelHandle::describe>("describe"),
                      InstanceMethod<&ModelHandle::read>("read", kTakesArrays),
                      InstanceMethod<&ModelHandle::reader>("reader"),
                      InstanceMethod<&ModelHandle::apply>("apply", kTakesArrays),
                      InstanceMethod<&ModelHandle::release>("release"),
                  });
  Environment::of(env).modelClass = Napi::Persistent(constructor);
  return constructor;
}

Napi::Object ModelHandle::wrap(Napi::Env env, std::shared_ptr<const ModelState> state) {
  const Napi::Object handle = Environment::of(env).modelClass.New({});
  Unwrap(handle)->hold(env, std::move(state));
  return handle;
}

ModelHandle::ModelHandle(const Napi::CallbackInfo& info)
    : ObjectWrap(info), siblings_(Environment::of(info.Env()).models) {}

ModelHandle::~ModelHandle() { siblings_->live.erase(this); }

const std::shared_ptr<const ModelState>& ModelHandle::state() {
  if (isReleased_) throw Napi::Error::New(Env(), "The model was released.");
  if (!state_) seal();
  return state_;
}

void ModelHandle::hold(Napi::Env env, std::shared_ptr<const ModelState> state) {
  state_ = std::move(state);
  maps_ = std::make_shared<MapCache>(makeCpuBackend(1));
  for (const auto& [name, tensor] : state_->tensors()) bytes_ += std::ssize(tensor->values) * 8 + 128;
  siblings_->live.insert(this);
  Napi::MemoryManagement::AdjustExternalMemory(env, bytes_);
  siblings_->bytesSinceSweep += bytes_;
  if (kLooksForCollected && siblings_->bytesSinceSweep > (4 << 20)) freeCollected(env);
}

void ModelHandle::free(Napi::Env env) {
  siblings_->live.erase(this);
  isReleased_ = true;
  draft_.clear();
  if (bytes_ > kMostBytesFreedAtOnce)
    freeInBackground(std::move(state_), std::move(maps_), std::move(readers_));
  state_.reset();
  maps_.reset();
  readers_.clear();
  std::int64_t total = 0;
  napi_adjust_external_memory(env, -std::exchange(bytes_, 0), &total);
}

// Node runs finalisers only between turns of the event loop, which a loop of blocking fits never
// reaches.
void ModelHandle::freeCollected(Napi::Env env) {
  siblings_->bytesSinceSweep = 0;
  std::vector<ModelHandle*> collected;
  for (ModelHandle* handle : siblings_->live) {
    const Napi::HandleScope scope(env);
    if (handle->Value().IsEmpty()) collected.push_back(handle);
  }
  for (ModelHandle* handle : collected) handle->free(env);
}

Napi::Value ModelHandle::append(const Napi::CallbackInfo& info) {
  HostMatrix& tensor = draft_[info[0].ToString()];
  tensor.rows = toIndex(info[1]);
  tensor.cols = toIndex(info[2]);
  const auto values = valuesOf<double>(info[3]);
  return attempt([&] {
    // Reserving touches no pages, so each call costs only its own piece.
    tensor.values.reserve(checkedBytes(tensor.rows, tensor.cols, 1));
    tensor.values.insert(tensor.values.end(), values.begin(), values.end());
    return Reply();
  })(info.Env());
}

void ModelHandle::seal() {
  auto state = std::make_shared<ModelState>();
  for (auto& [name, tensor] : std::exchange(draft_, {})) {
    if (std::ssize(tensor.values) != tensor.rows * tensor.cols) {
      throw Napi::RangeError::New(Env(), "A tensor does not have the size of its shape.");
    }
    state->set(name, std::move(tensor));
  }
  hold(Env(), std::move(state));
}

Napi::Value ModelHandle::describe(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  Napi::Object shapes = Napi::Object::New(env), facts = Napi::Object::New(env);
  for (const auto& [name, tensor] : state()->tensors()) {
    const int rank = rankOf(name);
    Napi::Array shape = Napi::Array::New(env, rank);
    if (rank == 2) shape[0u] = toNumber(env, tensor->rows);
    if (rank > 0) shape[static_cast<std::uint32_t>(rank - 1)] = toNumber(env, tensor->cols);
    shapes[name] = shape;
  }
  facts["shapes"] = shapes;
  facts["cols"] = toNumber(env, columnCount(*state_));
  facts["isFitted"] = isFitted(*state_);
  if (const auto refusal = whyNotResumable(*state_)) facts["notResumable"] = toFailure(env, *refusal);
  return facts;
}

void ModelHandle::read(const Napi::CallbackInfo& info) {
  const auto found = state()->tensors().find(info[0].ToString());
  const Index first = toIndex(info[1]);
  const auto out = valuesOf<double>(info[2]);
  const Index count = std::ssize(out);
  if (found == state_->tensors().end() || first < 0 || first > std::ssize(found->second->values) - count) {
    throw Napi::RangeError::New(info.Env(), "The model has no such values.");
  }
  std::copy_n(found->second->values.begin() + first, count, out.data());
}

Napi::Value ModelHandle::reader(const Napi::CallbackInfo& info) {
  const Settings settings = toSettings(info[0].As<Napi::Object>());
  const auto model = state();
  return attempt([&]() -> Reply {
    const Reader& made = readers_.emplace_back(settings, model, maps_);
    return [&made, index = std::ssize(readers_) - 1](Napi::Env env) {
      Napi::Array outputCols = Napi::Array::New(env);
      for (const Index cols : made.widths.outputs) outputCols[outputCols.Length()] = toNumber(env, cols);
      Napi::Object reader = Napi::Object::New(env);
      reader["index"] = toNumber(env, index);
      reader["cols"] = toNumber(env, made.widths.input);
      reader["outputCols"] = outputCols;
      reader["mostRows"] = made.mostRows;
      reader["mostEntries"] = made.mostEntries;
      reader["sliceRows"] = toNumber(env, made.sliceRows);
      return reader;
    };
  })(info.Env());
}

Napi::Value ModelHandle::apply(const Napi::CallbackInfo& info) {
  state();
  const Index index = toIndex(info[0]);
  if (index < 0 || index >= std::ssize(readers_))
    throw Napi::Error::New(info.Env(), "reader() must come first.");
  try {
    const GivenRows given = toGivenRows(info, 3, readers_[index].widths.input);
    readers_[index].apply(given, toIndex(info[1]), toOutputs(info[2], given.rows));
    return info.Env().Undefined();
  } catch (const Napi::Error&) {
    throw;
  } catch (const std::exception&) {
    return currentFailure(info.Env());
  }
}

}  // namespace pca
