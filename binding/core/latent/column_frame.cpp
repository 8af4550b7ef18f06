#include "core/latent/column_frame.h"

namespace pca {
namespace {

// By how much each column is narrowed, so that a few vast ones, such as timestamps, leave the others above
// the rounding. They stay so far ahead of the rest that they still get components of their own.
Vector narrowings(const Vector& spreads) {
  constexpr double kWidestGap = 300, kGapAmongVast = 2;
  std::vector<Index> order;
  for (Index j = 0; j < std::ssize(spreads); ++j) {
    if (spreads[j] > 0) order.push_back(j);
  }
  Vector factors(spreads.size(), 1.0);
  if (!(largestMagnitude(spreads) / kWidestGap > median(spreads)) && order.size() > 2) return factors;
  std::ranges::sort(order, std::greater{}, [&](Index j) { return spreads[j]; });
  for (Index at = std::ssize(order) / 2 - 1; at >= 0; --at) {
    const Index j = order[at], next = order[at + 1];
    // Gaps that multiplied would leave the others no digits after all.
    const double gap = factors[next] > 1 ? kGapAmongVast : kWidestGap;
    factors[j] = factors[next] * std::max(1.0, spreads[j] / gap / spreads[next]);
  }
  return factors;
}

}  // namespace

Vector ColumnFrame::deviations(const ColumnCounts& counts) const {
  return tabulate(counts.cols(), [&](Index j) {
    const double n = counts.observed[j];
    if (n < 2) return 0.0;
    const double mean = counts.sums[j] / n, squares = counts.squares[j] - counts.sums[j] * mean;
    const double deviation = std::sqrt(std::max(squares, 0.0) / (n - 1)) * units[j];
    const bool varies =
        squares > 16 * kEpsilon * counts.squares[j] && !isRounding(deviation, origins[j] + mean * units[j]);
    return varies ? deviation : 0;
  });
}

std::vector<ColumnKind> ColumnFrame::kinds(const ColumnCounts& counts) const {
  const double enough = std::clamp(static_cast<double>(counts.rows) / 2, 1.0, 16.0);
  const Vector spreads = deviations(counts);
  std::vector<ColumnKind> kinds;
  for (Index j = 0; j < counts.cols(); ++j) {
    const double n = counts.observed[j];
    kinds.push_back(n == 0                           ? ColumnKind::empty
                    : spreads[j] == 0 && n >= enough ? ColumnKind::constant
                                                     : ColumnKind::varying);
  }
  return kinds;
}

ColumnFrame ColumnFrame::standardised(const ColumnCounts& counts, Scaling scaling) const {
  const bool eachColumn = scaling.eachColumn;
  const Index d = counts.cols();
  const std::vector<ColumnKind> kind = kinds(counts);
  const Vector spreads = deviations(counts), narrowedBy = eachColumn ? Vector(d, 1.0) : narrowings(spreads);
  const Vector narrowed = tabulate(d, [&](Index j) { return spreads[j] / narrowedBy[j]; });
  const double widest = largestMagnitude(narrowed);
  double pooled = 0, cells = 0;
  for (Index j = 0; j < d && widest > 0; ++j) {
    pooled += counts.observed[j] * std::pow(narrowed[j] / widest, 2);
    cells += spreads[j] > 0 ? counts.observed[j] : 0;
  }
  pooled = widest > 0 ? widest * std::sqrt(pooled / cells) : 1;

  ColumnFrame frame{origins, tabulate(d, [&](Index j) { return pooled * narrowedBy[j]; })};
  Vector means, positive;
  for (Index j = 0; j < d; ++j) {
    if (spreads[j] > 0) positive.push_back(spreads[j]);
    if (kind[j] != ColumnKind::empty)
      means.push_back(frame.origins[j] += counts.sums[j] / counts.observed[j] * units[j]);
  }
  const double usualMean = median(std::move(means)),
               usualSpread = positive.empty() ? 1 : median(std::move(positive));
  for (Index j = 0; j < d; ++j) {
    if (kind[j] == ColumnKind::empty) frame.origins[j] = usualMean;
    if (eachColumn && spreads[j] > 0)
      frame.units[j] =
          scaling.categories.isLevel(j) && frame.origins[j] > 0 ? std::sqrt(frame.origins[j]) : spreads[j];
    if (eachColumn && spreads[j] == 0) {
      // With no spread to go by, the unit must neither magnify the column's rounding nor dwarf its cells.
      const double size = std::abs(frame.origins[j]), guess = kind[j] == ColumnKind::constant ? 1
                                                              : size > 0 ? std::min(usualSpread, size)
                                                                         : usualSpread;
      frame.units[j] = std::max(guess, 1e-4 * size);
    }
    if (std::isfinite(frame.origins[j] + frame.units[j] + 1 / frame.units[j] + counts.squares[j])) continue;
    throw Error(Code::numerical, text("The values in column ", j,
                                      " are too large or too small for double precision. Rescale them."));
  }
  return frame;
}

ColumnMoments::ColumnMoments(HostRows x) : ColumnMoments(x.cols) {
  const Index d = x.cols;
  const auto rowAt = [&](Index i) { return static_cast<const double*>(x.address) + i * d; };
  rows_ = x.rows;
  // Sums are taken about an observed cell, so that a constant column's are exactly 0.
  Vector origins(d), peaks(d), sums(d), squares(d);
  for (Index i = 0; i < x.rows; ++i) {
    const double* row = rowAt(i);
    for (Index j = 0; j < d; ++j) {
      const bool seen = row[j] == row[j];
      origins[j] = seen && observed_[j] == 0 ? row[j] : origins[j];
      observed_[j] += seen ? 1.0 : 0.0;
      const double size = std::abs(row[j] - origins[j]);
      peaks[j] = size > peaks[j] ? size : peaks[j];
    }
  }
  const Vector factors = tabulate(d, [&](Index j) { return 1 / unitNear(peaks[j]); });
  for (Index i = 0; i < x.rows; ++i) {
    const double* row = rowAt(i);
    for (Index j = 0; j < d; ++j) {
      const double y = (row[j] - origins[j]) * factors[j], known = y == y ? y : 0;
      sums[j] += known;
      squares[j] += known * known;
    }
  }
  for (Index j = 0; j < d; ++j) {
    const double mean = sums[j] / std::max(observed_[j], 1.0);
    means_[j] = origins[j] + mean / factors[j];
    norms_[j] = std::sqrt(std::max(squares[j] - sums[j] * mean, 0.0)) / factors[j];
  }
}

void ColumnMoments::add(const ColumnMoments& other) {
  rows_ += other.rows_;
  for (Index j = 0; j < std::ssize(means_); ++j) {
    if (other.observed_[j] == 0) continue;
    const double share = other.observed_[j] / (observed_[j] + other.observed_[j]),
                 change = other.means_[j] - means_[j];
    norms_[j] = std::hypot(norms_[j], other.norms_[j], std::sqrt(observed_[j] * share) * change);
    means_[j] += change * share;
    observed_[j] += other.observed_[j];
  }
}

ColumnCounts ColumnMoments::countsIn(const ColumnFrame& frame) const {
  ColumnCounts counts(std::ssize(means_), true);
  counts.rows = rows_;
  counts.observed = observed_;
  for (Index j = 0; j < counts.cols(); ++j) {
    if (observed_[j] == 0) continue;
    const double mean = (means_[j] - frame.origins[j]) / frame.units[j];
    counts.sums[j] = observed_[j] * mean;
    counts.squares[j] = std::pow(norms_[j] / frame.units[j], 2) + counts.sums[j] * mean;
  }
  return counts;
}

ColumnFrame ColumnMoments::standardFrame(Scaling scaling) const {
  const ColumnFrame rough{means_, tabulate(std::ssize(means_), [&](Index j) { return unitNear(norms_[j]); })};
  return rough.standardised(countsIn(rough), scaling);
}

}  // namespace pca
