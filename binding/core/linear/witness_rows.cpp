#include "core/linear/witness_rows.h"

namespace pca {

// A cell's residual holds its own rounding, and what the projection brings it of the others'.
bool liesInSpan(const HostMatrix& basis, std::span<const double> row, std::span<const double> cellSizes) {
  constexpr double kRounding = 0x1p-22;
  const Index d = basis.cols;
  Vector residual(row.begin(), row.end());
  Vector allowed = tabulate(d, [&](Index j) { return std::abs(cellSizes[j]); });
  for (Index i = 0; i < basis.rows; ++i) {
    const double score = dot(basis.row(i), row);
    double reach = 0;
    for (Index j = 0; j < d; ++j) reach += std::abs(basis[i][j] * cellSizes[j]);
    for (Index j = 0; j < d; ++j) {
      residual[j] -= score * basis[i][j];
      allowed[j] += reach * std::abs(basis[i][j]);
    }
  }
  for (Index j = 0; j < d; ++j) {
    if (!(std::abs(residual[j]) <= kRounding * allowed[j])) return false;
  }
  return true;
}

void WitnessRows::add(HostRows x) {
  constexpr Index kMostRows = 32;
  for (Index row; (row = std::ssize(rows_) * spacing_ - seen_) < x.rows;) {
    withAnyCells(
        x, [&](const auto* cells) { rows_.emplace_back(cells + row * x.cols, cells + (row + 1) * x.cols); });
    if (std::ssize(rows_) < kMostRows) continue;
    for (Index kept = 1; kept < kMostRows / 2; ++kept) rows_[kept] = std::move(rows_[2 * kept]);
    rows_.resize(kMostRows / 2);
    spacing_ *= 2;
  }
  seen_ += x.rows;
}

bool WitnessRows::lieInSpan(const HostMatrix& basis, const Vector& mean, const Vector& divisors) const {
  return std::ranges::all_of(rows_, [&](const Vector& row) {
    return liesInSpan(basis, tabulate(basis.cols, [&](Index j) { return (row[j] - mean[j]) / divisors[j]; }),
                      tabulate(basis.cols, [&](Index j) { return row[j] / divisors[j]; }));
  });
}

}  // namespace pca
