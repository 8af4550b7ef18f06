// The latent models' formulas on vectors: along a row for cells, and with one small problem in each lane.
#pragma once

#include "backend/cell_formulas.h"
#include "cpu/simd/products.h"
#include "cpu/simd/vector_math.h"

namespace pca {
namespace {

// Up to a vector's worth of cells. Lanes past `count` are missing, and a missing cell is above 1 or NaN.
template <class T, class Cell>
PCA_INLINE Vector<T> loadCells(const Cell* from, Index count) {
  if constexpr (sizeof(Cell) == 1) {
    if (count == kLanes<T>) return loadBytes<T>(from);
  }
  if constexpr (sizeof(Cell) == sizeof(T)) {
    if (count == kLanes<T>) return load(from);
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

// So many arguments of at most 2 can be multiplied under one logarithm, even in float.
template <class T>
constexpr Index kRunCells = 120 * kLanes<T>;

// The shares of the observed cells among at most kRunCells. Their logarithms are taken of products.
template <template <class> class Kind, class T>
class ObservedSum {
 public:
  PCA_INLINE void clear() {
    terms_ = Vector<T>{};
    for (Vector<T>& product : products_) product = broadcast<T>(1);
  }

  PCA_INLINE void add(Vector<T> cells, const Kind<Vector<T>>& share) {
    terms_ = cells <= 1 ? terms_ + share.term : terms_;
    PCA_UNROLL
    for (int i = 0; i < Share::kLogs; ++i)
      products_[i] = cells <= 1 ? products_[i] * share.logArguments[i] : products_[i];
    if (Share::kIsUnbounded &&
        __builtin_expect(anyAbove<T>(products_[Share::kLogs - 1], kLargestProduct<T>), 0)) {
      const Vector<T> terms = withLogarithms();
      clear();
      terms_ = terms;
    }
  }

  PCA_INLINE T total() const { return sumLanes<T>(withLogarithms()); }

 private:
  using Share = Kind<T>;

  PCA_INLINE Vector<T> withLogarithms() const {
    Vector<T> terms = terms_;
    PCA_UNROLL
    for (int i = 0; i < Share::kLogs; ++i) terms -= VectorMath<T>::log(products_[i]) * T(Share::logFactor(i));
    return terms;
  }

  Vector<T> terms_, products_[Share::kLogs];
};

// Sums the shares of a row's observed cells, where formula(j, count, cells) gives them for a vector.
// prepare(start, size) comes first for each run of the row, which then stays in the first cache.
//
// A cell's whole chain of operations is longer than the CPU looks ahead, so short loops in turn are faster.
template <template <class> class Kind, class T, class Cell, class Prepare, class Formula>
PCA_INLINE double sumOverObserved(const Cell* row, Index cols, Prepare prepare, Formula formula) {
  constexpr Index kRun = kRunCells<T>;
  double total = 0;
  for (Index start = 0; start < cols; start += kRun) {
    const Index size = least(kRun, cols - start);
    prepare(start, size);
    ObservedSum<Kind, T> sum;
    sum.clear();
    forVectors<T>(size, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      const Vector<T> cells = loadCells<T>(row + start + j, count);
      sum.add(cells, formula(start + j, count, cells));
    });
    total += sum.total();
  }
  return total;
}

template <class T, class Function>
PCA_INLINE void mapVectors(const T* from, Index size, T* to, Function function) {
  forVectors<T>(size, [&](Index j, Index count)
                          PCA_INLINE_LAMBDA { store(to + j, function(load(from + j, count)), count); });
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

// So many rows share each load of the forms.
constexpr int kXiRows = 4;

// xi = cellXi(moments' * forms) for up to kXiRows rows. The product is so shallow that, on its own, it would
// spend its time storing.
template <class T, int depth>
void shallowXi(HostView<const T> moments, HostView<const T> forms, HostView<T> xi) {
  // A short strip repeats its last row.
  Vector<T> factors[kXiRows][depth];
  T* rows[kXiRows];
  for (int r = 0; r < kXiRows; ++r) {
    const Index row = least(r, xi.rows - 1);
    rows[r] = xi[row];
    for (int p = 0; p < depth; ++p) factors[r][p] = broadcast(moments[p][row]);
  }
  forVectors<T>(xi.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
    Vector<T> squares[kXiRows] = {};
    PCA_UNROLL
    for (int p = 0; p < depth; ++p) {
      const Vector<T> form = load(forms[p] + j, count);
      PCA_UNROLL
      for (int r = 0; r < kXiRows; ++r) squares[r] += form * factors[r][p];
    }
    PCA_UNROLL
    for (int r = 0; r < kXiRows; ++r) store(rows[r] + j, cellXi<VectorMath<T>>(squares[r]), count);
  });
}

template <class T>
void logisticWeights(HostRows cells, HostView<const T> moments, HostView<const T> forms, HostView<T> weights,
                     HostView<T> targets, double* bounds) {
  using Math = VectorMath<T>;
  // Of one component, or of two.
  const auto fusedXi = forms.rows == 3 ? shallowXi<T, 3> : forms.rows == 6 ? shallowXi<T, 6> : nullptr;
  if (!fusedXi) multiply<T>(true, 1, moments, forms, 0, weights);
  forCellRows(cells, [&](Index i, const auto* row) {
    if (fusedXi && i % kXiRows == 0) {
      const Index rows = least(kXiRows, cells.rows - i);
      fusedXi(moments.colRange(i, rows), forms, weights.rowRange(i, rows));
    }
    // Each xi waits in the place of its weight, and its rise in the place of its target.
    T* const weight = weights[i];
    T* const target = targets[i];
    const auto prepare = [=](Index start, Index size) PCA_INLINE_LAMBDA {
      if (!fusedXi) {
        mapVectors(weight + start, size, weight + start,
                   [](Vector<T> square) PCA_INLINE_LAMBDA { return cellXi<Math>(square); });
      }
      mapVectors(weight + start, size, target + start,
                 [](Vector<T> xi) PCA_INLINE_LAMBDA { return Math::oneLessDecay(xi); });
    };
    bounds[i] = sumOverObserved<CellShare, T>(
        row, cells.cols, prepare, [=](Index j, Index count, Vector<T> x) PCA_INLINE_LAMBDA {
          const auto share = cellWeight<Math>(load(weight + j, count), load(target + j, count));
          store(weight + j, x <= 1 ? share.weight : Vector<T>{}, count);
          store(target + j, x <= 1 ? x - T(0.5) : Vector<T>{}, count);
          return share;
        });
  });
}

template <class T>
void gaussianSites(HostRows cells, HostView<const double> columns, HostView<T> weights, HostView<T> targets,
                   double* bounds) {
  // Centring is in double whatever T is, so a vector holds as many cells as it does doubles.
  using Narrow = typename VectorOf<T, kLanes<double> * sizeof(T)>::Type;
  const auto write = [](T* to, Vector<double> values, Index count) PCA_INLINE_LAMBDA {
    const Narrow narrowed = __builtin_convertvector(values, Narrow);
    __builtin_memcpy(to, &narrowed, count * sizeof(T));
  };
  for (Index i = 0; i < cells.rows; ++i) {
    const double* row = static_cast<const double*>(cells.address) + i * cells.cols;
    Vector<double> terms{};
    forVectors<double>(cells.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      const auto column = [&](GaussianRow which)
                              PCA_INLINE_LAMBDA { return load(columns[which] + j, count); };
      const Vector<double> x = load(row + j, count), y = (x - column(kOriginRow)) * column(kFactorRow);
      terms = x == x ? terms + gaussianTerm(y, column(kPrecisionRow), column(kLogNormaliserRow)) : terms;
      write(weights[i] + j, x == x ? broadcast(1.0) : Vector<double>{}, count);
      write(targets[i] + j, x == x ? y : Vector<double>{}, count);
    });
    bounds[i] = sumLanes<double>(terms);
  }
}

template <class T>
void expectedSigmoid(HostView<T> means, HostView<const T> squares) {
  for (Index i = 0; i < means.rows; ++i) {
    forVectors<T>(means.cols, [&](Index j, Index count) PCA_INLINE_LAMBDA {
      store(means[i] + j,
            expectedProbability<VectorMath<T>>(load(means[i] + j, count), load(squares[i] + j, count)),
            count);
    });
  }
}

template <class T>
void addLogLikelihood(HostRows cells, HostView<const T> logits, double* sums) {
  forCellRows(cells, [&](Index i, const auto* row) {
    sums[i] += sumOverObserved<CellShare, T>(
        row, cells.cols, [](Index, Index) {},
        [logit = logits[i]](Index j, Index count, Vector<T> x)
            PCA_INLINE_LAMBDA { return cellLikelihood<VectorMath<T>>(x - T(0.5), load(logit + j, count)); });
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
void posterior(HostView<T> moments, HostView<T> rhs, RowTerm term, double* bounds, void* scratch) {
  forLaneGroups<T>(moments.cols, scratch, [&](LaneGroup<T> group) {
    Vector<T>* slots = group.gather(moments);
    const Vector<T> terms = rowPosterior<VectorMath<T>>(slots, rhs.rows - 1, group.gather(rhs), term);
    group.scatter(slots, moments);
    for (Index lane = 0; lane < group.count; ++lane) bounds[group.first + lane] += terms[lane];
  });
}

// Keeps a NaN.
template <class T>
PCA_INLINE void raiseToLanes(double& largest, Vector<T> changes, Index count) {
  for (Index lane = 0; lane < count; ++lane) {
    if (changes[lane] > largest || changes[lane] != changes[lane]) largest = changes[lane];
  }
}

template <class T>
double ascend(HostView<T> trial, HostView<const T> image, HostView<T> best, HostView<T> bestImage,
              HostView<T> state, AscentRule<T> rule, void* scratch) {
  double largest = 0;
  forLaneGroups<T>(trial.cols, scratch, [&](LaneGroup<T> group) {
    Vector<T>*trials = group.gather(trial), *bests = group.gather(best), *images = group.gather(bestImage),
    *states = group.gather(state);
    const Vector<T> changes =
        ascentStep<VectorMath<T>>(trials, group.gather(image), bests, images, states, trial.rows, rule);
    group.scatter(trials, trial);
    group.scatter(bests, best);
    group.scatter(images, bestImage);
    group.scatter(states, state);
    raiseToLanes<T>(largest, changes, group.count);
  });
  return largest;
}

template <class T>
double extrapolate(HostView<T> guess, HostView<const T> image, HostView<T> lastImage,
                   HostView<T> lastResidual, SecantRule<T> rule, void* scratch) {
  double largest = 0;
  forLaneGroups<T>(guess.cols, scratch, [&](LaneGroup<T> group) {
    Vector<T>* guesses = group.gather(guess);
    Vector<T>* images = group.gather(rule.useHistory ? lastImage : image);
    Vector<T>* residuals = group.gather(rule.useHistory ? lastResidual : image);
    const Vector<T> changes =
        secantStep<VectorMath<T>>(guesses, group.gather(image), images, residuals, guess.rows, rule);
    group.scatter(guesses, guess);
    group.scatter(images, lastImage);
    group.scatter(residuals, lastResidual);
    raiseToLanes<T>(largest, changes, group.count);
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
