// Which cuSOLVER can be given an eigenproblem. The loader and the plugin both ask.
#pragma once

#include <array>

namespace pca {

// Before 11.4.5, which came with CUDA 12.1 update 1, Xsyevd fails on some ill-conditioned matrices. The
// argument is cusolverGetProperty(), whose properties 0 to 2 are the parts of the version.
template <class Status, class Property>
bool hasSoundEigensolver(Status (*getProperty)(Property, int*)) {
  std::array<int, 3> version{};
  for (int part = 0; part < 3; ++part) getProperty(static_cast<Property>(part), &version[part]);
  return version >= std::array{11, 4, 5};
}

}  // namespace pca
