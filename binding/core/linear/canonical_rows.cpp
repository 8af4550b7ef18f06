#include "core/linear/canonical_rows.h"

#include "core/small_matrices.h"

namespace pca {
namespace {

constexpr Index kPanelCols = 32;

// Model files hold the factor that this gives, so it is part of the format.
DeviceMatrix sketchOf(Backend& backend, DeviceView<const double> a, const Vector& columnWeights,
                      Index count) {
  HostMatrix probes(count, a.cols);
  std::uint64_t seed = 0;
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < a.cols; ++j) probes[i][j] = (uniformFrom(seed) - 0.5) * columnWeights[j];
  }
  return product(backend, a, toDevice(backend, probes), yes);
}

bool isTriangleToRounding(const HostMatrix& sketch, Index termsInEach) {
  const double rounding = 256 * kEpsilon * std::sqrt(static_cast<double>(termsInEach));
  for (Index i = 0; i < sketch.rows; ++i) {
    if (sketch[i][i] < -rounding || largestMagnitude(sketch.row(i).first(i)) > rounding) return false;
  }
  return true;
}

// Householder's reflections that make a panel triangular. Their product is I - left' * right.
struct Reflections {
  // Takes the panel's columns as rows.
  explicit Reflections(HostMatrix columns) : left(std::move(columns)), right(left.rows, left.cols) {
    for (Index i = 0; i < left.rows; ++i) {
      const auto normal = right.row(i).subspan(i);
      std::ranges::copy(left.row(i).subspan(i), normal.begin());
      scaleToUnitLength(normal);
      const double side = normal[0] < 0 ? -1 : 1;
      normal[0] += side;
      scaleToUnitLength(normal);
      diagonalSigns.push_back(-side);
      // The rows before the i-th are the product's so far, and those after it are still the panel's.
      for (Index other = 0; other < left.rows; ++other) {
        const auto tail = left.row(other).subspan(i);
        addInto(tail, normal, -2 * dot(tail, normal));
      }
      for (Index j = 0; j < left.cols; ++j) left[i][j] = 2 * right[i][j];
    }
  }

  void apply(Backend& backend, DeviceView<double> a) const {
    backend.float64().gemm(yes, no, -1, toDevice(backend, left),
                           product(backend, toDevice(backend, right), a), 1, a);
  }

  HostMatrix left, right;
  Vector diagonalSigns;
};

}  // namespace

HostMatrix canonicalRows(const Context& context, const HostMatrix& a, const Vector& columnWeights,
                         Index count) {
  if (count == 0) return HostMatrix(0, a.cols);
  Backend& backend = context.host;
  const DeviceMatrix rows = toDevice(backend, a), sketch = sketchOf(backend, rows, columnWeights, count);
  if (count == a.rows && isTriangleToRounding(toHost(backend, sketch.view()), a.cols)) return a;

  Vector signs;
  for (Index top = 0; top < count; top += kPanelCols) {
    context.stopIfCancelled();
    const Index width = std::min(kPanelCols, count - top), next = top + width;
    const auto below = sketch.rowRange(top, a.rows - top);
    const Reflections reflections(transposed(toHost(backend, below.colRange(top, width))));
    if (next < count) reflections.apply(backend, below.colRange(next, count - next));
    reflections.apply(backend, rows.rowRange(top, a.rows - top));
    signs.insert(signs.end(), reflections.diagonalSigns.begin(), reflections.diagonalSigns.end());
  }
  return withRowsScaled(toHost(backend, rows.rowRange(0, count)), signs);
}

}  // namespace pca
