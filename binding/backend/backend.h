// The seam between the algorithms and the hardware: memory, dense and sparse algebra, and the latent
// models' kernels.
//
// A back end is used by one thread at a time. Its operations take effect in call order but may run later;
// one that returns a value or fills host memory has waited for all before it. Host arguments are read
// before the call returns, except in stage(). Matrices are row-major and any dimension may be 1, none 0.
#pragma once

#include <functional>

#include "backend/latent_kernels.h"
#include "backend/linear_algebra.h"
#include "backend/memory.h"
#include "backend/sparse_algebra.h"

namespace pca {

// What an algorithm may ask of a back end, where two ways to the same result differ in speed.
struct Capabilities {
  // Its memory is the host's, so an upload costs no more than a copy, and stage() borrows.
  bool sharesHostMemory;
  // Its operations run after their calls return, so reading a result stalls it, and deferResults() pays.
  bool isAsynchronous;
  // It multiplies 16-bit integers faster than floats.
  bool hasFastIntegers;
};

class Backend : public Memory, public LinearAlgebra {
 public:
  virtual ~Backend() = default;

  virtual Capabilities capabilities() const = 0;

  virtual SparseAlgebra& sparse() = 0;
  virtual LatentKernels<double>& latent64() = 0;
  virtual LatentKernels<float>& latent32() = 0;

  virtual int laneCount() const = 0;
  // Runs body(lane, i) for each i < count, up to laneCount() at once, each with a back end to itself that
  // shares this one's memory. Rethrows the error of the lowest i.
  virtual void forLanes(int count, const std::function<void(Backend& lane, int index)>& body) = 0;

  template <class T>
  LatentKernels<T>& latent() {
    if constexpr (std::is_same_v<T, double>) {
      return latent64();
    } else {
      return latent32();
    }
  }
};

}  // namespace pca
