// A fitted LogisticPCA, to and from its state.
#pragma once

#include "core/logistic/small_matrices.h"
#include "core/logistic/totals.h"

namespace pca {

inline HostMatrix readParameters(const State& state) {
  HostMatrix v = state.components(State::kAnySize);
  const Vector& bias = state.row("bias", v.cols);
  v.values.insert(v.values.end(), bias.begin(), bias.end());
  ++v.rows;
  return v;
}

inline void writeParameters(State& state, const HostMatrix& v, Index rowsSeen) {
  const Index k = v.rows - 1;
  state.set("components", topLeft(v, k, v.cols));
  state.set("bias", Vector(v[k], v[k] + v.cols));
  state.set("nSamplesSeen", static_cast<double>(rowsSeen));
}

inline Vector devianceRatios(const Totals& totals) {
  const Vector& likelihoods = totals.likelihoods;
  const double null = totals.counts.nullLogLikelihood();
  const double explicable = totals.counts.saturatedLogLikelihood - null;
  // Constant columns leave nothing to explain but rounding.
  const bool varies = explicable > 1e-12 * std::abs(null);
  return tabulate(std::ssize(likelihoods), [&](Index i) {
    return varies ? (likelihoods[i] - (i == 0 ? null : likelihoods[i - 1])) / explicable : 0;
  });
}

// All of a model but the course of its fit. `totals` are of assessed rows.
inline State modelState(const HostMatrix& v, const Totals& totals) {
  State state;
  writeParameters(state, v, totals.counts.rows);
  state.set("explainedDevianceRatio", devianceRatios(totals));
  state.set("resume.totals", totals.flattened());
  return state;
}

inline Totals readTotals(const State& state, Index k, Index d) {
  return {k, d, state.row("resume.totals", Totals::flatSize(k, d))};
}

}  // namespace pca
