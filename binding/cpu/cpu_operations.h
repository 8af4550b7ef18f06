// The CPU's operations in one precision: each hands rows to a SIMD kernel.
#pragma once

#include <cmath>

#include "backend/formulas.h"
#include "cpu/memory.h"
#include "cpu/products.h"

namespace pca::cpu {

// Scratch space for the kernels that keep one small problem in each lane.
inline Scratch<char> laneScratch(Index rows) { return Scratch<char>(64 * rows); }

template <class T>
class CpuOperations final : public TypedAlgebra<T>, public LatentKernels<T> {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  explicit CpuOperations(Team team) : team_(team) {}

  void gemm(Transpose ta, Transpose tb, T alpha, In a, In b, T beta, Out c) override {
    cpu::gemm<T>(team_, ta, tb, alpha, onHost(a), onHost(b), beta, onHost(c));
  }

  void rowGram(In a, DeviceView<double> c) override { cpu::rowGram<T>(team_, onHost(a), onHost(c)); }

  void rowSquares(In a, DeviceView<double> sums) override {
    team_.overRows(a.rows, a.cols / 2.0, [&](Index first, Index count) {
      kernels_.rowSquares(onHost(a).rowRange(first, count), sums.address + first);
    });
  }

  void accumulate(In part, DeviceView<double> total) override {
    team_.overRows(part.rows, part.cols, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        const T* from = onHost(part)[i];
        double* to = onHost(total)[i];
        for (Index j = 0; j < part.cols; ++j) to[j] += from[j];
      }
    });
  }

  void round(DeviceView<const double> a, Out out) override {
    team_.overRows(a.rows, a.cols, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) std::copy_n(onHost(a)[i], a.cols, onHost(out)[i]);
    });
  }

  void combineRows(std::span<const double> xFactors, In x, std::span<const double> yFactors, Out y) override {
    team_.overRows(x.rows, x.cols, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        const T a = static_cast<T>(xFactors[i]), b = static_cast<T>(yFactors[i]), *from = onHost(x)[i];
        T* to = onHost(y)[i];
        for (Index j = 0; j < x.cols; ++j) to[j] = a * from[j] + b * to[j];
      }
    });
  }

  void centre(DeviceRows x, const Centring& centring, Out out) override {
    team_.overRows(x.rows, x.cols, [&](Index first, Index count) {
      kernels_.centre(onHost(x).rowRange(first, count), shiftsOf(centring),
                      onHost(out).rowRange(first, count));
    });
  }

  void restore(In a, std::span<const double> factor, std::span<const double> shift,
               DeviceOutput out) override {
    const auto write = [&]<class Cell>(Cell* to) {
      for (Index i = 0; i < a.rows; ++i, to += a.cols) {
        const T* from = onHost(a)[i];
        for (Index j = 0; j < a.cols; ++j) to[j] = static_cast<Cell>(from[j] * factor[j] + shift[j]);
      }
    };
    if (out.element == Element::float32) {
      write(static_cast<float*>(out.address));
    } else {
      write(static_cast<double*>(out.address));
    }
  }

  void packWeights(In weights, Out packed) override { kernels_.packWeights(onHost(weights), packed.address); }

  void project(DeviceRows x, const AffineMap<T>& map, HostOutput out) override {
    const PackedMap<T> packed{map.origin.data(),    map.inFactor.data(), map.weights.address,
                              map.outFactor.data(), map.outShift.data(), map.centresInSingle};
    team_.overRows(x.rows, x.cols * (1 + out.cols / 8.0), [&](Index first, Index count) {
      const Scratch<T> sums(count, out.cols);
      kernels_.project(onHost(x).rowRange(first, count), packed, sums.view(), out.rowRange(first, count));
    });
  }

  void hideFold(DeviceRows cells, Index firstCell, Fold fold, DeviceOutput out) override {
    const auto hide = [&]<class Cell>(Cell missing) {
      const auto* from = static_cast<const Cell*>(cells.address);
      for (Index at = 0; at < cells.rows * cells.cols; ++at)
        static_cast<Cell*>(out.address)[at] = fold.has(firstCell + at) ? missing : from[at];
    };
    cells.element == Element::binary ? hide(kMissingCell) : hide(std::nan(""));
  }

  void centreCells(DeviceRows cells, std::span<const double> mean, Out out) override {
    const std::vector<T> rounded(mean.begin(), mean.end());
    kernels_.centreCells(onHost(cells), rounded.data(), onHost(out));
  }

  void packProducts(DeviceView<const double> v, double offDiagonal, Out out) override {
    team_.overRows(v.cols, out.rows, [&](Index first, Index count) {
      for (Index i = 0; i < v.rows; ++i) {
        for (Index j = 0; j <= i; ++j) {
          const double *left = onHost(v)[i], *right = onHost(v)[j], factor = i == j ? 1 : offDiagonal;
          T* to = onHost(out)[packedAt(i, j)];
          for (Index c = first; c < first + count; ++c) to[c] = static_cast<T>(left[c] * right[c] * factor);
        }
      }
    });
  }

  void logisticWeights(DeviceRows cells, In moments, In forms, Out weights, Out targets,
                       DeviceView<double> bounds) override {
    kernels_.logisticWeights(onHost(cells), onHost(moments), onHost(forms), onHost(weights), onHost(targets),
                             bounds.address);
  }

  void bernoulliSites(DeviceRows cells, Out weights, Out targets, DeviceView<double> bounds) override {
    kernels_.bernoulliSites(onHost(cells), onHost(weights), onHost(targets), bounds.address);
  }

  void gaussianSites(DeviceRows cells, DeviceView<const double> columns, Out weights, Out targets,
                     DeviceView<double> bounds) override {
    kernels_.gaussianSites(onHost(cells), onHost(columns), onHost(weights), onHost(targets), bounds.address);
  }

  void maskedSums(Transpose transposeMask, In a, In mask, bool adds, Out c) override {
    // With few rows, reading the mask takes longer than multiplying by it.
    if (a.rows < 40) return gemm(no, transposeMask, 1, a, mask, adds, c);
    kernels_.maskedSums(transposeMask == yes, onHost(a), onHost(mask), adds, onHost(c));
  }

  void posterior(Out moments, Out rhs, RowTerm term, DeviceView<double> bounds) override {
    const int parts = team_.worth(static_cast<double>(moments.rows) * rhs.rows * rhs.cols / 4);
    team_.split(rhs.cols, 16, parts, [&](int, Index first, Index count) {
      kernels_.posterior(onHost(moments).colRange(first, count), onHost(rhs).colRange(first, count), term,
                         bounds.address + first, laneScratch(moments.rows + rhs.rows).data());
    });
  }

  double extrapolate(Out guess, In image, Out lastImage, Out lastResidual, SecantRule<T> rule) override {
    return kernels_.extrapolate(onHost(guess), onHost(image), onHost(lastImage), onHost(lastResidual), rule,
                                laneScratch(4 * guess.rows).data());
  }

  double ascend(Out trial, In image, Out best, Out bestImage, Out state, AscentRule<T> rule) override {
    return kernels_.ascend(onHost(trial), onHost(image), onHost(best), onHost(bestImage), onHost(state), rule,
                           laneScratch(4 * trial.rows + kAscentRows).data());
  }

  void addLogLikelihood(DeviceRows cells, In logits, DeviceView<double> sums) override {
    kernels_.addLogLikelihood(onHost(cells), onHost(logits), sums.address);
  }

  void sigmoid(Out logits) override { kernels_.sigmoid(onHost(logits)); }

  void expectedSigmoid(Out means, In squares) override {
    kernels_.expectedSigmoid(onHost(means), onHost(squares));
  }

 private:
  const Team team_;
  const TypedKernels<T>& kernels_ = kernelsFor<T>();
};

}  // namespace pca::cpu
