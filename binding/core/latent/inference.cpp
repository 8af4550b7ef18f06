#include "core/latent/inference.h"

#include "core/latent/sites/drawn_sites.h"
#include "core/latent/sites/entry_sites.h"
#include "core/latent/sites/summed_sites.h"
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

template <class T>
std::unique_ptr<SiteSums<T>> makeSites(const Context& context, Backend& lane, Index d,
                                       DeviceView<const T> ones) {
  if (context.zeros == Zeros::drawn) return std::make_unique<DrawnSites<T>>(lane);
  if constexpr (std::is_same_v<T, double>) {
    if (context.zeros == Zeros::summed) return std::make_unique<SummedSites>(lane, ones);
    if (context.worksByEntries()) return std::make_unique<EntrySites>(lane);
  }
  return std::make_unique<DenseSites<T>>(lane, d, ones.cols);
}

void refuseOverflownPosterior(double change) {
  if (!std::isnan(change)) return;
  throw Error(Code::numerical,
              {"A posterior overflowed: the model's weights are too large. Raise ", Option{"ridge"}, "."});
}

template <class T>
T squaredTolerance(double tolerance) {
  return static_cast<T>(std::pow(std::max(tolerance, std::is_same_v<T, double> ? 0 : 1e-5), 2));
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
      sites_(makeSites<T>(context, lane, d, ones_)),
      bounds_(lane, 1, tileRows),
      divergences_(lane, 1, tileRows) {}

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
  sites_->setSites(cells, moments, forms, bounds(cells.rows));
}

template <class T>
void TileInference<T>::sumOverRows(const PackedModel<T>& model, Moments moments) {
  const Index rows = moments.cols;
  sites_->sumOverRows(model, moments, rhs_.colRange(0, rows));
  if (model.rowPrior.address) ops_.gemm(no, no, 1, model.rowPrior, ones_.colRange(0, rows), 1, moments);
}

// The posterior depends on the last row of the first sum only through its difference from the second.
template <class T>
void TileInference<T>::findNatural(const PackedModel<T>& model, Moments natural) {
  sumOverRows(model, natural);
  ops_.combineRows(Vector(k_ + 1, -1.0), rhs_.colRange(0, natural.cols), Vector(k_ + 1, 1.0), means(natural));
}

template <class T>
void TileInference<T>::infer(const PackedModel<T>& model, Moments moments) {
  const Index rows = moments.cols;
  const auto rhs = rhs_.colRange(0, rows);
  sumOverRows(model, moments);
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
  if (model.rowPrior.address)
    addProductInDouble<T>(lane_, no, model.rowPriorForm, moments, bounds(cells.rows));
}

template <class T>
DeviceView<T> TileInference<T>::converge(const TileCells& cells, const PackedModel<T>& model, Moments moments,
                                         double tolerance, Settling settling) {
  const SiteAccuracy sites = model.likelihood.traits.sites;
  if (sites == SiteAccuracy::local) {
    const Moments natural = scratch(natural_, cells.rows);
    setSites(cells, moments, model);
    findNatural(model, natural);
    return ascend(cells, model, natural, tolerance, settling, true);
  }
  // Single precision may never settle, and then must not try for long.
  constexpr int kMostSteps = kIsDouble ? 2000 : 60;
  const T settled = squaredTolerance<T>(tolerance);
  const Moments image = scratch(image_, cells.rows);
  for (int step = 0; step < kMostSteps; ++step) {
    context_.stopIfCancelled();
    setSites(cells, moments, model);
    infer(model, image);
    if (sites == SiteAccuracy::exact) break;
    // Plain steps converge, so a row that extrapolation has not settled gets ever more of them.
    const int rounds = 1 + step / 32;
    const SecantRule<T> rule{step > 0 && step % rounds == 0, settling == Settling::eachAlone ? settled : 0};
    const double change = kernels_.extrapolate(moments, image, scratch(lastImage_, cells.rows),
                                               scratch(lastResidual_, cells.rows), rule);
    refuseOverflownPosterior(change);
    if (change <= settled) break;
  }
  return image;
}

template <class T>
DeviceView<T> TileInference<T>::converge(const TileCells& cells, const PackedModel<T>& model,
                                         double tolerance) {
  const SiteAccuracy sites = model.likelihood.traits.sites;
  if (sites != SiteAccuracy::local)
    return converge(cells, model, sites == SiteAccuracy::exact ? Moments{} : prior(cells.rows), tolerance);
  const Moments natural = scratch(natural_, cells.rows);
  lane_.zero(asBytes(natural));
  return ascend(cells, model, natural, tolerance, Settling::eachAlone);
}

template <class T>
DeviceView<T> TileInference<T>::ascend(const TileCells& cells, const PackedModel<T>& model, Moments natural,
                                       double tolerance, Settling settling, bool mayBeFar) {
  constexpr int kMostSteps = 100;
  constexpr double kFarChange = 0.01;
  const Index rows = cells.rows;
  const Moments moments = scratch(prior_, rows), image = scratch(image_, rows), rhs = rhs_.colRange(0, rows);
  // The last entry is a constant of the bound, and no parameter.
  const auto parameters = [](Moments all) { return all.rowRange(0, all.rows - 1); };
  const Moments best = parameters(scratch(lastImage_, rows)),
                bestImage = parameters(scratch(lastResidual_, rows));
  const DeviceArray<T> state = zeros<T>(lane_, kAscentRows, rows);
  lane_.zero(asBytes(best));
  lane_.zero(asBytes(bestImage));
  const bool movesOnce = settling == Settling::afterOneMove;
  for (int step = 0; step <= kMostSteps; ++step) {
    context_.stopIfCancelled();
    lane_.copy(asBytes(DeviceView<const T>(natural)), asBytes(moments));
    lane_.zero(asBytes(rhs));
    lane_.zero(asBytes(divergences_.colRange(0, rows)));
    kernels_.posterior(moments, rhs, RowTerm::divergence, divergences_.colRange(0, rows));
    evaluate(cells, model, moments);
    if (step == kMostSteps) break;
    findNatural(model, image);
    ops_.round(bounds(rows), state.rowRange(kTrialBound, 1));
    const AscentRule<T> rule{step == 0, step + 1 == kMostSteps, movesOnce, squaredTolerance<T>(tolerance),
                             movesOnce ? T(0.7) : 1};
    const double change =
        kernels_.ascend(parameters(natural), parameters(image), best, bestImage, state, rule);
    refuseOverflownPosterior(change);
    if (change == 0) break;
    // The way back from a start that has overshot is long, so the prior is tried against it.
    if (step == 0 && mayBeFar && change > kFarChange) lane_.zero(asBytes(natural));
  }
  return moments;
}

template <class T>
void TileInference<T>::addStatistics(Moments moments, PartialStatistics& partial) {
  const Index rows = moments.cols;
  sites_->addOverColumns(moments, partial);
  addProductInDouble<T>(lane_, yes, moments, ones_.colRange(0, rows), partial.moments);
  lane_.float64().accumulate(bounds(rows), partial.bounds.colRange(0, rows));
}

template <class T>
void TileInference<T>::addNestedLikelihoods(const TileCells& cells, const PackedModel<T>& model,
                                            Moments moments, DeviceView<double> sums) {
  sites_->addNestedLikelihoods(cells, model, means(moments), sums);
}

template <class T>
DeviceView<T> TileInference<T>::predictors(const SiteForms<T>& forms, DeviceView<const T> means) {
  const auto result = dense().targets(means.cols);
  ops_.gemm(yes, no, 1, means, forms.v, 0, result);
  return result;
}

template <class T>
DeviceView<T> TileInference<T>::predictions(const PackedModel<T>& model, Moments moments) {
  const auto result = predictors(model, means(moments));
  model.likelihood.predict(lane_, moments, model, result, dense().weights(moments.cols));
  return result;
}

template class TileInference<double>;
template class TileInference<float>;

}  // namespace pca
