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

}  // namespace pca
