#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/openblas.h"
#include "napi/cuda_devices.h"
#include "napi/job_handle.h"
#include "napi/snapshot_handle.h"

namespace pca {
namespace {

Napi::Value describeCpu(const Napi::CallbackInfo& info) {
  Napi::Object cpu = Napi::Object::New(info.Env());
  cpu["blas"] = blasVersion();
  cpu["kernel"] = blasKernel();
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

void releaseCuda(const Napi::CallbackInfo&) { releaseCudaSessions(); }

void prepareResult(const Napi::CallbackInfo& info) {
  auto buffer = info[0].As<Napi::TypedArray>().ArrayBuffer();
  preferHugePages(buffer.Data(), static_cast<Index>(buffer.ByteLength()));
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Environment(env));
  exports["Job"] = JobHandle::define(env);
  exports["Snapshot"] = SnapshotHandle::define(env);
  exports["describeCpu"] = Napi::Function::New<describeCpu>(env);
  exports["describeCuda"] = Napi::Function::New<describeCuda>(env);
  exports["releaseCuda"] = Napi::Function::New<releaseCuda>(env);
  exports["prepareResult"] = Napi::Function::New<prepareResult>(env);
  return exports;
}

}  // namespace
}  // namespace pca

using pca::initialise;
NODE_API_MODULE(pca_native, initialise)
