#include "harness.h"

namespace pca::test {
namespace {

constexpr Element kNumbers[] = {Element::float64, Element::float32};
// Long sums into few cells, and enough cells for a triangle alone to be worth forming.
constexpr Shape kGramShapes[] = {{1, 1},     {1, 9},    {40, 1},   {33, 17},  {5000, 5},
                                 {4096, 70}, {50, 200}, {4, 1100}, {301, 317}};

// The error that a sum of `terms` products of numbers up to 1 can be expected to stay under.
template <class T>
double sumTolerance(Index terms) {
  return 8 * kEpsilon<T> * (1 + std::sqrt(terms));
}

template <class T>
void gemm(Backend& backend) {
  struct Sizes {
    Index m, n, depth;
  };
  constexpr Sizes sizes[] = {{1, 1, 1},    {1, 40, 3},    {40, 1, 3},  {5, 7, 1},
                             {3, 130, 6},  {130, 3, 45},  {17, 33, 9}, {70, 66, 65},
                             {6, 9, 4096}, {3, 70, 5003}, {1, 1, 2100}};
  for (const auto [m, n, depth] : sizes) {
    const HostMatrix a = randomMatrix<T>(m, depth), b = randomMatrix<T>(depth, n), c = randomMatrix<T>(m, n);
    const HostMatrix ab = product(a, b);
    for (const auto& [ta, tb] : {std::pair{no, no}, {yes, no}, {no, yes}}) {
      const Framed<T> left(backend, ta == yes ? transposed(a) : a),
          right(backend, tb == yes ? transposed(b) : b);
      for (const auto& [alpha, beta] : {std::pair<T, T>{1, 0}, {1, 1}, {-0.5, 0}, {0.75, -2}}) {
        describe(m, " x ", depth, " x ", n, ", transposed ", ta == yes, tb == yes, ", alpha ", alpha,
                 ", beta ", beta);
        const Framed<T> out(backend, beta == 0 ? filled(m, n, kNaN) : c);
        backend.in<T>().gemm(ta, tb, alpha, left, right, beta, out);
        expectClose("c", out.read(),
                    tabulate(m, n, [&](Index i, Index j) { return alpha * ab[i][j] + beta * c[i][j]; }),
                    sumTolerance<T>(depth), std::sqrt(depth));
      }
    }
  }
}

template <class T>
void rowGram(Backend& backend) {
  for (const auto [depth, order] : kGramShapes) {
    describe(order, " x ", depth);
    const HostMatrix a = randomMatrix<T>(depth, order);
    const Framed c(backend, order, order);
    backend.in<T>().rowGram(Framed<T>(backend, transposed(a)), c);
    expectClose("c", withLowerTriangle(c.read(), 0), withLowerTriangle(gram(a), 0), sumTolerance<T>(depth),
                std::sqrt(depth));
  }
}

template <class T>
void accumulate(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    describe(rows, " x ", cols);
    const HostMatrix part = randomMatrix<T>(rows, cols), start = randomMatrix(rows, cols);
    const Framed total(backend, start);
    backend.in<T>().accumulate(Framed<T>(backend, part), total);
    expectEqual("total", total.read(),
                tabulate(rows, cols, [&](Index i, Index j) { return start[i][j] + part[i][j]; }));
  }
}

template <class T>
void roundAndCombine(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    describe(rows, " x ", cols);
    const HostMatrix x = randomMatrix<T>(rows, cols), exact = randomMatrix(rows, cols);
    const HostMatrix by = randomMatrix<T>(2, rows);
    const Framed<T> y(backend, HostMatrix(rows, cols));
    backend.in<T>().round(Framed(backend, exact), y);
    const HostMatrix rounded =
        tabulate(rows, cols, [&](Index i, Index j) { return double{static_cast<T>(exact[i][j])}; });
    expectEqual("rounded", y.read(), rounded);
    backend.in<T>().combineRows(by.row(0), Framed<T>(backend, x), by.row(1), y);
    expectClose(
        "combined", y.read(),
        tabulate(rows, cols, [&](Index i, Index j) { return by[0][i] * x[i][j] + by[1][i] * rounded[i][j]; }),
        4 * std::numeric_limits<T>::epsilon());
  }
}

// Rows far from the origin, so that centring in any other order or precision loses digits.
struct OffsetRows {
  OffsetRows(Index rows, Index cols, Element element) : lists(randomMatrix(3, cols, 0.25, 0.5)) {
    const double far = element == Element::float64 ? 1e9 : 1e3;
    x = element == Element::float64 ? randomMatrix(rows, cols, far, far + 2)
                                    : randomMatrix<float>(rows, cols, far, far + 2);
    std::copy_n(x[0], cols, lists[0]);
    centred = tabulate(
        rows, cols, [&](Index i, Index j) { return ((x[i][j] - lists[0][j]) - lists[1][j]) * lists[2][j]; });
    describe(rows, " x ", cols, " of ", sizeOf(element), " bytes");
  }
  Centring centring() const { return {lists.row(0), lists.row(1), lists.row(2)}; }

  HostMatrix lists, x, centred;
};

template <class T>
void centre(Backend& backend) {
  const auto check = [&](Index rows, Index cols, Element element) {
    const OffsetRows data(rows, cols, element);
    const Framed<T> out(backend, rows, cols);
    const Input x(backend, data.x, element);
    backend.in<T>().centre(x, data.centring(), out);
    expectClose("out", out.read(), data.centred, kEpsilon<T>, 0);
  };
  for (const auto [rows, cols] : kShapes) {
    for (const Element element : kNumbers) check(rows, cols, element);
  }
  // Enough cells for a thread to take several.
  if (backend.hasRoomFor(32 << 20)) check(1031, 1021, Element::float32);
}

template <class T>
void addScatter(Backend& backend) {
  constexpr Precision precision = std::is_same_v<T, float> ? Precision::float32 : Precision::float64;
  for (const auto [rows, cols] : kGramShapes) {
    for (const Element element : kNumbers) {
      const OffsetRows data(rows, cols, element);
      const HostMatrix start = randomMatrix(cols, cols), added = gram(data.centred);
      const Framed scatter(backend, withLowerTriangle(start, kNaN));
      const Input x(backend, data.x, element);
      backend.addScatter(x, data.centring(), precision, scatter);
      const HostMatrix expected =
          tabulate(cols, cols, [&](Index i, Index j) { return start[i][j] + added[i][j]; });
      expectClose("scatter", withLowerTriangle(scatter.read(), 0), withLowerTriangle(expected, 0),
                  sumTolerance<T>(rows), std::sqrt(rows));
    }
  }
}

// Whole numbers on a mean that is not one, in columns of every width up to a byte's.
void addExactScatter(Backend& backend) {
  for (const auto [rows, cols] : kGramShapes) {
    describe(rows, " x ", cols);
    const HostMatrix noise = randomMatrix(rows, cols, 0, 1), lists = randomMatrix(3, cols, 0.5, 2);
    const HostMatrix x =
        tabulate(rows, cols, [&](Index i, Index j) { return std::floor(noise[i][j] * (2 << j % 8)); });
    const HostMatrix centred = tabulate(
        rows, cols, [&](Index i, Index j) { return ((x[i][j] - lists[0][j]) - lists[1][j]) * lists[2][j]; });
    for (const bool hasFraction : {false, true}) {
      HostMatrix cells = x, expected = centred;
      if (hasFraction) {
        cells[rows - 1][cols - 1] += 0.25;
        expected[rows - 1][cols - 1] += 0.25 * lists[2][cols - 1];
      }
      const Framed scatter(backend, filled(cols, cols, 0));
      const Index taken = backend.addIntegerScatter(Input(backend, cells, Element::float32),
                                                    {lists.row(0), lists.row(1), lists.row(2)}, {}, scatter);
      if (backend.capabilities().sharesHostMemory)
        expect((taken == rows) != hasFraction, "whole rows as integers");
      expectClose("scatter", withLowerTriangle(scatter.read(), 0), withLowerTriangle(gram(expected), 0),
                  sumTolerance<double>(rows), 255 * std::sqrt(rows));
    }
  }
}

// Cells of two values are the hard case, as rounding to the nearest would move all of one kind alike.
void addRoundedScatter(Backend& backend) {
  for (const auto [rows, cols] : kGramShapes) {
    for (const double mostStep : {1e-3, 1e-12}) {
      describe(rows, " x ", cols, ", steps of at most ", mostStep);
      const HostMatrix noise = randomMatrix(rows, cols), lists = randomMatrix(3, cols, 0.5, 1);
      const HostMatrix x =
          tabulate(rows, cols, [&](Index i, Index j) { return noise[i][j] > 0 ? 1000.3f : 1001.1f; });
      const std::vector<double> origin(cols, 1000.0), mostSteps(cols, mostStep);
      const HostMatrix expected = gram(tabulate(
          rows, cols, [&](Index i, Index j) { return ((x[i][j] - 1000) - lists[1][j]) * lists[2][j]; }));
      std::vector<double> steps(cols);
      const Framed scatter(backend, filled(cols, cols, 0));
      const Index taken =
          backend.addIntegerScatter(Input(backend, x, Element::float32), {origin, lists.row(1), lists.row(2)},
                                    {mostSteps, 7, steps}, scatter);
      if (backend.capabilities().sharesHostMemory)
        expect(taken == (mostStep == 1e-3 ? rows : 0), "the rows that fit");
      expect(std::ranges::max(steps) <= mostStep, "no step above its limit");
      const HostMatrix found = scatter.read();
      for (Index i = 0; i < cols; ++i) {
        for (Index j = i; j < cols; ++j) {
          // A rounding error's deviation is at most half a step.
          const double deviation =
              (steps[i] * std::sqrt(expected[j][j]) + steps[j] * std::sqrt(expected[i][i])) / 2;
          expect(std::abs(found[i][j] - expected[i][j]) <= 5 * deviation + 1e-12 * rows,
                 "the error of independent cells");
        }
      }
    }
  }
}

template <class T>
void restore(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    for (const Element element : kNumbers) {
      describe(rows, " x ", cols, " into ", sizeOf(element), " bytes");
      const HostMatrix a = randomMatrix<T>(rows, cols), lists = randomMatrix(2, cols);
      const Allocation out(backend, rows * cols * sizeOf(element));
      backend.in<T>().restore(Framed<T>(backend, a), lists.row(0), lists.row(1),
                              {out.address(), element, rows, cols});
      expectClose("out", readRows(backend, {out.address(), element, rows, cols}),
                  tabulate(rows, cols, [&](Index i, Index j) { return a[i][j] * lists[0][j] + lists[1][j]; }),
                  element == Element::float64 ? 2 * kEpsilon<double> : kEpsilon<float>);
    }
  }
}

template <class T>
void project(Backend& backend) {
  struct Sizes {
    Index rows, inputs, outputs;
  };
  // Around the strips, chunks and panels, with few weights and with more than a cache holds.
  constexpr Sizes sizes[] = {{1, 1, 1},     {3, 2, 37},    {11, 17, 3},  {19, 256, 8},   {9, 257, 9},
                             {23, 600, 50}, {16, 130, 64}, {7, 33, 111}, {27, 700, 100}, {530, 5, 2}};
  for (const auto [rows, inputs, outputs] : sizes) {
    const HostMatrix weights = randomMatrix<T>(outputs, inputs), lists = randomMatrix(2, outputs);
    const Framed<T> packed(backend, 1, packedWeightsLength(outputs, inputs));
    backend.in<T>().packWeights(Framed<T>(backend, weights), packed);
    // Reading checks that nothing around it was written.
    packed.read();
    for (const Element element : kNumbers) {
      const OffsetRows data(rows, inputs, element);
      const auto origin = data.lists.row(0), factor = data.lists.row(2);
      const HostMatrix sums = product(
          tabulate(rows, inputs, [&](Index i, Index j) { return (data.x[i][j] - origin[j]) * factor[j]; }),
          transposed(weights));
      const HostMatrix expected =
          tabulate(rows, outputs, [&](Index i, Index j) { return sums[i][j] * lists[0][j] + lists[1][j]; });
      const auto check = [&]<class Out>(HostArray<Out> out, Element outElement) {
        describe(rows, " x ", inputs, " of ", sizeOf(element), " bytes to ", outputs, " of ", sizeof(Out));
        const Input x(backend, data.x, element);
        backend.in<T>().project(x, {origin, factor, packed, lists.row(0), lists.row(1)},
                                {out.values.data(), outElement, rows, outputs});
        expectClose("out", tabulate(rows, outputs, [&](Index i, Index j) { return out[i][j]; }), expected,
                    sumTolerance<T>(inputs) + kEpsilon<Out>, std::sqrt(inputs));
      };
      check(HostArray<double>(rows, outputs), Element::float64);
      check(HostArray<float>(rows, outputs), Element::float32);
    }
  }
}

void columnSums(Backend& backend) {
  std::vector<Shape> shapes(std::begin(kShapes), std::end(kShapes));
  shapes.insert(shapes.end(), {{70'001, 2}, {3000, 70}});
  for (const auto [rows, cols] : shapes) {
    for (const Element element : kNumbers) {
      OffsetRows data(rows, cols, element);
      HostMatrix expected(3, cols), sums = filled(3, cols, kNaN);
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < cols; ++j) {
          const double y = (data.x[i][j] - data.x[0][j]) * data.lists[2][j];
          expected[0][j] += y;
          expected[1][j] += y * y;
          expected[2][j] = std::max(expected[2][j], std::abs(y));
        }
      }
      backend.columnSums(Input(backend, data.x, element), data.lists.row(2), sums.view());
      expectClose("sums", sums, expected, sumTolerance<double>(rows), std::sqrt(rows));

      for (const double bad : {kNaN, std::numeric_limits<double>::infinity()}) {
        data.x[rows - 1][cols / 2] = bad;
        backend.columnSums(Input(backend, data.x, element), data.lists.row(2), sums.view());
        for (Index j = 0; j < cols; ++j)
          expect(std::isfinite(sums[0][j]) == (j != cols / 2), text(bad, " to spoil its column alone"));
      }
    }
  }
}

void scale(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    const HostMatrix a = randomMatrix(rows, cols), byRow = randomMatrix(1, rows),
                     byColumn = randomMatrix(1, cols);
    for (const int sides : {0, 1, 2, 3}) {
      describe(rows, " x ", cols, ", sides ", sides);
      const Framed out(backend, a);
      backend.scale(out, byRow.row(0).first(sides & 1 ? rows : 0),
                    byColumn.row(0).first(sides & 2 ? cols : 0));
      expectEqual("a", out.read(), tabulate(rows, cols, [&](Index i, Index j) {
                    return a[i][j] * (sides & 1 ? byRow[0][i] : 1) * (sides & 2 ? byColumn[0][j] : 1);
                  }));
    }
  }
}

void diagonalAndMirror(Backend& backend) {
  for (const Index order : {1, 2, 9, 33, 270}) {
    describe("order ", order);
    const HostMatrix a = randomMatrix(order, order);
    const Framed out(backend, withLowerTriangle(a, kNaN));
    backend.addToDiagonal(out, 0.375);
    backend.mirror(out);
    expectEqual("a", out.read(), tabulate(order, order, [&](Index i, Index j) {
                  return a[std::min(i, j)][std::max(i, j)] + (i == j ? 0.375 : 0);
                }));
  }
}

template <class T>
void rowSquares(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    describe(rows, " x ", cols);
    const HostMatrix a = randomMatrix<T>(rows, cols);
    const Framed sums(backend, 1, rows);
    HostMatrix expected(1, rows);
    for (Index i = 0; i < rows * cols; ++i) expected[0][i / cols] += a.values[i] * a.values[i];
    backend.in<T>().rowSquares(Framed<T>(backend, a), sums);
    expectClose("sums", sums.read(), expected, sumTolerance<double>(cols));
  }
}

}  // namespace

std::vector<Case> algebraCases() {
  return {{"gemm, float64", gemm<double>},
          {"gemm, float32", gemm<float>},
          {"rowGram, float64", rowGram<double>},
          {"rowGram, float32", rowGram<float>},
          {"accumulate, float64", accumulate<double>},
          {"accumulate, float32", accumulate<float>},
          {"round and combineRows, float64", roundAndCombine<double>},
          {"round and combineRows, float32", roundAndCombine<float>},
          {"centre, float64", centre<double>},
          {"centre, float32", centre<float>},
          {"addScatter, float64", addScatter<double>},
          {"addScatter, float32", addScatter<float>},
          {"addIntegerScatter, exact", addExactScatter},
          {"addIntegerScatter, rounded", addRoundedScatter},
          {"restore, float64", restore<double>},
          {"restore, float32", restore<float>},
          {"packWeights and project, float64", project<double>},
          {"packWeights and project, float32", project<float>},
          {"columnSums", columnSums},
          {"scale", scale},
          {"addToDiagonal and mirror", diagonalAndMirror},
          {"rowSquares, float64", rowSquares<double>},
          {"rowSquares, float32", rowSquares<float>}};
}

}  // namespace pca::test
