// A weighted sample of an update's rows, by priority sampling (Duffield, Lund and Thorup, 2007). A model
// holds it in memory until its limits are needed, and no file does.
#pragma once

#include "core/task.h"
#include "core/vectors.h"

namespace pca {

// How an update takes in its rows.
struct Intake {
  // 0 for none.
  double halfLife = 0;
  // So many rows fade together, and 0 stands for each slice.
  Index batchRows = 1;
  // Whether the model drops all but its components after each batch.
  bool truncates = false;
  // Whether the sample is measured while its slice lasts, and so needs no copies.
  bool isMeasuredAtOnce = false;
};

class RowSample {
 public:
  struct Row {
    double priority;
    // Its place among all the rows that the model has seen, and that of its batch's last row.
    Index index, time;
    // The cells as they came or, in a sparse row, the values of its columns: the slice's own, or a copy.
    Element element;
    const char* lent = nullptr;
    std::vector<char> copy = {};
    std::vector<std::int32_t> columns = {};
  };

  // It follows `rowsBefore` rows of that total weight, beside which few rows need a small sample.
  RowSample(Shape shape, std::optional<Absent> absent, Intake intake = {}, Index rowsBefore = 0,
            double weightBefore = 0);

  void add(const Slice& slice);
  // Its rows also stand for `inherited` rows before them.
  void finish(double inherited = 0);

  std::span<const Row> rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index rowsAdded() const { return seen_ - rowsBefore_; }
  // By how much the rows before the update have faded.
  double decay() const { return weightAt(rowsBefore_ - 1); }
  // In the fit, and for how much weight it stands in the sample.
  double weightOf(const Row& row) const { return weightAt(row.time); }
  double shareOf(const Row& row) const {
    return stretch_ * std::max(weightOf(row), std::exp2(-threshold_ - ageOf(-1)));
  }
  // Of a model of that weight, how much was in the decomposition outside its components when a row came.
  double weightDecomposed(double weight) const {
    return intake_.truncates ? std::min(weight, static_cast<double>(longestBatch_)) : weight;
  }
  // With NaN for missing.
  HostMatrix cellsOf(std::span<const Row* const> rows) const;

 private:
  // In half-lives.
  double ageOf(Index index) const {
    return intake_.halfLife > 0 ? static_cast<double>(seen_ - 1 - index) / intake_.halfLife : 0;
  }
  double weightAt(Index index) const { return std::exp2(-ageOf(index)); }
  void keepFirst(Index count);

  const Index cols_, most_, rowsBefore_;
  const std::optional<Absent> absent_;
  const Intake intake_;
  Index seen_, longestBatch_ = 0;
  double stretch_ = 1;
  // A priority is log2 of a uniform number over the row's weight, with the first row's weight as 1. Those
  // below this are kept.
  double threshold_ = INFINITY;
  std::vector<Row> rows_;
};

}  // namespace pca
