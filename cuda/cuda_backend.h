#pragma once

#include "backend/solver_version.h"
#include "inlets.h"
#include "operations.h"
#include "sparse_operations.h"
#include "uploader.h"

namespace pca::cuda {

class CudaBackend final : public Queue {
 public:
  using List = std::span<const double>;

  explicit CudaBackend(int card) : Queue(card) {}
  ~CudaBackend() override { drain(); }

  std::unique_ptr<Staged> stage(HostRows x) override {
    auto staged = inlets_.stage(x);
    return staged ? std::move(staged) : uploader_.stage(x, host_.threads);
  }
  std::unique_ptr<Inlet> openInlet(Index bytes) override { return inlets_.open(bytes); }
  void vacate(Inlet& inlet) override { inlets_.vacate(inlet); }
  TypedAlgebra<double>& float64() override { return float64_; }
  TypedAlgebra<float>& float32() override { return float32_; }
  SparseAlgebra& sparse() override { return sparse_; }
  LatentKernels<double>& latent64() override { return float64_; }
  LatentKernels<float>& latent32() override { return float32_; }

  // In cuda_backend.cu.
  void columnSums(DeviceRows x, List factor, HostView<double> sums) override;
  void addScatter(DeviceRows x, const Centring& centring, Precision precision, Out scatter) override;
  // cuBLAS has no product of 16-bit integers.
  Index addIntegerScatter(DeviceRows x, const Centring& centring, const Rounding&, Out scatter) override {
    addScatter(x, centring, Precision::float64, scatter);
    return 0;
  }
  void scale(Out a, List rowFactors, List colFactors) override;
  void addToDiagonal(Out a, double value) override;
  void mirror(Out a) override;

  // In factorisations.cu.
  void topEigen(Out a, std::span<double> values, Out vectors, double tolerance) override;
  bool cholesky(Out a) override;
  void solveTransposed(In r, Out b) override;
  Index pivotedCholesky(Out a, double tolerance, HostView<double> root) override;
  void qrTriangle(Out a, Out r) override;
  void rightSingular(Out a, bool graded, std::span<double> values, Out vectors) override;
  void solveColumns(Out systems, double ridge, Out sides) override;

 private:
  struct Outcome;

  template <class Measure, class Run>
  void callSolver(const char* doing, const Measure& measure, const Run& run);
  bool isSmall(In a) const;
  DeviceMatrix copyToHost(In a);
  void copyFromHost(In from, Out to);

  CudaOperations<double> float64_{*this};
  CudaOperations<float> float32_{*this};
  CudaSparseOperations sparse_{*this};
  Uploader uploader_{*this};
  Inlets inlets_{*this};
  SolverHandle solver_ = makeSolverHandle(stream());
  SolverParameters solverParameters_ = makeSolverParameters();
  const bool trustsEigensolver_ = hasSoundEigensolver(cusolverGetProperty);
  std::vector<char> solverHostWorkspace_;
};

}  // namespace pca::cuda
