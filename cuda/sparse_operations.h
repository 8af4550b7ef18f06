#pragma once

#include "queue.h"

namespace pca::cuda {

class CudaSparseOperations final : public SparseAlgebra {
 public:
  using In = DeviceView<const double>;
  using Out = DeviceView<double>;

  explicit CudaSparseOperations(Queue& queue) : queue_(queue) {}

  void sparseProduct(DeviceCsr a, In b, Out c) override;
  void addTransposedProduct(DeviceCsr a, In b, Out c) override;
  void sampleProduct(DeviceCsr pattern, In left, In right, Out values) override;
  void transpose(In a, Out out) override;
  void expand(DeviceCsr a, DeviceOutput out) override;
  void entrySites(SiteKind kind, DeviceCsr cells, In columns, Out weights, Out targets, Out bounds) override;
  void addEntryLikelihoods(DeviceCsr cells, In logits, Out sums) override;
  // In largest.cu.
  void largestInRows(Out a, DeviceCsr excluded, Out values, Out columns) override;

 private:
  Queue& queue_;
  // Opened at first use.
  SparseHandle handle_;
};

}  // namespace pca::cuda
