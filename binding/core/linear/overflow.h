// Refuses results that are not finite, and says whether a bad cell or an overflow made them so.
#pragma once

#include <bit>
#include <limits>

#include "core/host_rows.h"

namespace pca {

// Without a branch, so that it is vectorised: adding 1 to an exponent of all ones carries into the sign.
template <class T>
bool areAllFinite(const T* values, Index count) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Bits kExponent = std::bit_cast<Bits>(std::numeric_limits<T>::infinity()),
                 kOne = std::bit_cast<Bits>(std::numeric_limits<T>::min());
  Bits carries = 0;
  for (Index i = 0; i < count; ++i) carries |= (std::bit_cast<Bits>(values[i]) & kExponent) + kOne;
  return carries >> (8 * sizeof(T) - 1) == 0;
}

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
