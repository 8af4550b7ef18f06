#include "runtime/cuda_self_check.h"

#include <cmath>
#include <random>

#include "backend/buffers.h"
#include "backend/formulas.h"

namespace pca {
namespace {

struct Answer {
  const char* name;
  double tolerance;
  std::vector<double> values;
};

template <class T>
constexpr double kTolerance = std::is_same_v<T, double> ? 1e-9 : 1e-3;

// Each column is larger than the last, which keeps the eigenvalues apart.
HostMatrix sample(Index rows, Index cols) {
  std::minstd_rand random(rows);
  HostMatrix x(rows, cols);
  for (Index i = 0; i < rows * cols; ++i) {
    x.values[i] = (static_cast<double>(random()) / random.max() - 0.5) * (1 + i % cols) / cols;
  }
  return x;
}

class SelfCheck {
 public:
  explicit SelfCheck(Backend& backend) : backend_(backend) {
    factorisations();
    illConditionedEigenproblem();
    sparseProducts();
    // One number of components for each of the kernels that solve small systems.
    for (const Index k : {2, 10}) {
      logisticStep<double>(k);
      logisticStep<float>(k);
    }
  }

  std::vector<Answer> answers;

 private:
  template <class T>
  void note(const char* name, const DeviceArray<T>& result, double tolerance = kTolerance<T>) {
    const HostArray<T> host = toHost(backend_, result.view());
    answers.push_back({name, tolerance, {host.values.begin(), host.values.end()}});
  }

  // For results whose rows may come with either sign.
  void noteSizes(const char* name, const DeviceMatrix& result) {
    note(name, result);
    for (double& value : answers.back().values) value = std::abs(value);
  }

  void factorisations() {
    // Large enough to be uploaded in the background and multiplied in slices.
    constexpr Index kRows = 4200, kCols = 9;
    const HostMatrix x = sample(kRows, kCols);
    const auto staged = backend_.stage({x.values.data(), Element::float64, kRows, kCols});
    const std::vector<double> ones(kCols, 1);
    HostMatrix sums(3, kCols);
    backend_.columnSums(staged->rows(), ones, sums.view());
    answers.push_back({"column sums", kTolerance<double>, sums.values});

    const auto scatterIn = [&](Precision precision) {
      DeviceMatrix scatter = zeros<double>(backend_, kCols, kCols);
      backend_.addScatter(staged->rows(), {x.row(0), x.row(1), ones}, precision, scatter);
      backend_.mirror(scatter);
      return scatter;
    };
    note("a single-precision scatter matrix", scatterIn(Precision::float32), kTolerance<float>);
    const DeviceMatrix scatter = scatterIn(Precision::float64);
    note("a scatter matrix", scatter);

    std::vector<double> values(kCols);
    const DeviceMatrix square(backend_, kCols, kCols);
    backend_.topEigen(scatter, values, square, 0);
    answers.push_back({"eigenvalues", kTolerance<double>, values});
    noteSizes("eigenvectors", square);

    const DeviceMatrix few = toDevice(backend_, sample(40, kCols));
    backend_.qrTriangle(few, square);
    noteSizes("a QR factorisation", square);
    const DeviceMatrix vectors(backend_, kCols, kCols);
    backend_.rightSingular(square, false, values, vectors);
    answers.push_back({"singular values", kTolerance<double>, values});
    noteSizes("singular vectors", vectors);

    const DeviceMatrix sides = toDevice(backend_, sample(kCols, 5));
    if (backend_.cholesky(scatter)) backend_.solveTransposed(scatter, sides);
    note("a Cholesky solve", sides);
  }

  // Hilbert's matrix, most of whose values are lost in rounding, at an order that a fit sends to cuSOLVER.
  void illConditionedEigenproblem() {
    constexpr Index kOrder = 100, kWanted = 4;
    HostMatrix hilbert(kOrder, kOrder);
    for (Index i = 0; i < kOrder * kOrder; ++i)
      hilbert.values[i] = 1.0 / static_cast<double>(1 + i / kOrder + i % kOrder);
    std::vector<double> values(kWanted);
    const DeviceMatrix vectors(backend_, kWanted, kOrder);
    backend_.topEigen(toDevice(backend_, hilbert), values, vectors, 0);
    answers.push_back({"the eigenvalues of an ill-conditioned matrix", kTolerance<double>, values});
    noteSizes("the eigenvectors of an ill-conditioned matrix", vectors);
  }

  void sparseProducts() {
    // Row i has every (i + 1)th column from its own on: the first is full, and the last ones are empty.
    constexpr Index kRows = 45, kCols = 37, kWidth = 5;
    std::vector<std::int32_t> starts{0}, columns;
    for (int i = 0; i < kRows; ++i) {
      for (int j = i; j < kCols; j += i + 1) columns.push_back(j);
      starts.push_back(narrow(std::ssize(columns)));
    }
    const auto upload = [&](const std::vector<std::int32_t>& list) {
      DeviceArray<std::int32_t> array(backend_, 1, std::ssize(list));
      backend_.upload(asBytes(HostArray(list).view()), asBytes(array.view()));
      return array;
    };
    const auto startList = upload(starts), columnList = upload(columns);
    const DeviceMatrix values = toDevice(backend_, sample(1, columnList.cols));
    const DeviceCsr a{startList.address, columnList.address, values.address, kRows, kCols, values.cols};

    const DeviceMatrix b = toDevice(backend_, sample(kCols, kWidth)), c(backend_, kRows, kWidth);
    backend_.sparse().sparseProduct(a, b, c);
    note("a sparse product", c);
    backend_.sparse().addTransposedProduct(a, c, b);
    note("a transposed sparse product", b);
  }

  template <class T>
  void logisticStep(Index k) {
    constexpr Index kRows = 45, kCols = 37;
    TypedAlgebra<T>& operations = backend_.in<T>();
    LatentKernels<T>& kernels = backend_.latent<T>();
    std::vector<std::uint8_t> cells;
    for (const double value : sample(kRows, kCols).values)
      cells.push_back(value > 0.3 ? kMissingCell : value > 0);
    const auto staged = backend_.stage({cells.data(), Element::binary, kRows, kCols});

    const HostMatrix loadings = sample(k + 1, kCols);
    const Index packed = packedSize(k + 1);
    const DeviceArray<T> weights(backend_, kRows, kCols);
    const DeviceArray<T> targets(backend_, kRows, kCols), products(backend_, packed, kCols);
    const DeviceArray<T> moments(backend_, packed, kRows), rhs(backend_, k + 1, kRows);
    const DeviceMatrix bounds(backend_, 1, kRows);
    kernels.logisticWeights(staged->rows(), toDevice<T>(backend_, sample(packed, kRows)),
                            toDevice<T>(backend_, sample(packed, kCols)), weights, targets, bounds);
    kernels.packProducts(toDevice(backend_, loadings), 1, products);
    operations.gemm(no, yes, 1, products, weights, 0, moments);
    operations.gemm(no, yes, 1, toDevice<T>(backend_, loadings), targets, 0, rhs);
    kernels.posterior(moments, rhs, RowTerm::evidence, bounds);
    note("posteriors", moments);
    note("lower bounds", bounds, kTolerance<T>);

    kernels.bernoulliSites(staged->rows(), weights, targets, bounds);
    note("expectations of the sigmoid", targets);
    note("expected log-likelihoods", bounds, kTolerance<T>);
  }

  Backend& backend_;
};

bool agree(const Answer& found, const Answer& expected) {
  double size = 0;
  for (const double value : expected.values) size = std::max(size, std::abs(value));
  return std::ranges::equal(found.values, expected.values,
                            [&](double a, double b) { return std::abs(a - b) <= expected.tolerance * size; });
}

}  // namespace

std::string disagreementWithCpu(Backend& card, Backend& cpu) {
  const SelfCheck found(card), expected(cpu);
  for (std::size_t i = 0; i < expected.answers.size(); ++i) {
    if (agree(found.answers[i], expected.answers[i])) continue;
    return text("The GPU failed its self-check: it disagrees with the CPU on ", expected.answers[i].name,
                ". Check the card and its driver, or use device: \"cpu\".");
  }
  return "";
}

}  // namespace pca
