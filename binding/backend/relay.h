// A back end that hands every call on to another, through a hook. It has one lane.
#pragma once

#include <utility>

#include "backend/backend.h"

namespace pca {

// `hook(call)` must run `call` and return its result.
template <class Hook>
class Relay final : public Backend {
 public:
  Relay(Backend& target, Hook hook) : target_(target), hook_(hook) {}
  Relay(const Relay&) = delete;

  void* allocate(Index bytes) override { return pass(&Backend::allocate, bytes); }
  void release(void* address, Index bytes) noexcept override { target_.release(address, bytes); }
  bool hasRoomFor(Index bytes) override { return pass(&Backend::hasRoomFor, bytes); }
  std::unique_ptr<Staged> stage(HostRows x) override {
    auto staged = std::make_unique<RelayedRows>(hook_);
    staged->target = pass(&Backend::stage, x);
    return staged;
  }
  void upload(HostView<const char> from, Bytes to) override { pass(&Backend::upload, from, to); }
  void download(DeviceView<const char> from, HostView<char> to) override {
    pass(&Backend::download, from, to);
  }
  void copy(DeviceView<const char> from, Bytes to) override { pass(&Backend::copy, from, to); }
  void zero(Bytes to) override { pass(&Backend::zero, to); }

  Index blockRows(Index rowBytes) const override { return target_.blockRows(rowBytes); }
  Index tileRows(Index scratchBytesPerRow) const override { return target_.tileRows(scratchBytesPerRow); }
  int laneCount() const override { return 1; }
  void forLanes(int count, const std::function<void(Backend&, int)>& body) override {
    for (int index = 0; index < count; ++index) body(*this, index);
  }

  Operations<double>& float64() override { return float64_; }
  Operations<float>& float32() override { return float32_; }

  void columnSums(DeviceRows x, std::span<const double> factor, HostView<double> sums) override {
    pass(&Backend::columnSums, x, factor, sums);
  }
  void addScatter(DeviceRows x, const Centring& centring, Precision precision, Out scatter) override {
    pass(&Backend::addScatter, x, centring, precision, scatter);
  }
  void rowGram(In a, Out c) override { pass(&Backend::rowGram, a, c); }
  void scale(Out a, std::span<const double> rowFactors, std::span<const double> colFactors) override {
    pass(&Backend::scale, a, rowFactors, colFactors);
  }
  void addToDiagonal(Out a, double value) override { pass(&Backend::addToDiagonal, a, value); }
  void mirror(Out a) override { pass(&Backend::mirror, a); }
  void rowSquares(In a, std::span<double> sums) override { pass(&Backend::rowSquares, a, sums); }

  void topEigen(Out a, std::span<double> values, Out vectors) override {
    pass(&Backend::topEigen, a, values, vectors);
  }
  bool cholesky(Out a) override { return pass(&Backend::cholesky, a); }
  void solveTransposed(In r, Out b) override { pass(&Backend::solveTransposed, r, b); }
  Index pivotedCholesky(Out a, double tolerance, HostView<double> root) override {
    return pass(&Backend::pivotedCholesky, a, tolerance, root);
  }
  void qrTriangle(Out a, Out r) override { pass(&Backend::qrTriangle, a, r); }
  void rightSingular(Out a, bool graded, std::span<double> values, Out vectors) override {
    pass(&Backend::rightSingular, a, graded, values, vectors);
  }
  void solveColumns(Out systems, double ridge, Out sides) override {
    pass(&Backend::solveColumns, systems, ridge, sides);
  }

 private:
  struct RelayedRows final : Staged {
    explicit RelayedRows(Hook hook) : hook(hook) {}
    DeviceRows rows() override {
      return hook([&] { return target->rows(); });
    }
    Hook hook;
    std::unique_ptr<Staged> target;
  };

  template <class T>
  class RelayedOperations final : public Operations<T> {
    using Base = Operations<T>;
    using In = DeviceView<const T>;
    using Out = DeviceView<T>;

   public:
    RelayedOperations(Base& target, Hook hook) : target_(target), hook_(hook) {}

    void gemm(Transpose ta, Transpose tb, T alpha, In a, In b, T beta, Out c) override {
      pass(&Base::gemm, ta, tb, alpha, a, b, beta, c);
    }
    void accumulate(In part, DeviceView<double> total) override { pass(&Base::accumulate, part, total); }
    void centre(DeviceRows x, const Centring& centring, Out out) override {
      pass(&Base::centre, x, centring, out);
    }
    void restore(In a, std::span<const double> factor, std::span<const double> shift,
                 DeviceOutput out) override {
      pass(&Base::restore, a, factor, shift, out);
    }
    void centreCells(DeviceRows cells, std::span<const double> mean, Out out) override {
      pass(&Base::centreCells, cells, mean, out);
    }
    void packProducts(DeviceView<const double> v, double offDiagonal, Out out) override {
      pass(&Base::packProducts, v, offDiagonal, out);
    }
    void logisticWeights(DeviceRows cells, Out weights, Out targets, DeviceView<double> bounds) override {
      pass(&Base::logisticWeights, cells, weights, targets, bounds);
    }
    void posterior(Out moments, Out pulls, DeviceView<double> bounds) override {
      pass(&Base::posterior, moments, pulls, bounds);
    }
    double extrapolate(Out guess, In image, Out lastImage, Out lastResidual, bool useHistory,
                       T settled) override {
      return pass(&Base::extrapolate, guess, image, lastImage, lastResidual, useHistory, settled);
    }
    void addLogLikelihood(DeviceRows cells, In logits, DeviceView<double> sums) override {
      pass(&Base::addLogLikelihood, cells, logits, sums);
    }
    void sigmoid(Out logits) override { pass(&Base::sigmoid, logits); }

   private:
    template <class Result, class... Parameters>
    Result pass(Result (Base::*operation)(Parameters...), auto&... arguments) {
      return hook_([&] { return (target_.*operation)(arguments...); });
    }

    Base& target_;
    Hook hook_;
  };

  template <class Result, class... Parameters>
  Result pass(Result (Backend::*operation)(Parameters...), auto&... arguments) {
    return hook_([&] { return (target_.*operation)(arguments...); });
  }

  Backend& target_;
  Hook hook_;
  RelayedOperations<double> float64_{target_.float64(), hook_};
  RelayedOperations<float> float32_{target_.float32(), hook_};
};

}  // namespace pca
