// What only a card's back end promises.
#include "harness.h"

namespace pca::test {
namespace {

// Centred cells of which 1% are ones. The many small, equal terms all round the same way in a long sum.
HostMatrix rareOnes(Index rows, Index cols) {
  std::bernoulli_distribution isOne(0.01);
  return tabulate(rows, cols, [&](Index, Index) { return isOne(generator) - 0.01f; });
}

void longSingleSums(Backend& backend) {
  constexpr Index kDepth = 100'003, kOrder = 3;
  constexpr double kTolerance = 1e-5, kDiagonal = 0.01 * kDepth;
  const HostMatrix a = rareOnes(kDepth, kOrder), expected = gram(a);
  const Framed<float> wide(backend, transposed(a)), sums(backend, filled(kOrder, kOrder, 1000));
  backend.float32().gemm(no, yes, -1, wide, wide, 3, sums);
  expectClose("gemm", sums.read(),
              tabulate(kOrder, kOrder, [&](Index i, Index j) { return 3000 - expected[i][j]; }), kTolerance,
              kDiagonal);
  const Framed triangle(backend, kOrder, kOrder);
  backend.float32().rowGram(wide, triangle);
  expectClose("rowGram", withLowerTriangle(triangle.read(), 0), withLowerTriangle(expected, 0), kTolerance,
              kDiagonal);
}

// On a small card, this result's slices are too large to form all at once.
void manySlices(Backend& backend) {
  constexpr Index kRows = 300, kCols = 310, kDepth = 2100;
  // Of rank one and in small integers, so that the product is plain and exact.
  const HostMatrix a = tabulate(kRows, kDepth, [](Index i, Index p) { return (i % 7 + 1) * (p % 5); });
  const HostMatrix b = tabulate(kDepth, kCols, [](Index p, Index j) { return (p % 3) * (j % 11 + 1); });
  double inner = 0;
  for (Index p = 0; p < kDepth; ++p) inner += a[0][p] * b[p][0];
  const Framed<float> c(backend, filled(kRows, kCols, 5));
  backend.float32().gemm(no, no, 2, Framed<float>(backend, a), Framed<float>(backend, b), -3, c);
  expectEqual("c", c.read(), tabulate(kRows, kCols, [&](Index i, Index j) {
                return 2 * inner * (i % 7 + 1) * (j % 11 + 1) - 15;
              }));
}

// Above the order that goes to the host. A device failure would cost the session, and "auto" its card.
void notFinite(Backend& backend) {
  constexpr Index kOrder = 100;
  for (const double bad : {kNaN, std::numeric_limits<double>::infinity()}) {
    describe(bad);
    HostMatrix a = identity(kOrder), values(1, kOrder);
    a[70][90] = bad;
    const Framed out(backend, kOrder, kOrder);
    expectError(Code::numerical, "not finite",
                [&] { backend.topEigen(Framed(backend, a), values.row(0), out, 0); });
    expectError(Code::numerical, "not finite", [&] { backend.qrTriangle(Framed(backend, a), out); });
    expectError(Code::numerical, "not finite",
                [&] { backend.rightSingular(Framed(backend, a), false, values.row(0), out); });
    expect(!backend.cholesky(Framed(backend, a)), "no Cholesky factor");
  }
}

}  // namespace

std::vector<Case> cardCases() {
  return {{"long sums, float32", longSingleSums},
          {"gemm in many slices", manySlices},
          {"factorisations of what is not finite", notFinite}};
}

}  // namespace pca::test
