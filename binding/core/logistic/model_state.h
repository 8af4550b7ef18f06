// A fitted LogisticPCA, to and from its state.
#pragma once

#include "core/logistic/cells.h"
#include "core/logistic/small_matrices.h"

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

// From nestedLikelihoods() of the rows that `counts` describes.
inline void writeDevianceRatios(State& state, const ColumnCounts& counts, const Vector& likelihoods) {
  const double null = counts.nullLogLikelihood(), explicable = counts.saturatedLogLikelihood - null;
  // Constant columns leave nothing to explain but rounding.
  const bool varies = explicable > 1e-12 * std::abs(null);
  state.set("explainedDevianceRatio", tabulate(std::ssize(likelihoods), [&](Index i) {
              return varies ? (likelihoods[i] - (i == 0 ? null : likelihoods[i - 1])) / explicable : 0;
            }));
}

}  // namespace pca
