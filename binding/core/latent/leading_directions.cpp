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

}  // namespace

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
