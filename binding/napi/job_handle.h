// A job, as JavaScript drives it. NativeJob in lib/native/interface.ts describes the methods.
#pragma once

#include <napi.h>

namespace pca {

Napi::Function defineJob(Napi::Env env);

}  // namespace pca
