// The symmetric eigenproblem: to a band, to a tridiagonal matrix, and back with the wanted vectors alone.
#include <cmath>
#include <numeric>

#include "cpu/band_reduction.h"
#include "cpu/bulge_chase.h"
#include "cpu/factorisations.h"
#include "cpu/products.h"
#include "cpu/tridiagonal.h"

namespace pca::cpu {
namespace {

// Restores an upper triangle from its mirror image below: a whole copy would take fresh pages.
class KeptTriangle {
 public:
  KeptTriangle(Team team, HostView<double> a) : team_(team), a_(a), strip_(a.rows, kStrip) {
    for (Index i = 0; i < a.rows; ++i) std::copy_n(a[i] + i, stripWidth(i), strip_.view()[i]);
    if (a.rows > kStrip) mirror(team, a, Triangle::upper);
  }

  void restore() const {
    if (a_.rows > kStrip) mirror(team_, a_, Triangle::lower);
    for (Index i = 0; i < a_.rows; ++i) std::copy_n(strip_.view()[i], stripWidth(i), a_[i] + i);
  }

 private:
  // Where the mirror image is overwritten.
  static constexpr Index kStrip = BandReduction::kBlock;
  Index stripWidth(Index row) const { return std::min(kStrip, a_.cols - row); }

  const Team team_;
  const HostView<double> a_;
  const Scratch<double> strip_;
};

// False if single precision proves to have moved the last value by more than `tolerance` of it.
bool solve(Team team, HostView<double> a, std::span<double> values, HostView<double> vectors,
           double tolerance) {
  const Index n = a.rows, count = vectors.rows, padded = n + BulgeChase::kPadding;
  const Scratch<double> bandStore(padded * (kBandStride + 1));
  team.overRows(padded, kBandStride / 2, [&](Index first, Index rows) {
    std::fill_n(bandStore.data() + first * (kBandStride + 1), rows * (kBandStride + 1), 0.0);
  });
  const HostView<double> band{bandStore.data(), n, n, kBandStride};
  const BandReduction reduction(team, a, band, {count, tolerance});
  const BulgeChase chase(team, band);

  std::vector<double> diagonal(n), offDiagonal(n);
  for (Index i = 0; i < n; ++i) {
    diagonal[i] = band[i][i];
    offDiagonal[i] = band[i][i + 1];
    if (!std::isfinite(std::abs(diagonal[i]) + 4 * std::abs(offDiagonal[i])))
      throw Error(Code::numerical, "The eigensolver met a number that is not finite.");
  }
  const TridiagonalEigen tridiagonal(team, std::move(diagonal), std::move(offDiagonal));
  std::vector<Index> falling(n);
  std::iota(falling.begin(), falling.end(), 0);
  std::ranges::stable_sort(falling, std::greater{}, [&](Index i) { return tridiagonal.values()[i]; });
  for (Index i = 0; i < count; ++i) values[i] = tridiagonal.values()[falling[i]];
  if (reduction.error() > std::max(tolerance * values.back(), 0.0)) return false;

  // Each task takes a strip of vectors, as columns, all the way back.
  constexpr Index kGrain = 8, kWidest = 128;
  const int threads = team.worth(productCycles(n, 3 * n, count));
  const int strips = narrow(threads * ceilDiv(count, threads * kWidest));
  Team{threads, team.cancellation}.split(count, kGrain, strips, [&](int, Index first, Index size) {
    const Scratch<double> store(padded, ceilDiv(size, kGrain) * kGrain);
    std::fill_n(store.data(), padded * store.view().stride, 0.0);
    const HostView<double> z = store.view().rowRange(0, n);
    team.cancellation->throwIfRequested();
    tridiagonal.vectors(std::span(falling).subspan(first, size), z);
    team.cancellation->throwIfRequested();
    chase.apply(z);
    team.cancellation->throwIfRequested();
    reduction.apply(z);
    transpose(z.colRange(0, size), vectors.rowRange(first, size));
  });
  return true;
}

}  // namespace

void topEigen(Team team, HostView<double> a, std::span<double> values, HostView<double> vectors,
              double tolerance) {
  const KeptTriangle kept(team, a);
  const bool isSolved = solve(team, a, values, vectors, tolerance);
  kept.restore();
  if (!isSolved) topEigen(team, a, values, vectors, 0);
}

}  // namespace pca::cpu
