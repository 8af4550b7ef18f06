#include "core/latent/priors.h"

#include <array>

namespace pca {
namespace {

// The order of the flattened form. Model files hold it.
template <class Self>
auto priorFields(Self& priors) {
  using Span = decltype(std::span(priors.latentMean));
  return std::array<Span, 6>{
      priors.latentMean,         priors.latentRoot.values,         priors.weightRoot.values,
      Span(&priors.biasMean, 1), Span(&priors.logBiasVariance, 1), priors.logPrecisions};
}

}  // namespace

Vector Priors::biasDirection() const {
  return tabulate(k() + 1, [&](Index i) { return i < k() ? latentMean[i] : 1; });
}

HostMatrix Priors::columnPrecision() const {
  HostMatrix precision = extendWithBias(inverseFromRoot(weightRoot));
  precision[k()][k()] = 0;
  addOuter(precision, std::exp(-logBiasVariance), biasDirection(), biasDirection());
  return precision;
}

Vector Priors::columnTarget() const {
  Vector target(k() + 1);
  addInto(target, biasDirection(), biasMean * std::exp(-logBiasVariance));
  return target;
}

// The quadratic form in (z, 1) that is -2 log of this prior's density over that of N(0, I).
Vector Priors::rowPrior() const {
  const HostMatrix precision = inverseFromRoot(latentRoot);
  const Vector target = (HostMatrix(latentMean) * precision).values;
  HostMatrix form = extendWithBias(precision);
  for (Index i = 0; i < k(); ++i) {
    form[i][i] -= 1;
    form[k()][i] = -target[i];
  }
  form[k()][k()] = dot(target, latentMean) + logDeterminantFromRoot(latentRoot);
  return packed(form);
}

void Priors::fitTo(const HostMatrix& latentMoments, double rows, const Vector& meanV,
                   HostMatrix weightMoments, double cols, bool learnsBias) {
  const Index k = this->k();
  weightRoot = choleskyRoot(topLeft(weightMoments, k, k));
  if (learnsBias) addOuter(weightMoments, -1, meanV, meanV);

  // z's mean enters both its own prior and the bias's.
  const Vector rowMean(latentMoments[k], latentMoments[k] + k);
  HostMatrix spread = topLeft(latentMoments, k, k);
  addOuter(spread, -1, rowMean, rowMean);
  const auto rootAboutMean = [&] {
    Vector offset = rowMean;
    addInto(offset, latentMean, -1);
    HostMatrix covariance = spread;
    addOuter(covariance, 1, offset, offset);
    return choleskyRoot(covariance);
  };
  HostMatrix system = inverseFromRoot(rootAboutMean()), target = HostMatrix(rowMean) * system;
  const double biasWeight = cols / rows * std::exp(-logBiasVariance);
  addInto(system.values, topLeft(weightMoments, k, k).values, biasWeight);
  addInto(target.values, weightMoments.row(k), -biasWeight);
  latentMean = (target * inverseFromRoot(choleskyRoot(system))).values;
  latentRoot = rootAboutMean();
  if (!learnsBias) return;
  const Vector direction = biasDirection();
  biasMean = dot(meanV, direction);
  logBiasVariance =
      std::log(std::max(dot((HostMatrix(direction) * weightMoments).values, direction), kLeastBiasVariance));
}

Vector Priors::flattened() const {
  Vector values;
  for (const auto field : priorFields(*this)) values.insert(values.end(), field.begin(), field.end());
  return values;
}

bool Priors::assign(std::span<const double> values) {
  constexpr double kLargestLog = 100;
  bool isValid = std::isfinite(dot(values, values));
  for (const auto field : priorFields(*this)) {
    std::ranges::copy(values.first(field.size()), field.begin());
    values = values.subspan(field.size());
  }
  for (Index i = 0; i < k(); ++i) isValid &= latentRoot[i][i] > 0 && weightRoot[i][i] > 0;
  return isValid && std::abs(logBiasVariance) < kLargestLog && largestMagnitude(logPrecisions) < kLargestLog;
}

}  // namespace pca
