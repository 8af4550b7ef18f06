#include "core/latent/inference.h"

#include "core/small_matrices.h"

namespace pca {
namespace {

HostMatrix packedIdentity(Index order) {
  HostMatrix column(packedSize(order), 1);
  for (Index i = 0; i < order; ++i) column.values[packedAt(i, i)] = 1;
  return column;
}

// Made on the device where an upload is dear: for binary cells, a number for each row would rival the data.
template <class T>
DeviceArray<T> rowOfOnes(Backend& lane, Index length) {
  if (lane.capabilities().sharesHostMemory) return toDevice<T>(lane, HostMatrix(Vector(length, 1.0)));
  DeviceArray<T> row = zeros<T>(lane, 1, length);
  const Element element = std::is_same_v<T, double> ? Element::float64 : Element::float32;
  const std::array one{1.0};
  lane.in<T>().restore({row.address, length, 1, 1}, one, one, {row.address, element, length, 1});
  return row;
}

}  // namespace

template <class T>
TileInference<T>::TileInference(const Context& context, Backend& lane, Index k, Index d, Index tileRows)
    : context_(context),
      lane_(lane),
      ops_(lane.in<T>()),
      kernels_(lane.latent<T>()),
      k_(k),
      rhs_(lane, k + 1, tileRows),
      ones_(rowOfOnes<T>(lane, tileRows)),
      priorColumn_(toDevice<T>(lane, packedIdentity(k + 1))),
      bounds_(lane, 1, tileRows),
      divergences_(lane, 1, tileRows) {
  if (context.worksByEntries()) {
    entrySites_.emplace(lane);
  } else {
    weights_ = DeviceArray<T>(lane, tileRows, d);
    targets_ = DeviceArray<T>(lane, tileRows, d);
  }
}

template <class T>
DeviceView<T> TileInference<T>::scratch(DeviceArray<T>& array, Index rows) {
  if (!array.address) array = DeviceArray<T>(lane_, priorColumn_.rows, ones_.cols);
  return array.colRange(0, rows);
}

template <class T>
DeviceView<T> TileInference<T>::prior(Index rows) {
  const Moments moments = scratch(prior_, rows);
  ops_.gemm(no, no, 1, priorColumn_, ones_.colRange(0, rows), 0, moments);
  return moments;
}

template <class T>
void TileInference<T>::setSites(const TileCells& cells, Moments moments, const SiteForms<T>& forms) {
  if constexpr (kIsDouble) {
    if (entrySites_) return entrySites_->setSites(cells.entries.value(), moments, forms, bounds(cells.rows));
  }
  isMasked_ = forms.likelihood.traits.hasMaskWeights;
  const TileSites<T> sites{weights_.rowRange(0, cells.rows), targets_.rowRange(0, cells.rows),
                           bounds(cells.rows)};
  forms.likelihood.setSites(lane_, cells, moments, forms, sites);
}

template <class T>
void TileInference<T>::sumOverRows(const PackedModel<T>& model, Moments moments, DeviceView<T> rhs) {
  const DeviceView<T> v = model.weightedV.address ? model.weightedV : model.v;
  if constexpr (kIsDouble) {
    if (entrySites_) return entrySites_->sumOverRows(model.products, v, moments, rhs);
  }
  timesWeights(yes, model.products, false, moments, moments.cols);
  ops_.gemm(no, yes, 1, v, targets_.rowRange(0, moments.cols), 0, rhs);
}

template <class T>
void TileInference<T>::infer(const PackedModel<T>& model, Moments moments) {
  const Index rows = moments.cols;
  const auto rhs = rhs_.colRange(0, rows);
  sumOverRows(model, moments, rhs);
  if (model.rowPrior.address) ops_.gemm(no, no, 1, model.rowPrior, ones_.colRange(0, rows), 1, moments);
  if (model.likelihood.traits.sites != SiteAccuracy::local)
    return kernels_.posterior(moments, rhs, RowTerm::evidence, bounds(rows));
  lane_.zero(asBytes(divergences_.colRange(0, rows)));
  kernels_.posterior(moments, rhs, RowTerm::divergence, divergences_.colRange(0, rows));
}

// Sites that bound or equal the likelihood hold wherever the posterior moves, so infer() has completed their
// bound. Local ones must be taken again.
template <class T>
void TileInference<T>::evaluate(const TileCells& cells, const PackedModel<T>& model, Moments moments) {
  if (model.likelihood.traits.sites != SiteAccuracy::local) return;
  setSites(cells, moments, model);
  lane_.float64().accumulate(divergences_.colRange(0, cells.rows), bounds(cells.rows));
  if (model.rowPrior.address) addProduct(no, model.rowPriorForm, moments, bounds(cells.rows));
}

template <class T>
DeviceView<T> TileInference<T>::converge(const TileCells& cells, const PackedModel<T>& model, Moments moments,
                                         double tolerance, Settling settling) {
  // Single precision may never settle, and then must not try for long.
  constexpr int kMostSteps = kIsDouble ? 2000 : 60;
  const T settled = static_cast<T>(std::pow(std::max(tolerance, kIsDouble ? 0 : 1e-5), 2));
  const Moments image = scratch(image_, cells.rows), lastImage = scratch(lastImage_, cells.rows),
                lastResidual = scratch(lastResidual_, cells.rows);
  const SiteAccuracy sites = model.likelihood.traits.sites;
  for (int step = 0; step < kMostSteps; ++step) {
    context_.stopIfCancelled();
    setSites(cells, moments, model);
    infer(model, image);
    if (sites == SiteAccuracy::exact) break;
    // Plain steps converge, so a row that extrapolation has not settled gets ever more of them. Those on
    // local sites are Newton's and can overshoot, so they also get ever shorter.
    const int rounds = 1 + step / 32;
    const bool isDamped = step > 0 && sites == SiteAccuracy::local;
    const SecantRule<T> rule{step > 0 && step % rounds == 0, settling == Settling::eachAlone ? settled : 0,
                             isDamped ? T(0.5) / T(rounds) : 1};
    const double change = kernels_.extrapolate(moments, image, lastImage, lastResidual, rule);
    if (std::isnan(change)) {
      throw Error(Code::numerical, {"A posterior overflowed: the model's weights are too large. Raise ",
                                    Option{"ridge"}, "."});
    }
    if (change <= settled) break;
  }
  evaluate(cells, model, image);
  return image;
}

template <class T>
DeviceView<T> TileInference<T>::converge(const TileCells& cells, const PackedModel<T>& model,
                                         double tolerance) {
  const bool readsMoments = model.likelihood.traits.sites != SiteAccuracy::exact;
  return converge(cells, model, readsMoments ? prior(cells.rows) : Moments{}, tolerance);
}

template <class T>
void TileInference<T>::timesWeights(Transpose tb, DeviceView<const T> a, bool adds, DeviceView<T> c,
                                    Index rows) {
  if (isMasked_) return kernels_.maskedSums(tb, a, weights_.rowRange(0, rows), adds, c);
  ops_.gemm(no, tb, 1, a, weights_.rowRange(0, rows), adds, c);
}

template <class T>
template <class Product>
void TileInference<T>::addInDouble(DeviceView<double> total, Product product) {
  if constexpr (kIsDouble) {
    product(true, total);
  } else {
    const DeviceArray<T> part(lane_, total.rows, total.cols);
    product(false, part.view());
    ops_.accumulate(part, total);
  }
}

template <class T>
void TileInference<T>::addProduct(Transpose tb, DeviceView<const T> a, DeviceView<const T> b,
                                  DeviceView<double> total) {
  addInDouble(total, [&](bool adds, DeviceView<T> c) { ops_.gemm(no, tb, 1, a, b, adds, c); });
}

template <class T>
void TileInference<T>::addOverColumns(Moments moments, PartialStatistics& partial) {
  if constexpr (kIsDouble) {
    if (entrySites_) return entrySites_->addStatistics(moments, partial.curvature, partial.targets);
  }
  const Index rows = moments.cols;
  addInDouble(partial.curvature,
              [&](bool adds, DeviceView<T> c) { timesWeights(no, moments, adds, c, rows); });
  addProduct(no, means(moments), targets_.rowRange(0, rows), partial.targets);
}

template <class T>
void TileInference<T>::addStatistics(Moments moments, PartialStatistics& partial) {
  const Index rows = moments.cols;
  addOverColumns(moments, partial);
  addProduct(yes, moments, ones_.colRange(0, rows), partial.moments);
  lane_.float64().accumulate(bounds(rows), partial.bounds.colRange(0, rows));
}

template <class T>
void TileInference<T>::addNestedLikelihoods(const TileCells& cells, const PackedModel<T>& model,
                                            Moments moments, DeviceView<double> sums) {
  if constexpr (kIsDouble) {
    if (entrySites_) return entrySites_->addNestedLikelihoods(means(moments), model.v, sums);
  }
  const auto logits = weights_.rowRange(0, cells.rows);
  const auto addTerm = [&](Index i, T beta) {
    ops_.gemm(yes, no, 1, means(moments).rowRange(i, 1), model.v.rowRange(i, 1), beta, logits);
  };
  addTerm(k_, 0);
  for (Index i = 0; i < k_; ++i) {
    addTerm(i, 1);
    kernels_.addLogLikelihood(cells, logits, sums.rowRange(i, 1).colRange(0, cells.rows));
  }
}

template <class T>
DeviceView<T> TileInference<T>::predictors(const SiteForms<T>& forms, DeviceView<const T> means) {
  const auto result = targets_.rowRange(0, means.cols);
  ops_.gemm(yes, no, 1, means, forms.v, 0, result);
  return result;
}

template <class T>
DeviceView<T> TileInference<T>::predictions(const PackedModel<T>& model, Moments moments) {
  const auto result = predictors(model, means(moments));
  model.likelihood.predict(lane_, moments, model, result, weights_.rowRange(0, moments.cols));
  return result;
}

template class TileInference<double>;
template class TileInference<float>;

}  // namespace pca
