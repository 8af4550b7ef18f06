// From the fit's standard units to those of the attributes: the data's own, or with `scale` its deviations.
#pragma once

#include "core/latent/options.h"

namespace pca {

struct AttributeUnits {
  // Binary cells have no frame or precisions, and keep their units.
  AttributeUnits(const LatentOptions& options, const ColumnCounts& counts, const ColumnFrame& frame,
                 const Vector& precisions)
      : factors(counts.cols(), 1.0), noise(counts.cols()) {
    if (precisions.empty()) return;
    deviations = frame.deviations(counts);
    const std::vector<ColumnKind> kinds = frame.kinds(counts);
    const auto varies = [&](Index j) { return kinds[j] == ColumnKind::varying; };
    divisors = tabulate(counts.cols(), [&](Index j) {
      if (!options.scale || !varies(j)) return 1.0;
      if (deviations[j] == 0) return frame.units[j];
      const double mean = frame.origins[j] + counts.sums[j] / counts.observed[j] * frame.units[j];
      return options.scaledCategories.isLevel(j) && mean > 0 ? std::sqrt(mean) : deviations[j];
    });
    // A constant column has weights of 0 to rounding, and a unit that is arbitrary.
    for (Index j = 0; j < counts.cols(); ++j) factors[j] = varies(j) ? frame.units[j] / divisors[j] : 0;
    unit = unitNear(largestMagnitude(factors));
    Vector shared;
    double leastFactor = INFINITY;
    for (Index j = 0; j < counts.cols(); ++j) {
      factors[j] /= unit;
      noise[j] = factors[j] * factors[j] / precisions[j];
      if (!varies(j)) continue;
      shared.push_back(precisions[j]);
      leastFactor = std::min(leastFactor, factors[j]);
    }
    if (options.columnNoise || shared.empty()) return;
    // A vast column's larger unit serves only the arithmetic.
    const double usual = median(std::move(shared));
    for (Index j = 0; j < counts.cols(); ++j)
      noise[j] = leastFactor * leastFactor / (varies(j) ? precisions[j] : usual);
  }

  // The variance of the data along a component's weights, which are in these units: theirs, and the noise's.
  double varianceAlong(std::span<const double> weights) const {
    const double signal = dot(weights, weights);
    return signal > 0 ? signal + sum(tabulate(std::ssize(noise),
                                              [&](Index j) { return weights[j] * weights[j] * noise[j]; })) /
                                     signal
                      : 0;
  }

  // Weights times `factors`, and `noise`, are in multiples of `unit` and its square, so that they can be
  // squared.
  Vector factors, noise;
  double unit = 1;
  Vector deviations, divisors;
};

}  // namespace pca
