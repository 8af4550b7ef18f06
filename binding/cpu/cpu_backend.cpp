#include "cpu/cpu_backend.h"

#include <cstring>

#include "cpu/cpu_operations.h"
#include "cpu/factorisations.h"
#include "cpu/integer_scatter.h"
#include "cpu/lapack.h"
#include "cpu/sparse_operations.h"
#include "platform/aligned_memory.h"

namespace pca::cpu {
namespace {

class Borrowed final : public Staged {
 public:
  explicit Borrowed(HostRows x) : x_(x) {}
  DeviceRows rows() override { return {x_.address, x_.element, x_.rows, x_.cols}; }

 private:
  HostRows x_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Team team) : team_(team) {}

  Capabilities capabilities() const override {
    return {
        .sharesHostMemory = true, .isAsynchronous = false, .hasFastIntegers = kernels().integers.areFast()};
  }

  void* allocate(Index bytes) override { return allocateHost(bytes); }
  void release(void* address, Index bytes) noexcept override { releaseHost(address, bytes); }
  void expectToFill(void* address, Index bytes) noexcept override {
    // A smaller array may lie in malloc's heap, where the advice would outlast it and raise later peaks.
    constexpr Index kLeastMappedBytes = 32 << 20;
    if (bytes > kLeastMappedBytes) platform::preferHugePages(address, bytes);
  }
  bool hasRoomFor(Index) override { return true; }
  std::unique_ptr<Staged> stage(HostRows x) override { return std::make_unique<Borrowed>(x); }
  void upload(HostView<const char> from, Bytes to) override { copyBytes(from, onHost(to)); }
  void downloadAll(std::span<const Download> downloads) override {
    for (const auto& [from, to] : downloads) copyBytes(onHost(from), to);
  }
  void copy(DeviceView<const char> from, Bytes to) override { copyBytes(onHost(from), onHost(to)); }
  void zero(Bytes to) override {
    team_.overRows(to.rows, to.cols / 16.0, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) std::memset(onHost(to)[i], 0, to.cols);
    });
  }

  // A block is read twice, so it should stay in the last cache; a tile's scratch, in the second.
  Index blockRows(Index rowBytes) const override {
    return std::max<Index>(256, (Index{team_.threads} + 4) * (1 << 20) / rowBytes);
  }
  Index tileRows(Index scratchBytesPerRow) const override {
    constexpr Index kGrain = 16;
    const Index fitting = (384 << 10) / scratchBytesPerRow / kGrain * kGrain;
    // Under 48 rows, the matrices that all tiles share are read too often; only huge rows justify it.
    const Index fewest = std::clamp<Index>((32 << 20) / scratchBytesPerRow, 1, 48);
    return std::clamp<Index>(fitting, fewest, 512);
  }
  int laneCount() const override { return team_.threads; }
  void forLanes(int count, const std::function<void(Backend&, int)>& body) override {
    parallelFor(team_.threads, count, [&](int index) {
      CpuBackend lane({1, team_.cancellation});
      body(lane, index);
    });
  }

  TypedAlgebra<double>& float64() override { return float64_; }
  TypedAlgebra<float>& float32() override { return float32_; }
  SparseAlgebra& sparse() override { return sparse_; }
  LatentKernels<double>& latent64() override { return float64_; }
  LatentKernels<float>& latent32() override { return float32_; }

  void columnSums(DeviceRows x, std::span<const double> factor, HostView<double> sums) override {
    const int parts = team_.worth(static_cast<double>(x.rows) * x.cols);
    const Scratch<double> scratch(3 * parts, x.cols);
    const auto partial = [&](int part) { return scratch.view().rowRange(3 * part, 3); };
    double* origin = scratch.view()[0];
    if (x.element == Element::float32) {
      std::copy_n(static_cast<const float*>(x.address), x.cols, origin);
    } else {
      std::copy_n(static_cast<const double*>(x.address), x.cols, origin);
    }
    const int used = team_.split(x.rows, 64, parts, [&](int part, Index first, Index count) {
      kernels().columnSums(onHost(x).rowRange(first, count), origin, factor.data(),
                           part == 0 ? sums : partial(part));
    });
    for (int part = 1; part < used; ++part) {
      for (Index j = 0; j < x.cols; ++j) {
        sums[0][j] += partial(part)[0][j];
        sums[1][j] += partial(part)[1][j];
        sums[2][j] = std::max(sums[2][j], partial(part)[2][j]);
      }
    }
  }

  void addScatter(DeviceRows x, const Centring& centring, Precision precision, Out scatter) override {
    const auto add = precision == Precision::float32 ? cpu::addScatter<float> : cpu::addScatter<double>;
    add(team_, onHost(x), shiftsOf(centring), onHost(scatter));
  }

  Index addIntegerScatter(DeviceRows x, const Centring& centring, const Rounding& rounding,
                          Out scatter) override {
    return cpu::addIntegerScatter(team_, onHost(x), shiftsOf(centring), rounding, onHost(scatter));
  }

  void scale(Out a, std::span<const double> rowFactors, std::span<const double> colFactors) override {
    team_.overRows(a.rows, a.cols, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        double* row = onHost(a)[i];
        const double factor = rowFactors.empty() ? 1 : rowFactors[i];
        for (Index j = 0; j < a.cols; ++j)
          row[j] = row[j] * factor * (colFactors.empty() ? 1 : colFactors[j]);
      }
    });
  }

  void addToDiagonal(Out a, double value) override {
    for (Index i = 0; i < a.rows; ++i) onHost(a)[i][i] += value;
  }

  void mirror(Out a) override { cpu::mirror(team_, onHost(a), Triangle::upper); }

  void topEigen(Out a, std::span<double> values, Out vectors, double tolerance) override {
    cpu::topEigen(team_, onHost(a), values, onHost(vectors), tolerance);
  }
  bool cholesky(Out a) override { return cpu::cholesky(team_, onHost(a)); }
  void solveTransposed(In r, Out b) override { cpu::solveTransposed(team_, onHost(r), onHost(b)); }
  Index pivotedCholesky(Out a, double tolerance, HostView<double> root) override {
    return cpu::pivotedCholesky(onHost(a), tolerance, root);
  }
  void qrTriangle(Out a, Out r) override { cpu::qrTriangle(team_, onHost(a), onHost(r)); }
  void rightSingular(Out a, bool graded, std::span<double> values, Out vectors) override {
    cpu::rightSingular(onHost(a), graded, values, onHost(vectors));
  }

  void solveColumns(Out systems, double ridge, Out sides) override {
    const int parts = team_.worth(static_cast<double>(systems.rows) * sides.rows * sides.cols / 8);
    team_.split(sides.cols, 8, parts, [&](int, Index first, Index count) {
      kernels().solveColumns(onHost(systems).colRange(first, count), ridge,
                             onHost(sides).colRange(first, count),
                             laneScratch(systems.rows + sides.rows).data());
    });
  }

 private:
  void copyBytes(HostView<const char> from, HostView<char> to) const {
    team_.overRows(from.rows, from.cols / 8.0, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) std::memcpy(to[i], from[i], from.cols);
    });
  }

  const Team team_;
  CpuOperations<double> float64_{team_};
  CpuOperations<float> float32_{team_};
  CpuSparseOperations sparse_{team_};
};

}  // namespace
}  // namespace pca::cpu

std::unique_ptr<pca::Backend> pca::makeCpuBackend(int threads, const Cancellation& cancellation) {
  cpu::confineBlas();
  return std::make_unique<cpu::CpuBackend>(Team{std::clamp(threads, 1, kMostThreads), &cancellation});
}
