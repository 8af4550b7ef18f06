// The sites of Bernoulli cells. A cell's chain of operations is longer than the CPU looks ahead, so short
// rows are gathered into one run, which takes each step in turn. A row's result does not depend on the
// others.
#pragma once

#include "cpu/simd/latent.h"

namespace pca {
namespace {

template <class T>
class BernoulliRun {
 public:
  // `target` has each logit's mean and `weight` its mean square. They and `bound` are set by finish() at the
  // latest.
  template <class Cell>
  void addRow(const Cell* row, Index cols, T* weight, T* target, double* bound) {
    *bound = 0;
    for (Index start = 0; start < cols; start += kCells) {
      const Index size = least(kCells, cols - start);
      if (filled_ + size > kCells || pieceCount_ == kPieces) finish();
      add(row + start, {weight + start, target + start, bound, size});
    }
  }

  void finish() {
    forAll([&](Index j) PCA_INLINE_LAMBDA {
      const Vector<T> mean = load(means_ + j);
      store(deviations_ + j, logitDeviation<Math>(mean, load(deviations_ + j)));
      store(first_ + j, meanDecay<Math>(mean));
    });
    forAll([&](Index j) PCA_INLINE_LAMBDA { store(second_ + j, stepDecay<Math>(load(deviations_ + j))); });
    forAll([&](Index j) PCA_INLINE_LAMBDA { store(third_ + j, T(1) / load(second_ + j)); });
    for (Index at = 0; at < pieceCount_; ++at) sums_[at] = sumNodes(pieces_[at]);
    for (Index at = 0; at < pieceCount_; ++at) *pieces_[at].bound += sums_[at].total();
    forAll([&](Index j) PCA_INLINE_LAMBDA {
      const Vector<T> x = load(cells_ + j), mean = load(means_ + j);
      const auto moments = logisticMoments<Math>(mean, load(deviations_ + j), load(first_ + j),
                                                 load(second_ + j), load(third_ + j));
      store(first_ + j, x <= 1 ? moments.slope : Vector<T>{});
      store(second_ + j, x <= 1 ? moments.target(x, mean) : Vector<T>{});
    });
    for (Index at = 0; at < pieceCount_; ++at) deliver(pieces_[at]);
    filled_ = pieceCount_ = 0;
  }

 private:
  using Math = VectorMath<T>;
  using Sum = ObservedSum<NodeSums, T>;
  // All the arrays together stay in the first cache.
  static constexpr Index kCells = 48 * kLanes<T>, kPieces = 16;

  // Of a row.
  struct Piece {
    T *weight, *target;
    double* bound;
    Index size;
    // Its place in the run, and how many cells it has there: all, or if they are few the observed ones.
    Index first = 0, taken = 0;
  };

  template <class Body>
  PCA_INLINE void forAll(Body body) const {
    for (Index j = 0, end = filled_; j < end; j += kLanes<T>) body(j);
  }

  template <class Cell>
  void add(const Cell* row, Piece piece) {
    T *cells = cells_ + filled_, *means = means_ + filled_, *squares = deviations_ + filled_;
    int observed = 0;
    for (Index j = 0; piece.size > 2 * kLanes<T> && j < piece.size; ++j) observed += row[j] <= 1;
    piece.first = filled_;
    piece.taken = piece.size > 2 * kLanes<T> && 3 * observed < piece.size ? observed : piece.size;
    const Index padded = ceilDiv(piece.taken, kLanes<T>) * kLanes<T>;
    if (piece.taken == piece.size) {
      forVectors<T>(piece.size, [&](Index j, Index count) PCA_INLINE_LAMBDA {
        store(cells + j, loadCells<T>(row + j, count));
        store(means + j, load(piece.target + j, count));
        store(squares + j, load(piece.weight + j, count));
      });
    } else {
      std::uint16_t* places = places_ + filled_;
      for (Index start = 0, found = 0; start < piece.size; start += 64) {
        std::uint64_t bits = 0;
        forVectors<T>(least(64, piece.size - start), [&](Index j, Index count) PCA_INLINE_LAMBDA {
          bits |= lanesAtMost<T>(loadCells<T>(row + start + j, count), 1) << j;
        });
        for (; bits != 0; bits &= bits - 1)
          places[found++] = static_cast<std::uint16_t>(start + __builtin_ctzll(bits));
      }
      for (Index at = 0; at < observed; ++at) {
        cells[at] = static_cast<T>(row[places[at]]);
        means[at] = piece.target[places[at]];
        squares[at] = piece.weight[places[at]];
      }
      for (Index at = observed; at < padded; ++at) cells[at] = kMissingCell, means[at] = squares[at] = 0;
    }
    filled_ += padded;
    if (padded == 0) return deliver(piece);
    pieces_[pieceCount_++] = piece;
  }

  // The three exponentials give their places to the last three fields of their NodeSums.
  PCA_INLINE Sum sumNodes(const Piece& piece) {
    Sum sum;
    sum.clear();
    for (Index j = piece.first, end = j + piece.taken; j < end; j += kLanes<T>) {
      const Vector<T> x = load(cells_ + j);
      auto nodes =
          nodeSums<Math>(load(deviations_ + j), load(first_ + j), load(second_ + j), load(third_ + j));
      nodes.term += bernoulliTerm<Math>(x, load(means_ + j));
      store(first_ + j, nodes.rarer);
      store(second_ + j, nodes.slope);
      store(third_ + j, nodes.denominator);
      sum.add(x, nodes);
    }
    return sum;
  }

  PCA_INLINE void deliver(const Piece& piece) const {
    const T *weights = first_ + piece.first, *targets = second_ + piece.first;
    const bool isWhole = piece.taken == piece.size;
    forVectors<T>(piece.size, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      store(piece.weight + j, isWhole ? load(weights + j) : Vector<T>{}, count);
      store(piece.target + j, isWhole ? load(targets + j) : Vector<T>{}, count);
    });
    for (Index at = 0; !isWhole && at < piece.taken; ++at) {
      piece.weight[places_[piece.first + at]] = weights[at];
      piece.target[places_[piece.first + at]] = targets[at];
    }
  }

  // A deviation starts as its logit's mean square.
  alignas(64) T cells_[kCells], means_[kCells],
      deviations_[kCells], first_[kCells], second_[kCells], third_[kCells];
  std::uint16_t places_[kCells];
  Piece pieces_[kPieces];
  Sum sums_[kPieces];
  Index filled_ = 0, pieceCount_ = 0;
};

template <class T>
void bernoulliSites(HostRows cells, HostView<T> weights, HostView<T> targets, double* bounds) {
  BernoulliRun<T> run;
  forCellRows(cells, [&](Index i, const auto* row) {
    run.addRow(row, cells.cols, weights[i], targets[i], bounds + i);
  });
  run.finish();
}

}  // namespace
}  // namespace pca
