#include "core/monitoring/limit_summary.h"

namespace pca {
namespace {

// Bins are even in asinh(log(x) / kFinest): 0.07% wide near 1, where a wide table's Q lies, and wider further
// out.
constexpr double kFinest = 0.01, kBinWidth = 0.07, kMiddle = (LimitSummary::kBins - 1) / 2.0;

double placeOf(double x) {
  return std::clamp(kMiddle + std::asinh(std::log(x) / kFinest) / kBinWidth, 0.0, 2 * kMiddle);
}

double valueAt(double place) { return std::exp(kFinest * std::sinh((place - kMiddle) * kBinWidth)); }

}  // namespace

LimitSummary::LimitSummary(std::span<const double> values) : values_(values.begin(), values.end()) {
  if (std::ssize(values) != kSize)
    throw Error(Code::badModel, "The summary of the limits has the wrong size.");
}

LimitSummary LimitSummary::savedIn(const ModelState& model, const char* tensor) {
  return model.has(tensor) ? LimitSummary(model.row(tensor, kSize)) : LimitSummary();
}

void LimitSummary::add(std::span<const Distances> rows) {
  if (rows.empty()) return;
  for (const Distances& row : rows) {
    values_[kWeight] += row.weight;
    values_[kSquaredWeight] += row.weight * row.weight;
    for (const Statistic statistic : {t2, q}) {
      // Shared between two bins, so that rounding cannot move a limit by a step.
      const double place = placeOf(statistic == t2 ? row.t2 : row.q),
                   low = std::min(std::floor(place), kBins - 2.0);
      double* bin = &values_[kFields + statistic * kBins + static_cast<Index>(low)];
      bin[0] += row.weight * (1 - (place - low));
      bin[1] += row.weight * (place - low);
    }
  }
  constexpr double kTop = 0.05;
  const double t2Top = observedQuantile(t2, kTop), qTop = observedQuantile(q, kTop);
  for (const Distances& row : rows) {
    values_[kInEither] += row.weight * (row.t2 > t2Top || row.q > qTop);
    values_[kInEach] += row.weight * ((row.t2 > t2Top) + (row.q > qTop)) / 2;
  }
}

void LimitSummary::decay(double factor) {
  for (double& value : values_) value *= factor;
  values_[kSquaredWeight] *= factor;
}

double LimitSummary::effectiveRows() const {
  return values_[kSquaredWeight] > 0 ? values_[kWeight] * values_[kWeight] / values_[kSquaredWeight] : 0;
}

double LimitSummary::observedQuantile(Statistic statistic, double alpha) const {
  const double* bins = &values_[kFields + statistic * kBins];
  double left = alpha * values_[kWeight];
  for (Index bin = kBins - 1; bin > 0; left -= bins[bin--]) {
    if (bins[bin] > left) return valueAt(static_cast<double>(bin) + 0.5 - left / bins[bin]);
  }
  return 0;
}

// Past the last few rows, a generalised Pareto tail takes over, fitted by probability-weighted moments
// (Hosking and Wallis, 1987). It is never lighter than an exponential one.
double LimitSummary::quantile(Statistic statistic, double alpha) const {
  constexpr double kLeastBeyond = 5, kTailRows = 100, kHeaviestShape = 0.8;
  constexpr int kSteps = 200;
  const double rows = effectiveRows(), seen = std::min(kLeastBeyond / rows, 0.25);
  // A new row exceeds the r-th largest of n with a chance of r / (n + 1).
  const auto forNewRow = [&](double share) {
    return observedQuantile(statistic, share - (0.5 - share) / rows);
  };
  if (alpha >= seen) return forNewRow(std::min(alpha, 1 - 0.5 / rows));
  const double tail = std::min(kTailRows / rows, 0.25), threshold = observedQuantile(statistic, tail);
  double mean = 0, weighted = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double above = (step + 0.5) / kSteps,
                 excess = observedQuantile(statistic, above * tail) - threshold;
    mean += excess / kSteps;
    weighted += above * excess / kSteps;
  }
  if (!(mean > 2 * weighted)) return forNewRow(seen);
  const double shape = std::clamp(2 - mean / (mean - 2 * weighted), 1e-9, kHeaviestShape);
  // The second moment gives the scale, as a wild row hardly moves it.
  const double scale = 2 * weighted * (2 - shape) * std::pow(tail / seen, shape);
  return forNewRow(seen) + scale * std::expm1(shape * std::log(seen / alpha)) / shape;
}

double LimitSummary::eitherOverEach() const {
  return values_[kInEach] > 0 ? std::clamp(values_[kInEither] / values_[kInEach], 1.0, 2.0) : 2;
}

}  // namespace pca
