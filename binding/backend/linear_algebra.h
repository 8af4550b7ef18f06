// Dense linear algebra on a device. Of a symmetric matrix only the upper triangle counts, and an operation
// may overwrite the lower one.
#pragma once

#include <span>

#include "backend/views.h"

namespace pca {

// `automatic` is a job's alone, whose cells are narrower than float64: its task then chooses each product.
enum class Precision { float64, float32, automatic };
enum class Transpose { no, yes };
constexpr Transpose no = Transpose::no, yes = Transpose::yes;

// Takes a cell x of column j to ((x - origin[j]) - offset[j]) * factor[j], in double. The mean comes in two
// parts so that its digits survive a large origin.
struct Centring {
  std::span<const double> origin;
  std::span<const double> offset;
  std::span<const double> factor;
};

// How centred cells may be rounded to 16-bit integers. A cell goes at random to one of the two nearest
// multiples of its column's step, so that the errors are unbiased and independent whatever the data.
struct Rounding {
  // For each column. Empty allows no rounding, so only whole numbers will do.
  std::span<const double> mostSteps;
  std::uint64_t seed;
  // Each column's is raised to the largest that was used.
  std::span<double> steps;
};

// A step is about a column's norm over this many rows, divided by kMostIntegerNorm, whose square fits int32.
constexpr Index kIntegerRunRows = 64;
constexpr double kMostIntegerNorm = 46300;

// Takes a row x to z[i] * outFactor[i] + outShift[i], where z = weights * ((x - origin) * inFactor). Only
// that product is in T.
template <class T>
struct AffineMap {
  std::span<const double> origin;
  std::span<const double> inFactor;
  // From packWeights().
  DeviceView<const T> weights;
  std::span<const double> outFactor;
  std::span<const double> outShift;
  // Whether float32 holds every origin and inFactor exactly, and centres a float32 cell without overflow.
  bool centresInSingle = false;
};

// Room for an outputs x inputs matrix of weights in any back end's layout.
constexpr Index packedWeightsLength(Index outputs, Index inputs) {
  return (outputs + (outputs < 8 ? outputs : 8)) * ceilDiv(inputs, 16) * 16;
}

// The part that comes in both precisions.
template <class T>
class TypedAlgebra {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  // c = alpha * op(a) * op(b) + beta * c. With beta 0, c is not read. At most one side is transposed.
  virtual void gemm(Transpose ta, Transpose tb, T alpha, In a, In b, T beta, Out c) = 0;
  // c = a * a', upper triangle, with the products in T.
  virtual void rowGram(In a, DeviceView<double> c) = 0;
  // sums (1 x rows) = each row's sum of squares, in double.
  virtual void rowSquares(In a, DeviceView<double> sums) = 0;
  // total += part.
  virtual void accumulate(In part, DeviceView<double> total) = 0;
  // out = a, rounded to T.
  virtual void round(DeviceView<const double> a, Out out) = 0;
  // Row i of y becomes xFactors[i] * x's row + yFactors[i] * y's row, with the factors rounded to T.
  virtual void combineRows(std::span<const double> xFactors, In x, std::span<const double> yFactors,
                           Out y) = 0;
  // out = x, centred. x is float64 or float32.
  virtual void centre(DeviceRows x, const Centring& centring, Out out) = 0;
  // out = a * factor[j] + shift[j], in double. out is float64 or float32.
  virtual void restore(In a, std::span<const double> factor, std::span<const double> shift,
                       DeviceOutput out) = 0;
  // Lays out weights (outputs x inputs) for project(). `packed` is 1 x packedWeightsLength().
  virtual void packWeights(In weights, Out packed) = 0;
  // out = each row of x under the map. Both are float64 or float32.
  virtual void project(DeviceRows x, const AffineMap<T>& map, HostOutput out) = 0;

 protected:
  ~TypedAlgebra() = default;
};

class LinearAlgebra {
 public:
  using In = DeviceView<const double>;
  using Out = DeviceView<double>;

  virtual TypedAlgebra<double>& float64() = 0;
  virtual TypedAlgebra<float>& float32() = 0;

  // With y = (x - x's first row) * factor[j], the rows of `sums` (3 x cols) become each column's sum of y,
  // sum of y^2 and largest |y|. A NaN or infinite cell leaves its column's sum non-finite.
  virtual void columnSums(DeviceRows x, std::span<const double> factor, HostView<double> sums) = 0;
  // scatter += c' * c, upper triangle, where c is x centred, then rounded to `precision`.
  virtual void addScatter(DeviceRows x, const Centring& centring, Precision precision, Out scatter) = 0;
  // The same, by exact products of 16-bit integers for the rows that can be so rounded, and in double for
  // the others. Returns the number of the former, which may always be 0.
  virtual Index addIntegerScatter(DeviceRows x, const Centring& centring, const Rounding& rounding,
                                  Out scatter) = 0;
  // a[i][j] = a[i][j] * rowFactors[i] * colFactors[j], from the left. An empty span stands for ones.
  virtual void scale(Out a, std::span<const double> rowFactors, std::span<const double> colFactors) = 0;
  virtual void addToDiagonal(Out a, double value) = 0;
  // Copies the upper triangle onto the lower one.
  virtual void mirror(Out a) = 0;

  // Factorisations, but the first, destroy `a`. They throw Code::numerical if they do not converge.

  // The largest values.size() eigenvalues, falling, and their unit vectors as the rows of `vectors`. They
  // may be those of a matrix that differs from `a` by `tolerance` times the last value, if that is quicker.
  virtual void topEigen(Out a, std::span<double> values, Out vectors, double tolerance) = 0;
  // Replaces a's upper triangle by R, with R' * R = a. False if a is not positive definite.
  virtual bool cholesky(Out a) = 0;
  // b = inverse(R') * b, for R from cholesky().
  virtual void solveTransposed(In r, Out b) = 0;
  // Cholesky with diagonal pivoting, until no pivot exceeds `tolerance`. Returns the rank. `root` (n x n)
  // has root' * root = a, its columns in a's order and its rows zero from the rank on.
  virtual Index pivotedCholesky(Out a, double tolerance, HostView<double> root) = 0;
  // r (cols x cols) = R of a = Q * R, zero below the diagonal. Needs rows >= cols.
  virtual void qrTriangle(Out a, Out r) = 0;
  // All min(rows, cols) singular values, falling, and the right singular vectors as rows. With `graded`
  // the columns fall steeply in norm, and small values must keep their relative accuracy.
  virtual void rightSingular(Out a, bool graded, std::span<double> values, Out vectors) = 0;
  // solvePacked() on each column: `sides` becomes the solutions, and `systems` is destroyed.
  virtual void solveColumns(Out systems, double ridge, Out sides) = 0;

  template <class T>
  TypedAlgebra<T>& in() {
    if constexpr (std::is_same_v<T, double>) {
      return float64();
    } else {
      return float32();
    }
  }

 protected:
  ~LinearAlgebra() = default;
};

}  // namespace pca
