// Under Precision::automatic: how much rounding a scatter matrix holds, and how much more it can take.
// docs/methods.md derives the bounds.
#pragma once

#include "core/context.h"
#include "core/model_state.h"
#include "core/traversal.h"
#include "core/vectors.h"

namespace pca {

// What the singular values of narrow cells are right to.
constexpr double kNarrowTolerance = 1e-5;
// Products in double reach that for a squared value down to this share of the squares it is made from.
constexpr double kLeastNarrowShare = 1e-10;

// What a few of a block's rows show of its cells.
enum class CellKind {
  float64,
  // Products of these can be exact.
  whole,
  // Some column has the same value again and again, so the errors of a float32 sum would not cancel.
  repeated,
  varied
};
CellKind kindOfCells(HostRows x);

// A bound on the error of products in float32 over so many rows of varied cells, as a share of their squares.
inline double singleError(Index rows) {
  return 1.5e-6 / std::sqrt(std::max(1.0, static_cast<double>(rows) / 512));
}

// Blocks err independently, but for this share of their squares, which is allowed for in case they do not.
constexpr double kCommonSingleError = 3e-8;

// How many standard deviations a value that stands alone may be out by.
constexpr double kDeviations = 4.5;
// Equal values spread as a random matrix's eigenvalues do, and all of them may be equal.
inline double deviationsOfTies(Index cols) {
  return kDeviations + std::sqrt(2.0 * static_cast<double>(cols));
}

// All in the data's own units. A floor is a singular value that the wanted ones do not fall below, as each
// column sees it: the same for all, unless they are standardised.
class RoundingBudget {
 public:
  explicit RoundingBudget(Index cols) : cols_(cols) {}

  bool isSpent() const { return !singles_.empty(); }
  bool hasIntegers() const { return isSpent() && largestMagnitude(steps_) > 0; }

  // How far a singular value at the floor may be out, as a share of it, after so many rows. The integers'
  // part is `deviations` times its standard deviation.
  double error(const Vector& floors, double rows, double deviations) const;
  // The steps with which error() would just stay within the tolerance.
  Vector mostSteps(const Vector& floors, double rows, double deviations) const;

  // Of the columns over their divisors.
  struct Result {
    // Those of the vectors, and perhaps the next.
    const Vector& values;
    const HostMatrix& vectors;
    // The root mean square of the values that have no vector.
    double rest;
    const Vector& divisors;
  };
  // Whether each value is within the tolerance, by the rounding of the columns that its vector is made of.
  // After a prediction, ties and the rest are checked too.
  bool admits(const Result& result, double rows, bool wasPredicted) const;

  void addIntegers(const Vector& steps);
  // Of rows with these sums of squares.
  void addSingle(const Vector& squares, Index rows);
  void merge(const ModelState& other);
  void saveTo(ModelState& state) const;

 private:
  void open();
  double singleShare(const Vector& floors) const;
  // The standard deviation of the integers' part of error().
  double deviation(const Vector& floors) const;
  // As one column: the data's scores on this vector.
  RoundingBudget along(std::span<const double> vector, const Vector& divisors) const;

  Index cols_;
  // For each column, the bound on the error of its float32 sums, and its largest step. Empty while both are
  // 0.
  Vector singles_, steps_;
};

}  // namespace pca
