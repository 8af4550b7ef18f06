// The seam between the algorithms and the hardware.
//
// A back end is used by one thread at a time. Its operations take effect in call order but may run later;
// one that returns a value or fills host memory has waited for all before it. Host arguments are read
// before the call returns, except in stage(). Matrices are row-major and any dimension may be 1, none 0.
// Of a symmetric matrix only the upper triangle counts, and an operation may overwrite the lower one.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backend/views.h"

namespace pca {

enum class Precision { float64, float32 };
enum class Transpose { no, yes };
constexpr Transpose no = Transpose::no, yes = Transpose::yes;

// Takes a cell x of column j to ((x - origin[j]) - offset[j]) * factor[j], in double. The mean comes in two
// parts so that its digits survive a large origin.
struct Centring {
  std::span<const double> origin;
  std::span<const double> offset;
  std::span<const double> factor;
};

// Host rows on their way to the device. Both must outlive the operations issued on rows().
class Staged {
 public:
  virtual ~Staged() = default;
  // Operations issued after this call see the whole upload.
  virtual DeviceRows rows() = 0;
};

// The operations that come in both precisions.
//
// LogisticPCA's small symmetric matrices, of order k + 1 with the bias last, are packed as in formulas.h,
// one matrix to a column. `cells` is binary, or float64 with NaN for missing.
template <class T>
class Operations {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  // c = alpha * op(a) * op(b) + beta * c. With beta 0, c is not read. At most one side is transposed.
  virtual void gemm(Transpose ta, Transpose tb, T alpha, In a, In b, T beta, Out c) = 0;
  // total += part.
  virtual void accumulate(In part, DeviceView<double> total) = 0;
  // out = x, centred. x is float64 or float32.
  virtual void centre(DeviceRows x, const Centring& centring, Out out) = 0;
  // out = a * factor[j] + shift[j], in double. out is float64 or float32.
  virtual void restore(In a, std::span<const double> factor, std::span<const double> shift,
                       DeviceOutput out) = 0;

  // out = cells - mean[j], and 0 where missing.
  virtual void centreCells(DeviceRows cells, std::span<const double> mean, Out out) = 0;
  // Column j of out is the packed outer product of column j of v, its off-diagonal times `offDiagonal`.
  virtual void packProducts(DeviceView<const double> v, double offDiagonal, Out out) = 0;
  // Replaces each xi^2 in `weights` by cellWeight()'s weight, and sets targets = cells - 1/2; both are 0
  // where missing. bounds (1 x rows) becomes each row's sum of the observed cells' terms.
  virtual void logisticWeights(DeviceRows cells, Out weights, Out targets, DeviceView<double> bounds) = 0;
  // rowPosterior() on each column of `moments` and `pulls`, which it destroys; adds its term to bounds.
  virtual void posterior(Out moments, Out pulls, DeviceView<double> bounds) = 0;
  // secantStep() on each column; returns the largest change that it reports, or NaN if one is.
  virtual double extrapolate(Out guess, In image, Out lastImage, Out lastResidual, bool useHistory,
                             T settled) = 0;
  // sums (1 x rows) += each row's log-likelihood of its observed cells.
  virtual void addLogLikelihood(DeviceRows cells, In logits, DeviceView<double> sums) = 0;
  virtual void sigmoid(Out logits) = 0;

 protected:
  ~Operations() = default;
};

class Backend {
 public:
  using In = DeviceView<const double>;
  using Out = DeviceView<double>;
  using Bytes = DeviceView<char>;

  virtual ~Backend() = default;

  // Memory. A released block is kept for reuse, so temporaries are cheap, and may be released while
  // operations on it are pending. Fresh memory holds anything.
  virtual void* allocate(Index bytes) = 0;
  virtual void release(void* address, Index bytes) noexcept = 0;
  // Whether `bytes` more can stay on the device and still leave room to work on a tile.
  virtual bool hasRoomFor(Index bytes) = 0;
  // The CPU borrows; CUDA uploads, beside operations issued before or after. Two may be alive at once.
  virtual std::unique_ptr<Staged> stage(HostRows x) = 0;
  virtual void upload(HostView<const char> from, Bytes to) = 0;
  virtual void download(DeviceView<const char> from, HostView<char> to) = 0;
  virtual void copy(DeviceView<const char> from, Bytes to) = 0;
  virtual void zero(Bytes to) = 0;

  // Division of work. A block is what one operation should be given when it may use the whole device, and
  // a tile what one lane should work on at a time. Both depend on their arguments and the device alone.
  virtual Index blockRows(Index rowBytes) const = 0;
  virtual Index tileRows(Index scratchBytesPerRow) const = 0;
  virtual int laneCount() const = 0;
  // Runs body(lane, i) for each i < count, up to laneCount() at once, each with a back end to itself that
  // shares this one's memory. Rethrows the error of the lowest i.
  virtual void forLanes(int count, const std::function<void(Backend& lane, int index)>& body) = 0;

  virtual Operations<double>& float64() = 0;
  virtual Operations<float>& float32() = 0;

  // With y = (x - x's first row) * factor[j], the rows of `sums` (3 x cols) become each column's sum of y,
  // sum of y^2 and largest |y|. A NaN or infinite cell leaves its column's sum non-finite.
  virtual void columnSums(DeviceRows x, std::span<const double> factor, HostView<double> sums) = 0;
  // scatter += c' * c, upper triangle, where c is x centred, then rounded to `precision`.
  virtual void addScatter(DeviceRows x, const Centring& centring, Precision precision, Out scatter) = 0;
  // c = a * a', upper triangle.
  virtual void rowGram(In a, Out c) = 0;
  // a[i][j] = a[i][j] * rowFactors[i] * colFactors[j], from the left. An empty span stands for ones.
  virtual void scale(Out a, std::span<const double> rowFactors, std::span<const double> colFactors) = 0;
  virtual void addToDiagonal(Out a, double value) = 0;
  // Copies the upper triangle onto the lower one.
  virtual void mirror(Out a) = 0;
  // Each row's sum of squares.
  virtual void rowSquares(In a, std::span<double> sums) = 0;

  // Factorisations destroy `a`. They throw Code::numerical if they do not converge.

  // The largest values.size() eigenvalues, falling, and their unit vectors as the rows of `vectors`.
  virtual void topEigen(Out a, std::span<double> values, Out vectors) = 0;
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
  Operations<T>& in() {
    if constexpr (std::is_same_v<T, double>) {
      return float64();
    } else {
      return float32();
    }
  }
};

}  // namespace pca
