#include "core/latent/likelihoods/factory.h"

#include "core/latent/likelihoods/bernoulli.h"
#include "core/latent/likelihoods/gaussian.h"
#include "core/latent/likelihoods/tipping_bound.h"

namespace pca {
namespace {

template <class Model>
constexpr Model kLikelihoodModel{};

struct LikelihoodEntry {
  const LikelihoodModel& likelihood;
  WeightTreatment weights;
};

// In the order of Likelihood.
constexpr LikelihoodEntry kLikelihoods[] = {
    {kLikelihoodModel<TippingBound>, WeightTreatment::pointEstimates},
    {kLikelihoodModel<BernoulliLikelihood>, WeightTreatment::posterior},
    {kLikelihoodModel<GaussianLikelihood>, WeightTreatment::posterior},
};

}  // namespace

Index likelihoodCount() { return std::ssize(kLikelihoods); }

const LikelihoodModel& modelOf(Likelihood likelihood) {
  return kLikelihoods[static_cast<int>(likelihood)].likelihood;
}

WeightTreatment weightTreatmentFor(Likelihood likelihood) {
  return kLikelihoods[static_cast<int>(likelihood)].weights;
}

const LikelihoodModel& likelihoodIn(const ModelState& state) {
  for (const LikelihoodEntry& entry : kLikelihoods) {
    if (entry.likelihood.matches(state)) return entry.likelihood;
  }
  throw Error(Code::badModel, "The model's tensors fit no likelihood.");
}

}  // namespace pca
