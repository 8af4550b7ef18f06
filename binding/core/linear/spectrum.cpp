#include "core/linear/spectrum.h"

#include "core/linear/subspace_iteration.h"
#include "core/sketch.h"

namespace pca {
namespace {

Spectrum withRoots(Eigenpairs pairs) {
  for (double& value : pairs.values) value = std::sqrt(value);
  return pairs;
}

// How many values to find, so that the gap after the last kept one can be seen.
Index countWithNext(const SpectrumRequest& request, Index available) {
  return std::min({request.count + (request.leastGap > 0), request.rank, available});
}

bool hasGap(std::span<const double> squares, Index kept, double least) {
  return kept == std::ssize(squares) || squares[kept - 1] - squares[kept] >= least;
}

// The eigenpairs of a Gram matrix, if its rounding has not blurred them.
std::optional<Eigenpairs> guardedEigenpairs(Backend& backend, DeviceView<double> gram,
                                            const SpectrumRequest& request, DeviceView<const double> guess) {
  std::optional<Eigenpairs> pairs;
  if (guess.rows == request.count) pairs = refineEigenpairs(backend, gram, guess, request.leastGap);
  if (!pairs) pairs = topEigenpairs(backend, copyOf(backend, gram), countWithNext(request, gram.rows));
  const Vector& squares = pairs->values;
  const Index kept = request.keep(squares);
  const bool sharp = squares[kept - 1] > request.leastShare * squares[0];
  if (!sharp || !hasGap(squares, kept, request.leastGap * squares[0])) return {};
  pairs->keepFirst(kept);
  return pairs;
}

// Replaces a tall matrix by its triangle, which has the same spectrum.
DeviceMatrix triangleOf(Backend& backend, DeviceView<double> a) {
  DeviceMatrix triangle(backend, a.cols, a.cols);
  backend.qrTriangle(a, triangle);
  return triangle;
}

struct HostSpectrum {
  Vector values;
  HostMatrix vectors;

  Vector squares() const {
    return tabulate(std::ssize(values), [&](Index i) { return values[i] * values[i]; });
  }

  Spectrum firstOnDevice(Backend& backend, Index count) {
    values.resize(count);
    vectors.rows = count;
    return {values, toDevice(backend, vectors)};
  }
};

// Consumes `a`, so that no copy of it is held during the SVD.
DeviceMatrix columnsOnDevice(Backend& backend, HostMatrix&& a, const std::vector<Index>& order) {
  HostMatrix chosen(a.rows, std::ssize(order));
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < chosen.cols; ++j) chosen[i][j] = a[i][order[j]];
  }
  a = {};
  return toDevice(backend, chosen);
}

// The SVD keeps small values only if the columns come in falling order of norm, and exact zeros only if
// constant columns are left out.
HostSpectrum sortedSvd(Backend& backend, HostMatrix a, const SpectrumRequest& request) {
  const Vector& norms = request.columnNorms;
  const Index cols = a.cols;
  std::vector<Index> order;
  for (Index j = 0; j < cols; ++j) {
    if (norms[j] > 0) order.push_back(j);
  }
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return norms[j]; });

  const bool graded = norms[order.back()] < 1e-5 * norms[order.front()];
  DeviceMatrix reduced = columnsOnDevice(backend, std::move(a), order);
  if (reduced.rows > reduced.cols) reduced = triangleOf(backend, reduced);
  Vector values(reduced.rows);
  const DeviceMatrix vectors(backend, reduced.rows, reduced.cols);
  backend.rightSingular(reduced, graded, values, vectors);
  reduced = {};

  values.resize(countWithNext(request, vectors.rows));
  // Below this, the ordinary SVD reports its own rounding.
  const double resolution = graded ? 0 : 4 * kEpsilon * values[0];
  for (double& value : values) value = value < resolution ? 0 : value;
  const HostMatrix found = toHost(backend, vectors.rowRange(0, std::ssize(values)));
  HostMatrix unsorted(found.rows, cols);
  for (Index i = 0; i < found.rows; ++i) {
    for (Index j = 0; j < found.cols; ++j) unsorted[i][order[j]] = found[i][j];
  }
  return {std::move(values), std::move(unsorted)};
}

// A scatter matrix's rounding is relative to each entry's own columns, and a Cholesky factor of it keeps
// that, where an eigensolver's error is relative to the largest column.
GuardedSpectrum spectrumByCholesky(const Context& context, DeviceView<double> scatter,
                                   const SpectrumRequest& request) {
  Backend& backend = context.backend;
  const Vector& norms = request.columnNorms;
  const Index d = scatter.rows;
  const Vector equalisers = reciprocals(norms);
  backend.scale(scatter, equalisers, equalisers);
  const double noise = context.precision == Precision::float32
                           ? 1e-6
                           : 4 * kEpsilon * static_cast<double>(std::max<Index>(d, 64));
  HostMatrix root(d, d);
  const Index rank = backend.pivotedCholesky(scatter, noise, root.view());
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j < d; ++j) root[i][j] *= norms[j];
  }

  HostSpectrum found = sortedSvd(backend, std::move(root), request);
  for (Index i = rank; i < std::ssize(found.values); ++i) found.values[i] = 0;
  const Vector squares = found.squares();
  const Index kept = request.keep(squares);
  bool accurate = true;
  for (Index i = 0; i < kept; ++i) {
    double madeFrom = 0;
    for (Index j = 0; j < d; ++j) madeFrom += std::pow(found.vectors[i][j] * norms[j], 2);
    accurate &= squares[i] > request.leastShare * madeFrom;
    if (i == kept - 1) accurate &= hasGap(squares, kept, request.leastGap * madeFrom);
  }
  return {found.firstOnDevice(backend, kept), accurate};
}

}  // namespace

SpectrumRequest::SpectrumRequest(Vector norms, Index wanted, Index mostRank)
    : columnNorms(std::move(norms)),
      rank(std::min<Index>(mostRank,
                           std::ranges::count_if(columnNorms, [](double norm) { return norm > 0; }))),
      count(std::min(wanted, rank)) {}

Index SpectrumRequest::keep(std::span<const double> squares) const {
  const Index most = std::min(count, std::ssize(squares));
  if (fraction == 0) return most;
  // The margin keeps rounding from deciding whether a share that is met exactly is exceeded.
  double missing = (fraction + 1e-13) * dot(columnNorms, columnNorms);
  Index kept = 0;
  while (kept < most && missing >= 0) missing -= squares[kept++];
  return kept;
}

GuardedSpectrum spectrumOfScatter(const Context& context, DeviceView<double> scatter,
                                  const SpectrumRequest& request, DeviceView<const double> guess) {
  if (auto pairs = guardedEigenpairs(context.backend, scatter, request, guess)) {
    return {withRoots(std::move(*pairs)), true};
  }
  context.stopIfCancelled();
  return spectrumByCholesky(context, scatter, request);
}

std::optional<Spectrum> spectrumByRowGram(Backend& backend, DeviceView<const double> a,
                                          const SpectrumRequest& request, bool leadingRowsDominate) {
  const DeviceMatrix gram(backend, a.rows, a.rows);
  backend.rowGram(a, gram);
  const DeviceMatrix guess =
      leadingRowsDominate ? toDevice(backend, identityRows(request.count, a.rows)) : DeviceMatrix();
  auto pairs = guardedEigenpairs(backend, gram, request, guess);
  if (!pairs) return {};
  Spectrum spectrum = withRoots(std::move(*pairs));
  backend.scale(spectrum.vectors, reciprocals(spectrum.values), {});
  spectrum.vectors = product(backend, spectrum.vectors, a);
  return spectrum;
}

double svdBytes(Index rows, Index cols) {
  const double n = static_cast<double>(rows), d = static_cast<double>(cols), order = std::min(n, d);
  // A tall matrix's copy for its QR is gone before the three copies and the workspace of the SVD come.
  return 8 * std::max(n * d + order * d, 3 * order * d + 5 * order * order);
}

Spectrum spectrumBySvd(Backend& backend, DeviceView<double> a, const SpectrumRequest& request) {
  HostMatrix root = a.rows > a.cols ? toHost(backend, triangleOf(backend, a).view()) : toHost(backend, a);
  HostSpectrum found = sortedSvd(backend, std::move(root), request);
  return found.firstOnDevice(backend, request.keep(found.squares()));
}

Spectrum spectrumBySketch(const Context& context, DeviceView<const double> a, const SpectrumRequest& request,
                          std::uint64_t seed) {
  Backend& backend = context.backend;
  const SketchPlan plan{request.count, std::max<Index>(10, request.count / 4), 8, seed};
  Eigenpairs pairs = sketchEigenpairs(context, a.cols, plan, [&](DeviceView<const double> rows) {
    return product(backend, product(backend, rows, a, Transpose::yes), a);
  });
  const double noise = 64 * kEpsilon * pairs.values[0];
  for (double& square : pairs.values) square = square < noise ? 0 : square;
  pairs.keepFirst(request.keep(pairs.values));
  return withRoots(std::move(pairs));
}

}  // namespace pca
