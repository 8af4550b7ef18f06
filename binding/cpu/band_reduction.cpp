#include "cpu/band_reduction.h"

#include <cstring>
#include <numeric>

#include "cpu/products.h"

namespace pca::cpu {

template <class T>
struct BandSquare {
  HostView<T> view(Index rows = kBand, Index cols = kBand) { return {cells, rows, cols, kBand}; }
  alignas(64) T cells[kBand * kBand];
};

namespace {

// What the first `size` entries from a diagonal one on add to a symmetric matrix's sum of squares.
double squaresOfRow(const double* diagonal, Index size) {
  return 2 * std::transform_reduce(diagonal, diagonal + size, diagonal, 0.0) - *diagonal * *diagonal;
}

// The roundings form a random matrix, whose norm is a little under this.
double singleError(double squares) { return 0x1p-25 * std::sqrt(squares); }

// The count-th of `order` eigenvalues with this sum and sum of squares, if they fall geometrically.
double likelyValue(double trace, double squares, Index order, Index count) {
  const double first = squares / trace;
  return std::min(first * std::exp(-2 * static_cast<double>(count) * first / trace),
                  trace / static_cast<double>(order));
}

}  // namespace

HostView<double> BandReduction::reflectors(Index top) const {
  return part(a_, top, top + kBand, kBand, a_.cols - top - kBand);
}

HostView<double> BandReduction::triangle(Index top) const { return triangles_.view().rowRange(top, kBand); }

// Recursively, as by Elmroth and Gustavson (2000).
void BandReduction::factorRows(Index top, Index first, Index count) const {
  const auto& ops = kernels().float64;
  const HostView<double> v = reflectors(top), t = triangle(top);
  if (count == 1) {
    double *row = v[first], *finished = band_[top + first] + top + kBand;
    for (Index j = 0; j < std::min(first, v.cols); ++j) finished[j] = std::exchange(row[j], 0.0);
    if (first >= v.cols) return;
    const Reflection found = kernels().eigen.reflect(row + first, v.cols - first);
    finished[first] = found.image;
    t[first][first] = found.tau;
    return;
  }
  const Index half = count / 2, middle = first + half;
  const HostView<double> upper = v.rowRange(first, half), lower = v.rowRange(middle, half);
  BandSquare<double> store[2];
  const HostView<double> overlaps = store[0].view(half, half), weights = store[1].view(half, half);
  factorRows(top, first, half);
  ops.multiplyTransposed(1, lower, upper, 0, overlaps);
  ops.multiply(false, 1, overlaps, part(t, first, first, half, half), 0, weights);
  ops.multiply(false, -1, weights, upper, 1, lower);
  factorRows(top, middle, half);
  ops.multiplyTransposed(1, upper, lower, 0, overlaps);
  ops.multiply(false, 1, overlaps, part(t, middle, middle, half, half), 0, weights);
  ops.multiply(false, -1, part(t, first, first, half, half), weights, 0, part(t, first, middle, half, half));
}

void BandReduction::factorPanel(Index top) const {
  const Index end = std::min(a_.rows, top + kBand);
  for (Index i = top; i < end; ++i) std::copy(a_[i] + i, a_[i] + end, band_[i] + i);
  if (end == a_.rows) return;
  for (Index i = 0; i < kBand; ++i) std::fill_n(triangle(top)[i], kBand, 0.0);
  factorRows(top, 0, kBand);
}

HostView<float> BandReduction::narrowed() const {
  return {reinterpret_cast<float*>(a_.address) + a_.cols, a_.rows, a_.cols, 2 * a_.stride};
}

// A float lies at or after its double, so these two go in opposite directions.
void BandReduction::narrowRow(Index i) const {
  float run[kBlock];
  for (Index end = a_.cols, first; end > i; end = first) {
    first = std::max(i, end - kBlock);
    std::copy(a_[i] + first, a_[i] + end, run);
    std::memcpy(narrowed()[i] + first, run, (end - first) * sizeof(float));
  }
}

void BandReduction::widenRow(Index i) const {
  float run[kBlock];
  for (Index first = i; first < a_.cols; first += kBlock) {
    const Index size = std::min(kBlock, a_.cols - first);
    std::memcpy(run, narrowed()[i] + first, size * sizeof(float));
    std::copy_n(run, size, a_[i] + first);
  }
}

// With s the rest of the matrix, X = V * s and W = T' * (X - X * V' * T * V / 2), s loses V' * W + W' * V.
template <class T>
void BandReduction::updateRest(Team team, Index top, HostView<T> matrix) const {
  const auto& ops = kernelsFor<T>();
  const HostView<double> v = reflectors(top);
  const Index m = v.cols, next = top + kBand;
  const int blocks = narrow(ceilDiv(m, kBlock)), threads = team.worth(productCycles(m, m, kBand));
  // Of one size for every panel, so that each finds them in the cache of blocks.
  const Index mostBlocks = ceilDiv(a_.rows, kBlock);
  const Scratch<T> columnStore(a_.rows * kBand), stackStore(mostBlocks * 3 * kBand * kBlock);
  const Scratch<BandSquare<T>> shares(mostBlocks);
  const HostView<T> s = part(matrix, next, next, m, m), columns{columnStore.data(), m, kBand, kBand};
  BandSquare<T> t, half;
  copyRows<T>(triangle(top), t.view());
  const auto width = [&](Index block) { return std::min(kBlock, m - block * kBlock); };
  // V, W and V again, for a block of columns.
  const auto stack = [&](Index block, Index first, Index count) {
    return HostView<T>{stackStore.data() + (3 * block + first) * kBand * kBlock, count * kBand, width(block),
                       kBlock};
  };
  const auto update = [&](Index i, Index j) {
    ops.multiply(true, -1, stack(i, 0, 2), stack(j, 1, 2), 1,
                 part(s, i * kBlock, j * kBlock, width(i), width(j)));
  };

  parallelFor(threads, blocks, [&](int block) {
    copyRows<T>(v.colRange(block * kBlock, width(block)), stack(block, 2, 1));
    transpose<T>(stack(block, 2, 1), columns.rowRange(block * kBlock, width(block)));
  });
  parallelFor(threads, blocks, [&](int block) {
    const Index left = block * kBlock, size = width(block);
    alignas(64) T cells[kBlock * kBand];
    const HostView<T> x{cells, size, kBand, kBand}, fromAbove = stack(block, 0, 1);
    for (Index i = left; i < left + size; ++i) {
      for (Index j = left; j < i; ++j) s[i][j] = s[j][i];
    }
    ops.multiply(false, 1, part(s, left, left, size, m - left), columns.rowRange(left, m - left), 0, x);
    transpose<T>(x, fromAbove);
    // Block by block, and with vectors along the rows of s: its columns would each take a page of their own.
    for (Index above = 0; above < block; ++above)
      ops.multiply(false, 1, stack(above, 2, 1), part(s, above * kBlock, left, kBlock, size), 1, fromAbove);
    ops.multiply(false, 1, fromAbove, columns.rowRange(left, size), 0, shares.data()[block].view());
  });
  BandSquare<T>& sum = shares.data()[0];
  for (int block = 1; block < blocks; ++block) {
    for (int i = 0; i < kBand * kBand; ++i) sum.cells[i] += shares.data()[block].cells[i];
  }
  ops.multiply(false, 0.5, sum.view(), t.view(), 0, half.view());
  parallelFor(threads, blocks, [&](int block) {
    ops.multiply(false, -1, half.view(), stack(block, 2, 1), 1, stack(block, 0, 1));
    ops.multiply(true, 1, t.view(), stack(block, 0, 1), 0, stack(block, 1, 1));
    for (Index i = 0; i < kBand; ++i) std::copy_n(stack(block, 2, 1)[i], width(block), stack(block, 0, 1)[i]);
  });
  // The next panel's rows come first, so that it is factored while the others are updated.
  parallelFor(threads, blocks, [&](int block) { update(0, block); });
  parallelFor(threads, 1 + blocks * (blocks - 1) / 2, [&](int task) {
    if (task == 0) {
      for (Index i = next; sizeof(T) == 4 && i < std::min(a_.rows, next + kBand); ++i) widenRow(i);
      return factorPanel(next);
    }
    Index i = 1, j = task;
    for (; j >= blocks; ++i) j -= blocks - i - 1;
    update(i, j);
  });
}

BandReduction::BandReduction(Team team, HostView<double> a, HostView<double> band, Allowance allowance)
    : a_(a), band_(band), triangles_(a.rows, kBand) {
  // A smaller rest stays in the cache, and gains little.
  constexpr Index kLeastSingleOrder = 384;
  const Index n = a.rows;
  const auto mayNarrow = [&](Index order) {
    return allowance.share > 0 && error_ == 0 && order >= std::max(kLeastSingleOrder, 3 * allowance.count);
  };
  // Of the rest: reflections keep the whole's, so the band's are taken off. The margin is for that
  // subtraction.
  double squares = 0;
  if (mayNarrow(n)) {
    std::vector<double> ofRows(n);
    team.overRows(n, n / 2.0, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) ofRows[i] = squaresOfRow(a[i] + i, n - i);
    });
    squares = (1 + 1e-12) * std::accumulate(ofRows.begin(), ofRows.end(), 0.0);
  }
  factorPanel(0);
  for (Index top = 0, next = kBand; next < n; top = next, next += kBand) {
    team.cancellation->throwIfRequested();
    if (mayNarrow(n - next)) {
      double trace = 0;
      for (Index i = top; i < next; ++i) squares -= squaresOfRow(band[i] + i, kBand + 1);
      for (Index i = next; i < n; ++i) trace += a[i][i];
      const bool isInRange = trace > 0 && squares > 1e-30 && squares < 1e30;
      if (isInRange &&
          singleError(squares) <= allowance.share * likelyValue(trace, squares, n - next, allowance.count)) {
        error_ = singleError(squares);
        team.overRows(n - next, n / 4.0, [&](Index first, Index count) {
          for (Index i = first; i < first + count; ++i) narrowRow(next + i);
        });
      }
    }
    error_ > 0 ? updateRest(team, top, narrowed()) : updateRest(team, top, a);
  }
}

void BandReduction::apply(HostView<double> z) const {
  const auto& ops = kernels().float64;
  const Scratch<double> overlaps(kBand, z.cols), weights(kBand, z.cols);
  for (Index top = (a_.rows - 1) / kBand * kBand - kBand; top >= 0; top -= kBand) {
    const HostView<double> v = reflectors(top), rest = z.rowRange(top + kBand, v.cols);
    ops.multiply(false, 1, v, rest, 0, overlaps.view());
    ops.multiply(false, 1, triangle(top), overlaps.view(), 0, weights.view());
    ops.multiply(true, -1, v, weights.view(), 1, rest);
  }
}

}  // namespace pca::cpu
