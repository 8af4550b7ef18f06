#include "core/varimax.h"

#include "core/alignment.h"
#include "core/procrustes.h"
#include "core/schema.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

// Kaiser's (1958) criterion with his normalisation, by the iteration and the stopping rule of R's varimax.
// Both `axes` and the result have a row for each axis.
HostMatrix varimaxTurn(const Context& context, const HostMatrix& axes) {
  Backend& backend = context.backend;
  HostMatrix columns = transposed(axes), turn = identityRows(axes.rows, axes.rows);
  // A constant column loads on nothing, and has no direction to normalise.
  const double least = 1e-12 * largestMagnitude(axes.values);
  double count = 0;
  for (Index j = 0; j < columns.rows; ++j) {
    if (largestMagnitude(columns.row(j)) <= least) std::ranges::fill(columns.row(j), 0);
    count += largestMagnitude(columns.row(j)) > 0;
    scaleToUnitLength(columns.row(j));
  }
  double criterion = 0;
  for (int step = 0; step < 1000 && axes.rows > 1; ++step) {
    context.stopIfCancelled();
    HostMatrix slopes = productOn(backend, turn, columns, yes);
    for (Index i = 0; i < slopes.rows; ++i) {
      const double meanSquare = dot(slopes.row(i), slopes.row(i)) / count;
      for (double& z : slopes.row(i)) z *= z * z - meanSquare;
    }
    const HostMatrix gradient = productOn(backend, slopes, columns);
    turn = nearestRotation(backend, gradient);
    const double before = std::exchange(criterion, dot(turn.values, gradient.values));
    if (criterion <= before * (1 + 1e-5)) break;
  }
  return turn;
}

}  // namespace

Vector componentDeviations(const ModelState& model) {
  const Index k = model.unchecked("components").rows;
  if (model.has("bias")) return Vector(k, 1.0);
  if (model.has("scoreScales")) return model.row("scoreScales", k);
  // Unlike a variance, these never overflow, and are 0 for a direction that holds only rounding.
  return reciprocals(model.row("whiteningFactors", k));
}

ModelState withVarimax(const Context& context, ModelState model) {
  if (!isFitted(model)) return model;
  const HostMatrix& components = model.components(ModelState::kAnySize);
  const Index k = components.rows;
  context.memory.require(64 * static_cast<double>(k) * static_cast<double>(components.cols + k),
                         {"Lower ", Option{"nComponents"}, "."});
  HostMatrix axes = withRowsScaled(components, componentDeviations(model));
  const double unit = unitNear(largestMagnitude(axes.values));
  for (double& loading : axes.values) loading /= unit;
  // Components that explain nothing come last, and stay as they are.
  Index live = k;
  while (live > 0 && largestMagnitude(axes.row(live - 1)) == 0) --live;
  HostMatrix whole = identityRows(k, k);
  if (live > 0) {
    axes = topLeft(axes, live, axes.cols);
    const HostMatrix turn = varimaxTurn(context, axes);
    HostMatrix turned = productOn(context.backend, turn, axes);
    const Vector signs = fixSigns(turned),
                 squares = tabulate(live, [&](Index i) { return dot(turned.row(i), turned.row(i)); });
    std::vector<Index> order(live);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return squares[i]; });
    for (Index i = 0; i < live; ++i) {
      for (Index p = 0; p < live; ++p) whole[i][p] = signs[order[i]] * turn[order[i]][p];
    }
  }
  model.set(kVarimax, std::move(whole));
  return model;
}

HostMatrix turnOf(const ModelState& model) {
  const Index k = model.unchecked("components").rows;
  return model.has(kVarimax) ? Alignment::of(model)->rotation : identityRows(k, k);
}

ModelState loadingsOf(const Context& context, const ModelState& model) {
  HostMatrix axes = withRowsScaled(model.components(ModelState::kAnySize), componentDeviations(model));
  if (model.has(kVarimax)) axes = productOn(context.backend, turnOf(model), axes);
  ModelState result;
  result.set("loadings", transposed(axes));
  return result;
}

ModelState turnedShares(const ModelState& model) {
  HostMatrix squares = turnOf(model);
  for (double& weight : squares.values) weight *= weight;
  const bool isBinary = model.has("bias");
  ModelState result;
  result.set("shares", squares * model.row(isBinary ? "explainedDevianceRatio" : "explainedVarianceRatio",
                                           squares.rows));
  if (!isBinary) result.set("eigenvalues", squares * model.unchecked("explainedVariance").values);
  return result;
}

}  // namespace pca
