// Each matrix is built from the factors that a back end should find in it.
#include <numbers>
#include <numeric>

#include "harness.h"

namespace pca::test {
namespace {

constexpr Index kOrders[] = {1, 2, 7, 33, 130};
constexpr Index kTriangleOrders[] = {1, 2, 7, 33, 130, 421};
constexpr double kTolerance = 1e-12;

// By Gram-Schmidt, twice over.
HostMatrix orthonormalRows(Index rows, Index cols) {
  HostMatrix q = randomMatrix(rows, cols);
  const auto dot = [&](Index a, Index b) { return std::inner_product(q[a], q[a] + cols, q[b], 0.0); };
  for (Index i = 0; i < rows; ++i) {
    for (Index step = 0; step < 2 * i; ++step) {
      const double overlap = dot(i, step % i);
      for (Index j = 0; j < cols; ++j) q[i][j] -= overlap * q[step % i][j];
    }
    const double length = std::sqrt(dot(i, i));
    for (double& value : q.row(i)) value /= length;
  }
  return q;
}

HostMatrix fallingValues(Index count) {
  return tabulate(1, count, [&](Index, Index j) { return 1 - 0.9 * j / count; });
}

// left' * diag(values) * right.
HostMatrix compose(const HostMatrix& left, const HostMatrix& values, const HostMatrix& right) {
  return product(tabulate(left.cols, left.rows, [&](Index i, Index j) { return left[j][i] * values[0][j]; }),
                 right);
}

HostMatrix corner(const HostMatrix& a, Index rows, Index cols) {
  return tabulate(rows, cols, [&](Index i, Index j) { return a[i][j]; });
}

void expectRowsUpToSign(const char* what, const HostMatrix& found, const HostMatrix& expected) {
  HostMatrix aligned = found;
  for (Index i = 0; i < found.rows; ++i) {
    if (std::inner_product(found[i], found[i] + found.cols, expected[i], 0.0) >= 0) continue;
    for (double& value : aligned.row(i)) value = -value;
  }
  expectClose(what, aligned, corner(expected, found.rows, found.cols), kTolerance);
}

// Well conditioned, with a positive diagonal.
HostMatrix randomTriangle(Index order) {
  const HostMatrix a = randomMatrix(order, order);
  return withLowerTriangle(
      tabulate(order, order, [&](Index i, Index j) { return i == j ? 2 + a[i][j] : a[i][j] / order; }), 0);
}

void topEigen(Backend& backend) {
  for (const Index order : kOrders) {
    const HostMatrix basis = orthonormalRows(order, order);
    HostMatrix spectrum = fallingValues(order);
    // The largest values are wanted, not the largest in size.
    if (order > 2) spectrum[0][order - 1] = -2;
    const HostMatrix a = withLowerTriangle(compose(basis, spectrum, basis), kNaN);
    for (const Index count : {Index{1}, (order + 1) / 2, order}) {
      describe(count, " of order ", order);
      HostMatrix values(1, count);
      const Framed kept(backend, a), vectors(backend, count, order);
      backend.topEigen(kept, values.row(0), vectors, 0);
      expectClose("values", values, corner(spectrum, 1, count), kTolerance);
      expectRowsUpToSign("vectors", vectors.read(), basis);
      expectEqual("the matrix", withLowerTriangle(kept.read(), 0), withLowerTriangle(a, 0));
    }
  }
}

// Where values tie the vectors are not unique, so the pairs are held to their definition.
void expectEigenpairs(Backend& backend, const HostMatrix& a, const HostMatrix& spectrum, double scale = 1) {
  const Index order = a.rows;
  const HostMatrix scaled = tabulate(order, order, [&](Index i, Index j) { return a[i][j] * scale; });
  for (const Index count : {order / 9, order}) {
    HostMatrix values(1, count);
    const Framed found(backend, count, order);
    backend.topEigen(Framed(backend, withLowerTriangle(scaled, kNaN)), values.row(0), found, 0);
    for (double& value : values.values) value /= scale;
    const HostMatrix vectors = found.read();
    expectClose("values", values, corner(spectrum, 1, count), 5e-14);
    expectClose("orthonormal vectors", gram(transposed(vectors)), identity(count), 5e-14);
    expectClose("a times the vectors", product(vectors, a),
                tabulate(count, order, [&](Index i, Index j) { return values[0][i] * vectors[i][j]; }),
                5e-14);
  }
}

void awkwardSpectra(Backend& backend) {
  const std::pair<const char*, double (*)(double)> spectra[] = {
      {"zero", [](double) { return 0.0; }},
      {"all equal", [](double) { return 1.0; }},
      {"five repeated values", [](double t) { return 1 - std::floor(5 * t) / 5; }},
      {"tight clusters", [](double t) { return 1 - std::floor(3 * t) / 2 - 1e-12 * t; }},
      {"nearly equal", [](double t) { return 1 - 1e-7 * t; }},
      {"rank one", [](double t) { return t == 0 ? 1.0 : 0; }},
      {"a third of the rank", [](double t) { return std::max(0.0, 1 - 3 * t); }},
      {"geometric", [](double t) { return std::pow(1e-20, t); }}};
  for (const Index order : {16, 35, 97}) {
    const HostMatrix basis = orthonormalRows(order, order);
    for (const auto& [name, value] : spectra) {
      const HostMatrix spectrum = tabulate(1, order, [&](Index, Index j) { return value(1.0 * j / order); });
      for (const double scale : {1.0, 0x1p-900, 0x1p900}) {
        describe(name, " of order ", order, ", times ", scale);
        expectEigenpairs(backend, compose(basis, spectrum, basis), spectrum, scale);
      }
    }
  }
}

void structuredEigen(Backend& backend) {
  // Large enough for several threads to chase bulges at once.
  constexpr Index order = 330;
  // Uncoupled or barely coupled copies of the second difference, whose values are known.
  for (const auto& [size, glue] : {std::pair{order, 0.0}, {33, 0.0}, {10, 1e-14}, {1, 1e-200}}) {
    describe("second differences of order ", size, ", coupled by ", glue);
    const HostMatrix a = tabulate(order, order, [&](Index i, Index j) {
      return i == j ? 0.5 : std::abs(i - j) > 1 ? 0 : i / size == j / size ? -0.25 : glue;
    });
    expectEigenpairs(backend, a, tabulate(1, order, [&](Index, Index j) {
                       return 0.5 + 0.5 * std::cos(std::numbers::pi * (j * size / order + 1) / (size + 1));
                     }));
  }
  // Rotations as small as the ratios of the values give entries that fall along the diagonal, or rise.
  for (const bool rising : {false, true}) {
    describe("graded, rising ", rising);
    const HostMatrix spectrum = tabulate(1, order, [](Index, Index j) { return std::pow(0.5, j); });
    HostMatrix basis =
        tabulate(order, order, [&](Index i, Index j) { return j == (rising ? order - 1 - i : i); });
    for (Index i = 0; i < order; ++i) {
      for (Index other = i + 1; other < std::min(order, i + 50); ++other) {
        const double sine = std::pow(0.7, other - i), cosine = std::sqrt(1 - sine * sine);
        for (Index j = 0; j < order; ++j) {
          const double x = basis[i][j], y = basis[other][j];
          basis[i][j] = cosine * x + sine * y;
          basis[other][j] = cosine * y - sine * x;
        }
      }
    }
    expectEigenpairs(backend, compose(basis, spectrum, basis), spectrum);
  }
  describe("dense");
  const HostMatrix basis = orthonormalRows(order, order), a = compose(basis, fallingValues(order), basis);
  expectEigenpairs(backend, a, fallingValues(order));
  const auto vectors = [&] {
    HostMatrix values(1, order);
    const Framed found(backend, order, order);
    backend.topEigen(Framed(backend, a), values.row(0), found, 0);
    return found.read();
  };
  expectEqual("the same bits again", vectors(), vectors());
}

// The last spectrum looks ordinary until its last value is found, so the solver has to start again.
void eigenWithinTolerance(Backend& backend) {
  constexpr Index order = 531, count = 120;
  constexpr double tolerance = 5e-6;
  const std::pair<const char*, double (*)(Index)> spectra[] = {
      {"flat", [](Index) { return 1.0; }},
      {"a power law", [](Index j) { return std::pow(j + 1.0, -1.4); }},
      {"a steep fall", [](Index j) { return std::pow(0.9, j); }},
      {"a rank just below the count", [](Index j) { return j < count - 2 ? 1 : 1e-7; }}};
  const HostMatrix basis = orthonormalRows(order, order);
  for (const auto& [name, value] : spectra) {
    describe(name);
    const HostMatrix spectrum = tabulate(1, order, [&](Index, Index j) { return value(j); });
    const HostMatrix a = compose(basis, spectrum, basis);
    HostMatrix values(1, count);
    const Framed kept(backend, withLowerTriangle(a, kNaN)), found(backend, count, order);
    backend.topEigen(kept, values.row(0), found, tolerance);
    const HostMatrix vectors = found.read();
    const double allowed = tolerance * value(count - 1) + 5e-14;
    expectClose("values", values, corner(spectrum, 1, count), allowed);
    expectClose("orthonormal vectors", gram(transposed(vectors)), identity(count), 5e-14);
    expectClose("a times the vectors", product(vectors, a),
                tabulate(count, order, [&](Index i, Index j) { return values[0][i] * vectors[i][j]; }),
                allowed);
    expectEqual("the matrix", withLowerTriangle(kept.read(), 0), withLowerTriangle(a, 0));
  }
}

void cholesky(Backend& backend) {
  for (const Index order : kTriangleOrders) {
    describe("order ", order);
    const HostMatrix r = randomTriangle(order);
    const HostMatrix a = withLowerTriangle(gram(r), kNaN);
    const Framed factor(backend, a);
    expect(backend.cholesky(factor), "a positive definite matrix to factor");
    expectClose("R", withLowerTriangle(factor.read(), 0), r, kTolerance);
    for (const double bad : {-1.0, kNaN}) {
      HostMatrix spoiled = a;
      spoiled[order / 2][order / 2] = bad;
      expect(!backend.cholesky(Framed(backend, spoiled)), text("a diagonal with ", bad, " to be refused"));
    }
  }
}

void solveTransposed(Backend& backend) {
  for (const Index order : kTriangleOrders) {
    for (const Index cols : {1, 5, 210}) {
      describe(order, " x ", cols);
      const HostMatrix r = randomTriangle(order), x = randomMatrix(order, cols);
      const Framed b(backend, product(transposed(r), x));
      backend.solveTransposed(Framed(backend, withLowerTriangle(r, kNaN)), b);
      expectClose("the solution", b.read(), x, kTolerance);
    }
  }
}

void pivotedCholesky(Backend& backend) {
  for (const Index order : kOrders) {
    for (const Index rank : {Index{0}, order / 2, order}) {
      describe("rank ", rank, " of order ", order);
      const HostMatrix basis = orthonormalRows(rank, order), a = compose(basis, fallingValues(rank), basis);
      HostMatrix root = filled(order, order, kNaN);
      const Index found =
          backend.pivotedCholesky(Framed(backend, withLowerTriangle(a, kNaN)), 1e-10, root.view());
      expect(found == rank, text("that rank, not ", found));
      expectClose("root' * root", gram(root), a, kTolerance);
      expect(std::all_of(root[rank], root[order], [](double x) { return x == 0; }),
             "zero rows from the rank on");
    }
  }
}

void qrTriangle(Backend& backend) {
  for (const auto [rows, cols] : {Shape{1, 1}, {9, 1}, {7, 7}, {40, 33}, {3001, 6}, {260, 130}}) {
    describe(rows, " x ", cols);
    const HostMatrix expected = randomTriangle(cols);
    const Framed r(backend, cols, cols);
    backend.qrTriangle(Framed(backend, product(transposed(orthonormalRows(cols, rows)), expected)), r);
    const HostMatrix found = r.read();
    expectRowsUpToSign("R", found, expected);
    expectEqual("R with zeros below", found, withLowerTriangle(found, 0));
  }
}

void rightSingular(Backend& backend) {
  for (const auto [rows, cols] :
       {Shape{1, 1}, {1, 9}, {9, 1}, {7, 7}, {12, 45}, {45, 12}, {110, 140}, {140, 110}}) {
    const Index count = std::min(rows, cols);
    const HostMatrix spectrum = fallingValues(count), right = orthonormalRows(count, cols);
    const HostMatrix a = compose(orthonormalRows(count, rows), spectrum, right);
    for (const bool graded : {false, true}) {
      describe(rows, " x ", cols, ", graded ", graded);
      HostMatrix values(1, count);
      const Framed destroyed(backend, a), vectors(backend, count, cols);
      backend.rightSingular(destroyed, graded, values.row(0), vectors);
      expectClose("values", values, spectrum, kTolerance);
      expectRowsUpToSign("vectors", vectors.read(), right);
      destroyed.read();
    }
  }
}

// Orthogonal columns have their lengths as singular values.
void gradedSingular(Backend& backend) {
  for (const auto [rows, cols] : {Shape{12, 12}, {90, 30}, {200, 110}}) {
    describe(rows, " x ", cols);
    const HostMatrix lengths =
        tabulate(1, cols, [&](Index, Index j) { return std::pow(1e-14, 1.0 * j / cols); });
    HostMatrix values(1, cols);
    backend.rightSingular(Framed(backend, compose(orthonormalRows(cols, rows), lengths, identity(cols))),
                          true, values.row(0), Framed(backend, cols, cols));
    expectClose("values", values, lengths, kTolerance, 0);
  }
}

}  // namespace

std::vector<Case> factorisationCases() {
  return {{"topEigen", topEigen},
          {"topEigen, awkward spectra", awkwardSpectra},
          {"topEigen, structured matrices", structuredEigen},
          {"topEigen, within a tolerance", eigenWithinTolerance},
          {"cholesky", cholesky},
          {"solveTransposed", solveTransposed},
          {"pivotedCholesky", pivotedCholesky},
          {"qrTriangle", qrTriangle},
          {"rightSingular", rightSingular},
          {"rightSingular, graded", gradedSingular}};
}

}  // namespace pca::test
