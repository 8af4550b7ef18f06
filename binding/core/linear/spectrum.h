// The top singular values and right singular vectors of a matrix, by the quickest route that is accurate for
// it. docs/methods.md gives the routes and their guards.
#pragma once

#include <optional>

#include "core/context.h"
#include "core/eigenpairs.h"
#include "core/linear/memory_estimates.h"
#include "core/linear/squaring.h"

namespace pca {

// Here the values are singular values. There may be fewer than were asked for; the rest are exactly 0.
using Spectrum = Eigenpairs;

inline Spectrum withRoots(Eigenpairs pairs) {
  for (double& value : pairs.values) value = std::sqrt(value);
  return pairs;
}

// Singular values this close are equal, as far as the quickest route can tell.
inline bool areTied(double larger, double smaller) { return larger > 0 && smaller >= larger * (1 - 1e-11); }

// For a few pairs of a large matrix, it is up to six times as quick as the direct solver.
inline bool isQuickerByKrylov(Index order, Index count) { return order >= 1500 + 30 * count; }

struct SpectrumRequest {
  // `rank` is a bound on the matrix's; constant columns lower it further.
  SpectrumRequest(Vector norms, Index wanted, Index mostRank) {
    setMatrix(std::move(norms), wanted, mostRank);
  }
  void setMatrix(Vector norms, Index wanted, Index mostRank);

  // How many of these falling squared values to keep.
  Index keep(std::span<const double> squares) const;
  // The same and, under `findsTies`, those that equal the last of them.
  Index keepWithTies(std::span<const double> squares) const;
  // Under `fraction`. The margin keeps rounding from deciding whether a share that is met exactly is
  // exceeded.
  double squaresToExceed() const { return (fraction + 1e-13) * dot(columnNorms, columnNorms); }

  // Asks for no more digits than narrow cells are promised.
  void allowForNarrowCells();

  // The same request, from a job that holds so much more.
  SpectrumRequest holding(double moreBytes) const;

  // At least the matrix's own, and near 1 at the largest.
  Vector columnNorms;
  Index rank;
  Index count;
  // If set, keep only the fewest that hold more than this share of the sum of squares.
  double fraction = 0;
  // Squaring the matrix loses a squared value that is below this share of the squares it is made from.
  double leastShare = kLeastDoubleShare;
  // How far below the last kept squared value the next must lie, as such a share.
  double leastGap = 0;
  // Whether to give, beyond `count`, the values that equal the last one, so that the caller can choose among
  // their vectors. The Krylov solver does not, as one more value can cost it many times the work.
  bool findsTies = false;
  // The same for products in float32.
  double leastSingleShare = kLeastSingleShare;
  bool hasNarrowCells = false;
  // As Backend::topEigen's.
  double solverTolerance = 0;
  // For narrow cells, each column's norm before it was centred. Directions that may hold only the cells' own
  // rounding are then left out, and the caller must see by WitnessRows that they do.
  Vector cellNorms;
  // Of the products that made a scatter matrix.
  Precision products = Precision::float64;
  // The memory that the job holds, the matrix included. Each route requires its own on top as it starts.
  double heldBytes = 0;
};

struct GuardedSpectrum {
  Spectrum spectrum;
  // False if the small values deserve products in double or, after those, a QR factorisation of the rows.
  bool accurate;
};

// From a' * a, which is destroyed. `guess`, if it has rows, is near the answer, and speeds up what is left
// once dominant columns are split off.
GuardedSpectrum spectrumOfScatter(const Context& context, DeviceView<double> scatter,
                                  const SpectrumRequest& request, DeviceView<const double> guess = {});

// Through a * a', for a wide matrix; nothing if that would lose accuracy.
std::optional<Spectrum> spectrumByRowGram(const Context& context, DeviceView<double> a,
                                          const SpectrumRequest& request,
                                          DeviceView<const double> guess = {});

// By QR and the SVD: always accurate. Destroys a.
Spectrum spectrumBySvd(const Context& context, DeviceView<double> a, const SpectrumRequest& request);

// Whether each value is well above the rounding in a scatter matrix made by the request's products. That
// rounding is relative to the columns that the value's vector is made of.
bool survivesSquaring(Backend& backend, const Spectrum& spectrum, const SpectrumRequest& request);

// Approximate. Destroys a.
Spectrum spectrumBySketch(const Context& context, DeviceView<double> a, const SpectrumRequest& request,
                          std::uint64_t seed);

}  // namespace pca
