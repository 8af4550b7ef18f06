#include "core/latent/row_sums.h"

#include "core/host_rows.h"
#include "core/latent/apply.h"
#include "core/sketch.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

constexpr Index kColumnLists = 3;

// Of every cell, observed or not.
HostMatrix predictions(const Context& context, const ModelState& model, const HostMatrix& cells) {
  const std::unique_ptr<Task> predict = makeLatentApply(context, LatentMethod::predictProba, model);
  HostMatrix predicted(cells.rows, cells.cols);
  for (Index top = 0; top < cells.rows; top += predict->blockRows()) {
    const Index rows = std::min(predict->blockRows(), cells.rows - top);
    Slice slice{asRows(cells).rowRange(top, rows), top, top + rows == cells.rows, {}};
    slice.outputs = {{predicted[top], Element::float64, rows, cells.cols}};
    predict->push(slice);
  }
  return predicted;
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
  columns.add(ColumnMoments(asRows(cells)));
  // The factor of two rows is their distance from their mean.
  if (rows() <= 2) return;

  // Each cell becomes the model's guess plus, if it is observed, its residual over its column's share of
  // observed cells. The guesses keep the gaps' noise low, and the residuals stand for the gaps' too, so that
  // what the model has missed is not watered down. Only the diagonal gains by that, and loses it again.
  const HostMatrix guesses = model.has("lowerBounds") ? predictions(context, model, cells) : HostMatrix();
  const ColumnFrame from = old.frame(options), to = frame(options);
  // No lower than the average, or the first cells of a column that starts late would outweigh all the rest.
  const Vector shares = tabulate(d, [&](Index j) {
    return std::max(columns.observed()[j], this->cells() / static_cast<double>(d)) /
           static_cast<double>(rows());
  });
  // Early guesses are poor, so the more gaps there are, the faster earlier rows fade. The weights of all the
  // rows still sum to their number.
  const double all = static_cast<double>(rows()), earlier = static_cast<double>(old.rows());
  const double oldWeight = std::pow(earlier / all, 1 - this->cells() / static_cast<double>(d) / all),
               newWeight = 1 + (1 - oldWeight) * earlier / (all - earlier);
  Vector excess(d);
  for (Index i = 0; i < cells.rows; ++i) {
    for (Index j = 0; j < d; ++j) {
      const double guess = guesses.rows > 0 ? guesses[i][j] : to.origins[j];
      const double residual = std::isnan(cells[i][j]) ? 0 : (cells[i][j] - guess) / to.units[j] / shares[j];
      const bool varies = columns.norms()[j] > 0;
      cells[i][j] = varies ? std::sqrt(newWeight) * ((guess - to.origins[j]) / to.units[j] + residual) : 0;
      if (varies) excess[j] += newWeight * residual * residual * (1 - shares[j]);
    }
  }
  const Vector ratios = tabulate(d, [&](Index j) {
    return old.columns.norms()[j] > 0 ? std::sqrt(oldWeight) * from.units[j] / to.units[j] : 0;
  });
  cells.appendRows(withColumnsScaled(old.factor, ratios).values);
  cells.appendRows(tabulate(d, [&](Index j) {
    if (old.columns.observed()[j] == 0) return 0.0;
    return std::sqrt(oldWeight * earlier) * ((from.origins[j] - to.origins[j]) / to.units[j]);
  }));
  // With directions to spare, one that is weak at first can gather weight.
  const Index rank = std::min(
      {d, rows() - 1, 2 * std::max(options.mostComponents(d), model.unchecked("components").rows) + 8});
  factor = leadingFactor(context, {rank, 16, 4, options.seed}, cells, excess);
}

}  // namespace pca
