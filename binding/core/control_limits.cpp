#include "core/control_limits.h"

#include "core/latent/complete_row.h"
#include "core/latent/tensors.h"
#include "core/linear/residual_spectrum.h"
#include "core/quantiles.h"

namespace pca {
namespace {

// In the model's scaled units, where the residuals' covariance is diag(noise) - gain' * gain.
ResidualMoments latentResidualMoments(const ModelState& model) {
  const Parameters parameters = readParameters(model);
  const Index d = parameters.cols();
  const CompleteRow row(parameters);
  const Vector scale = model.scale(d);
  Vector factors = tabulate(d, [&](Index j) { return parameters.frame.units[j] / scale[j]; });
  const double unit = unitNear(largestMagnitude(factors));
  for (double& factor : factors) factor /= unit;
  const Vector noise = tabulate(
      d, [&](Index j) { return parameters.counted[j] * factors[j] * factors[j] / parameters.precisions[j]; });
  const HostMatrix gain = withColumnsScaled(row.gain, factors), gram = gain * transposed(gain),
                   weighted = withColumnsScaled(gain, noise) * transposed(gain);
  const auto diagonal = [&](int power) {
    return sum(
        tabulate(d, [&](Index j) { return std::pow(noise[j], power) * (1 - power * row.leverage(j)); }));
  };
  return ResidualMoments::fromTraces(
      model.weight(), unit, diagonal(1), diagonal(2) + dot(gram.values, gram.values),
      diagonal(3) + 3 * dot(weighted.values, gram.values) - dot((gram * gram).values, gram.values));
}

// Over Q's mean: Pearson's (1959) chi-square with the same three moments. These are first brought into the
// range that Gaussian residuals have, as a sample's may stray from it.
double relativeQuantile(double alpha, const ResidualMoments& moments, double dimensions) {
  const double second = std::clamp(moments.spread / 2, 1 / dimensions, 1.0),
               third = std::min(std::max(moments.skew / 8, second * second), second * std::sqrt(second));
  const double degrees = std::pow(second, 3) / (third * third);
  return 1 + third / second * (upperChiSquareQuantile(alpha, degrees) - degrees);
}

}  // namespace

ModelState controlLimits(const Context& context, const ModelState& model, bool centred, double alpha,
                         ResidualMoments known) {
  const bool isLinear = model.has("whiteningFactors");
  const Index d = model.unchecked("components").cols;
  const Index live =
      std::ranges::count_if(model.row(isLinear ? "whiteningFactors" : "scoreScales", ModelState::kAnySize),
                            [](double factor) { return factor > 0; });
  const double n = model.effectiveRows(), k = static_cast<double>(live), rest = std::max(n - k, 1.0);
  if (known.rows == 0)
    known = isLinear ? linearResidualMoments(context, model, centred) : latentResidualMoments(model);

  // A new row had no part in the mean and the axes, and its residual is larger than those that had.
  double mean = 1 + (k + 1) / n;
  if (isLinear) {
    const ResidualVariance residual(model, context.precision);
    mean *= live == d ? 0 : std::max(residual.total * (n - 1) / std::max(rest - 1, 1.0), residual.rounding);
  } else {
    mean *= known.rootMean * known.rootMean;
  }
  ModelState limits;
  limits.set("t2Limit", live == 0 ? 0 : k * (n - 1) * (n + 1) / (n * rest) * upperFQuantile(alpha, k, rest));
  limits.set("qLimit",
             mean * relativeQuantile(alpha, known,
                                     static_cast<double>(std::max<Index>(isLinear ? d - live : d, 1))));
  known.saveTo(limits);
  return limits;
}

}  // namespace pca
