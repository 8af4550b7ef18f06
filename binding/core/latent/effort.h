// The work of the latent models' tasks.
#pragma once

#include "core/effort.h"
#include "core/latent/apply.h"
#include "core/latent/column_draw.h"
#include "core/latent/options.h"

namespace pca {

// About how many iterations a fit or a posterior takes, and the rough posteriors of a stream or a pass.
constexpr double kUsualIterations = 20, kRoughIterations = 6;
// An entry takes about as long as so many cells.
constexpr double kEntrySlowdown = 3;

// Three products with the packed moments, and the likelihood's formula for each cell.
inline double iterationFlops(double k, double cells) { return cells * (3 * (k + 1) * (k + 2) + 60); }

inline double likelyIterations(const LatentOptions& options) {
  return options.tol > 0 ? std::min<double>(options.maxIter, kUsualIterations) : options.maxIter;
}

inline Effort effortOfIterations(double iterations, const LatentOptions& options, const Workload& work) {
  const double k = std::min<double>(options.nComponents, work.cols);
  double cells = work.absent == Absent::missing ? kEntrySlowdown * work.entriesPerRow : work.cols;
  const SiteAccuracy sites = modelOf(options.likelihood).traits.sites;
  // Summed zeros leave about k cells' worth of work for each row.
  if (work.absent == Absent::zero && sites == SiteAccuracy::exact)
    cells = k + kEntrySlowdown * work.entriesPerRow / k;
  const double drawn = std::max(kLeastDrawn, kDrawnForEachEntry * work.entriesPerRow);
  // A card is waited for in each of the short tiles that draw their zeros.
  if (work.absent == Absent::zero && sites == SiteAccuracy::local && 2 * drawn < cells)
    return {.flopsPerRow = iterations * iterationFlops(k, drawn),
            .batchRows = kDrawnTileRows,
            .iterations = iterations};
  return {.flopsPerRow = iterations * iterationFlops(k, cells), .iterations = iterations};
}

// Real cells give a posterior in one step.
inline Effort effortOf(LatentMethod method, bool hasRealCells, double k, double d,
                       std::optional<Absent> absent) {
  using enum LatentMethod;
  if (method == inverseTransform) return {.flopsPerRow = 2 * k * d, .modelCells = k * d};
  const double iterations = hasRealCells ? 1 : kUsualIterations;
  const bool byEntries = absent && (absent == Absent::missing || hasRealCells) &&
                         (method == transform || method == posterior || method == scoreSamples);
  return {.flopsPerRow = iterations * iterationFlops(k, d),
          .iterations = iterations,
          .modelCells = k * d,
          .flopsPerEntry = byEntries ? iterations * iterationFlops(k, kEntrySlowdown) : 0};
}

}  // namespace pca
