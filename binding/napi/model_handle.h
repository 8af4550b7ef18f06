// A model, as JavaScript holds it. NativeModel in lib/native/interface.ts describes the methods.
#pragma once

#include "napi/environment.h"
#include "runtime/reader.h"

namespace pca {

class ModelHandle : public Napi::ObjectWrap<ModelHandle> {
 public:
  static Napi::Function define(Napi::Env env);
  static Napi::Object wrap(Napi::Env env, std::shared_ptr<const ModelState> state);

  explicit ModelHandle(const Napi::CallbackInfo& info);
  ~ModelHandle() override;
  void Finalize(Napi::Env env) override { free(env); }

  // The first use ends the appending of tensors.
  const std::shared_ptr<const ModelState>& state();
  const std::shared_ptr<MapCache>& maps() const { return maps_; }

 private:
  void hold(Napi::Env env, std::shared_ptr<const ModelState> state);
  void free(Napi::Env env);
  void seal();
  void freeCollected(Napi::Env env);

  Napi::Value append(const Napi::CallbackInfo& info);
  Napi::Value describe(const Napi::CallbackInfo& info);
  void read(const Napi::CallbackInfo& info);
  Napi::Value reader(const Napi::CallbackInfo& info);
  Napi::Value apply(const Napi::CallbackInfo& info);
  void release(const Napi::CallbackInfo& info) { free(info.Env()); }

  const std::shared_ptr<Environment::Models> siblings_;
  std::map<std::string, HostMatrix> draft_;
  std::shared_ptr<const ModelState> state_;
  std::shared_ptr<MapCache> maps_;
  std::vector<Reader> readers_;
  Index bytes_ = 0;
  bool isReleased_ = false;
};

}  // namespace pca
