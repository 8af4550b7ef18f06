#include "core/latent/leading_directions.h"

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

// The same where absent cells are zeros. `common` is the common zeros times `basis`. Their own share of the
// image is left to the caller, for whom `total` gains the sum of the rows' scores.
void addImageAmongZeros(Backend& lane, const SparseMatrix& differences, DeviceView<const double> basis,
                        DeviceView<const double> common, DeviceView<double> image, DeviceView<double> total) {
  const DeviceSparse entries(lane, differences);
  const DeviceMatrix scores = product(lane, entries, basis),
                     ones = toDevice(lane, HostMatrix(Vector(entries.rows, 1.0)));
  lane.float64().gemm(yes, no, 1, ones, common, 1, scores);
  lane.sparse().addTransposedProduct(entries, scores, image);
  lane.float64().gemm(no, no, 1, ones, scores, 1, total);
}

}  // namespace

Eigenpairs leadingDirections(const Context& context, Index k, std::uint64_t seed, const CellTiles& table,
                             const ColumnFrame& frame, const Vector& diagonalShift) {
  Backend& backend = context.backend;
  const Index d = table.cols();
  const bool byEntries = context.worksByEntries();
  DeviceMatrix columns;
  const bool skipsZeros = context.zeros != Zeros::visited;
  const CommonZeros commonZeros = skipsZeros ? CommonZeros(frame) : CommonZeros();
  if (skipsZeros)
    columns = toDevice(backend, HostMatrix(commonZeros.cells));
  else if (byEntries || table.areReal())
    columns = gaussianColumns(context, frame, Vector(d, 1.0));
  DeviceMatrix common;
  const auto addImage = [&](Backend& lane, const TileCells& cells, DeviceView<const double> basis,
                            DeviceView<double> image) {
    if (skipsZeros)
      return addImageAmongZeros(lane, commonZeros.differences(*cells.amongZeros), basis, common,
                                image.rowRange(0, d), image.rowRange(d, 1));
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
    if (skipsZeros) common = product(backend, columns, operand);
    std::vector<DeviceMatrix> images;
    while (std::ssize(images) < std::min<Index>(backend.laneCount(), table.tileCount())) {
      images.push_back(zeros<double>(backend, operand.rows + skipsZeros, operand.cols));
    }
    table.sweep(backend.laneCount(), [&](Backend& lane, int index) {
      return [&, index](Index, const TileCells& cells) { addImage(lane, cells, operand, images[index]); };
    });
    for (const DeviceMatrix& image : std::span(images).subspan(1))
      backend.float64().accumulate(image, images[0]);
    if (skipsZeros)
      backend.float64().gemm(yes, no, 1, columns, images[0].rowRange(d, 1), 1, images[0].rowRange(0, d));
    if (byEntries) images[0] = transposed(backend, images[0].rowRange(0, d));
    if (!diagonalShift.empty()) {
      const DeviceMatrix shifted =
          toDevice(backend, withColumnsScaled(toHost(backend, basis), diagonalShift));
      backend.float64().accumulate(shifted, images[0]);
    }
    return std::move(images[0]);
  });
}

Vector factorStrengths(const Vector& eigenvalues, double noise, double rows) {
  // A component that started at exactly 0 would stay there.
  return tabulate(std::ssize(eigenvalues), [&](Index i) {
    return std::sqrt(std::max({eigenvalues[i] - noise, 0.05 * eigenvalues[i], 0.0}) / rows);
  });
}

double meanOfRest(const Vector& eigenvalues, double total, Index d) {
  return (total - sum(eigenvalues)) / static_cast<double>(std::max<Index>(d - std::ssize(eigenvalues), 1));
}

}  // namespace pca
