// The standard units in which real-valued columns are fitted. In them no offset costs digits, no square
// overflows, and one prior suits every table.
#pragma once

#include "core/categories.h"
#include "core/latent/column_counts.h"

namespace pca {

// A few equal cells, such as a film's only two ratings, do not make a column constant.
enum class ColumnKind { empty, constant, varying };

struct Scaling {
  bool eachColumn;
  // A level's unit is the root of its mean, as in the factor analysis of mixed data.
  const Categories& categories;
};

// A cell x of column j is (x - origins[j]) / units[j].
struct ColumnFrame {
  Vector origins, units;

  // Each column's standard deviation (n - 1) in the data's units, from counts in this frame. It is 0 for a
  // column that is constant to rounding, or has under two cells.
  Vector deviations(const ColumnCounts& counts) const;
  std::vector<ColumnKind> kinds(const ColumnCounts& counts) const;
  // The frame in which those counts have means of 0, and variances of 1: each column's, or else their
  // average. An empty column takes the median of the others' means.
  ColumnFrame standardised(const ColumnCounts& counts, Scaling scaling) const;
};

// Each column's count, mean and spread with no frame yet, merged by Chan's formula.
class ColumnMoments {
 public:
  explicit ColumnMoments(Index cols) : observed_(cols), means_(cols), norms_(cols) {}
  ColumnMoments(Index rows, Vector observed, Vector means, Vector norms)
      : rows_(rows), observed_(std::move(observed)), means_(std::move(means)), norms_(std::move(norms)) {}
  // Of float64 rows, with NaN for missing.
  explicit ColumnMoments(HostRows x);

  Index rows() const { return rows_; }
  const Vector& observed() const { return observed_; }
  const Vector& means() const { return means_; }
  const Vector& norms() const { return norms_; }

  void add(const ColumnMoments& other);
  ColumnCounts countsIn(const ColumnFrame& frame) const;
  ColumnFrame standardFrame(Scaling scaling) const;

 private:
  Index rows_ = 0;
  // The norms are of the centred cells. They stand for sums of squares, which would overflow near 1e160.
  Vector observed_, means_, norms_;
};

}  // namespace pca
