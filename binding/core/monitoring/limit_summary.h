// The distributions of T^2 and Q over clean rows, as two histograms. Every field adds over rows, so it can be
// merged, resumed and summed over shards.
#pragma once

#include "core/model_state.h"
#include "core/vectors.h"

namespace pca {

// Of one row, in multiples of what the model expects.
struct Distances {
  double t2, q, weight;
};

// Fewer rows say less than the Gaussian formulas do.
constexpr double kLeastLimitRows = 30;

// How many of a model's scores are not always 0.
inline Index liveScores(const ModelState& model) {
  const char* factors = model.has("whiteningFactors") ? "whiteningFactors" : "scoreScales";
  return std::ranges::count_if(model.row(factors, ModelState::kAnySize),
                               [](double factor) { return factor > 0; });
}

class LimitSummary {
 public:
  enum Statistic { t2, q };
  enum Field {
    kWeight,
    kSquaredWeight,
    // Times the weight: n (E[statistic of a new row] / E[that of a fitted row] - 1), which hardly depends on
    // n.
    kT2Optimism,
    kQOptimism,
    // The weights of the rows in either statistic's top twentieth, and the mean of those in each one's.
    kInEither,
    kInEach,
    // Of rows that lie outside the span of all the others.
    kUnspanned,
    // Of a calibration: what each statistic was divided by.
    kT2Unit,
    kQUnit,
    kFields
  };
  static constexpr Index kBins = 256, kSize = kFields + 2 * kBins;
  static constexpr const char *kFitted = "limits.fitted", *kCalibrated = "limits.calibrated";
  // Marks a fitted summary that was added up from unlike shards.
  static constexpr const char* kOfUnlikeShards = "limits.ofUnlikeShards";

  LimitSummary() : values_(kSize) {}
  explicit LimitSummary(std::span<const double> values);
  // Empty if the model has none.
  static LimitSummary savedIn(const ModelState& model, const char* tensor);

  const Vector& flattened() const { return values_; }
  double& operator[](Field field) { return values_[field]; }
  double operator[](Field field) const { return values_[field]; }

  void add(std::span<const Distances> rows);
  void add(const LimitSummary& other) { addInto(values_, other.values_); }
  void decay(double factor);

  // How many equal rows would give as much evidence.
  double effectiveRows() const;
  // The value that a share `alpha` of the rows exceeds.
  double quantile(Statistic statistic, double alpha) const;
  // From 1 to 2: how many times as many rows exceed either limit as exceed one.
  double eitherOverEach() const;

 private:
  double observedQuantile(Statistic statistic, double alpha) const;

  Vector values_;
};

}  // namespace pca
