// What the addon tells of the machine's devices.
#pragma once

#include <napi.h>

namespace pca {

// See Addon in lib/native/interface.ts.
Napi::Value describeDevices(const Napi::CallbackInfo& info);

}  // namespace pca
