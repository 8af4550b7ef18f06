// Under Precision::automatic, adds each block to a scatter matrix by the fastest product that keeps the
// wanted singular values within kNarrowTolerance.
#pragma once

#include "core/linear/moments.h"
#include "core/linear/rounding_budget.h"

namespace pca {

class ProductChoice {
 public:
  struct Terms {
    // How many values are wanted, and whether they are those of standardised columns.
    Index count;
    bool isScaled;
    // Whether the result is checked, and the rows read again if it fails. Only then is a prediction enough.
    bool isChecked;
    // How many rows will come, or 0.
    Index rows;
  };

  // It adds its rounding to `budget`. `moments` are those of the summary, and have taken in each block before
  // it is asked about that.
  ProductChoice(const Context& context, const Moments& moments, RoundingBudget& budget, Terms terms);

  // Whether the next floor should be predicted from so many centred rows, or bounded from the scatter matrix.
  // Both are in `units`.
  Index rowsWanted(CellKind kind) const;
  void predictFloor(DeviceView<double> rows, const Vector& units);
  bool wantsBound(CellKind kind, Index blockRows) const;
  void boundFloor(DeviceView<double> scatter, const Vector& units);

  // For the rows before the first block that is squared, which had these norms.
  Precision forHeldRows(CellKind kind, const Vector& norms, Index rows);
  // `normsBefore` are those of the rows before it.
  void add(const Block& block, CellKind kind, const Vector& normsBefore, const Vector& units,
           DeviceView<double> scatter);

 private:
  bool isDue(CellKind kind) const;
  // What the columns are divided by as they are decomposed, in proportion.
  Vector divisors() const;
  Vector floors() const;
  void setPrediction(double leastPerRow);
  double rowsInAll() const { return static_cast<double>(std::max(terms_.rows, moments_.count())); }
  bool spendOnSingle(CellKind kind, const Vector& squares, Index rows);

  Backend& backend_;
  const Moments& moments_;
  RoundingBudget& budget_;
  const Terms terms_;
  // One more than is wanted, so that what those leave is accurate too.
  const Index guarded_;
  const Index rowsBefore_;
  const double deviations_;
  // The floors that are certain, and those that are predicted for one row.
  Vector bounded_, predicted_;
  Index measuredAt_ = 0;
  // Until most of a block's rows have proved too large for them.
  bool triesExact_ = true, triesIntegers_ = true;
  // Whether the last block had the best product that it could have had.
  bool isContent_ = false;
};

}  // namespace pca
