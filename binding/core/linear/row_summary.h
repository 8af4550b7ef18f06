// All that an exact PCA needs to know of its rows: their moments, and their scatter matrix or a root of it.
#pragma once

#include <optional>

#include "core/linear/memory_estimates.h"
#include "core/linear/moments.h"
#include "core/linear/product_choice.h"

namespace pca {

class RowSummary {
 public:
  // What becomes of the rows once there are as many as columns. Until then they are kept: they are smaller
  // than a d x d matrix, and more accurate. `scatterIfAccurate` holds a triangle for as long as the rows so
  // far show that squaring would lose a guarded value, and goes back to one if later rows would swamp it.
  enum class Growth { scatter, scatterIfAccurate, triangle, keepRows };

  // The top values that squaring, and single precision, must keep.
  struct Guarded {
    Index count;
    // Whether they are those of standardised columns.
    bool isScaled;
  };

  RowSummary(const Context& context, Shape shape, bool centred, Growth growth, Guarded guarded,
             Index mostComponents);
  RowSummary(const RowSummary&) = delete;

  // From now on, lets blocks of narrow cells take faster products than double.
  void chooseProducts(ProductChoice::Terms terms) { choice_.emplace(context_, moments_, rounding_, terms); }

  void add(const Block& block);
  // Their cells must be finite.
  void add(SparseRows x);
  void add(const Block& block, std::span<const double> weights);
  // Multiplies the weight of all the rows so far.
  void decay(double factor);
  void merge(const ModelState& other);
  // From now on holds the scatter matrix.
  void square() { square(products_); }
  // Shrinks a tall root to its triangle.
  void compress();
  // Saves the scatter matrix or root. With `prefersScatter`, a tall root is saved as such only if all the
  // rows together need it, so the form does not tell which of them came first.
  void saveTo(ModelState& state, bool prefersScatter) const;

  const Moments& moments() const { return moments_; }
  // Of the products that this summary added to the scatter matrix.
  Precision products() const { return products_; }
  // What chosen products have added to it.
  const RoundingBudget& rounding() const { return rounding_; }
  bool isScatter() const { return isScatter_; }
  double bytes() const { return matrixBytes(matrix_.rows, matrix_.cols); }
  // Rescales the scatter matrix or root to that of the data with each column divided by `divisors`, and hands
  // it over, which leaves the summary without.
  DeviceMatrix release(const Vector& divisors);

 private:
  void requireRootMemory(Index rows) const;
  void requireScatterMemory() const;
  // After each change in the moments, and before its rows are added.
  void followMoments();
  bool isSquaredWith(Index rows) const {
    return isScatter_ || (growth_ == Growth::scatter && rootRows_ + rows >= shape_.cols);
  }
  // Whether there have been enough rows to square, and to show every guarded value.
  bool isTall() const { return moments_.count() >= shape_.cols && moments_.count() > guarded_.count; }
  // Powers of two that bring the columns to the proportions in which they are decomposed.
  Vector decompositionUnits() const;
  Vector normsIn(const Vector& units) const;
  // The first rows of the root, and then of `x`, which is about to join it.
  DeviceMatrix firstRows(Index most, DeviceRows x) const;
  bool predictAccurateSquaringWith(DeviceRows x, double share) const;
  // Destroys `scatter`.
  bool isAccurateScatter(DeviceView<double> scatter, double share) const;
  DeviceMatrix scatterOfRoot(Precision products) const;
  void square(Precision products);
  // Adds a block that the moments have taken in, and that is to be squared, by the product that suits it.
  void addChosen(const Block& block, const Vector& normsBefore);
  bool isDueForCheck() const;
  // Whether the columns have grown so far past these norms that a scatter matrix which was accurate then
  // may no longer be.
  bool hasOutgrown(const Vector& norms) const;
  // Whether a scatter matrix would still hold the guarded values beside rows as large as the moments show.
  bool staysAccurate(DeviceView<const double> scatter) const;
  DeviceMatrix rootOf(DeviceView<double> scatter) const;
  // Goes back to a root before rows are added that would swamp the scatter matrix.
  void unsquareIfOutgrown();
  // Squares the root if that would lose nothing, once the rows that start with `first` have joined it.
  // addTo(scatter) adds them all.
  void squareIfAccurate(DeviceRows first, const std::function<void(DeviceView<double>)>& addTo);
  // Of rows that the moments have taken in.
  void addCentred(const Block& block);
  // Room for `rows` more rows of the root, or nothing if the rows belong in the scatter matrix.
  std::optional<DeviceView<double>> extendRoot(Index rows);
  void addRoot(const HostMatrix& rows, const Vector& units);
  void addRoot(DeviceView<const double> root);
  void rescale(DeviceView<double> matrix, bool isScatter, const Vector& from, const Vector& to) const;

  const Context context_;
  Backend& backend_;
  const Shape shape_;
  const Growth growth_;
  const Guarded guarded_;
  const Index mostComponents_;
  // Until the first block that is squared has been checked.
  bool mayUseSingle_;
  Precision products_ = Precision::float64;
  Moments moments_;
  RoundingBudget rounding_;
  std::optional<ProductChoice> choice_;
  // Each column is held in units of a power of two that follows its norm.
  Vector units_;
  bool isScatter_ = false;
  // The scatter matrix, or room for a root, of which the first rootRows_ are in use.
  DeviceMatrix matrix_;
  Index rootRows_ = 0;
  // How many rows there were when the root was last found to be needed.
  Index checkedAt_ = 0;
  // The columns' norms when the scatter matrix was last found to be accurate.
  Vector checkedNorms_;
};

}  // namespace pca
