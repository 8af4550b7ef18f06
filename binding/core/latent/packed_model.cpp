#include "core/latent/packed_model.h"

#include "core/small_matrices.h"
#include "core/sparse/device_rows.h"

namespace pca {
namespace {

template <class T>
DeviceArray<T> laidOut(const Context& context, DeviceArray<T> byColumn) {
  if constexpr (std::is_same_v<T, double>) {
    if (context.worksByEntries()) return transposed(context.backend, byColumn);
  }
  return byColumn;
}

template <class T>
DeviceArray<T> uploaded(const Context& context, const HostMatrix& byColumn) {
  return laidOut(context, toDevice<T>(context.backend, byColumn));
}

// Each column's packed E[v * v'], times its precision if it has one, and off the diagonal times
// `offDiagonal`.
template <class T>
DeviceArray<T> packSecondMoments(const Context& context, const Parameters& parameters, double offDiagonal) {
  Backend& backend = context.backend;
  const HostMatrix& v = parameters.v;
  if (!parameters.hasCovariances() && parameters.precisions.empty()) {
    DeviceArray<T> packed(backend, packedSize(v.rows), v.cols);
    backend.latent<T>().packProducts(toDevice(backend, v), offDiagonal, packed);
    return laidOut(context, std::move(packed));
  }
  HostMatrix packed =
      parameters.hasCovariances() ? parameters.covariances : HostMatrix(packedSize(v.rows), v.cols);
  const Vector precisions = parameters.precisions.empty() ? Vector(v.cols, 1.0) : parameters.precisions;
  for (Index i = 0; i < v.rows; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double* entry = packed[packedAt(i, j)];
      const double factor = i == j ? 1 : offDiagonal;
      for (Index c = 0; c < v.cols; ++c) entry[c] = (entry[c] + v[i][c] * v[j][c]) * factor * precisions[c];
    }
  }
  return uploaded<T>(context, packed);
}

}  // namespace

DeviceMatrix gaussianColumns(const Context& context, const ColumnFrame& frame, const Vector& precisions) {
  HostMatrix lists(kGaussianRows, std::ssize(precisions));
  for (Index j = 0; j < lists.cols; ++j) {
    const double unit = frame.units[j], precision = precisions[j];
    lists[kOriginRow][j] = frame.origins[j];
    lists[kFactorRow][j] = 1 / unit;
    lists[kPrecisionRow][j] = precision;
    // With the unit, the bound is on a density in the data's own units.
    lists[kLogNormaliserRow][j] = std::log(precision / (2 * std::numbers::pi)) / 2 - std::log(unit);
  }
  return uploaded<double>(context, lists);
}

template <class T>
SiteForms<T>::SiteForms(const Context& context, const Parameters& parameters)
    : likelihood(modelOf(parameters.likelihood)), k(parameters.k()), v(uploaded<T>(context, parameters.v)) {
  if (likelihood.traits.hasRealCells)
    columns = gaussianColumns(context, parameters.frame, parameters.precisions);
  if (likelihood.traits.sites != SiteAccuracy::exact)
    quadraticForms = packSecondMoments<T>(context, parameters, 2);
}

template <class T>
PackedModel<T>::PackedModel(const Context& context, const Parameters& parameters)
    : SiteForms<T>(context, parameters), products(packSecondMoments<T>(context, parameters, 1)) {
  if (!parameters.precisions.empty()) {
    weightedV = uploaded<T>(context, withColumnsScaled(parameters.v, parameters.precisions));
  }
  if (parameters.rowPrior.empty()) return;
  rowPrior = toDevice<T>(context.backend, transposed(HostMatrix(parameters.rowPrior)));
  HostMatrix form(tabulate(rowPrior.rows, [&](Index at) { return -parameters.rowPrior[at]; }));
  for (Index i = 0; i <= this->k; ++i) form.values[packedAt(i, i)] /= 2;
  rowPriorForm = toDevice<T>(context.backend, form);
}

template struct SiteForms<double>;
template struct SiteForms<float>;
template struct PackedModel<double>;
template struct PackedModel<float>;

}  // namespace pca
