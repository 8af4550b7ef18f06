#include "core/latent/sufficient_statistics.h"

#include "core/latent/expansion.h"

namespace pca {
namespace {

// The order of the flattened form, up to the row count that ends it. Model files hold this form.
template <class Self, class Visit>
void forEachField(Self& statistics, Visit visit) {
  visit(std::span(statistics.curvature.values));
  visit(std::span(statistics.targets.values));
  visit(std::span(statistics.moments));
  visit(std::span(statistics.likelihoods));
  visit(std::span(statistics.counts.observed));
  visit(std::span(statistics.counts.sums));
  visit(std::span(statistics.counts.squares));
  visit(std::span(statistics.squares));
  visit(std::span(&statistics.bound, 1));
  visit(std::span(&statistics.counts.saturatedLogLikelihood, 1));
}

}  // namespace

SufficientStatistics::SufficientStatistics(Index k, Index d, bool areReal)
    : curvature(packedSize(k + 1), d),
      targets(k + 1, d),
      squares(areReal ? d : 0),
      moments(packedSize(k + 1)),
      likelihoods(k),
      counts(d, areReal) {}

SufficientStatistics::SufficientStatistics(Index k, Index d, bool areReal, std::span<const double> values)
    : SufficientStatistics(k, d, areReal) {
  const bool fits =
      std::ssize(values) == flatSize(k, d, areReal) && values.back() >= 1 && values.back() <= 0x1p53;
  if (!fits) throw Error(Code::badModel, "The model's statistics do not match the rest of it.");
  forEachField(*this, [&](std::span<double> field) {
    std::ranges::copy(values.first(field.size()), field.begin());
    values = values.subspan(field.size());
  });
  counts.rows = static_cast<Index>(values.back());
}

double SufficientStatistics::flatSize(Index k, Index d, bool areReal) {
  return static_cast<double>(packedSize(k + 1) + k + 3) * static_cast<double>(d + 1) +
         static_cast<double>(areReal ? 2 * d : 0);
}

Vector SufficientStatistics::flattened() const {
  Vector values;
  values.reserve(static_cast<Index>(flatSize(k(), targets.cols, !squares.empty())));
  forEachField(
      *this, [&](std::span<const double> field) { values.insert(values.end(), field.begin(), field.end()); });
  values.push_back(static_cast<double>(counts.rows));
  return values;
}

void SufficientStatistics::divideBy(Index copies) {
  if (copies == 1) return;
  forEachField(*this, [&](std::span<double> field) {
    for (double& x : field) x /= static_cast<double>(copies);
  });
  counts.rows /= copies;
}

void SufficientStatistics::decay(double factor) {
  forEachField(*this, [&](std::span<double> field) {
    for (double& x : field) x *= factor;
  });
}

void SufficientStatistics::transform(Backend& backend, const HostMatrix& a) {
  curvature = transformPacked(backend, a, curvature.view());
  moments = transformPacked(backend, a, {moments.data(), std::ssize(moments), 1, 1}).values;
  targets = a * targets;
  likelihoods.resize(k());
}

void SufficientStatistics::reframe(const ColumnFrame& from, const ColumnFrame& to) {
  const Index k = this->k();
  for (Index j = 0; j < targets.cols; ++j) {
    // A cell y becomes (y - shift) * ratio.
    const double shift = (to.origins[j] - from.origins[j]) / from.units[j],
                 ratio = from.units[j] / to.units[j];
    const auto restated = [&](double square, double sum, double count) {
      return std::max(square - shift * (2 * sum - shift * count), 0.0) * ratio * ratio;
    };
    squares[j] = restated(squares[j], targets[k][j], curvature[packedAt(k, k)][j]);
    counts.squares[j] = restated(counts.squares[j], counts.sums[j], counts.observed[j]);
    counts.sums[j] = (counts.sums[j] - shift * counts.observed[j]) * ratio;
    for (Index i = 0; i <= k; ++i)
      targets[i][j] = (targets[i][j] - shift * curvature[packedAt(k, i)][j]) * ratio;
  }
}

}  // namespace pca
