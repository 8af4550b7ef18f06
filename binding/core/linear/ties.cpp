#include "core/linear/ties.h"

#include "core/linear/canonical_rows.h"

namespace pca {
namespace {

// Whether a value is no more than the decomposition's rounding in the columns of its component.
bool isNull(double value, std::span<const double> component, const Vector& columnNorms) {
  double madeFrom = 0;
  for (Index j = 0; j < std::ssize(component); ++j) madeFrom += std::abs(component[j]) * columnNorms[j];
  return value <= 1e-14 * madeFrom;
}

void chooseWithinSpan(const Context& context, HostMatrix& components, Index first, Index end) {
  if (end - first < 2) return;
  HostMatrix tied(end - first, components.cols);
  std::copy_n(components[first], tied.values.size(), tied.values.begin());
  tied = canonicalRows(context, tied, Vector(tied.cols, 1.0), tied.rows);
  fixSigns(tied);
  std::ranges::copy(tied.values, components[first]);
}

}  // namespace

void settleTies(const Context& context, Basis& basis, const Vector& columnNorms, double unit) {
  Vector& values = basis.singularValues;
  HostMatrix& components = basis.components;
  Index rank = components.rows;
  while (rank > 0 && isNull(values[rank - 1] / unit, components.row(rank - 1), columnNorms))
    values[--rank] = 0;

  for (Index first = 0, end = 0; first < rank; first = end) {
    for (++end; end < rank && areTied(values[end - 1], values[end]);) ++end;
    chooseWithinSpan(context, components, first, end);
  }
  if (components.rows == std::ranges::count_if(columnNorms, [](double norm) { return norm > 0; }))
    return chooseWithinSpan(context, components, rank, components.rows);
  components.rows = rank;
  components.values.resize(checkedBytes(rank, components.cols, 1));
}

}  // namespace pca
