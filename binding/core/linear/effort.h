// The work of PCA's and IncrementalPCA's tasks.
#pragma once

#include "core/effort.h"
#include "core/linear/exact_pca.h"
#include "core/linear/incremental_pca.h"
#include "core/linear/projection.h"

namespace pca {

// Two products for each row of a basis that has about 200 + 5 k in all.
inline double krylovFlopsPerRow(double k, double entriesPerRow) {
  return kSparseSlowdown * 4 * entriesPerRow * (200 + 5 * k);
}

inline Effort effortOf(const PcaOptions& options, bool goesOn, const Workload& work) {
  constexpr double kUsualComponents = 100, kKrylovSteps = 50;
  const double d = work.cols, order = std::min(d, work.rows);
  if (work.absent && !options.resumable && options.halfLife == 0) {
    const double k = options.nComponents > 0 ? options.nComponents : kUsualComponents;
    return {.flopsPerRow = krylovFlopsPerRow(k, work.entriesPerRow),
            .iterations = kKrylovSteps,
            .modelCells = k * d};
  }
  const double byPairs = work.absent ? kSparseSlowdown * work.entriesPerRow * work.entriesPerRow : INFINITY;
  return {.flopsPerRow = std::min(d * order, byPairs), .modelCells = goesOn ? 2 * d * d : d * order};
}

inline Effort effortOf(const IncrementalOptions& options, const Workload& work) {
  const double d = work.cols, k = options.nComponents > 0 ? options.nComponents : d;
  const double batch = options.batchSize > 0 ? options.batchSize : work.firstRows > 0 ? work.firstRows : d;
  const double byKrylov = work.absent ? krylovFlopsPerRow(k, work.entriesPerRow + k * d / batch) : INFINITY;
  return {.flopsPerRow = std::min(2 * d * std::min(d, k + batch), byKrylov),
          .batchRows = batch,
          .modelCells = 2 * k * d};
}

inline Effort effortOf(LinearMethod method, double k, double d, std::optional<Absent> absent) {
  const bool byEntries = method == LinearMethod::transform && absent == Absent::zero;
  return {.flopsPerRow = 2 * k * d,
          .modelCells = k * d,
          .flopsPerEntry = byEntries ? kSparseSlowdown * 2 * k : 0};
}

}  // namespace pca
