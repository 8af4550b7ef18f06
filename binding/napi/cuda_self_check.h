#pragma once

#include "backend/backend.h"

namespace pca {

// Gives both back ends the same small problems, through each library routine and each shape of kernel.
// Throws Code::deviceUnavailable if their answers differ.
void checkAgainstCpu(Backend& card, Backend& cpu);

}  // namespace pca
