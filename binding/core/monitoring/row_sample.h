// A weighted sample of an update's rows, by priority sampling (Duffield, Lund and Thorup, 2007). A model
// holds it in memory until its limits are needed, and no file does.
#pragma once

#include "core/task.h"
#include "core/vectors.h"

namespace pca {

class RowSample {
 public:
  struct Row {
    double priority;
    // Its place among all the rows that the model has seen.
    Index index;
    // The cells as they came or, in a sparse row, the values of its columns.
    Element element;
    std::vector<char> cells;
    std::vector<std::int32_t> columns;
  };

  // It follows `rowsBefore` rows of that total weight, beside which few rows need a small sample. `halfLife`
  // may be 0.
  RowSample(Shape shape, std::optional<Absent> absent, double halfLife, Index rowsBefore,
            double weightBefore);

  void add(const Slice& slice);
  void finish() { keepFirst(most_); }

  std::span<const Row> rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index rowsAdded() const { return seen_ - rowsBefore_; }
  // By how much the rows before the update have faded.
  double decay() const { return weightAt(rowsBefore_ - 1); }
  // In the fit, and for how much weight it stands in the sample.
  double weightOf(const Row& row) const { return weightAt(row.index); }
  double shareOf(const Row& row) const { return std::max(weightOf(row), std::exp2(-threshold_ - ageOf(-1))); }
  // With NaN for missing.
  HostMatrix cellsOf(std::span<const Row* const> rows) const;

 private:
  // In half-lives.
  double ageOf(Index index) const {
    return halfLife_ > 0 ? static_cast<double>(seen_ - 1 - index) / halfLife_ : 0;
  }
  double weightAt(Index index) const { return std::exp2(-ageOf(index)); }
  void keepFirst(Index count);

  const Index cols_, most_, rowsBefore_;
  const std::optional<Absent> absent_;
  const double halfLife_;
  Index seen_;
  // A priority is log2 of a uniform number over the row's weight, with the first row's weight as 1. Those
  // below this are kept.
  double threshold_ = INFINITY;
  std::vector<Row> rows_;
};

}  // namespace pca
