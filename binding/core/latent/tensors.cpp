#include "core/latent/tensors.h"

namespace pca {
namespace {

// The k of packed covariances.
Index keptComponents(const HostMatrix& covariances, Index most) {
  for (Index k = 1; k <= most; ++k) {
    if (packedSize(k + 1) == covariances.rows) return k;
  }
  throw Error(Code::badModel, "The model's tensor \"weightCovariances\" does not match its components.");
}

}  // namespace

Parameters readParameters(const ModelState& state) {
  const HostMatrix& components = state.components(ModelState::kAnySize);
  const LikelihoodModel& likelihood = likelihoodIn(state);
  if (!hasWeightPosterior(state)) return likelihood.read(state, components.rows);
  const HostMatrix& covariances = state.matrix("weightCovariances", ModelState::kAnySize, components.cols);
  Parameters parameters = likelihood.read(state, keptComponents(covariances, components.rows));
  parameters.covariances = covariances;
  return parameters;
}

SufficientStatistics readStatistics(const ModelState& state, const Parameters& parameters) {
  const Index k = parameters.k(), d = parameters.cols();
  const bool areReal = parameters.hasRealCells();
  return {k, d, areReal,
          state.row("resume.totals", static_cast<Index>(SufficientStatistics::flatSize(k, d, areReal)))};
}

void writeWeightsAndBias(ModelState& state, const HostMatrix& v, Index k) {
  const Index kept = v.rows - 1;
  HostMatrix components(k, v.cols);
  std::copy_n(v[0], kept * v.cols, components[0]);
  state.set("components", std::move(components));
  state.set("bias", Vector(v[kept], v[kept] + v.cols));
}

}  // namespace pca
