// LogisticPCA's formulas on vectors: along a row for cells, and with one small problem in each lane.
#pragma once

#include "backend/formulas.h"
#include "cpu/simd/vector_math.h"

namespace pca {
namespace {

// Up to a vector's worth of cells. Lanes past `count` are missing, and a missing cell is above 1 or NaN.
template <class T, class Cell>
PCA_INLINE Vector<T> loadCells(const Cell* from, Index count) {
  if constexpr (sizeof(Cell) == 1) {
    if (count == kLanes<T>) return loadBytes<T>(from);
  }
  Vector<T> cells;
  for (int lane = 0; lane < kLanes<T>; ++lane) cells[lane] = lane < count ? T(from[lane]) : T(kMissingCell);
  return cells;
}

// body(i, row) for each row of cells.
template <class Body>
PCA_INLINE void forCellRows(HostRows cells, Body body) {
  for (Index i = 0; i < cells.rows; ++i) {
    const void* row = cells.rowRange(i, 1).address;
    if (cells.element == Element::binary) {
      body(i, static_cast<const std::uint8_t*>(row));
    } else {
      body(i, static_cast<const double*>(row));
    }
  }
}

// Sums `term - log(logArgument)` over a row's observed cells, where formula(j, count, cells, inputs) gives
// both.
template <class T, class Cell, class Formula>
PCA_INLINE double sumOverObserved(const Cell* row, const T* inputs, Index cols, Formula formula) {
  // One vector's chain of operations is longer than the CPU looks ahead, so the compiler interleaves several.
  constexpr int kAtOnce = kRegisters / 8;
  // Arguments are at most 2, so this many can be multiplied under one logarithm, even in float.
  constexpr Index kRun = 120 * kLanes<T>;
  double total = 0;
  for (Index start = 0; start < cols; start += kRun) {
    Vector<T> terms{}, product = broadcast<T>(1);
    const auto take = [&]<int vectors>(Index first, Index count) PCA_INLINE_LAMBDA {
      Vector<T> cells[vectors], values[vectors];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        cells[v] = loadCells<T>(row + first + v * kLanes<T>, count);
        values[v] = load(inputs + first + v * kLanes<T>, count);
      }
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const auto share = formula(first + v * kLanes<T>, count, cells[v], values[v]);
        terms = cells[v] <= 1 ? terms + share.term : terms;
        product = cells[v] <= 1 ? product * share.logArgument : product;
      }
    };
    const Index end = least(start + kRun, cols);
    Index j = start;
    for (; j + kAtOnce * kLanes<T> <= end; j += kAtOnce * kLanes<T>)
      take.template operator()<kAtOnce>(j, kLanes<T>);
    for (; j < end; j += kLanes<T>) take.template operator()<1>(j, least(kLanes<T>, end - j));
    total += sumLanes<T>(terms - VectorMath<T>::log(product));
  }
  return total;
}

template <class T>
void centreCells(HostRows cells, const T* mean, HostView<T> out) {
  forCellRows(cells, [&](Index i, const auto* row) {
    forVectors<T>(cells.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      const Vector<T> x = loadCells<T>(row + j, count);
      store(out[i] + j, x <= 1 ? x - load(mean + j, count) : Vector<T>{}, count);
    });
  });
}

template <class T>
void logisticWeights(HostRows cells, HostView<T> weights, HostView<T> targets, double* bounds) {
  forCellRows(cells, [&](Index i, const auto* row) {
    T* const weight = weights[i];
    T* const target = targets[i];
    bounds[i] =
        sumOverObserved<T>(row, weight, cells.cols,
                           [=](Index j, Index count, Vector<T> x, Vector<T> xiSquared) PCA_INLINE_LAMBDA {
                             const auto share = cellWeight<VectorMath<T>>(xiSquared);
                             store(weight + j, x <= 1 ? share.weight : Vector<T>{}, count);
                             store(target + j, x <= 1 ? x - T(0.5) : Vector<T>{}, count);
                             return share;
                           });
  });
}

template <class T>
void addLogLikelihood(HostRows cells, HostView<const T> logits, double* sums) {
  forCellRows(cells, [&](Index i, const auto* row) {
    sums[i] += sumOverObserved<T>(row, logits[i], cells.cols,
                                  [](Index, Index, Vector<T> x, Vector<T> logit) PCA_INLINE_LAMBDA {
                                    return cellLikelihood<VectorMath<T>>(x - T(0.5), logit);
                                  });
  });
}

template <class T>
void sigmoid(HostView<T> logits) {
  for (Index i = 0; i < logits.rows; ++i) {
    forVectors<T>(logits.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      store(logits[i] + j, probability<VectorMath<T>>(load(logits[i] + j, count)), count);
    });
  }
}

// A vector's worth of columns, moved into dense scratch space and back.
template <class T>
struct LaneGroup {
  Index first;
  Index count;
  Vector<T>* free;

  PCA_INLINE Vector<T>* gather(HostView<const T> from) {
    Vector<T>* slots = free;
    for (Index i = 0; i < from.rows; ++i) slots[i] = load(from[i] + first, count);
    free += from.rows;
    return slots;
  }
  PCA_INLINE void scatter(const Vector<T>* slots, HostView<T> to) const {
    for (Index i = 0; i < to.rows; ++i) store(to[i] + first, slots[i], count);
  }
};

template <class T, class Body>
PCA_INLINE void forLaneGroups(Index cols, void* scratch, Body body) {
  for (Index j = 0; j < cols; j += kLanes<T>) {
    body(LaneGroup<T>{j, least(kLanes<T>, cols - j), static_cast<Vector<T>*>(scratch)});
  }
}

template <class T>
void posterior(HostView<T> moments, HostView<T> pulls, double* bounds, void* scratch) {
  forLaneGroups<T>(moments.cols, scratch, [&](LaneGroup<T> group) {
    Vector<T>* slots = group.gather(moments);
    const Vector<T> terms = rowPosterior<VectorMath<T>>(slots, pulls.rows - 1, group.gather(pulls));
    group.scatter(slots, moments);
    for (Index lane = 0; lane < group.count; ++lane) bounds[group.first + lane] += terms[lane];
  });
}

template <class T>
double extrapolate(HostView<T> guess, HostView<const T> image, HostView<T> lastImage,
                   HostView<T> lastResidual, bool useHistory, T settled, void* scratch) {
  double largest = 0;
  forLaneGroups<T>(guess.cols, scratch, [&](LaneGroup<T> group) {
    Vector<T>* guesses = group.gather(guess);
    Vector<T>* images = group.gather(useHistory ? lastImage : image);
    Vector<T>* residuals = group.gather(useHistory ? lastResidual : image);
    const Vector<T> changes = secantStep<VectorMath<T>>(guesses, group.gather(image), images, residuals,
                                                        guess.rows, useHistory, settled);
    group.scatter(guesses, guess);
    group.scatter(images, lastImage);
    group.scatter(residuals, lastResidual);
    for (Index lane = 0; lane < group.count; ++lane) {
      if (changes[lane] > largest || changes[lane] != changes[lane]) largest = changes[lane];
    }
  });
  return largest;
}

void solveColumns(HostView<double> systems, double ridge, HostView<double> sides, void* scratch) {
  forLaneGroups<double>(sides.cols, scratch, [&](LaneGroup<double> group) {
    Vector<double>* solutions = group.gather(sides);
    solvePacked<VectorMath<double>>(group.gather(systems), sides.rows, ridge, solutions);
    group.scatter(solutions, sides);
  });
}

}  // namespace
}  // namespace pca
