#pragma once

#include "queue.h"

namespace pca::cuda {

template <class T>
class CudaOperations final : public TypedAlgebra<T>, public LatentKernels<T> {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;
  using List = std::span<const double>;
  using Doubles = DeviceView<double>;

  explicit CudaOperations(Queue& queue) : queue_(queue) {}

  void gemm(Transpose ta, Transpose tb, T alpha, In a, In b, T beta, Out c) override;
  void rowGram(In a, Doubles c) override;
  void rowSquares(In a, Doubles sums) override;
  void accumulate(In part, Doubles total) override;
  void round(DeviceView<const double> a, Out out) override;
  void combineRows(List xFactors, In x, List yFactors, Out y) override;
  void centre(DeviceRows x, const Centring& centring, Out out) override;
  void restore(In a, List factor, List shift, DeviceOutput out) override;
  void packWeights(In weights, Out packed) override;
  void project(DeviceRows x, const AffineMap<T>& map, HostOutput out) override;
  void hideFold(DeviceRows cells, Index firstCell, Fold fold, DeviceOutput out) override;
  void centreCells(DeviceRows cells, List mean, Out out) override;
  void packProducts(DeviceView<const double> v, double offDiagonal, Out out) override;
  void logisticWeights(DeviceRows cells, In moments, In forms, Out weights, Out targets,
                       Doubles bounds) override;
  void bernoulliSites(DeviceRows cells, Out weights, Out targets, Doubles bounds) override;
  void gaussianSites(DeviceRows cells, DeviceView<const double> columns, Out weights, Out targets,
                     Doubles bounds) override;
  void maskedSums(Transpose transposeMask, In a, In mask, bool adds, Out c) override {
    gemm(no, transposeMask, 1, a, mask, adds, c);
  }
  void posterior(Out moments, Out rhs, RowTerm term, Doubles bounds) override;
  double extrapolate(Out guess, In image, Out lastImage, Out lastResidual, SecantRule<T> rule) override;
  double ascend(Out trial, In image, Out best, Out bestImage, Out state, AscentRule<T> rule) override;
  void addLogLikelihood(DeviceRows cells, In logits, Doubles sums) override;
  void sigmoid(Out logits) override;
  void expectedSigmoid(Out means, In squares) override;

  // Backend::addScatter() in this precision.
  void addScatter(DeviceRows x, const Centring& centring, Doubles scatter);

 private:
  Queue& queue_;
};

}  // namespace pca::cuda
