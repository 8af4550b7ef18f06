#include "core/monitoring/control_limits.h"

#include "core/latent/diagnosis.h"
#include "core/linear/residual_spectrum.h"
#include "core/monitoring/evidence.h"
#include "core/quantiles.h"

namespace pca {
namespace {

struct Limits {
  double t2, q;
};

// Over Q's mean: Pearson's (1959) chi-square with the same three moments. These are first brought into the
// range that Gaussian residuals have, as a sample's may stray from it.
double relativeQuantile(double alpha, const ResidualMoments& moments, double dimensions) {
  const double second = std::clamp(moments.spread / 2, 1 / dimensions, 1.0),
               third = std::min(std::max(moments.skew / 8, second * second), second * std::sqrt(second));
  const double degrees = std::pow(second, 3) / (third * third);
  return 1 + third / second * (upperChiSquareQuantile(alpha, degrees) - degrees);
}

Limits gaussianLimits(const Context& context, const ModelState& model, const ResidualMoments& moments,
                      double alpha) {
  const bool isLinear = model.has("whiteningFactors");
  const Index d = model.unchecked("components").cols, live = liveScores(model);
  const double n = model.effectiveRows(), k = static_cast<double>(live), rest = std::max(n - k, 1.0);
  // A new row had no part in the mean and the axes, and its residual is larger than those that had.
  double mean = 1 + (k + 1) / n;
  if (isLinear) {
    const ResidualVariance residual(model, context.precision);
    mean *= live == d ? 0 : std::max(residual.total * (n - 1) / std::max(rest - 1, 1.0), residual.rounding);
  } else {
    mean *= moments.rootMean * moments.rootMean;
  }
  return {live == 0 ? 0 : k * (n - 1) * (n + 1) / (n * rest) * upperFQuantile(alpha, k, rest),
          mean * relativeQuantile(alpha, moments,
                                  static_cast<double>(std::max<Index>(isLinear ? d - live : d, 1)))};
}

// What a fit's summary is in multiples of.
Limits expectedOfNewRow(const ModelState& model, const LimitSummary& summary) {
  const double k = static_cast<double>(liveScores(model));
  if (!model.has("whiteningFactors")) return {k, std::pow(latentResidualMoments(model).rootMean, 2)};
  const double weight = summary[LimitSummary::kWeight] * model.weight();
  return {
      k * (1 + summary[LimitSummary::kT2Optimism] / weight),
      ResidualVariance(model, Precision::float64).total * (1 + summary[LimitSummary::kQOptimism] / weight)};
}

// Where the residual is only rounding, no row that lies in the components' span may be flagged.
double leastQLimit(const Context& context, const ModelState& model) {
  if (!model.has("whiteningFactors")) {
    const bool isNoiseless =
        median(model.unchecked("noisePrecisions").values) * leastNoise(context.precision) > 0.5;
    return isNoiseless ? 16 * std::pow(latentResidualMoments(model).rootMean, 2) : 0;
  }
  const HostMatrix& components = model.unchecked("components");
  if (liveScores(model) == components.cols) return 0;
  // With every component, `rounding` is that of the cells alone. The vectors' own errors, and the rounding of
  // a large mean, are far larger.
  const double allowance = components.rows == components.cols ? 1e10 : 16;
  return allowance * ResidualVariance(model, context.precision).rounding;
}

void requireResidual(const ModelState& model, const LimitSummary& summary, LimitRequest request) {
  const Index k = liveScores(model), n = model.count("nSamplesSeen");
  const bool hasUnspannedRows =
      summary[LimitSummary::kUnspanned] > std::max(request.alpha, 0.01) * summary[LimitSummary::kWeight];
  if (!model.has("whiteningFactors") || k == 0 || (k < n - request.isCentred && !hasUnspannedRows)) return;
  throw Error(Code::numerical,
              {text("The model's ", k, " components take up every direction of its ", n,
                    " rows, so it cannot tell how far a new row will lie. Fit with fewer, by "),
               Option{"nComponents"}, " or truncate(), or calibrate it on other clean rows."});
}

}  // namespace

ModelState controlLimits(const Context& context, const ModelState& given, LimitRequest request,
                         const ModelState* known) {
  const bool isCalibrated = given.has(LimitSummary::kCalibrated) && !request.isGaussian;
  ModelState model = given, found = known ? *known : ModelState();
  if (!isCalibrated && !found.has(LimitSummary::kFitted) && given.has(LimitSummary::kFitted)) {
    model = withoutSample(context, given);
    found.takeAll(LimitSummary::kFitted, model);
    if (!hasRowSummary(model)) found.takeAll(ResidualMoments::kTensor, model);
  }
  const LimitSummary summary = isCalibrated ? LimitSummary::savedIn(model, LimitSummary::kCalibrated)
                                            : LimitSummary::savedIn(found, LimitSummary::kFitted);
  if (!isCalibrated && !request.isGaussian && given.has(LimitSummary::kFitted))
    requireResidual(model, summary, request);

  // An older file's rows, or those that came before a truncation, are not in the summary.
  constexpr double kEnoughOfAnyShare = 200;
  const bool isWhole = summary[LimitSummary::kWeight] >= model.weight() / 2;
  const bool isFromData =
      isCalibrated ||
      (!request.isGaussian && summary.effectiveRows() >= (isWhole ? kLeastLimitRows : kEnoughOfAnyShare));
  Limits each, either;
  if (isFromData) {
    const Limits units = isCalibrated ? Limits{summary[LimitSummary::kT2Unit], summary[LimitSummary::kQUnit]}
                                      : expectedOfNewRow(model, summary);
    const auto at = [&](double alpha) {
      return Limits{
          units.t2 * summary.quantile(LimitSummary::t2, alpha),
          std::max(units.q * summary.quantile(LimitSummary::q, alpha), leastQLimit(context, model))};
    };
    each = at(request.alpha);
    const bool hasBoth = each.t2 > 0 && each.q > leastQLimit(context, model);
    either = at(request.alpha / (hasBoth ? summary.eitherOverEach() : 1));
  } else {
    ResidualMoments moments = ResidualMoments::savedIn(found);
    if (moments.rows == 0) {
      moments = model.has("whiteningFactors") ? linearResidualMoments(context, model, request.isCentred)
                                              : latentResidualMoments(model);
      moments.saveTo(found);
    }
    each = gaussianLimits(context, model, moments, request.alpha);
    // The two are independent in Gaussian rows.
    const bool hasBoth = each.t2 > 0 && moments.rootMean > 0;
    either = gaussianLimits(context, model, moments,
                            hasBoth ? -std::expm1(std::log1p(-request.alpha) / 2) : request.alpha);
  }
  const bool lacksRows = !isFromData && !request.isGaussian && given.has(LimitSummary::kFitted) &&
                         model.effectiveRows() >= kLeastLimitRows;
  found.set("lacksRows", static_cast<double>(lacksRows));
  found.set("hasUnlikeShards",
            static_cast<double>(isFromData && !isCalibrated && given.has(LimitSummary::kOfUnlikeShards)));
  found.set("limits", Vector{each.t2, each.q, either.t2, either.q});
  return found;
}

}  // namespace pca
