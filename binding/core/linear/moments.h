// Each column's count, mean and spread, merged block by block with Chan's formula.
#pragma once

#include "core/traversal.h"
#include "core/vectors.h"

namespace pca {

class Moments {
 public:
  Moments(Index cols, bool centred);
  Moments(const ModelState& state, Index cols, bool centred);
  void saveTo(ModelState& state) const;

  // Takes in a block, and throws if a cell is not finite. Until the next call, centring() is then the shift
  // under which the block's own scatter is exactly what it adds to the scatter of all rows: the correction
  // for the moving mean is folded in.
  void add(Backend& backend, const Block& block);
  // Their cells must be finite.
  void add(SparseRows x);
  // The same, for rows of these weights, whose scatter is then weighted too.
  void add(const Block& block, std::span<const double> weights);
  // Multiplies the weight of all the rows so far.
  void decay(double factor);
  Centring centring(std::span<const double> factor) const;

  // Takes in other rows. Returns the row whose outer product the two scatters lack to be the whole's.
  Vector merge(const Moments& other);

  Index count() const { return count_; }
  // The count, unless rows are forgotten.
  double weight() const { return weight_; }
  Index cols() const { return std::ssize(norms_); }
  bool centred() const { return centred_; }
  Vector mean() const;
  // Of the centred columns. Norms stand for sums of squares, which would overflow near 1e160.
  const Vector& deviationNorms() const { return norms_; }
  // Of the columns as they came, each over its divisor.
  Vector uncentredNorms(const Vector& divisors) const;
  // Of the columns as they are decomposed.
  Vector columnNorms() const;

 private:
  // Moves the origin to the mean, rounded. The offset keeps exactly what that rounds off.
  void moveOriginToMean();
  // Readies the origin for more rows, which lie near `base`.
  void startBlock(const Vector& base);
  // Takes in a column of cells of this total weight, whose mean is base + excess.
  void absorbBlock(Index column, double base, double excess, double norm, double weight);
  void countRows(Index rows, double weight);
  // Returns the change in the column's mean: the others' less this one's.
  double absorb(Index column, double offset, double norm, double weight);

  bool centred_;
  Index count_ = 0;
  double weight_ = 0;
  bool forgets_ = false;
  // The mean is origin + offset, so a constant column stays exactly 0, and a large common value costs no
  // digits. The origin is a row only while the first block is taken in. It moves before each later one and in
  // what is saved, so a save changes no bit of what follows.
  Vector origin_, offset_, norms_;
  Vector blockShift_;
};

}  // namespace pca
