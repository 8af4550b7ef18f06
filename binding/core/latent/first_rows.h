// The rows that partialFit holds during its warm-up, as a model state has them.
#pragma once

#include "core/latent/options.h"

namespace pca {

constexpr const char *kFirstRows = "resume.firstRows", *kFirstEntries = "resume.firstEntries";

// What stands for a missing cell, as a model's tensors are finite.
inline double storedMissing(const LatentOptions& options) {
  return options.hasRealCells() ? std::numeric_limits<double>::lowest() : -1;
}

// Wide sparse rows would take too much room as kFirstRows. Each row of this tensor is an entry's row, column
// and value, but the first is the number of rows, whether absent cells are missing, and 0.
HostMatrix storedEntries(SparseRows x, double missing);
SparseMatrix entriesStoredIn(const ModelState& model, Index cols, double missing);

}  // namespace pca
