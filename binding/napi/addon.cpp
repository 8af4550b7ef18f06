#include "napi/devices.h"
#include "napi/job_handle.h"
#include "napi/model_handle.h"
#include "platform/aligned_memory.h"
#include "runtime/cuda_devices.h"

namespace pca {
namespace {

void abandonCuda(void*) { abandonCudaSessions(); }

// Several copies of lib/ may share an environment, as under a test runner, but Node takes a hook only once.
void retainCuda(const Napi::CallbackInfo& info) {
  Environment& environment = Environment::of(info.Env());
  if (info[0].ToBoolean()) {
    if (environment.cudaRetainers++ > 0) return;
    retainCudaSessions();
    napi_add_env_cleanup_hook(info.Env(), abandonCuda, &environment);
  } else if (--environment.cudaRetainers == 0) {
    napi_remove_env_cleanup_hook(info.Env(), abandonCuda, &environment);
    releaseCudaSessions();
  }
}

void readMemoryWith(const Napi::CallbackInfo& info) {
  Environment::of(info.Env()).readFreeMemory = Napi::Persistent(info[0].As<Napi::Function>());
}

void prepareResult(const Napi::CallbackInfo& info) {
  auto buffer = info[0].As<Napi::TypedArray>().ArrayBuffer();
  platform::preferHugePages(buffer.Data(), buffer.ByteLength());
}

Napi::Value copyCells(const Napi::CallbackInfo& info) {
  const HostOutput to = toRows(info[0], toIndex(info[1]));
  return attempt([&] {
    toGivenRows(info, 3, to.cols).copyTo(to, narrow(toIndex(info[2])));
    return Reply();
  })(info.Env());
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Environment(env));
  exports["Model"] = ModelHandle::define(env);
  exports["Job"] = defineJob(env);
  exports["copyCells"] = Napi::Function::New<copyCells>(env);
  exports["describeDevices"] = Napi::Function::New<describeDevices>(env);
  exports["retainCuda"] = Napi::Function::New<retainCuda>(env);
  exports["readMemoryWith"] = Napi::Function::New<readMemoryWith>(env);
  exports["prepareResult"] = Napi::Function::New<prepareResult>(env);
  return exports;
}

}  // namespace
}  // namespace pca

using pca::initialise;
NODE_API_MODULE(pca_native, initialise)
