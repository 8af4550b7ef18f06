#include "core/latent/row_sums.h"

#include "core/host_rows.h"
#include "core/latent/apply.h"
#include "core/sketch.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

constexpr Index kColumnLists = 3;

HostMatrix imputed(const Context& context, const ModelState& model, const HostMatrix& cells) {
  const std::unique_ptr<Task> impute = makeLatentApply(context, LatentMethod::impute, model);
  HostMatrix filled(cells.rows, cells.cols);
  for (Index top = 0; top < cells.rows; top += impute->blockRows()) {
    const Index rows = std::min(impute->blockRows(), cells.rows - top);
    Slice slice{asRows(cells).rowRange(top, rows), top, top + rows == cells.rows, {}};
    slice.outputs = {{filled[top], Element::float64, rows, cells.cols}};
    impute->push(slice);
  }
  return filled;
}

// The leading rows of the canonical factor of stack' * stack, less `excess` on its diagonal.
HostMatrix leadingFactor(const Context& context, const SketchPlan& plan, const HostMatrix& stack,
                         const Vector& excess) {
  Backend& backend = context.backend;
  const DeviceMatrix rows = toDevice(backend, stack);
  const Eigenpairs pairs = sketchEigenpairs(context, stack.cols, plan, [&](DeviceView<const double> basis) {
    DeviceMatrix image = toDevice(backend, withColumnsScaled(toHost(backend, basis), excess));
    backend.float64().gemm(no, no, 1, product(backend, basis, rows, yes), rows, -1, image);
    return image;
  });
  const double rounding = 1e-12 * std::max(pairs.values[0], 0.0);
  const Index rank = std::ranges::count_if(pairs.values, [&](double x) { return x > rounding; });
  HostMatrix factor = withRowsScaled(topLeft(toHost(backend, pairs.vectors.view()), rank, stack.cols),
                                     tabulate(rank, [&](Index i) { return std::sqrt(pairs.values[i]); }));
  fixSigns(factor);
  return factor;
}

}  // namespace

RowSums RowSums::savedIn(const ModelState& model, Index d) {
  const auto require = [](bool holds) {
    if (!holds) throw Error(Code::badModel, text("The model's tensor \"", kTensor, "\" does not hold sums."));
  };
  std::span<const double> values = model.row(kTensor, ModelState::kAnySize);
  require(std::ssize(values) > kColumnLists * d && (std::ssize(values) - 1) % d == 0);
  const auto take = [&](Index count) {
    const auto part = std::exchange(values, values.subspan(count)).first(count);
    return Vector(part.begin(), part.end());
  };
  const auto isCount = [](double x, double most) { return x >= 0 && x <= most && x == std::floor(x); };
  const double rows = take(1)[0];
  const Vector observed = take(d), means = take(d), norms = take(d);
  require(isCount(rows, static_cast<double>(model.count("nSamplesSeen"))));
  for (Index j = 0; j < d; ++j) require(isCount(observed[j], rows) && norms[j] >= 0);
  RowSums sums(d);
  sums.columns = {static_cast<Index>(rows), observed, means, norms};
  sums.factor.appendRows(values);
  return sums;
}

Vector RowSums::flattened() const {
  Vector values{static_cast<double>(rows())};
  for (const Vector* part : {&columns.observed(), &columns.means(), &columns.norms(), &factor.values})
    values.insert(values.end(), part->begin(), part->end());
  return values;
}

void RowSums::add(const Context& context, const LatentOptions& options, const ModelState& model,
                  HostMatrix cells) {
  if (cells.rows == 0) return;
  const Index d = cells.cols;
  const RowSums old = *this;
  const ColumnMoments added(asRows(cells));
  columns.add(added);
  // The factor of two rows is their distance from their mean.
  if (rows() <= 2) return;

  // A model's guesses add the least noise. But where they would be most of the cells they would only repeat
  // that model, so there each observed cell is scaled up to stand for the gaps of its column too.
  const double all = static_cast<double>(cells.values.size()), observed = sum(added.observed());
  const bool imputes = model.has("lowerBounds") && 2 * observed >= all;
  if (imputes && observed < all) cells = imputed(context, model, cells);
  const ColumnFrame from = old.frame(options), to = frame(options);
  const Vector shares =
      tabulate(d, [&](Index j) { return imputes ? 1 : columns.observed()[j] / static_cast<double>(rows()); });
  Vector excess(d);
  for (Index i = 0; i < cells.rows; ++i) {
    for (Index j = 0; j < d; ++j) {
      double& cell = cells[i][j];
      cell =
          std::isnan(cell) || columns.norms()[j] == 0 ? 0 : (cell - to.origins[j]) / to.units[j] / shares[j];
      excess[j] += cell * cell * (1 - shares[j]);
    }
  }
  const Vector ratios =
      tabulate(d, [&](Index j) { return old.columns.norms()[j] > 0 ? from.units[j] / to.units[j] : 0; });
  cells.appendRows(withColumnsScaled(old.factor, ratios).values);
  cells.appendRows(tabulate(d, [&](Index j) {
    if (old.columns.observed()[j] == 0) return 0.0;
    return std::sqrt(static_cast<double>(old.rows())) * ((from.origins[j] - to.origins[j]) / to.units[j]);
  }));
  // With directions to spare, one that is weak at first can gather weight.
  const Index rank = std::min({d, rows() - 1, 2 * options.mostComponents(d) + 8});
  factor = leadingFactor(context, {rank, 16, 4, options.seed}, cells, excess);
}

}  // namespace pca
