#include "core/latent/selection.h"
#include "core/latent/sufficient_statistics.h"
#include "cpu/kernels.h"
#include "cpu/lapack.h"
#include "napi/job_handle.h"
#include "napi/snapshot_handle.h"
#include "platform/aligned_memory.h"
#include "runtime/cuda_devices.h"
#include "runtime/input_copy.h"
#include "runtime/task_factory.h"

namespace pca {
namespace {

Napi::Value describeCpu(const Napi::CallbackInfo& info) {
  Napi::Object cpu = Napi::Object::New(info.Env());
  cpu["blas"] = cpu::blasVersion();
  cpu["kernel"] = cpu::blasKernel();
  cpu["simd"] = kernels().name;
  return cpu;
}

Napi::Value describeCuda(const Napi::CallbackInfo& info) {
  const CudaSurvey survey = surveyCuda();
  Napi::Array cards = Napi::Array::New(info.Env());
  for (const Card& card : survey.cards) {
    Napi::Object entry = Napi::Object::New(info.Env());
    entry["name"] = card.name;
    entry["memoryBytes"] = static_cast<double>(card.memoryBytes);
    entry["computeCapability"] = text(card.major, ".", card.minor);
    cards[cards.Length()] = entry;
  }
  Napi::Object cuda = Napi::Object::New(info.Env());
  cuda["available"] = survey.problem.empty();
  if (!survey.problem.empty()) cuda["reason"] = survey.problem;
  cuda["cards"] = cards;
  return cuda;
}

void abandonCuda(void*) { abandonCudaSessions(); }

// Several copies of lib/ may share an environment, as under a test runner, but Node takes a hook only once.
void retainCuda(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  if (environment.cudaRetainers++ > 0) return;
  retainCudaSessions();
  napi_add_env_cleanup_hook(info.Env(), abandonCuda, &environment);
}

void releaseCuda(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  if (--environment.cudaRetainers > 0) return;
  napi_remove_env_cleanup_hook(info.Env(), abandonCuda, &environment);
  releaseCudaSessions();
}

void readMemoryWith(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).readFreeMemory = Napi::Persistent(info[0].As<Napi::Function>());
}

void prepareResult(const Napi::CallbackInfo& info) {
  auto buffer = info[0].As<Napi::TypedArray>().ArrayBuffer();
  platform::preferHugePages(buffer.Data(), buffer.ByteLength());
}

Napi::Value copyCells(const Napi::CallbackInfo& info) {
  const InputCells from = toInputCells(info);
  const HostOutput to = toRows(info[6], toIndex(info[7]));
  const int threads = info[8].As<Napi::Number>().Int32Value();
  return attempt([&] {
    copyInput(from, to, threads);
    return Reply();
  })(info.Env());
}

Napi::Value applyWidths(const Napi::CallbackInfo& info) {
  const Settings settings = toSettings(info[0].As<Napi::Object>());
  const ModelState& model = *SnapshotHandle::Unwrap(info[1].As<Napi::Object>())->state();
  return attempt([&]() -> Reply {
    return [widths = widthsOfApply(settings, model)](Napi::Env env) {
      Napi::Array outputs = Napi::Array::New(env);
      for (const Index cols : widths.outputs) outputs[outputs.Length()] = toNumber(env, cols);
      Napi::Object result = Napi::Object::New(env);
      result["inputCols"] = toNumber(env, widths.input);
      result["outputCols"] = outputs;
      return result;
    };
  })(info.Env());
}

Napi::Value statisticsLength(const Napi::CallbackInfo& info) {
  // The sizes may come from a damaged file.
  const auto size = [&](int argument) {
    return std::clamp<Index>(toIndex(info[argument]), 0, Index{1} << 31);
  };
  return Napi::Number::New(info.Env(), SufficientStatistics::flatSize(size(0), size(1), info[2].ToBoolean()));
}

Napi::Value selectionFits(const Napi::CallbackInfo& info) {
  return toNumber(info.Env(), kSelectionRepeats * toIndex(info[0]));
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Environment(env));
  exports["Job"] = defineTaskJob(env);
  exports["Coordinator"] = defineCoordinatorJob(env);
  exports["Snapshot"] = SnapshotHandle::define(env);
  exports["describeCpu"] = Napi::Function::New<describeCpu>(env);
  exports["describeCuda"] = Napi::Function::New<describeCuda>(env);
  exports["retainCuda"] = Napi::Function::New<retainCuda>(env);
  exports["releaseCuda"] = Napi::Function::New<releaseCuda>(env);
  exports["readMemoryWith"] = Napi::Function::New<readMemoryWith>(env);
  exports["prepareResult"] = Napi::Function::New<prepareResult>(env);
  exports["copyCells"] = Napi::Function::New<copyCells>(env);
  exports["applyWidths"] = Napi::Function::New<applyWidths>(env);
  exports["statisticsLength"] = Napi::Function::New<statisticsLength>(env);
  exports["selectionFits"] = Napi::Function::New<selectionFits>(env);
  return exports;
}

}  // namespace
}  // namespace pca

using pca::initialise;
NODE_API_MODULE(pca_native, initialise)
