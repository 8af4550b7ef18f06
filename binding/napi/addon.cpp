#include "cpu/kernels.h"
#include "cpu/openblas.h"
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

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Environment(env));
  exports["Job"] = JobHandle::define(env);
  exports["Snapshot"] = SnapshotHandle::define(env);
  exports["describeCpu"] = Napi::Function::New<describeCpu>(env);
  return exports;
}

}  // namespace
}  // namespace pca

using pca::initialise;
NODE_API_MODULE(pca_native, initialise)
