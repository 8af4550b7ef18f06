// Refuses results that are not finite, and says whether a bad cell or an overflow made them so.
#pragma once

#include "core/host_rows.h"

namespace pca {

// A bad cell spoils its row's results, so the rows `x` are searched only then. They have no address if they
// were checked before.
inline void requireFiniteResults(HostOutput results, HostRows x, Index firstRow) {
  if (withCells(results, [&](const auto* cells) { return areAllFinite(cells, results.rows * results.cols); }))
    return;
  if (x.address) requireFinite(x, firstRow);
  const bool isSingle = results.element == Element::float32;
  throw Error(Code::numerical, text("The result for row ", firstRow + findNonFinite(results) / results.cols,
                                    " overflowed ", isSingle ? "single" : "double",
                                    " precision. Check the row for values far beyond those fitted",
                                    isSingle ? ", or pass the rows as float64." : "."));
}

}  // namespace pca
