#include <numbers>

#include "textbook.h"

namespace pca::test {
namespace {

constexpr Element kCells[] = {Element::binary, Element::float64};

// Orders on both sides of each change of method, the last too large for a block's shared memory.
constexpr Shape kSystems[] = {{1, 1}, {1, 300}, {2, 33},  {3, 7},   {7, 70}, {8, 19},
                              {9, 1}, {9, 450}, {17, 53}, {40, 37}, {160, 3}};

Index packedIndex(Index i, Index j) { return i * (i + 1) / 2 + j; }

HostMatrix randomCells(Index rows, Index cols, Element element) {
  describe(rows, " x ", cols, " cells of ", sizeOf(element), " bytes");
  const HostMatrix values = randomMatrix(rows, cols, 0, 1);
  return tabulate(rows, cols, [&](Index i, Index j) {
    if (generator() % 5 == 0 || i == 1) return kNaN;
    return element == Element::binary ? std::round(values[i][j]) : values[i][j];
  });
}

template <class T>
void centreCells(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    for (const Element element : kCells) {
      const HostMatrix cells = randomCells(rows, cols, element), mean = randomMatrix(1, cols, 0, 1);
      const Framed<T> out(backend, rows, cols);
      const Input input(backend, cells, element);
      backend.latent<T>().centreCells(input, mean.row(0), out);
      expectClose(
          "out", out.read(),
          tabulate(rows, cols,
                   [&](Index i, Index j) { return std::isnan(cells[i][j]) ? 0 : cells[i][j] - mean[0][j]; }),
          kEpsilon<T>);
    }
  }
}

// Fold's hash has no other source, so this asks that ten folds hide each cell once, wherever a tile starts.
void hideFold(Backend& backend) {
  constexpr Index kRows = 70, kCols = 33, kTop = 21;
  for (const Element element : kCells) {
    const HostMatrix cells = randomCells(kRows, kCols, element);
    const Input input(backend, cells, element);
    const DeviceRows all = input;
    const Allocation memory(backend, all.bytes());
    const DeviceOutput out{memory.address(), element, kRows, kCols};
    HostMatrix timesShown(kRows, kCols);
    for (Index index = 0; index < 10; ++index) {
      const Fold fold{index, 7};
      backend.latent64().hideFold(all.rowRange(0, kTop), 0, fold, out.rowRange(0, kTop));
      backend.latent64().hideFold(all.rowRange(kTop, kRows - kTop), kTop * kCols, fold,
                                  out.rowRange(kTop, kRows - kTop));
      // One more than each cell, and 0 where missing.
      const Framed<double> raised(backend, kRows, kCols);
      backend.latent64().centreCells({out.address, element, kRows, kCols}, std::vector(kCols, -1.0), raised);
      const HostMatrix shown = raised.read();
      expectEqual("out", shown, tabulate(kRows, kCols, [&](Index i, Index j) {
                    return fold.has(i * kCols + j) || std::isnan(cells[i][j]) ? 0 : cells[i][j] + 1;
                  }));
      for (Index at = 0; at < kRows * kCols; ++at) timesShown.values[at] += shown.values[at] > 0;
    }
    expectEqual("times shown", timesShown,
                tabulate(kRows, kCols, [&](Index i, Index j) { return std::isnan(cells[i][j]) ? 0 : 9; }));
  }
}

template <class T>
void packProducts(Backend& backend) {
  for (const auto [order, count] : kSystems) {
    describe(count, " of order ", order);
    const HostMatrix v = randomMatrix(order, count);
    HostMatrix expected(packedIndex(order, 0), count);
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0; j <= i; ++j) {
        for (Index c = 0; c < count; ++c)
          expected[packedIndex(i, j)][c] = v[i][c] * v[j][c] * (i == j ? 1 : 2);
      }
    }
    const Framed<T> out(backend, expected.rows, count);
    backend.latent<T>().packProducts(Framed(backend, v), 2, out);
    expectClose("out", out.read(), expected, kEpsilon<T>, 0);
  }
}

template <class T, Index depth>
void logisticWeights(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    for (const Element element : kCells) {
      const HostMatrix cells = randomCells(rows, cols, element), logits = randomLogits<T>(depth, cols);
      // Each row takes one form times a power of two, so that the product is exact.
      const HostMatrix forms =
          tabulate(depth, cols, [&](Index p, Index j) { return T(logits[p][j] * logits[p][j]); });
      const HostMatrix moments = tabulate(
          depth, rows, [&](Index p, Index i) { return p == i % depth ? std::ldexp(1.0, -(i % 5)) : 0; });
      const TippingSites expected(cells, product(transposed(moments), forms));

      const Framed<T> weights(backend, rows, cols), targets(backend, rows, cols);
      const Framed bounds(backend, 1, rows);
      const Input input(backend, cells, element);
      backend.latent<T>().logisticWeights(input, Framed<T>(backend, moments), Framed<T>(backend, forms),
                                          weights, targets, bounds);
      expectClose("weights", weights.read(), expected.weights, 8 * kEpsilon<T>, 0);
      expectClose("targets", targets.read(), expected.targets, kEpsilon<T>);
      expectClose("bounds", bounds.read(), expected.bounds, 32 * kEpsilon<T>);
    }
  }
}

template <class T>
void addLogLikelihood(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    for (const Element element : kCells) {
      const HostMatrix cells = randomCells(rows, cols, element), logits = randomLogits<T>(rows, cols);
      const HostMatrix start = randomMatrix(1, rows);
      const Framed sums(backend, start);
      const Input input(backend, cells, element);
      backend.latent<T>().addLogLikelihood(input, Framed<T>(backend, logits), sums);
      // A term is a difference of two numbers that are as large as its logit.
      expectClose("sums", sums.read(), logLikelihoods(cells, logits, start), 16 * kEpsilon<T>,
                  element == Element::binary ? 1 : 100);
    }
  }
}

template <class T>
void sigmoid(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    describe(rows, " x ", cols);
    const HostMatrix logits = randomLogits<T>(rows, cols);
    const Framed<T> out(backend, logits);
    backend.latent<T>().sigmoid(out);
    expectClose("probabilities", out.read(),
                tabulate(rows, cols, [&](Index i, Index j) { return std::exp(logSigmoid(logits[i][j])); }),
                8 * kEpsilon<T>, 1e-20);
  }
}

// The trapezoid rule, which for these integrands is exact to many more digits than are asked of it.
std::vector<Node> fineNodes() {
  std::vector<Node> nodes;
  for (int i = -32; i <= 32; ++i)
    nodes.push_back(
        {i / 4.0L, std::exp(-i * i / 32.0L) / 4 / std::sqrt(2 * std::numbers::pi_v<long double>)});
  return nodes;
}

// Runs both kernels that integrate over a logit, and compares them with sums over `nodes`.
template <class T>
void expectQuadrature(Backend& backend, const HostMatrix& cells, Element element,
                      const GaussianLogits& logits, const std::vector<Node>& nodes, double tolerance) {
  const QuadratureSites expected(cells, logits, nodes, sizeof(T) == 8 ? 1e-4 : 1e-2);

  const Framed<T> weights(backend, logits.squares), targets(backend, logits.means),
      probabilities(backend, logits.means);
  const Framed bounds(backend, 1, cells.rows);
  const Input input(backend, cells, element);
  backend.latent<T>().expectedSigmoid(probabilities, weights);
  backend.latent<T>().bernoulliSites(input, weights, targets, bounds);
  // Rare probabilities must be right in proportion, down to where the kernels cap the mean.
  expectClose("probabilities", probabilities.read(), expected.probabilities, tolerance + 128 * kEpsilon<T>,
              sizeof(T) == 8 ? 1e-16 : 1e-8);
  // A slope is a difference between nodes, over their distance.
  const double slopeTolerance = tolerance + (sizeof(T) == 8 ? 1e4 : 1e2) * kEpsilon<T>;
  expectClose("weights", weights.read(), expected.weights, slopeTolerance);
  expectClose("targets", targets.read(), expected.targets, slopeTolerance);
  expectClose("bounds", bounds.read(), expected.bounds, tolerance + 32 * kEpsilon<T>, 4);
}

template <class T>
void bernoulliSites(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    for (const Element element : kCells) {
      const HostMatrix cells = randomCells(rows, cols, element);
      expectQuadrature<T>(backend, cells, element, {rows, cols, 7, 3}, nineNodes(), 0);
    }
  }
  for (const Element element : kCells) {
    HostMatrix cells = randomCells(23, 1700, element);
    describe("long rows, with ever more gaps");
    for (Index i = 0; i < cells.rows; ++i) {
      for (double& cell : cells.row(i)) cell = generator() % (1 + i * i) == 0 ? cell : kNaN;
    }
    expectQuadrature<T>(backend, cells, element, {23, 1700, 7, 3}, nineNodes(), 0);
  }
  for (const Element element : kCells) {
    const HostMatrix cells = randomCells(41, 67, element);
    describe("the largest logits that the rule is kept for");
    const double largestMean = sizeof(T) == 8 ? 300 : 40, largestDeviation = sizeof(T) == 8 ? 32 : 12;
    expectQuadrature<T>(backend, cells, element, {41, 67, largestMean, largestDeviation}, nineNodes(), 0);
    describe("means past any exponential's range");
    GaussianLogits huge(41, 67, 3, 4);
    for (Index at = 0; at < 41 * 67; ++at) {
      const double mean = 1024 * std::round(huge.means.values[at]),
                   deviation = std::round(huge.deviations.values[at]);
      huge.means.values[at] = mean;
      huge.deviations.values[at] = deviation;
      huge.squares.values[at] = mean * mean + deviation * deviation;
    }
    expectQuadrature<T>(backend, cells, element, huge, nineNodes(), 0);
    describe("the integral itself, up to a deviation of 1");
    expectQuadrature<T>(backend, cells, element, {41, 67, 9, 1}, fineNodes(), 1e-4);
    describe("the integral itself, up to a deviation of 2");
    expectQuadrature<T>(backend, cells, element, {41, 67, 9, 2}, fineNodes(), 1e-2);
  }
}

// Past the rule's limits, and where rounding has left E[eta^2] below E[eta]^2.
template <class T>
void wildBernoulliSites(Backend& backend) {
  constexpr double kMeans[] = {0, 1e-20, -0.3, 20, -79, 81, -110, 800, -1e6};
  constexpr double kVariances[] = {-1e-3, 0, 1e-30, 1e-7, 360, 400, 1e4, 1e12};
  const Index rows = std::ssize(kMeans), cols = std::ssize(kVariances);
  const HostMatrix means = tabulate(rows, cols, [&](Index i, Index) { return T(kMeans[i]); });
  const HostMatrix squares =
      tabulate(rows, cols, [&](Index i, Index j) { return T(kMeans[i] * kMeans[i] + kVariances[j]); });
  for (const double x : {0, 1}) {
    const Framed<T> weights(backend, squares), targets(backend, means), probabilities(backend, means);
    const Framed bounds(backend, 1, rows);
    const Input input(backend, filled(rows, cols, x), Element::binary);
    backend.latent<T>().expectedSigmoid(probabilities, weights);
    backend.latent<T>().bernoulliSites(input, weights, targets, bounds);
    const HostMatrix p = probabilities.read(), slopes = weights.read(), sites = targets.read(),
                     sums = bounds.read();
    for (Index at = 0; at < rows * cols; ++at) {
      const double mean = means.values[at], sum = sums.values[at / cols];
      describe("cell ", x, ", mean ", mean, ", variance ", kVariances[at % cols]);
      expect(p.values[at] >= 0 && p.values[at] <= 1, "a probability");
      expect((p.values[at] - 0.5) * (mean > 0 ? 1 : -1) > -8 * kEpsilon<T>, "it on the mean's side of 1/2");
      expect(slopes.values[at] >= 0 && slopes.values[at] < 0.2501, "a slope between 0 and 1/4");
      expect(std::isfinite(sites.values[at] + sum), "finite results");
      expect(sum <= cols * logSigmoid(x ? mean : -mean) * (1 - 1e-5), "Jensen's inequality");
    }
  }
}

template <class T>
void gaussianSites(Backend& backend) {
  for (const auto [rows, cols] : kShapes) {
    const GaussianSites expected(randomCells(rows, cols, Element::float64));
    const Framed<T> weights(backend, rows, cols), targets(backend, rows, cols);
    const Framed bounds(backend, 1, rows);
    const Input input(backend, expected.cells, Element::float64);
    backend.latent<T>().gaussianSites(input, Framed(backend, expected.columns), weights, targets, bounds);
    expectEqual("weights", weights.read(), expected.weights);
    expectClose("targets", targets.read(), expected.targets, kEpsilon<T>, 0);
    expectClose("bounds", bounds.read(), expected.bounds, 32 * kEpsilon<double>);
  }
}

template <class T>
void maskedSums(Backend& backend) {
  for (const auto [depth, cols] : kShapes) {
    for (const Index rows : {3, 45, 131}) {
      describe(rows, " x ", depth, " x ", cols);
      // From a column of zeros to one of ones.
      const HostMatrix draws = randomMatrix(depth, cols, 0, 1);
      const HostMatrix mask =
          tabulate(depth, cols, [&](Index p, Index j) { return draws[p][j] < (j + 3) % 5 / 4.0; });
      const HostMatrix a = randomMatrix<T>(rows, depth), start = randomMatrix<T>(rows, cols),
                       sums = product(a, mask);
      const Framed<T> replaced(backend, rows, cols), added(backend, start);
      backend.latent<T>().maskedSums(yes, Framed<T>(backend, a), Framed<T>(backend, transposed(mask)), false,
                                     replaced);
      backend.latent<T>().maskedSums(no, Framed<T>(backend, a), Framed<T>(backend, mask), true, added);
      const HostMatrix found = replaced.read();
      expectClose("sums", found, sums, 2 * kEpsilon<T>, depth);
      expectClose("added sums", added.read(),
                  tabulate(rows, cols, [&](Index i, Index j) { return start[i][j] + sums[i][j]; }),
                  2 * kEpsilon<T>, depth + 1);
      for (Index j = 2; j < cols; j += 5) expect(found[rows - 1][j] == 0, "an empty sum to be exactly 0");
    }
  }
}

// Positive definite matrices with eigenvalues of about 0.1 to 2, packed one to a column.
template <class T>
HostMatrix randomSystems(Index order, Index count) {
  describe(count, " of order ", order);
  HostMatrix packed(packedIndex(order, 0), count);
  for (Index c = 0; c < count; ++c) {
    const HostMatrix square = gram(randomMatrix(order + 2, order));
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0; j <= i; ++j)
        packed[packedIndex(i, j)][c] = T(square[i][j] / order + (i == j ? 0.1 : 0));
    }
  }
  return packed;
}

// Of the leading `order` rows and columns of a packed matrix, plus `ridge` on the diagonal.
struct Inverse {
  Inverse(const HostMatrix& packed, Index column, Index order, double ridge) : rows(order) {
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0; j < order; ++j)
        rows[i].push_back(packed[packedIndex(std::max(i, j), std::min(i, j))][column]);
      rows[i][i] += ridge;
      rows[i].resize(2 * order);
      rows[i][order + i] = 1;
    }
    for (Index p = 0; p < order; ++p) {
      const long double pivot = rows[p][p];
      logDeterminant += std::log(pivot);
      for (long double& value : rows[p]) value /= pivot;
      for (Index i = 0; i < order; ++i) {
        const long double multiple = i == p ? 0 : rows[i][p];
        for (Index j = p; j <= order + p; ++j) rows[i][j] -= multiple * rows[p][j];
      }
    }
  }
  long double operator()(Index i, Index j) const { return rows[i][rows.size() + j]; }

  std::vector<std::vector<long double>> rows;
  long double logDeterminant = 0;
};

template <class T, RowTerm term>
void posterior(Backend& backend) {
  for (const auto [k, count] : kSystems) {
    const HostMatrix sums = randomSystems<T>(k + 1, count), rhs = randomMatrix<T>(k + 1, count);
    const HostMatrix start = randomMatrix(1, count);
    HostMatrix expected(sums.rows, count), expectedBounds = start;
    for (Index c = 0; c < count; ++c) {
      const Inverse covariance(sums, c, k, 1);
      const auto shifted = [&](Index i) { return rhs[i][c] - sums[packedIndex(k, i)][c]; };
      std::vector<long double> mean(k);
      long double bound = rhs[k][c] - sums[packedIndex(k, k)][c] / 2 - covariance.logDeterminant / 2;
      for (Index i = 0; i < k; ++i) {
        for (Index j = 0; j < k; ++j) mean[i] += covariance(i, j) * shifted(j);
        bound += mean[i] * shifted(i) / 2;
      }
      if (term == RowTerm::divergence) {
        // Between Gaussians, it is (trace + |mean|^2 - k - log determinant) / 2.
        bound = (k - covariance.logDeterminant) / 2;
        for (Index i = 0; i < k; ++i) bound -= (covariance(i, i) + mean[i] * mean[i]) / 2;
      }
      mean.push_back(1);
      for (Index i = 0; i <= k; ++i) {
        for (Index j = 0; j <= i; ++j)
          expected[packedIndex(i, j)][c] = mean[i] * mean[j] + (i < k ? covariance(i, j) : 0);
      }
      expectedBounds[0][c] += bound;
    }
    const Framed<T> moments(backend, sums), destroyed(backend, rhs);
    const Framed bounds(backend, start);
    backend.latent<T>().posterior(moments, destroyed, term, bounds);
    expectClose("moments", moments.read(), expected, 32 * kEpsilon<T>);
    expectClose("bounds", bounds.read(), expectedBounds, 32 * kEpsilon<T>, k);
    destroyed.read();
  }
}

void solveColumns(Backend& backend) {
  for (const auto [order, count] : kSystems) {
    HostMatrix systems = randomSystems<double>(order, count);
    const HostMatrix sides = randomMatrix(order, count);
    HostMatrix expected(order, count);
    for (Index c = 0; c < count; ++c) {
      const Inverse inverse(systems, c, order, 0.25);
      for (Index i = 0; i < order * order; ++i)
        expected[i / order][c] += inverse(i / order, i % order) * sides[i % order][c];
    }
    const Framed solutions(backend, sides);
    backend.solveColumns(Framed(backend, systems), 0.25, solutions);
    expectClose("solutions", solutions.read(), expected, 256 * kEpsilon<double>);

    // With no ridge, a zero on the diagonal drops its unknown.
    std::ranges::fill(systems.values, 0);
    for (Index i = 1; i < order; ++i) std::fill_n(systems[packedIndex(i, i)], count, 4);
    const Framed partial(backend, sides);
    backend.solveColumns(Framed(backend, systems), 0, partial);
    expectEqual("a singular system's solutions", partial.read(),
                tabulate(order, count, [&](Index i, Index c) { return i == 0 ? 0 : sides[i][c] / 4; }));
  }
}

// Each column follows its own map x -> target + rate * (x - target), whose fixed point a secant step hits.
template <class T>
void extrapolate(Backend& backend) {
  for (const auto [size, count] : kShapes) {
    describe(count, " of size ", size);
    const HostMatrix target = randomMatrix<T>(size, count, 4, 5), rates = randomMatrix(1, count, 0.3, 0.8);
    const Framed<T> guess(backend, randomMatrix<T>(size, count)), lastImage(backend, size, count),
        lastResidual(backend, size, count);
    for (const bool useHistory : {false, true}) {
      const HostMatrix x = guess.read();
      const HostMatrix image = tabulate(size, count, [&](Index i, Index c) {
        return T(target[i][c] + rates[0][c] * (x[i][c] - target[i][c]));
      });
      double largest = 0;
      for (Index c = 0; c < count; ++c) {
        long double change = 0, scale = 0;
        for (Index i = 0; i < size; ++i) {
          change += std::pow(image[i][c] - x[i][c], 2);
          scale += std::pow(image[i][c], 2);
        }
        largest = std::max<double>(largest, change / scale);
      }
      const double found = backend.latent<T>().extrapolate(guess, Framed<T>(backend, image), lastImage,
                                                           lastResidual, {useHistory, 0});
      expectClose("the largest change", filled(1, 1, found), filled(1, 1, largest), 32 * kEpsilon<T>, 0);
      expectClose("the guess", guess.read(), useHistory ? target : image, useHistory ? 128 * kEpsilon<T> : 0);
      expectEqual("the last image", lastImage.read(), image);
    }
    const HostMatrix settled = guess.read();
    backend.latent<T>().extrapolate(guess, Framed<T>(backend, filled(size, count, 6)), lastImage,
                                    lastResidual, {true, 0.5});
    expectEqual("a settled guess", guess.read(), settled);

    HostMatrix spoiled = target;
    spoiled[0][count / 2] = kNaN;
    expect(std::isnan(backend.latent<T>().extrapolate(guess, Framed<T>(backend, spoiled), lastImage,
                                                      lastResidual, {false, 0})),
           "a NaN to be reported");
  }
}

// Each column climbs -|x - target|^2, by a map that may overshoot so far that plain steps would diverge.
template <class T>
void ascend(Backend& backend) {
  for (const auto [size, count] : kShapes) {
    describe(count, " of size ", size);
    const HostMatrix target = randomMatrix<T>(size, count, 4, 5), rates = randomMatrix(1, count, 0.5, 6);
    const Framed<T> trial(backend, randomMatrix<T>(size, count)), best(backend, filled(size, count, 0)),
        bestImage(backend, filled(size, count, 0));
    HostMatrix state = filled(kAscentRows, count, 0);
    double change = 1;
    for (int step = 0; step < 40 && change != 0; ++step) {
      const HostMatrix x = trial.read();
      for (Index c = 0; c < count; ++c) {
        state[kTrialBound][c] = 0;
        for (Index i = 0; i < size; ++i) state[kTrialBound][c] -= std::pow(x[i][c] - target[i][c], 2);
      }
      const HostMatrix image = tabulate(
          size, count, [&](Index i, Index c) { return x[i][c] + rates[0][c] * (target[i][c] - x[i][c]); });
      const Framed<T> held(backend, state);
      change = backend.latent<T>().ascend(trial, Framed<T>(backend, image), best, bestImage, held,
                                          {step == 0, false, false, T(1e-9), 1});
      const HostMatrix before = std::exchange(state, held.read());
      for (Index c = 0; c < count && step > 0; ++c)
        expect(state[kBestBound][c] >= before[kBestBound][c] * 1.0001 - 1e-4,
               "that the best bound never falls");
    }
    expect(change == 0, "every column to stop");
    expectClose("the result", trial.read(), target, 1e-3);
  }
}

}  // namespace

std::vector<Case> latentCases() {
  return {{"centreCells, float64", centreCells<double>},
          {"centreCells, float32", centreCells<float>},
          {"hideFold", hideFold},
          {"packProducts, float64", packProducts<double>},
          {"packProducts, float32", packProducts<float>},
          {"logisticWeights of one component, float64", logisticWeights<double, 3>},
          {"logisticWeights of one component, float32", logisticWeights<float, 3>},
          {"logisticWeights of two components, float64", logisticWeights<double, 6>},
          {"logisticWeights of two components, float32", logisticWeights<float, 6>},
          {"logisticWeights of four components, float64", logisticWeights<double, 15>},
          {"logisticWeights of four components, float32", logisticWeights<float, 15>},
          {"addLogLikelihood, float64", addLogLikelihood<double>},
          {"addLogLikelihood, float32", addLogLikelihood<float>},
          {"sigmoid, float64", sigmoid<double>},
          {"sigmoid, float32", sigmoid<float>},
          {"bernoulliSites and expectedSigmoid, float64", bernoulliSites<double>},
          {"bernoulliSites and expectedSigmoid, float32", bernoulliSites<float>},
          {"bernoulliSites on wild logits, float64", wildBernoulliSites<double>},
          {"bernoulliSites on wild logits, float32", wildBernoulliSites<float>},
          {"gaussianSites, float64", gaussianSites<double>},
          {"gaussianSites, float32", gaussianSites<float>},
          {"maskedSums, float64", maskedSums<double>},
          {"maskedSums, float32", maskedSums<float>},
          {"posterior with its evidence, float64", posterior<double, RowTerm::evidence>},
          {"posterior with its evidence, float32", posterior<float, RowTerm::evidence>},
          {"posterior with its divergence, float64", posterior<double, RowTerm::divergence>},
          {"posterior with its divergence, float32", posterior<float, RowTerm::divergence>},
          {"extrapolate, float64", extrapolate<double>},
          {"extrapolate, float32", extrapolate<float>},
          {"ascend, float64", ascend<double>},
          {"ascend, float32", ascend<float>},
          {"solveColumns", solveColumns}};
}

}  // namespace pca::test
