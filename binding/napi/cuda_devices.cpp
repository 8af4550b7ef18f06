#include "napi/cuda_devices.h"

#include "backend/error.h"

namespace pca {

std::shared_ptr<Backend> leaseCudaBackend(int, int) {
  throw Error(Code::deviceUnavailable, "This build has no CUDA plugin.");
}

}  // namespace pca
