#include "core/linear/residual_spectrum.h"

#include "core/lanczos.h"
#include "core/linear/row_summary.h"

namespace pca {
namespace {

// For each column, the share of it that lies within the components, and the squares that they explain.
struct ColumnShares {
  ColumnShares(const ModelState& model, double unit) {
    const HostMatrix& components = model.components(ModelState::kAnySize);
    const Vector& values = model.row("singularValues", components.rows);
    covered = explained = Vector(components.cols);
    for (Index i = 0; i < components.rows; ++i) {
      for (Index j = 0; j < components.cols; ++j) {
        covered[j] += std::pow(components[i][j], 2);
        explained[j] += std::pow(components[i][j] * (values[i] / unit), 2);
      }
    }
  }

  // Then what is left of it is only rounding.
  bool isHeldWhole(Index column) const { return covered[column] > 1 - 1e-6; }

  Vector covered, explained;
};

double unitOf(const ModelState& model) {
  return unitNear(largestMagnitude(model.row("singularValues", ModelState::kAnySize)));
}

// Its eigenvalues are those of the residuals' scatter matrix, in `unit`.
DeviceMatrix residualGram(const Context& context, const ModelState& model, bool centred, double unit) {
  Backend& backend = context.backend;
  const DeviceMatrix components = toDevice(backend, model.components(ModelState::kAnySize));
  const Index d = components.cols;
  RowSummary summary(context, {d}, centred, RowSummary::Growth::keepRows, {}, 0);
  summary.merge(model);
  const Vector scale = model.scale(d);
  DeviceMatrix matrix = summary.release(tabulate(d, [&](Index j) { return scale[j] * unit; }));
  if (summary.isScatter()) backend.mirror(matrix);
  // Twice, as once leaves the rounding of a dominant column.
  for (int pass = 0; pass < 2; ++pass) {
    context.stopIfCancelled();
    projectOut(backend, components, matrix);
    if (summary.isScatter())
      backend.float64().gemm(yes, no, -1, components, product(backend, components, matrix), 1, matrix);
  }
  if (!summary.isScatter()) matrix = rowGramIn<double>(backend, matrix);
  backend.mirror(matrix);
  return matrix;
}

ResidualMoments fromSummary(const Context& context, const ModelState& model, bool centred) {
  Backend& backend = context.backend;
  const double unit = unitOf(model), n = model.weight();
  const DeviceMatrix onDevice = residualGram(context, model, centred, unit);
  const HostMatrix gram = toHost(backend, onDevice.view()),
                   square = toHost(backend, rowGramIn<double>(backend, onDevice).view());
  double first = 0, second = 0, third = 0;
  for (Index i = 0; i < gram.rows; ++i) {
    first += gram[i][i];
    second += square[i][i];
    third += 2 * dot(gram.row(i).subspan(i), square.row(i).subspan(i)) - gram[i][i] * square[i][i];
  }
  // A sample's eigenvalues spread further than the true ones, by the moments of the Wishart distribution.
  const double share =
      first /
      std::max(model.effectiveRows() - 1 - static_cast<double>(model.unchecked("components").rows), 1.0);
  second -= first * share;
  third -= 3 * second * share + first * share * share;
  return ResidualMoments::fromTraces(n, unit / std::sqrt(n), first, second, third);
}

ResidualMoments fromColumns(const ModelState& model) {
  const double unit = unitOf(model), n = model.weight();
  const Vector covered = ColumnShares(model, unit).covered, noises = columnNoises(model);
  const auto trace = [&](int power) {
    return sum(
        tabulate(std::ssize(noises), [&](Index j) { return std::pow(noises[j], power) * (1 - covered[j]); }));
  };
  return ResidualMoments::fromTraces(n, unit / std::sqrt(n), trace(1), trace(2), trace(3));
}

}  // namespace

Vector columnNoises(const ModelState& model) {
  const double unit = unitOf(model);
  const ColumnShares shares(model, unit);
  const Index d = std::ssize(shares.covered);
  const Vector &norms = model.row("deviationNorms", d), scale = model.scale(d);
  return tabulate(d, [&](Index j) {
    if (shares.isHeldWhole(j)) return 0.0;
    return std::max(std::pow(norms[j] / scale[j] / unit, 2) - shares.explained[j], 0.0) /
           (1 - shares.covered[j]);
  });
}

ResidualVariance::ResidualVariance(const ModelState& model, Precision precision) {
  const double unit = unitOf(model);
  const ColumnShares shares(model, unit);
  const Index d = std::ssize(shares.covered);
  const double share = precision == Precision::float32 ? 1e-6 : 1e-14;
  total = model.unchecked("noiseVariance").values.at(0) *
          static_cast<double>(d - model.unchecked("components").rows);
  rounding = sum(tabulate(
                 d, [&](Index j) { return shares.explained[j] * (shares.isHeldWhole(j) ? 1e-30 : share); })) /
             model.weight() * unit * unit;
}

ResidualMoments withoutRounding(const ModelState& model, const ResidualMoments& moments) {
  const double rounding = std::sqrt(ResidualVariance(model, Precision::float64).rounding);
  return std::isfinite(rounding) && moments.rootMean <= rounding ? ResidualMoments{moments.rows} : moments;
}

ResidualMoments linearResidualMoments(const Context& context, const ModelState& model, bool centred) {
  const HostMatrix& components = model.unchecked("components");
  if (components.rows == components.cols) return {model.weight()};
  if (hasRowSummary(model)) return withoutRounding(model, fromSummary(context, model, centred));
  const ResidualMoments saved = ResidualMoments::savedIn(model);
  return saved.rows > 0 ? saved : withoutRounding(model, fromColumns(model));
}

}  // namespace pca
