// When rows may be squared into a scatter matrix, and in which precision, without losing the values wanted.
#pragma once

#include "core/vectors.h"

namespace pca {

// Products lose digits of a squared singular value that is below this share of the squares it is made from.
constexpr double kLeastSingleShare = 1e-3, kLeastDoubleShare = 1e-5;

// How many of the first rows predictAccurateSquaring() should be given.
inline Index rowsToCheck(Index count) { return count + count / 8 + 4; }

// Predicts, from a few centred rows, whether the top `count` values will be above such a share. A job that
// would have to start again in double then starts in it, so that single precision is never the slower. The
// rows are destroyed, and `columnNorms` are of all the rows, in the same units.
bool predictAccurateSquaring(Backend& backend, DeviceView<double> rows, const Vector& columnNorms,
                             Index count, double share);

// The same from the scatter matrix of all the rows, which is slower but certain.
bool isSquaringAccurate(Backend& backend, DeviceView<const double> scatter, const Vector& columnNorms,
                        Index count, double share);

// The rounding in the pivots of a scatter matrix with a unit diagonal.
inline double choleskyNoise(Index order) {
  return 4 * kEpsilon * static_cast<double>(std::max<Index>(order, 64));
}

struct PivotedRoot {
  // Square, and zero from the rank on.
  HostMatrix rows;
  Index rank;
};

// Its rounding is relative to each column's own norm. Directions below `noise` of those are left out. The
// scatter matrix is destroyed.
PivotedRoot rootOfScatter(Backend& backend, DeviceView<double> scatter, const Vector& columnNorms,
                          double noise);

// How many centred rows predictLeastVariance() needs.
inline Index rowsToPredict(Index count) { return count + count / 4 + 12; }

// About the mean variance of the directions after the first `count`, which the last of those is above. 0 if
// the rows show none.
double predictLeastVariance(Backend& backend, DeviceView<const double> rows, Index count);

// A lower bound on the `count`-th eigenvalue of a scatter matrix whose columns are multiplied by `factors`.
// `trace` is that matrix's own.
double boundLeastEigenvalue(Backend& backend, DeviceView<double> scatter, const Vector& factors, double trace,
                            Index count);
// The rows of its sketch.
inline Index sketchRows(Index count, Index cols) { return std::min(cols, count + count / 2 + 8); }

}  // namespace pca
