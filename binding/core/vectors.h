// Small arithmetic on host vectors.
#pragma once

#include <cmath>
#include <numbers>
#include <numeric>

#include "backend/buffers.h"
#include "backend/split_mix.h"

namespace pca {

using Vector = std::vector<double>;

constexpr double kEpsilon = 0x1p-52;

// Whether values with this standard deviation and mean differ only in their last bits.
inline bool isRounding(double deviation, double mean, Element cells = Element::float64) {
  // A float32 has so few bits that only the very last is given up.
  if (fitsFloat32(cells) && mean != 0) return deviation <= std::ldexp(0.75, std::ilogb(mean) - 23);
  return deviation <= 2 * kEpsilon * std::abs(mean);
}

// What is left of a row's weight after so many later rows.
inline double decayOver(Index rows, double halfLife) {
  return std::exp2(-static_cast<double>(rows) / halfLife);
}

inline bool isSafeToSquare(double magnitude) {
  return magnitude == 0 || (magnitude > 1e-140 && magnitude < 1e140);
}

// std::hypot, which is slow, only where it is needed.
inline double norm(double a, double b, double c = 0) {
  if (isSafeToSquare(std::max({std::abs(a), std::abs(b), std::abs(c)})))
    return std::sqrt(a * a + b * b + c * c);
  return std::hypot(std::hypot(a, b), c);
}

template <class Entry>
Vector tabulate(Index size, Entry entry) {
  Vector values(size);
  for (Index i = 0; i < size; ++i) values[i] = entry(i);
  return values;
}

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The same in several chains, so that each sum need not wait for the last.
inline double longDot(std::span<const double> a, std::span<const double> b) {
  constexpr std::size_t kChains = 8;
  double sums[kChains] = {};
  std::size_t at = 0;
  for (; at + kChains <= a.size(); at += kChains) {
    for (std::size_t chain = 0; chain < kChains; ++chain) sums[chain] += a[at + chain] * b[at + chain];
  }
  return std::accumulate(sums, sums + kChains, dot(a.subspan(at), b.subspan(at)));
}

inline double sum(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// The upper one of an even number, and 0 of none.
inline double median(Vector values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

inline void addInto(std::span<double> total, std::span<const double> part, double factor = 1) {
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += factor * part[i];
}

inline double largestMagnitude(std::span<const double> values) {
  double largest = 0;
  for (const double x : values) largest = std::max(largest, std::abs(x));
  return largest;
}

// A power of two near x, with a finite reciprocal; 1 for 0. Dividing by it is exact, and keeps squares from
// overflowing or vanishing. A larger `octaves` makes it change less often as x grows.
inline double unitNear(double x, int octaves = 1) {
  if (x == 0) return 1;
  const double exponent = std::clamp(std::ilogb(x), -1000, 1000);
  return std::ldexp(1.0, static_cast<int>(std::round(exponent / octaves)) * octaves);
}

// Zeros stay zeros.
template <class T>
void scaleToUnitLength(std::span<T> values) {
  const auto squares = [&](double factor) {
    return std::accumulate(values.begin(), values.end(), 0.0,
                           [&](double total, double x) { return total + x * factor * (x * factor); });
  };
  double length = std::sqrt(squares(1));
  if (length == 0 || !isSafeToSquare(length)) {
    const double unit = unitNear(largestMagnitude(Vector(values.begin(), values.end())));
    for (T& x : values) x = static_cast<T>(x / unit);
    length = std::sqrt(squares(1));
  }
  if (length == 0) return;
  for (T& x : values) x = static_cast<T>(x * (1 / length));
}

inline Vector reciprocals(std::span<const double> values) {
  return tabulate(std::ssize(values), [&](Index i) { return values[i] == 0 ? 0 : 1 / values[i]; });
}

// Flips each row so that its entry of largest magnitude is positive: the first, on a tie within rounding.
// Returns the signs applied.
inline Vector fixSigns(HostMatrix& rows) {
  return tabulate(rows.rows, [&](Index i) {
    const auto row = rows.row(i);
    const double nearlyLargest = largestMagnitude(row) * (1 - 1e-10);
    const auto leader = std::ranges::find_if(row, [&](double x) { return std::abs(x) >= nearlyLargest; });
    const double sign = leader != row.end() && *leader < 0 ? -1 : 1;
    // Adding 0 turns -0 into 0.
    for (double& x : row) x = x * sign + 0.0;
    return sign;
  });
}

// Appends unit rows orthogonal to all others, until there are `count`. Each starts from the axis that the
// others cover least, which for a constant column is already the answer: the first, on a tie within rounding.
inline void completeRows(HostMatrix& rows, Index count) {
  const Index d = rows.cols;
  Vector coverage(d);
  rows.values.resize(checkedBytes(count, d, 1));
  for (Index i = 0; i < count; ++i) {
    const auto row = rows.row(i);
    if (i >= rows.rows) {
      const double nearlyLeast = std::ranges::min(coverage) * (1 + 1e-9) + kEpsilon * kEpsilon;
      const Index axis =
          std::ranges::find_if(coverage, [&](double x) { return !(x > nearlyLeast); }) - coverage.begin();
      row[axis] = 1;
      // Projecting twice leaves only rounding.
      for (int pass = 0; pass < 2 && coverage[axis] > kEpsilon * kEpsilon; ++pass) {
        for (Index other = 0; other < i; ++other) {
          const double overlap = dot(row, rows.row(other));
          for (Index j = 0; j < d; ++j) row[j] -= overlap * rows[other][j];
        }
      }
      const double norm = std::sqrt(dot(row, row));
      for (double& x : row) x /= norm;
    }
    for (Index j = 0; j < d; ++j) coverage[j] += row[j] * row[j];
  }
  rows.rows = count;
}

inline HostMatrix identityRows(Index rows, Index cols) {
  HostMatrix identity(rows, cols);
  for (Index i = 0; i < rows; ++i) identity[i][i] = 1;
  return identity;
}

// In (0, 1).
inline double uniformFrom(std::uint64_t& seed) {
  return (static_cast<double>(splitMix(seed += kSplitMixStep) >> 12) + 0.5) * 0x1p-52;
}

// Standard normal entries, by the Box-Muller transform.
inline HostMatrix gaussianMatrix(Index rows, Index cols, std::uint64_t seed) {
  HostMatrix matrix(rows, cols);
  for (double& x : matrix.values) {
    const double radius = std::sqrt(-2 * std::log(uniformFrom(seed)));
    x = radius * std::cos(2 * std::numbers::pi * uniformFrom(seed));
  }
  return matrix;
}

}  // namespace pca
