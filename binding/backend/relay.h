// A back end that hands every call on to another, through a hook. It has one lane.
#pragma once

#include "backend/backend.h"

namespace pca {
namespace relay {

// The operations that go through the hook. One that is left out here leaves Relay abstract.
// clang-format off
#define PCA_BACKEND_OPERATIONS(X) \
  X(allocate) X(hasRoomFor) X(upload) X(downloadAll) X(copy) X(zero) X(openInlet) X(vacate) X(deferResults) \
  X(downloadResult) X(columnSums) X(addScatter) X(addIntegerScatter) X(scale) X(addToDiagonal) X(mirror) \
  X(topEigen) X(cholesky) X(solveTransposed) X(pivotedCholesky) X(qrTriangle) X(rightSingular) X(solveColumns)
#define PCA_TYPED_ALGEBRA_OPERATIONS(X) \
  X(gemm) X(rowGram) X(rowSquares) X(accumulate) X(round) X(combineRows) \
  X(centre) X(restore) X(packWeights) X(project)
#define PCA_LATENT_OPERATIONS(X) \
  X(hideFold) X(centreCells) X(packProducts) X(logisticWeights) X(bernoulliSites) X(gaussianSites) \
  X(maskedSums) X(posterior) X(extrapolate) X(ascend) X(addLogLikelihood) X(sigmoid) X(expectedSigmoid)
#define PCA_SPARSE_OPERATIONS(X) \
  X(sparseProduct) X(addTransposedProduct) X(sampleProduct) X(transpose) X(expand) \
  X(entrySites) X(addEntryLikelihoods) X(largestInRows)
// clang-format on

template <class Interface, class Hook>
struct Root : Interface {
  Root(Interface& target, Hook hook) : target(target), hook(hook) {}

  Interface& target;
  Hook hook;
};

// For each operation, a class that overrides it on top of `Base`, with the signature that the interface
// gives. Reading that through `Base` would double the compiler's work with each layer.
#define PCA_DEFINE_LAYER(operation)                                                      \
  template <class Interface, class Base, class = decltype(&Interface::operation)>        \
  struct operation##Layer;                                                               \
  template <class Interface, class Base, class Result, class Owner, class... Parameters> \
  struct operation##Layer<Interface, Base, Result (Owner::*)(Parameters...)> : Base {    \
    using Base::Base;                                                                    \
    Result operation(Parameters... arguments) override {                                 \
      return this->hook([&] { return this->target.operation(arguments...); });           \
    }                                                                                    \
  };
#define PCA_OPEN_LAYER(operation) operation##Layer < Interface,
#define PCA_CLOSE_LAYER(operation) >
// Stacks the layers of a list into one class.
#define PCA_DEFINE_STACK(Name, OPERATIONS) \
  OPERATIONS(PCA_DEFINE_LAYER)             \
  template <class Interface, class Hook>   \
  using Name = OPERATIONS(PCA_OPEN_LAYER) Root<Interface, Hook> OPERATIONS(PCA_CLOSE_LAYER);

PCA_DEFINE_STACK(BackendStack, PCA_BACKEND_OPERATIONS)
PCA_DEFINE_STACK(AlgebraStack, PCA_TYPED_ALGEBRA_OPERATIONS)
PCA_DEFINE_STACK(LatentStack, PCA_LATENT_OPERATIONS)
PCA_DEFINE_STACK(SparseStack, PCA_SPARSE_OPERATIONS)

}  // namespace relay

// `hook(call)` must run `call` and return its result.
template <class Hook>
class Relay final : public relay::BackendStack<Backend, Hook> {
  using Stack = relay::BackendStack<Backend, Hook>;
  using Stack::target, Stack::hook;

 public:
  Relay(Backend& to, Hook through) : Stack(to, through) {}
  Relay(const Relay&) = delete;

  std::unique_ptr<Staged> stage(HostRows x) override {
    auto staged = std::make_unique<RelayedRows>(hook);
    staged->target = hook([&] { return target.stage(x); });
    return staged;
  }

  // These cannot fail, so they need no hook.
  void release(void* address, Index bytes) noexcept override { target.release(address, bytes); }
  Capabilities capabilities() const override { return target.capabilities(); }
  Index blockRows(Index rowBytes) const override { return target.blockRows(rowBytes); }
  Index tileRows(Index scratchBytesPerRow) const override { return target.tileRows(scratchBytesPerRow); }

  int laneCount() const override { return 1; }
  void forLanes(int count, const std::function<void(Backend&, int)>& body) override {
    for (int index = 0; index < count; ++index) body(*this, index);
  }

  TypedAlgebra<double>& float64() override { return float64_; }
  TypedAlgebra<float>& float32() override { return float32_; }
  SparseAlgebra& sparse() override { return sparse_; }
  LatentKernels<double>& latent64() override { return latent64_; }
  LatentKernels<float>& latent32() override { return latent32_; }

 private:
  struct RelayedRows final : Staged {
    explicit RelayedRows(Hook hook) : hook(hook) {}
    DeviceRows rows() override {
      return hook([&] { return target->rows(); });
    }
    Hook hook;
    std::unique_ptr<Staged> target;
  };

  relay::AlgebraStack<TypedAlgebra<double>, Hook> float64_{target.float64(), hook};
  relay::AlgebraStack<TypedAlgebra<float>, Hook> float32_{target.float32(), hook};
  relay::SparseStack<SparseAlgebra, Hook> sparse_{target.sparse(), hook};
  relay::LatentStack<LatentKernels<double>, Hook> latent64_{target.latent64(), hook};
  relay::LatentStack<LatentKernels<float>, Hook> latent32_{target.latent32(), hook};
};

}  // namespace pca
