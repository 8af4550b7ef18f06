#include "core/latent/priors.h"

#include <array>

namespace pca {
namespace {

// The order of the flattened form. Model files hold it.
template <class Self>
auto priorFields(Self& priors) {
  using Span = decltype(std::span(priors.latentMean));
  return std::array<Span, 7>{
      priors.latentMean,         priors.latentRoot.values,         priors.weightRoot.values,
      Span(&priors.biasMean, 1), Span(&priors.logBiasVariance, 1), priors.logPrecisions,
      priors.weightMean};
}

}  // namespace

Vector Priors::biasDirection() const {
  return tabulate(k() + 1, [&](Index i) { return i < k() ? latentMean[i] : 1; });
}

HostMatrix Priors::weightSecondMoment(double cols) const {
  HostMatrix moment = weightRoot * transposed(weightRoot);
  if (!weightMean.empty()) addOuter(moment, 1 + kColumnsAtZero / std::max(cols, 1.0), weightMean, weightMean);
  return moment;
}

double Priors::logDensity(const ColumnSums& columns) const {
  HostMatrix spread = topLeft(columns.moments, k(), k());
  if (!weightMean.empty()) {
    addOuter(spread, -2, weightMean, columns.means);
    addOuter(spread, columns.count + kColumnsAtZero, weightMean, weightMean);
  }
  const double distances =
      dot(inverseFromRoot(weightRoot).values, spread.values) + columns.biasSquares(biasDirection());
  return columns.logRates - (columns.count * logDeterminantFromRoot(weightRoot) + distances) / 2;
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

void Priors::fitTo(const HostMatrix& latentMoments, double rows, const ColumnSums& columns) {
  const Index k = this->k();
  const double cols = columns.count;
  if (cols == 0) return;
  HostMatrix weightSpread = topLeft(columns.moments, k, k);
  if (!weightMean.empty()) {
    weightMean = tabulate(
        k, [&](Index i) { return columns.shareLevels ? columns.means[i] / (cols + kColumnsAtZero) : 0; });
    addOuter(weightSpread, -(cols + kColumnsAtZero), weightMean, weightMean);
  }
  for (double& x : weightSpread.values) x /= cols;
  weightRoot = choleskyRoot(weightSpread);

  // The sum of the standardised biases' squares about their own mean, as a quadratic form in (z's mean, 1).
  HostMatrix biasSpread = columns.ratedMoments;
  Vector pull = columns.offsetMeans;
  if (columns.shareLevels) {
    addOuter(biasSpread, -1 / cols, columns.ratedMeans, columns.ratedMeans);
    addInto(pull, columns.ratedMeans, -columns.offsets / cols);
  }
  addInto(pull, biasSpread.row(k));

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
  addInto(system.values, topLeft(biasSpread, k, k).values, 1 / rows);
  addInto(target.values, pull, -1 / rows);
  latentMean = (target * inverseFromRoot(choleskyRoot(system))).values;
  latentRoot = rootAboutMean();
  if (!columns.shareLevels) return;
  const double mean = columns.biases(biasDirection()) / cols,
               variance = columns.biasSquares(biasDirection()) / cols - mean * mean;
  biasMean += mean * std::exp(logBiasVariance / 2);
  logBiasVariance += std::log(std::max(variance, 1e-12));
}

Vector Priors::flattened() const {
  Vector values;
  for (const auto field : priorFields(*this)) values.insert(values.end(), field.begin(), field.end());
  return values;
}

bool Priors::assign(std::span<const double> values) {
  constexpr double kLargestLog = 100;
  bool isValid = std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
  for (const auto field : priorFields(*this)) {
    std::ranges::copy(values.first(field.size()), field.begin());
    values = values.subspan(field.size());
  }
  for (Index i = 0; i < k(); ++i) isValid &= latentRoot[i][i] > 0 && weightRoot[i][i] > 0;
  return isValid && std::isnormal(std::exp(logBiasVariance / 2)) &&
         largestMagnitude(logPrecisions) < kLargestLog;
}

}  // namespace pca
