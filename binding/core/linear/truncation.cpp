#include "core/linear/truncation.h"

#include "core/linear/codes.h"
#include "core/linear/residual_spectrum.h"
#include "core/quantiles.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

// The residual gains the dropped components, whose variances are known.
ResidualMoments widenedResidual(const Context& context, const ModelState& model, Index k) {
  const ResidualMoments before = linearResidualMoments(context, model, true);
  const Vector& values = model.row("singularValues", ModelState::kAnySize);
  const double root = std::sqrt(model.weight()),
               unit =
                   unitNear(std::max(before.rootMean, largestMagnitude(std::span(values).subspan(k)) / root));
  double first = std::pow(before.rootMean / unit, 2), second = before.spread * first * first / 2,
         third = before.skew * std::pow(first, 3) / 8;
  for (const double value : std::span(values).subspan(k)) {
    const double variance = std::pow(value / root / unit, 2);
    first += variance;
    second += variance * variance;
    third += std::pow(variance, 3);
  }
  return ResidualMoments::fromTraces(before.rows, unit, first, second, third);
}

}  // namespace

ModelState truncated(const Context& context, const ModelState& model, Index k) {
  const Index had = model.unchecked("components").rows, d = model.unchecked("components").cols;
  if (k < 1 || k > had) throw Error(Code::invalidOption, "The model has no such number of components.");
  ModelState state = model;
  if (k == had) return state;
  for (const char* name : {"components", "reference.weights"}) {
    if (model.has(name)) state.set(name, topLeft(model.matrix(name, had, d), k, d));
  }
  for (const char* name :
       {"explainedVariance", "explainedVarianceRatio", "singularValues", "whiteningFactors", "resume.signs",
        ScoreMoments::kMeans, ScoreMoments::kRootMeanSquares}) {
    if (model.has(name))
      state.set(name, topLeft(model.unchecked(name), 1, std::min(k, model.unchecked(name).cols)));
  }
  // An imported model has none.
  if (!model.has("noiseVariance")) return state;
  const double dropped = sum(std::span(model.unchecked("explainedVariance").values).subspan(k)),
               before = model.unchecked("noiseVariance").values.at(0) * static_cast<double>(d - had);
  state.set("noiseVariance", (before + dropped) / static_cast<double>(d - k));
  if (!hasRowSummary(model)) widenedResidual(context, model, k).saveTo(state);
  return state;
}

Index minkaComponents(const ModelState& model) {
  const Index d = model.unchecked("components").cols;
  const Vector &values = model.row("singularValues", d), &factors = model.row("whiteningFactors", d);
  // Where the rest are exactly 0, the evidence for the rank is unbounded.
  const Index rank = std::ranges::find(factors, 0.0) - factors.begin();
  if (rank < d || d == 1) return std::max<Index>(rank, 1);

  const double n = model.weight();
  const Vector spectrum =
      tabulate(d, [&](Index i) { return std::max(std::pow(values[i] / values[0], 2), 1e-290); });
  Vector tails(d + 1);
  for (Index i = d - 1; i >= 0; --i) tails[i] = tails[i + 1] + spectrum[i];
  // Values that tie would give a logarithm of 0.
  const auto logGap = [](double larger, double smaller) {
    return std::log(std::max(larger - smaller, kEpsilon * larger));
  };

  Index best = 1;
  // The terms that do not involve the noise variance are summed as k grows.
  double bestEvidence = -INFINITY, kept = 0;
  for (Index k = 1; k < d; ++k) {
    const double newest = spectrum[k - 1], rest = static_cast<double>(d - k), noise = tails[k] / rest;
    const double prior =
        logGamma((rest + 1) / 2) - (rest + 1) / 2 * std::log(std::numbers::pi) - std::log(2.0);
    double hessian = 0, withNoise = 0;
    for (Index j = k; j < d; ++j) hessian += logGap(newest, spectrum[j]);
    for (Index i = 0; i < k - 1; ++i) hessian += logGap(1 / newest, 1 / spectrum[i]);
    for (Index i = 0; i < k; ++i) withNoise += logGap(1 / noise, 1 / spectrum[i]);
    kept +=
        prior - n / 2 * std::log(newest) - hessian / 2 + (rest + 1) / 2 * std::log(2 * std::numbers::pi / n);
    const double evidence = kept - rest / 2 * (n * std::log(noise) + withNoise);
    if (evidence > bestEvidence) std::tie(best, bestEvidence) = std::pair(k, evidence);
  }
  return best;
}

}  // namespace pca
