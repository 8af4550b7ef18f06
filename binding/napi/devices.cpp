#include "napi/devices.h"

#include "cpu/cpu_backend.h"
#include "cpu/kernels.h"
#include "cpu/lapack.h"
#include "napi/conversions.h"
#include "runtime/cuda_devices.h"
#include "runtime/executor.h"
#include "runtime/rates.h"

namespace pca {
namespace {

Napi::Value describeCpu(Napi::Env env) {
  Napi::Object cpu = Napi::Object::New(env);
  cpu["blas"] = cpu::blasVersion();
  cpu["kernel"] = cpu::blasKernel();
  cpu["simd"] = kernels().name;
  return cpu;
}

Napi::Value describeCuda(Napi::Env env) {
  const CudaSurvey survey = surveyCuda();
  Napi::Array cards = Napi::Array::New(env);
  for (const Card& card : survey.cards) {
    Napi::Object entry = Napi::Object::New(env);
    entry["name"] = card.name;
    entry["memoryBytes"] = static_cast<double>(card.memoryBytes);
    entry["computeCapability"] = text(card.major, ".", card.minor);
    cards[cards.Length()] = entry;
  }
  Napi::Object cuda = Napi::Object::New(env);
  cuda["available"] = survey.problem.empty();
  if (!survey.problem.empty()) cuda["reason"] = survey.problem;
  cuda["cards"] = cards;
  return cuda;
}

Napi::Object describeRates(Napi::Env env, const Rates& rates, int device) {
  Napi::Object described = Napi::Object::New(env), flops = Napi::Object::New(env);
  flops["float64"] = rates.float64;
  flops["float32"] = rates.float32;
  described["flops"] = flops;
  if (device == kCpu) return described;
  described["uploadBytesPerSecond"] = rates.uploadBytesPerSecond;
  described["downloadBytesPerSecond"] = rates.downloadBytesPerSecond;
  described["launchSeconds"] = rates.launchSeconds;
  described["roundTripSeconds"] = rates.roundTripSeconds;
  return described;
}

void timeDevices(int threads, bool timesCard) {
  const Cancellation never;
  MemoryBudget memory(INFINITY);
  const std::unique_ptr<Backend> host = makeCpuBackend(threads, never);
  const Context context{*host, *host, Precision::float64, memory, never};
  timedRates(context, kCpu);
  if (!timesCard || knownRates(0, threads) || !surveyCuda().problem.empty()) return;
  stopStepsFirstAtExit();
  timedRates(context.on(*leaseCudaBackend(0, *host, threads)), 0);
}

}  // namespace

Napi::Value describeDevices(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const int threads = info[0].As<Napi::Number>().Int32Value();
  const std::string timed = info[1].ToString();
  Napi::Object rates = Napi::Object::New(env), devices = Napi::Object::New(env);
  try {
    if (timed != "none") timeDevices(threads, timed == "card");
  } catch (const std::exception& error) {
    rates["reason"] = error.what();
  }
  for (const auto& [name, device] : {std::pair{"cpu", kCpu}, {"cuda", 0}}) {
    if (const auto known = knownRates(device, threads)) rates[name] = describeRates(env, *known, device);
  }
  devices["cpu"] = describeCpu(env);
  // After the timing, so that a self-check that it failed shows here.
  devices["cuda"] = describeCuda(env);
  devices["rates"] = rates;
  return devices;
}

}  // namespace pca
