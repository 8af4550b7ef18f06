#include "core/host_rows.h"
#include "core/latent/first_rows.h"
#include "core/latent/fits.h"
#include "core/latent/row_sums.h"

namespace pca {
namespace {

// The mean of one cell is that cell, and with their spread the mean of two gives both.
void dropScarceColumns(HostMatrix& cells) {
  const ColumnMoments columns(asRows(cells));
  for (Index j = 0; j < cells.cols; ++j) {
    for (Index i = 0; i < cells.rows && columns.observed()[j] <= 2; ++i) cells[i][j] = std::nan("");
  }
}

HostMatrix withoutEmptyRows(const HostMatrix& cells) {
  HostMatrix kept(0, cells.cols);
  for (Index i = 0; i < cells.rows; ++i) {
    if (!std::ranges::all_of(cells.row(i), [](double x) { return std::isnan(x); }))
      kept.appendRows(cells.row(i));
  }
  return kept;
}

}  // namespace

ModelState latentWithoutRows(const Context& context, Shape shape, const LatentOptions& options,
                             const ModelState& model) {
  const Index d = shape.cols;
  const HostMatrix& held = model.matrix(kFirstRows, ModelState::kAnySize, d);
  context.memory.require(8 * 4 * static_cast<double>(held.values.size()), "Save it where there is more.");
  HostMatrix cells = held;
  std::ranges::replace(cells.values, storedMissing(options), std::nan(""));
  // A fitted model needs them, and its own attributes say as much.
  if (!model.has("lowerBounds")) dropScarceColumns(cells);
  RowSums sums = model.has(RowSums::kTensor) ? RowSums::savedIn(model, d) : RowSums(d);
  sums.add(context.withDenseRows(), options, model, withoutEmptyRows(cells));
  ModelState state = model;
  state.removeAll(kFirstRows);
  state.set(RowSums::kTensor, sums.flattened());
  return state;
}

}  // namespace pca
