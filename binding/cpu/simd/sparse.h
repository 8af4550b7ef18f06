// Kernels on sparse rows. Products put their vectors along the dense operands' rows, and sites along the
// entries.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/bernoulli.h"
#include "cpu/simd/latent.h"

namespace pca {
namespace {
namespace sparse {

using In = HostView<const double>;
using Out = HostView<double>;
using Values = Vector<double>;
constexpr int kWidth = kLanes<double>;

// A run of a dense row, held in registers. Its last vector has `tail` values.
template <int vectors>
struct Strip {
  static constexpr int kVectors = vectors;
  Index left, tail;

  PCA_INLINE Values read(const double* row, int v) const {
    return v + 1 < vectors ? load(row + left + v * kWidth) : load(row + left + v * kWidth, tail);
  }
  PCA_INLINE void write(double* row, int v, Values value) const {
    store(row + left + v * kWidth, value, v + 1 < vectors ? kWidth : tail);
  }
};

// body(strip) for each strip of rows that are `cols` long.
template <int vectors = 6, class Body>
PCA_INLINE void forStrips(Index cols, Body body, Index left = 0) {
  for (; cols - left > (vectors - 1) * kWidth; left += vectors * kWidth)
    body(Strip<vectors>{left, least(kWidth, cols - left - (vectors - 1) * kWidth)});
  if constexpr (vectors > 1) forStrips<vectors - 1>(cols, body, left);
}

// The rows of b come in no order that the CPU could guess, so those of a large b are fetched ahead.
template <bool fetches>
void productOf(HostCsr a, Index first, Index end, In b, Out c) {
  constexpr int kAhead = 24, kLineValues = 64 / sizeof(double);
  forStrips(b.cols, [=]<int vectors>(Strip<vectors> strip) PCA_INLINE_LAMBDA {
    // Narrow sums would each wait for the one before.
    constexpr int kChains = vectors <= 2 ? 2 : 1;
    for (Index i = first; i < end; ++i) {
      Values sums[kChains][vectors] = {};
      const Index last = a.starts[i + 1];
      const std::int32_t* ahead = a.columns + least(kAhead, a.entries - last);
      const auto add = [&](Index e, int chain) PCA_INLINE_LAMBDA {
        PCA_UNROLL
        for (int at = 0; at < (fetches ? vectors * kWidth : 0); at += kLineValues)
          __builtin_prefetch(b[ahead[e]] + strip.left + at);
        const double* row = b[a.columns[e]];
        PCA_UNROLL
        for (int v = 0; v < vectors; ++v) sums[chain][v] += a.values[e] * strip.read(row, v);
      };
      Index e = a.starts[i];
      for (; e + kChains <= last; e += kChains) {
        PCA_UNROLL
        for (int chain = 0; chain < kChains; ++chain) add(e + chain, chain);
      }
      if (e < last) add(e, 0);
      PCA_UNROLL
      for (int v = 0; v < vectors; ++v)
        strip.write(c[i], v, kChains == 1 ? sums[0][v] : sums[0][v] + sums[kChains - 1][v]);
    }
  });
}

void product(HostCsr a, Index first, Index end, In b, Out c) {
  (b.rows * b.stride > (1 << 17) ? productOf<true> : productOf<false>)(a, first, end, b, c);
}

void addTransposedProduct(HostCsr a, In b, Out c) {
  forStrips(b.cols, [=]<int vectors>(Strip<vectors> strip) PCA_INLINE_LAMBDA {
    for (Index i = 0; i < a.rows; ++i) {
      Values terms[vectors];
      PCA_UNROLL
      for (int v = 0; v < vectors; ++v) terms[v] = strip.read(b[i], v);
      for (Index e = a.starts[i], last = a.starts[i + 1]; e < last; ++e) {
        double* row = c[a.columns[e]];
        const double value = a.values[e];
        PCA_UNROLL
        for (int v = 0; v < vectors; ++v) strip.write(row, v, strip.read(row, v) + value * terms[v]);
      }
    }
  });
}

void sampleProduct(HostCsr pattern, In left, In right, double* values) {
  forStrips(left.cols, [=]<int vectors>(Strip<vectors> strip) PCA_INLINE_LAMBDA {
    for (Index i = 0; i < pattern.rows; ++i) {
      Values factors[vectors];
      PCA_UNROLL
      for (int v = 0; v < vectors; ++v) factors[v] = strip.read(left[i], v);
      for (Index e = pattern.starts[i], last = pattern.starts[i + 1]; e < last; ++e) {
        const double* row = right[pattern.columns[e]];
        Values sum = factors[0] * strip.read(row, 0);
        PCA_UNROLL
        for (int v = 1; v < vectors; ++v) sum += factors[v] * strip.read(row, v);
        values[e] = strip.left == 0 ? sumLanes<double>(sum) : values[e] + sumLanes<double>(sum);
      }
    }
  });
}

// In squares that are turned in registers.
void transpose(In a, Out out) {
  forVectors<double>(a.rows, [=](Index top, Index rows) PCA_INLINE_LAMBDA {
    forVectors<double>(a.cols, [=](Index left, Index cols) PCA_INLINE_LAMBDA {
      Values square[kWidth];
      PCA_UNROLL
      for (int i = 0; i < kWidth; ++i) square[i] = load(a[top + least(i, rows - 1)] + left, cols);
      transposeSquare<double>(square);
      PCA_UNROLL
      for (int j = 0; j < kWidth; ++j) {
        if (j < cols) store(out[left + j] + top, square[j], rows);
      }
    });
  });
}

// Row i's cells, as the dense kernels take them.
PCA_INLINE HostRows cellsOfRow(HostCsr cells, Index i) {
  return {cells.values + cells.starts[i], Element::float64, 1, cells.starts[i + 1] - cells.starts[i]};
}

void logisticSites(HostCsr cells, double* weights, double* targets, double* bounds) {
  using Math = VectorMath<double>;
  // Each xi waits in the place of its weight, and its rise in the place of its target.
  mapVectors(weights, cells.entries, weights,
             [](Values square) PCA_INLINE_LAMBDA { return cellXi<Math>(square); });
  mapVectors(weights, cells.entries, targets,
             [](Values xi) PCA_INLINE_LAMBDA { return Math::oneLessDecay(xi); });
  for (Index i = 0; i < cells.rows; ++i) {
    const Index start = cells.starts[i];
    bounds[i] = sumOverObserved<CellShare, double>(
        cells.values + start, cells.starts[i + 1] - start, [](Index, Index) {},
        [weight = weights + start, target = targets + start](Index j, Index count, Values x)
            PCA_INLINE_LAMBDA {
              const auto share = cellWeight<Math>(load(weight + j, count), load(target + j, count));
              store(weight + j, share.weight, count);
              store(target + j, x - 0.5, count);
              return share;
            });
  }
}

void bernoulliEntrySites(HostCsr cells, double* weights, double* targets, double* bounds) {
  BernoulliRun<double> run;
  for (Index i = 0; i < cells.rows; ++i) {
    const Index start = cells.starts[i];
    run.addRow(cells.values + start, cells.starts[i + 1] - start, weights + start, targets + start,
               bounds + i);
  }
  run.finish();
}

void entrySites(SiteKind kind, HostCsr cells, In columns, double* weights, double* targets, double* bounds) {
  if (kind == SiteKind::logistic) return logisticSites(cells, weights, targets, bounds);
  if (kind == SiteKind::bernoulli) return bernoulliEntrySites(cells, weights, targets, bounds);
  for (Index i = 0; i < cells.rows; ++i) {
    const Index start = cells.starts[i], end = cells.starts[i + 1];
    double terms = 0;
    for (Index e = start; e < end; ++e) {
      const double* column = columns[cells.columns[e]];
      const double y = (cells.values[e] - column[kOriginRow]) * column[kFactorRow];
      weights[e] = 1;
      targets[e] = y;
      terms += gaussianTerm(y, column[kPrecisionRow], column[kLogNormaliserRow]);
    }
    bounds[i] = terms;
  }
}

void addEntryLikelihoods(HostCsr cells, const double* logits, double* sums) {
  for (Index i = 0; i < cells.rows; ++i) {
    const HostRows row = cellsOfRow(cells, i);
    addLogLikelihood<double>(row, {logits + cells.starts[i], 1, row.cols, 0}, sums + i);
  }
}

}  // namespace sparse

constexpr SparseKernels kSparse = {
    .product = sparse::product,
    .addTransposedProduct = sparse::addTransposedProduct,
    .sampleProduct = sparse::sampleProduct,
    .transpose = sparse::transpose,
    .entrySites = sparse::entrySites,
    .addEntryLikelihoods = sparse::addEntryLikelihoods,
};

}  // namespace
}  // namespace pca
