#pragma once

#include <memory>

#include "backend/backend.h"

namespace pca {

// A back end on the given card, for one job. Throws Code::deviceUnavailable with the reason.
std::shared_ptr<Backend> leaseCudaBackend(int card, int threads);

}  // namespace pca
