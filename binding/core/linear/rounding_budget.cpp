#include "core/linear/rounding_budget.h"

namespace pca {
namespace {

// Rounding at random adds this share of a squared step to a cell's variance, on average.
constexpr double kStepVariance = 1.0 / 6;

// The largest of values[j] / floors[j]^power, in which 0 / 0 is 0.
double largestShare(const Vector& values, const Vector& floors, int power) {
  double largest = 0;
  for (Index j = 0; j < std::ssize(values); ++j) {
    if (values[j] > 0) largest = std::max(largest, values[j] / floors[j] / (power == 2 ? floors[j] : 1));
  }
  return largest;
}

// Up, to four bits. A step may follow from a column's largest cell, which a saved model must not give away.
double coarsened(double step) {
  const double unit = std::ldexp(1.0, std::ilogb(step) - 3);
  return std::ceil(step / unit) * unit;
}

// In some column: a run of equal cells, or a cycle of a few. Half-precision cells meet by chance, but less
// often.
bool hasRepeats(const HostArray<float>& rows) {
  constexpr int kLeastInRuns = 4, kLeastInCycles = 6;
  std::vector<int> inRuns(rows.cols), inCycles(rows.cols), isKnown(rows.cols);
  for (Index i = 1; i < rows.rows; ++i) {
    const float* row = rows[i];
    for (Index j = 0; j < rows.cols; ++j) inRuns[j] += isKnown[j] = row[j] == rows[i - 1][j];
    for (Index earlier = 0; earlier + 1 < i; ++earlier) {
      for (Index j = 0; j < rows.cols; ++j) isKnown[j] |= row[j] == rows[earlier][j];
    }
    for (Index j = 0; j < rows.cols; ++j) inCycles[j] += isKnown[j];
  }
  return std::ranges::max(inRuns) >= kLeastInRuns || std::ranges::max(inCycles) >= kLeastInCycles;
}

}  // namespace

CellKind kindOfCells(HostRows x) {
  if (!fitsFloat32(x.element)) return CellKind::float64;
  // A long block may change its kind part of the way through.
  const Index most = std::clamp<Index>(x.rows / 128, 16, 48);
  const Index step = std::max<Index>(x.rows / (most + 1), 1), pairs = std::min(most, x.rows - 1);
  return withAnyCells(x, [&](const auto* cells) {
    const auto at = [&](Index pair, Index j) { return static_cast<float>(cells[pair * step * x.cols + j]); };
    const auto isWhole = [&](Index pair) {
      for (Index j = 0; j < x.cols; ++j) {
        if (at(pair, j) != std::trunc(at(pair, j))) return false;
      }
      return true;
    };
    if (isWhole(0) && isWhole(pairs / 2) && isWhole(pairs)) return CellKind::whole;
    HostArray<float> rows(pairs + 1, x.cols);
    for (Index i = 0; i <= pairs; ++i) {
      for (Index j = 0; j < x.cols; ++j) rows[i][j] = at(i, j);
    }
    return hasRepeats(rows) ? CellKind::repeated : CellKind::varied;
  });
}

double RoundingBudget::singleShare(const Vector& floors) const {
  return largestShare(singles_, floors, 2) / 2;
}

double RoundingBudget::deviation(const Vector& floors) const {
  return std::sqrt(kStepVariance) * largestShare(steps_, floors, 1);
}

// The errors' own squares add up, and lift every value.
double RoundingBudget::error(const Vector& floors, double rows, double deviations) const {
  const double each = deviation(floors);
  return singleShare(floors) + deviations * each + rows * each * each / 2;
}

Vector RoundingBudget::mostSteps(const Vector& floors, double rows, double deviations) const {
  const double left = std::max(kNarrowTolerance - singleShare(floors), 0.0);
  const double each = 2 * left / (deviations + std::sqrt(deviations * deviations + 2 * rows * left));
  return tabulate(cols_, [&](Index j) { return each / std::sqrt(kStepVariance) * floors[j]; });
}

RoundingBudget RoundingBudget::along(std::span<const double> vector, const Vector& divisors) const {
  double singles = 0, squaredSteps = 0;
  for (Index j = 0; j < cols_; ++j) {
    const double weight = vector[j] / divisors[j], step = weight * steps_[j];
    singles += weight * singles_[j] * weight;
    squaredSteps += step * step;
  }
  RoundingBudget one(1);
  one.singles_ = {singles};
  one.steps_ = {std::sqrt(squaredSteps)};
  return one;
}

bool RoundingBudget::admits(const Result& result, double rows, bool wasPredicted) const {
  // The mean of the rest needs fewer digits.
  constexpr double kRestAllowance = 3, kCloseDeviations = 6;
  const Vector& values = result.values;
  const Index count = result.vectors.rows, known = std::ssize(values);
  for (Index i = 0; i < count; ++i) {
    const RoundingBudget own = along(result.vectors.row(i), result.divisors);
    const auto holds = [&](double floor, double deviations) {
      return own.error({floor}, rows, deviations) <= kNarrowTolerance;
    };
    if (!holds(values[i], kDeviations)) return false;
    if (!wasPredicted) continue;
    if (i == count - 1 &&
        !holds(std::max(kRestAllowance * result.rest, count < known ? values[count] : 0), kDeviations))
      return false;
    // Three close values in a row, or a close pair at the end, where more may follow.
    const auto isNextClose = [&](Index at) {
      return at + 1 < known && values[at] - values[at + 1] < kCloseDeviations * own.deviation({1.0});
    };
    const bool isTied = isNextClose(i) && (i + 2 == known || isNextClose(i + 1));
    if (isTied && !holds(values[i], deviationsOfTies(cols_))) return false;
  }
  return true;
}

void RoundingBudget::open() {
  singles_.resize(cols_);
  steps_.resize(cols_);
}

void RoundingBudget::addIntegers(const Vector& steps) {
  if (largestMagnitude(steps) == 0) return;
  open();
  for (Index j = 0; j < cols_; ++j) {
    if (steps[j] > steps_[j]) steps_[j] = coarsened(steps[j]);
  }
}

void RoundingBudget::addSingle(const Vector& squares, Index rows) {
  open();
  for (Index j = 0; j < cols_; ++j) {
    const double own = singleError(rows) * squares[j];
    singles_[j] = std::sqrt(singles_[j] * singles_[j] + own * own) + kCommonSingleError * squares[j];
  }
}

void RoundingBudget::merge(const ModelState& other) {
  if (!other.has("resume.sumErrors")) return;
  open();
  addInto(singles_, other.row("resume.sumErrors", cols_));
  addIntegers(other.row("resume.steps", cols_));
}

void RoundingBudget::saveTo(ModelState& state) const {
  if (!isSpent()) return;
  state.set("resume.sumErrors", singles_);
  state.set("resume.steps", steps_);
}

}  // namespace pca
