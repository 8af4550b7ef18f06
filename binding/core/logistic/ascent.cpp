#include "core/logistic/ascent.h"

#include "core/logistic/expansion.h"

namespace pca {
namespace {

constexpr Index kHistory = 6;

}  // namespace

Ascent::Ascent(Backend& backend, const LogisticOptions& options, const HostMatrix& start)
    : backend_(backend), options_(options), trial_{start, start}, plain_(trial_) {}

bool Ascent::take(Statistics statistics) {
  const double bound = statistics.bound - options_.ridge / 2 * dot(trial_.v.values, trial_.v.values);
  if (trialIsLeap_ && !(bound >= bounds_.back())) {
    bounds_.push_back(bounds_.back());
    trial_ = plain_;
    trialIsLeap_ = false;
    history_.clear();
    return false;
  }
  HostMatrix maximiser = maximise(backend_, statistics.table, options_.nComponents, options_.ridge);
  if (!std::isfinite(bound + dot(maximiser.values, maximiser.values))) {
    throw Error(Code::numerical, "The fit overflowed. Raise ridge, or start from smaller weights.");
  }
  converged_ =
      options_.tol > 0 && !bounds_.empty() && bound - bounds_.back() < options_.tol * std::abs(bound);
  bounds_.push_back(bound);

  const Reparametrisation change = bestExpansion(backend_, maximiser, statistics.moments, options_.ridge);
  plain_ = {change.forward * maximiser, std::move(maximiser)};
  const Vector& image = plain_.v.values;
  history_.push_back(
      {image, tabulate(std::ssize(image), [&](Index i) { return image[i] - trial_.v.values[i]; })});
  if (std::ssize(history_) > kHistory) history_.pop_front();

  trialIsLeap_ = history_.size() > 1;
  if (trialIsLeap_) {
    trial_.v = leap();
    trial_.vForMoments = change.backward * trial_.v;
  } else {
    trial_ = plain_;
  }
  return true;
}

// Anderson's method: the mixture of recent results whose residuals cancel best.
HostMatrix Ascent::leap() const {
  const Step& last = history_.back();
  const Index depth = std::ssize(history_) - 1, size = std::ssize(last.image);
  HostMatrix turns(depth, size);
  for (Index i = 0; i < depth; ++i) {
    for (Index j = 0; j < size; ++j) turns[i][j] = last.residual[j] - history_[i].residual[j];
  }
  Vector system(packedSize(depth)), shares(depth);
  for (Index i = 0; i < depth; ++i) {
    for (Index j = 0; j <= i; ++j) system[packedAt(i, j)] = dot(turns.row(i), turns.row(j));
    system[packedAt(i, i)] *= 1 + 1e-8;
    shares[i] = dot(turns.row(i), last.residual);
  }
  solvePacked<ScalarMath<double>>(system.data(), depth, 0, shares.data());

  HostMatrix v = plain_.v;
  for (Index i = 0; i < depth; ++i) {
    for (Index j = 0; j < size; ++j) v.values[j] -= shares[i] * (last.image[j] - history_[i].image[j]);
  }
  return v;
}

void Ascent::saveTo(State& state) const {
  state.set("lowerBounds", bounds_);
  state.set("converged", converged_ ? 1.0 : 0.0);
}

}  // namespace pca
