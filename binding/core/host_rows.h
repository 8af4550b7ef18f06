// A caller's rows and results, on the host.
#pragma once

#include <bit>
#include <cmath>
#include <iomanip>
#include <limits>

#include "backend/buffers.h"
#include "backend/cell_types.h"

namespace pca {

inline HostRows asRows(const HostMatrix& x) { return {x.values.data(), Element::float64, x.rows, x.cols}; }

// body(cells), with a pointer of the rows' own type, which is float32 or float64.
template <class Void, class Body>
decltype(auto) withCells(AnyRows<Void, Space::host> x, Body body) {
  using Single = std::conditional_t<std::is_const_v<Void>, const float, float>;
  using Double = std::conditional_t<std::is_const_v<Void>, const double, double>;
  if (x.element == Element::float32) return body(static_cast<Single*>(x.address));
  return body(static_cast<Double*>(x.address));
}

// The same, for rows of any type.
template <class Void, class Body>
auto withAnyCells(AnyRows<Void, Space::host> x, Body body) {
  return withCellType(x.element,
                      [&](auto cell) { return body(static_cast<const decltype(cell)*>(x.address)); });
}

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

enum class Gaps { refused, allowed };

// The position of the first cell that is infinite or a refused NaN, or -1.
template <class Void>
Index findNonFinite(AnyRows<Void, Space::host> x, Gaps gaps = Gaps::refused) {
  return withAnyCells(x, [&](const auto* cells) {
    const auto end = cells + x.rows * x.cols;
    const auto found = std::find_if(cells, end, [&](auto cell) {
      return !std::isfinite(+cell) && (gaps == Gaps::refused || !std::isnan(+cell));
    });
    return found == end ? Index{-1} : Index{found - cells};
  });
}

// As JavaScript writes it.
inline std::string showCell(double cell) {
  if (std::isinf(cell)) return cell > 0 ? "Infinity" : "-Infinity";
  return std::isnan(cell) ? "NaN (or missing)" : text(std::setprecision(15), cell);
}

inline void requireFinite(HostRows x, Index firstRow, Gaps gaps = Gaps::refused) {
  const Index at = findNonFinite(x, gaps);
  if (at < 0) return;
  const double cell = withAnyCells(x, [&](const auto* cells) { return static_cast<double>(cells[at]); });
  throw Error(
      Code::invalidInput,
      text("is ", showCell(cell), ", but every cell must be a finite number. Fill it in or drop the row.",
           std::isnan(cell) ? " To fit a table with gaps, use ProbabilisticPCA." : ""),
      firstRow + at / x.cols, at % x.cols);
}

// to = a * factor[j] + shift[j], which may be deferred.
template <class T>
void deliver(Backend& backend, DeviceView<T> a, std::span<const double> factor, std::span<const double> shift,
             HostOutput to) {
  const Allocation memory(backend, to.bytes());
  const DeviceOutput converted{memory.address(), to.element, to.rows, to.cols};
  backend.in<T>().restore(a, factor, shift, converted);
  backend.downloadResult({asBytes(converted), asBytes(to)});
}

// to[i][j] = cell(i, j).
template <class Cell>
void fill(HostOutput to, Cell cell) {
  withCells(to, [&]<class Out>(Out* out) {
    for (Index i = 0; i < to.rows; ++i) {
      for (Index j = 0; j < to.cols; ++j) *out++ = static_cast<Out>(cell(i, j));
    }
  });
}

}  // namespace pca
