#include "core/latent/packed_model.h"

#include "backend/cell_formulas.h"
#include "core/small_matrices.h"
#include "core/sparse/device_rows.h"
#include "core/traversal.h"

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
  const Vector precisions =
      parameters.precisions.empty() ? Vector(v.cols, 1.0) : parameters.countedPrecisions();
  const Vector none(parameters.hasCovariances() ? 0 : v.cols);
  // On the host each run goes straight to its place. A card takes the whole in one transfer.
  const bool goesInRuns = backend.capabilities().sharesHostMemory;
  const bool isFlipped = context.worksByEntries();
  const Index size = packedSize(v.rows);
  DeviceArray<T> whole(backend, isFlipped ? v.cols : size, isFlipped ? size : v.cols);
  const auto pack = [&](Backend& lane, Index first, Index count) {
    HostArray<T> run(size, count);
    for (Index i = 0; i < v.rows; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const double *covariance = none.empty() ? parameters.covariances[packedAt(i, j)] : none.data(),
                     *left = v[i], *right = v[j], factor = i == j ? 1 : offDiagonal;
        T* entry = run[packedAt(i, j)];
        for (Index c = first; c < first + count; ++c)
          entry[c - first] = static_cast<T>((covariance[c] + left[c] * right[c]) * factor * precisions[c]);
      }
    }
    if constexpr (std::is_same_v<T, double>) {
      if (isFlipped) return lane.sparse().transpose(toDevice(lane, run), whole.rowRange(first, count));
    }
    lane.upload(asBytes(std::as_const(run).view()), asBytes(whole.colRange(first, count)));
  };
  goesInRuns ? shareOutColumns(backend, size, v.cols, pack) : pack(backend, 0, v.cols);
  return whole;
}

}  // namespace

HostMatrix gaussianLists(const ColumnFrame& frame, const Vector& precisions) {
  HostMatrix lists(kGaussianRows, std::ssize(precisions));
  for (Index j = 0; j < lists.cols; ++j) {
    const double unit = frame.units[j], precision = precisions[j];
    lists[kOriginRow][j] = frame.origins[j];
    lists[kFactorRow][j] = 1 / unit;
    lists[kPrecisionRow][j] = precision;
    // With the unit, the bound is on a density in the data's own units.
    lists[kLogNormaliserRow][j] =
        precision > 0 ? std::log(precision / (2 * std::numbers::pi)) / 2 - std::log(unit) : 0;
  }
  return lists;
}

DeviceMatrix gaussianColumns(const Context& context, const ColumnFrame& frame, const Vector& precisions) {
  return uploaded<double>(context, gaussianLists(frame, precisions));
}

template <class T>
SiteForms<T>::SiteForms(const Context& context, const Parameters& parameters)
    : likelihood(modelOf(parameters.likelihood)), k(parameters.k()) {
  if (context.zeros == Zeros::drawn) {
    drawn = {ColumnDraw(parameters), uploaded<double>(context, parameters.v),
             packSecondMoments<double>(context, parameters, 1)};
    return;
  }
  v = uploaded<T>(context, parameters.v);
  if (context.zeros == Zeros::summed) {
    summed = {CommonZeros(parameters.frame), gaussianLists(parameters.frame, parameters.countedPrecisions())};
    for (Index j = 0; j < parameters.cols(); ++j)
      summed.bound += gaussianTerm(summed.zeros.cells[j], summed.lists[kPrecisionRow][j],
                                   summed.lists[kLogNormaliserRow][j]);
  } else if (likelihood.traits.hasRealCells) {
    columns = gaussianColumns(context, parameters.frame, parameters.countedPrecisions());
  }
  if (likelihood.traits.sites != SiteAccuracy::exact)
    quadraticForms = packSecondMoments<T>(context, parameters, 2);
}

template <class T>
PackedModel<T>::PackedModel(const Context& context, const Parameters& parameters)
    : SiteForms<T>(context, parameters) {
  Backend& backend = context.backend;
  if (context.zeros != Zeros::drawn) products = packSecondMoments<T>(context, parameters, 1);
  if (!parameters.precisions.empty())
    weightedV = uploaded<T>(context, withColumnsScaled(parameters.v, parameters.countedPrecisions()));
  if constexpr (std::is_same_v<T, double>) {
    const auto weightedSum = [&](Vector weights, const DeviceMatrix& byColumn) {
      return transposed(backend,
                        product(backend, toDevice(backend, HostMatrix(std::move(weights))), byColumn));
    };
    if (context.zeros == Zeros::summed) {
      productsOfZeros = weightedSum(Vector(parameters.cols(), 1.0), products);
      targetsOfZeros = weightedSum(this->summed.zeros.cells, weightedV);
    }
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
