// How threads share the work on a scatter matrix.
#pragma once

#include <cstring>

#include "cpu/memory.h"
#include "cpu/products.h"

namespace pca::cpu {

// Small enough for the second cache. Half of it is a multiple of every instruction set's panel width.
constexpr Index kBlockSize = 96;
// Up to this order, each thread has a scatter matrix of its own, all within its cache.
constexpr Index kMostNarrowCols = 3 * kBlockSize;

// body(top, left) for each square block that touches the upper triangle, the half-empty diagonal ones last.
template <class Body>
void overUpperBlocks(int threads, Index order, Index blockSize, const Body& body) {
  const Index blocks = ceilDiv(order, blockSize), offDiagonal = blocks * (blocks - 1) / 2;
  parallelFor(threads, narrow(offDiagonal + blocks), [&](int task) {
    if (task >= offDiagonal) return body((task - offDiagonal) * blockSize, (task - offDiagonal) * blockSize);
    Index column = 1, row = task;
    while (row >= column) row -= column++;
    body(row * blockSize, column * blockSize);
  });
}

// body(top, left, blockSize) for a product of this depth. Blocks are halved where that gives more threads a
// few each.
template <class Body>
void overScatterBlocks(Team team, Index order, Index depth, const Body& body) {
  const Index across = ceilDiv(order, kBlockSize);
  const int threads = team.worth(productCycles(order, order / 2, depth));
  const Index blockSize = across * across < 12 * threads ? kBlockSize / 2 : kBlockSize;
  overUpperBlocks(threads, order, blockSize, [&](Index top, Index left) { body(top, left, blockSize); });
}

// body(first, count, sum) adds a run of the rows to `sum`, which is its thread's own, and ends in `scatter`.
template <class Body>
void overPartialScatters(Team team, Index rows, HostView<double> scatter, const Body& body) {
  const Index d = scatter.rows;
  const int parts = team.worth(productCycles(d, d / 2 + 16, rows));
  const Scratch<double> partials((parts - 1) * d, d);
  const int used = team.split(rows, 64, parts, [&](int part, Index first, Index count) {
    const auto sum = part == 0 ? scatter : partials.view().rowRange((part - 1) * d, d);
    if (part > 0) std::memset(sum.address, 0, d * sum.stride * sizeof(double));
    body(first, count, sum);
  });
  team.overRows(d, (used - 1) * d / 4.0, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      for (int part = 0; part < used - 1; ++part) {
        for (Index j = i; j < d; ++j) scatter[i][j] += partials.view()[part * d + i][j];
      }
    }
  });
}

}  // namespace pca::cpu
