// Values between JavaScript and plain C++.
#pragma once

#include <napi.h>

#include <functional>
#include <span>

#include "backend/views.h"
#include "core/task.h"
#include "runtime/given_rows.h"
#include "runtime/settings.h"

namespace pca {

// Makes a step's value on the JavaScript thread, from plain data that the step left.
using Reply = std::function<Napi::Value(Napi::Env)>;

// Runs `step` and never throws. The reply makes { value } or { failure }: lib/ builds the error itself.
Reply attempt(const std::function<Reply()>& step) noexcept;

// In a catch block, for a method that is called too often to afford attempt().
Napi::Value currentFailure(Napi::Env env);

// For a method that takes arrays, which the WebAssembly loader replaces with one that copies them.
constexpr napi_property_attributes kTakesArrays = napi_writable;

// A copy of a Float64Array.
std::vector<double> toVector(Napi::Value array);
Settings toSettings(Napi::Object object);

// A Float64Array or Float32Array as `rows` rows; its length must be a multiple of that.
HostOutput toRows(Napi::Value array, Index rows);

// Of any typed array that Node-API 8 knows.
std::span<char> bytesOf(Napi::Value array);

template <class T>
std::span<T> valuesOf(Napi::Value array) {
  const std::span<char> bytes = bytesOf(array);
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// From the arguments from `first` on, which are a CellSource of lib/native/arrays.ts.
GivenRows toGivenRows(const Napi::CallbackInfo& info, std::size_t first, Index cols);

// From one float array or a list of them.
std::vector<HostOutput> toOutputs(Napi::Value arrays, Index rows);

// As Failure in lib/native/interface.ts.
Napi::Object toFailure(Napi::Env env, const Error& error);

inline Napi::Number toNumber(Napi::Env env, Index count) {
  return Napi::Number::New(env, static_cast<double>(count));
}

inline Index toIndex(Napi::Value number) { return number.As<Napi::Number>().Int64Value(); }

}  // namespace pca
