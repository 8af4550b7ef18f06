#include "core/logistic/totals.h"

namespace pca {
namespace {

// The order of the flattened form, up to the row count that ends it.
template <class Self, class Visit>
void forEachField(Self& totals, Visit visit) {
  visit(std::span(totals.table.values));
  visit(std::span(totals.moments));
  visit(std::span(totals.likelihoods));
  visit(std::span(totals.counts.observed));
  visit(std::span(totals.counts.sums));
  visit(std::span(&totals.bound, 1));
  visit(std::span(&totals.counts.saturatedLogLikelihood, 1));
}

}  // namespace

Totals::Totals(Backend& backend, const Statistics& statistics, const ColumnCounts& counts)
    : table(toHost(backend, statistics.table.view())),
      moments(statistics.moments),
      bound(statistics.bound),
      likelihoods(statistics.likelihoods),
      counts(counts) {}

Totals::Totals(Index k, Index d, std::span<const double> values)
    : table(packedSize(k + 1) + k + 1, d), moments(packedSize(k + 1)), likelihoods(k), counts(d) {
  const bool fits = std::ssize(values) == flatSize(k, d) && values.back() >= 1 && values.back() <= 0x1p53;
  if (!fits) throw Error(Code::badModel, "The model's statistics do not match the rest of it.");
  forEachField(*this, [&](std::span<double> field) {
    std::ranges::copy(values.first(field.size()), field.begin());
    values = values.subspan(field.size());
  });
  counts.rows = static_cast<Index>(values.back());
}

Index Totals::flatSize(Index k, Index d) {
  return (packedSize(k + 1) + k + 3) * d + packedSize(k + 1) + k + 3;
}

Vector Totals::flattened() const {
  Vector values;
  values.reserve(flatSize(std::ssize(likelihoods), table.cols));
  forEachField(
      *this, [&](std::span<const double> field) { values.insert(values.end(), field.begin(), field.end()); });
  values.push_back(static_cast<double>(counts.rows));
  return values;
}

Statistics Totals::statistics(Backend& backend) const {
  return {toDevice(backend, table), moments, bound, likelihoods};
}

}  // namespace pca
