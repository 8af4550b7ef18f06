// What both kinds of model do with a row's statistics, once they have them.
#pragma once

#include "core/host_rows.h"
#include "core/task.h"
#include "core/vectors.h"

namespace pca {

// A statistic that is a multiple of a chi-square: its mean, and its degrees of freedom.
struct ChiSquare {
  double mean, degrees;
};

// The value that is as rare in a complete row as this is in one with gaps, by Wilson and Hilferty's (1931)
// cube root.
inline double asIfComplete(double value, ChiSquare withGaps, ChiSquare complete) {
  // With fewer, the row's cells say next to nothing of it.
  constexpr double kLeastDegrees = 0.5;
  if (withGaps.degrees >= complete.degrees && withGaps.mean >= complete.mean) return value;
  if (!(withGaps.degrees >= kLeastDegrees && withGaps.mean > 0)) return value;
  const double from = 2 / (9 * std::min(withGaps.degrees, complete.degrees)), to = 2 / (9 * complete.degrees);
  const double root = 1 - to + (std::cbrt(value / withGaps.mean) - 1 + from) * std::sqrt(to / from);
  return complete.mean * std::pow(std::max(root, 0.0), 3);
}

// Writes one row's worst column, and each column's share if that is asked for. `sizes` are the roots of the
// contributions, with either sign, and NaN for a missing cell.
inline void writeBlame(std::span<const double> sizes, const Slice& results, Index row) {
  Index worst = -1;
  double largest = -1, total = 0;
  for (Index j = 0; j < std::ssize(sizes); ++j) {
    if (std::abs(sizes[j]) > largest) largest = std::abs(sizes[worst = j]);
  }
  fill(results.outputs[2].rowRange(row, 1), [&](Index, Index) { return worst; });
  if (results.outputs.size() < 4) return;
  const auto squareOf = [&](Index j) { return std::abs(sizes[j]) > 0 ? std::pow(sizes[j] / largest, 2) : 0; };
  for (Index j = 0; j < std::ssize(sizes); ++j) total += squareOf(j);
  fill(results.outputs[3].rowRange(row, 1),
       [&](Index, Index j) { return total > 0 ? squareOf(j) / total : 0; });
}

}  // namespace pca
