#include "core/correlations.h"

#include "core/varimax.h"

namespace pca {
namespace {

// Standard deviations, in any one unit. A constant column has 0.
struct Deviations {
  Vector ofComponents, ofColumns;
};

// Norms stay in range where a variance overflows.
Deviations linearDeviations(const ModelState& model, Index d) {
  const Vector &norms = model.row("deviationNorms", d), &mean = model.row("mean", d),
               &variance = model.unchecked("variance").values, scale = model.scale(d);
  return {model.unchecked("singularValues").values, tabulate(d, [&](Index j) {
            const bool isRounding = variance[j] > 0 && std::sqrt(variance[j]) <= kEpsilon * std::abs(mean[j]);
            return isRounding ? 0 : norms[j] / scale[j];
          })};
}

// What components of these variances add to column j's.
double varianceInColumn(const HostMatrix& components, const Vector& variances, Index j) {
  double total = 0;
  for (Index i = 0; i < components.rows; ++i) total += variances[i] * components[i][j] * components[i][j];
  return total;
}

Deviations latentDeviations(const ModelState& model, bool hasColumnNoise, const Categories& categories) {
  const HostMatrix& components = model.unchecked("components");
  const Vector &explained = model.unchecked("explainedVariance").values,
               &columnNoise = model.unchecked("columnNoise").values;
  // Over n - 1, as explainedVariance is.
  const double n = model.weight();
  const Vector noise =
      tabulate(components.cols, [&](Index j) { return columnNoise[j] * n / std::max(n - 1, 1.0); });
  const Vector signal = tabulate(components.rows, [&](Index i) {
    const double ofNoise = sum(
        tabulate(components.cols, [&](Index j) { return noise[j] * components[i][j] * components[i][j]; }));
    return std::max(0.0, explained[i] - ofNoise);
  });
  const Vector& along = hasColumnNoise ? signal : explained;
  return {tabulate(components.rows, [&](Index i) { return std::sqrt(along[i]); }),
          tabulate(components.cols, [&](Index j) {
            // Only a scaled column's variance is known. With gaps, the components can claim a little more.
            const double claimed = varianceInColumn(components, along, j);
            const double scaled = categories.isLevel(j) ? 1 - model.unchecked("mean").values[j] : 1;
            const double whole =
                model.has("scale") ? scaled : varianceInColumn(components, signal, j) + noise[j];
            return claimed > 0 ? std::sqrt(std::max(claimed, whole)) : 0;
          })};
}

}  // namespace

ModelState columnsOfComponent(const ModelState& model, Index component, bool givesCorrelations,
                              bool hasColumnNoise, const Categories& categories) {
  const HostMatrix& components = model.unchecked("components");
  if (component < 0 || component >= components.rows)
    throw Error(Code::invalidOption, "The model has no such component.");
  const Index d = components.cols;
  // The axis's row of the components, once each has been multiplied by its factor.
  const auto axisWith = [&,
                         turn = model.has(kVarimax) ? turnOf(model) : HostMatrix()](const Vector& factors) {
    Vector axis(d);
    for (Index p = 0; p < components.rows; ++p) {
      const double weight = turn.rows > 0 ? turn[component][p] : p == component;
      if (weight != 0) addInto(axis, components.row(p), weight * factors[p]);
    }
    return axis;
  };
  const Vector loadings =
      axisWith(model.has(kVarimax) ? componentDeviations(model) : Vector(components.rows, 1.0));
  const char* shares = model.has("bias") ? "explainedDevianceRatio" : "explainedVarianceRatio";
  // A component that explains nothing only completes the basis.
  const double squares = model.unchecked(shares).values.at(component) == 0 ? NAN : dot(loadings, loadings);
  ModelState columns;
  columns.set("loadings", loadings);
  columns.set("contributions", tabulate(d, [&](Index j) { return loadings[j] * loadings[j] / squares; }));
  if (!givesCorrelations) return columns;
  const Deviations deviations = model.has("columnNoise") ? latentDeviations(model, hasColumnNoise, categories)
                                                         : linearDeviations(model, d);
  const Vector covariances = axisWith(deviations.ofComponents);
  columns.set("correlations", tabulate(d, [&](Index j) {
                const double own = deviations.ofColumns[j];
                return own > 0 ? std::clamp(covariances[j] / own, -1.0, 1.0) : NAN;
              }));
  return columns;
}

ModelState impliedVariances(const ModelState& model) {
  const HostMatrix& components = model.unchecked("components");
  const Vector &explained = model.unchecked("explainedVariance").values,
               &noise = model.unchecked("columnNoise").values;
  ModelState columns;
  columns.set("variance", tabulate(components.cols, [&](Index j) {
                const Vector signal = tabulate(
                    components.rows, [&](Index i) { return std::max(explained[i] - noise[j], 0.0); });
                return noise[j] + varianceInColumn(components, signal, j);
              }));
  return columns;
}

}  // namespace pca
