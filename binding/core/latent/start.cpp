#include "core/latent/start.h"

#include "core/latent/packed_model.h"
#include "core/sketch.h"

namespace pca {
namespace {

// image += the scatter of a tile's entries, in the standard units of `columns`, times `basis`. Those two have
// a row for each column of the data.
void addEntryImage(Backend& lane, DeviceCsr cells, DeviceView<const double> columns,
                   DeviceView<const double> basis, DeviceView<double> image) {
  const DeviceMatrix centred = entryList(lane, cells);
  lane.sparse().entrySites(SiteKind::gaussian, cells, columns, entryList(lane, cells), centred,
                           DeviceMatrix(lane, 1, cells.rows));
  lane.sparse().addTransposedProduct(cells.with(centred), product(lane, cells.with(centred), basis), image);
}

// Of the scatter matrix of the cells in `frame`, which is never formed. A missing cell counts as its origin.
// `diagonalShift`, if not empty, is added to its diagonal.
Eigenpairs leadingDirections(const Context& context, Index k, std::uint64_t seed, const CellTiles& table,
                             const ColumnFrame& frame, const Vector& diagonalShift) {
  Backend& backend = context.backend;
  const Index d = table.cols();
  const bool byEntries = context.worksByEntries();
  DeviceMatrix columns;
  if (byEntries || table.areReal()) columns = gaussianColumns(context, frame, Vector(d, 1.0));
  const auto addImage = [&](Backend& lane, const TileCells& cells, DeviceView<const double> basis,
                            DeviceView<double> image) {
    if (byEntries) return addEntryImage(lane, *cells.entries, columns, basis, image);
    const DeviceMatrix centred(lane, cells.rows, d);
    if (table.areReal()) {
      lane.latent64().gaussianSites(cells, columns, DeviceMatrix(lane, cells.rows, d), centred,
                                    DeviceMatrix(lane, 1, cells.rows));
    } else {
      lane.latent64().centreCells(cells, frame.origins, centred);
    }
    lane.float64().gemm(no, no, 1, product(lane, basis, centred, yes), centred, 1, image);
  };
  // Gaps leave the top directions less clear of the rest.
  const SketchPlan plan{k, 6, diagonalShift.empty() ? 3 : 6, seed};
  return sketchEigenpairs(context, d, plan, [&](DeviceView<const double> basis) {
    const DeviceMatrix flipped = byEntries ? transposed(backend, basis) : DeviceMatrix();
    const DeviceView<const double> operand = byEntries ? DeviceView<const double>(flipped.view()) : basis;
    std::vector<DeviceMatrix> images;
    while (std::ssize(images) < std::min<Index>(backend.laneCount(), table.tileCount())) {
      images.push_back(zeros<double>(backend, operand.rows, operand.cols));
    }
    table.sweep(backend.laneCount(), [&](Backend& lane, int index) {
      return [&, index](Index, const TileCells& cells) { addImage(lane, cells, operand, images[index]); };
    });
    for (const DeviceMatrix& image : std::span(images).subspan(1))
      backend.float64().accumulate(image, images[0]);
    if (byEntries) images[0] = transposed(backend, images[0]);
    if (!diagonalShift.empty()) {
      const DeviceMatrix shifted =
          toDevice(backend, withColumnsScaled(toHost(backend, basis), diagonalShift));
      backend.float64().accumulate(shifted, images[0]);
    }
    return std::move(images[0]);
  });
}

// With a share p of the cells observed, a scatter matrix keeps p of its diagonal but p^2 of the rest. At a
// small p its top directions would be single columns, from which EM finds a poor maximum. So that excess is
// spread evenly over the diagonal, where it counts as noise.
Vector shiftForGaps(const ColumnCounts& counts) {
  constexpr double kSparseShare = 0.2;
  const double rows = static_cast<double>(counts.rows);
  const auto varying =
      static_cast<double>(std::ranges::count_if(counts.squares, [](double x) { return x > 0; }));
  if (varying == 0) return {};
  const double cells =
      sum(tabulate(counts.cols(), [&](Index j) { return counts.squares[j] > 0 ? counts.observed[j] : 0; }));
  if (cells >= kSparseShare * rows * varying) return {};
  const Vector excess =
      tabulate(counts.cols(), [&](Index j) { return counts.squares[j] * (1 - counts.observed[j] / rows); });
  const double mean = sum(excess) / varying;
  return tabulate(counts.cols(), [&](Index j) { return counts.squares[j] > 0 ? mean - excess[j] : 0; });
}

// The standard deviation that each direction's factor adds to a row, beyond the noise that the other
// directions show.
Vector factorStrengths(const Vector& eigenvalues, double noise, double rows) {
  // A component that started at exactly 0 would stay there.
  return tabulate(std::ssize(eigenvalues), [&](Index i) {
    return std::sqrt(std::max({eigenvalues[i] - noise, 0.05 * eigenvalues[i], 0.0}) / rows);
  });
}

double meanOfRest(const Vector& eigenvalues, double total, Index d) {
  return (total - sum(eigenvalues)) / static_cast<double>(std::max<Index>(d - std::ssize(eigenvalues), 1));
}

// Matches the cells' leading covariances as item response theory does: each cell is read as a threshold on a
// normal variable, whose loadings then convert to logistic weights.
HostMatrix momentMatchedStart(const Context& context, Index k, std::uint64_t seed, const CellTiles& table,
                              double mostCommunality) {
  constexpr double kLogitPerProbit = 1.7;
  const ColumnCounts counts = table.counts({});
  const Index d = table.cols();
  const double rows = static_cast<double>(counts.rows);
  // Half a count each way keeps a constant or empty column's logit finite.
  const Vector means =
      tabulate(d, [&](Index j) { return (counts.sums[j] + 0.5) / (counts.observed[j] + 1); });
  const Eigenpairs pairs = leadingDirections(context, k, seed, table, {means, Vector(d, 1.0)}, {});
  const HostMatrix directions = toHost(context.backend, pairs.vectors.view());

  const double total =
      sum(tabulate(d, [&](Index j) { return counts.observed[j] * means[j] * (1 - means[j]); }));
  const Vector strengths = factorStrengths(pairs.values, meanOfRest(pairs.values, total, d), rows);

  HostMatrix v(k + 1, d);
  for (Index j = 0; j < d; ++j) {
    const double logit = std::log(means[j] / (1 - means[j])), threshold = logit / kLogitPerProbit;
    const double density = std::exp(-threshold * threshold / 2) / std::sqrt(2 * std::numbers::pi);
    const double slope = std::max(density, means[j] * (1 - means[j])) * (counts.observed[j] + 1) / (rows + 1);
    const Vector loadings = tabulate(k, [&](Index i) { return directions[i][j] * strengths[i] / slope; });
    const double communality = dot(loadings, loadings), capped = std::min(communality, mostCommunality);
    const double stretch = 1 / std::sqrt(1 - capped);
    const double shrink = communality > capped ? std::sqrt(capped / communality) : 1;
    for (Index i = 0; i < k; ++i) v[i][j] = kLogitPerProbit * stretch * shrink * loadings[i];
    v[k][j] = logit * stretch;
  }
  return v;
}

Index firstCount(const LatentOptions& options, const CellTiles& table) {
  const Index most = options.mostComponents(table.cols());
  return options.choosesComponents ? std::clamp<Index>(table.rows() / options.copies - 1, 1, most) : most;
}

// Tipping's bound is loose where logits are far from 0, and with rare ones or zeros prefers no factors at
// all.
Likelihood likelihoodFor(const ColumnCounts& counts) {
  constexpr double kRareShare = 0.05;
  const double cells = sum(counts.observed), ones = sum(counts.sums);
  return std::min(ones, cells - ones) / std::max(cells, 1.0) < kRareShare && cells > 0
             ? Likelihood::bernoulli
             : Likelihood::tippingBound;
}

}  // namespace

// The closed form of probabilistic PCA (Tipping and Bishop, 1999), scaled up for each column's gaps.
GaussianStart gaussianStart(const Context& context, const LatentOptions& options, const CellTiles& table) {
  const Index d = table.cols(), k = firstCount(options, table);
  Parameters start{Likelihood::gaussian, HostMatrix(k + 1, d)};
  start.frame = table.moments().standardFrame(options.standardisesColumns());
  const ColumnCounts counts = table.counts(start.frame);
  const Eigenpairs pairs =
      leadingDirections(context, k, options.seed, table, start.frame, shiftForGaps(counts));
  const HostMatrix directions = toHost(context.backend, pairs.vectors.view());
  const double rows = static_cast<double>(counts.rows);
  // With no direction left over, the weakest stands for the noise: from none, the fit would barely move.
  const Index varying = std::ranges::count_if(counts.squares, [](double squares) { return squares > 0; });
  const double noise = k < varying ? meanOfRest(pairs.values, sum(counts.squares), varying)
                                   : pairs.values[std::max<Index>(varying - 1, 0)];
  const Vector strengths = factorStrengths(pairs.values, noise, rows);
  for (Index j = 0; j < d; ++j) {
    const Vector loadings = tabulate(
        k, [&](Index i) { return directions[i][j] * strengths[i] * (rows + 1) / (counts.observed[j] + 1); });
    const double explained = dot(loadings, loadings),
                 variance = counts.squares[j] / std::max(counts.observed[j], 1.0);
    for (Index i = 0; i < k; ++i)
      start.v[i][j] = loadings[i] * (explained > variance ? std::sqrt(variance / explained) : 1);
  }
  // Gaps make that noise too high, and a high one fades real components.
  const double cellNoise = noise * static_cast<double>(d) / std::max(sum(counts.observed), 1.0);
  start.precisions = Vector(d, 1 / std::clamp(cellNoise / 2, 1e-6, 0.5));
  return {std::move(start),
          std::ranges::count_if(pairs.values, [&](double x) { return x > 2 * pairs.values.back(); })};
}

Parameters startingParameters(const Context& context, const LatentOptions& options, const CellTiles& table) {
  using Start = LatentOptions::Start;
  if (options.hasRealCells()) return gaussianStart(context, options, table).parameters;
  const Index k = firstCount(options, table);
  const Likelihood likelihood = options.likelihood ? *options.likelihood : likelihoodFor(table.counts({}));
  if (options.start == Start::given) return {likelihood, options.givenStart};
  if (options.start == Start::random) return {likelihood, gaussianMatrix(k + 1, table.cols(), options.seed)};
  // Newton's steps on Bernoulli sites are safe only from smaller weights.
  return {likelihood, momentMatchedStart(context, k, options.seed, table,
                                         likelihood == Likelihood::bernoulli ? 0.5 : 0.9)};
}

}  // namespace pca
