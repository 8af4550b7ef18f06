#include "cpu/openblas.h"

#include <cblas.h>

#include <mutex>

// A static build links OpenBLAS's calls here (--wrap), so that it starts no thread and leaves no fork
// handler.
extern "C" int __wrap_openblas_num_threads_env() { return 1; }
extern "C" int __wrap_pthread_atfork(void (*)(), void (*)(), void (*)()) { return 0; }

namespace pca {

void confineOpenBlas() {
  static std::once_flag once;
  std::call_once(once, [] { openblas_set_num_threads(1); });
}

std::string blasVersion() {
  // The configuration reads "OpenBLAS 0.3.34 DYNAMIC_ARCH ...", in a buffer that each call rewrites.
  static const std::string configuration = openblas_get_config();
  return configuration.substr(0, configuration.find(' ', configuration.find(' ') + 1));
}

std::string blasKernel() { return openblas_get_corename(); }

}  // namespace pca
