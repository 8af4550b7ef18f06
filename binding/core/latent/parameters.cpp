#include "core/latent/parameters.h"

#include <array>

#include "backend/formulas.h"

namespace pca {
namespace {

// The flattened form is the likelihood, whether to assess and the seed, then each of these after its length.
template <class Self>
auto fieldsOf(Self& p) {
  return std::array{&p.v.values,
                    &p.covariances.values,
                    &p.rowPrior,
                    &p.frame.origins,
                    &p.frame.units,
                    &p.precisions,
                    &p.limits.range.values,
                    &p.relations.terms.values,
                    &p.counted,
                    &p.drawPeriods};
}

void requireValidRequest(bool holds) {
  if (!holds) throw Error(Code::invalidOption, "A pass's request does not match the data's columns.");
}

}  // namespace

Vector PassRequest::flattened() const {
  Vector values{static_cast<double>(parameters.likelihood), static_cast<double>(assess),
                static_cast<double>(parameters.drawSeed)};
  for (const Vector* field : fieldsOf(parameters)) {
    values.push_back(static_cast<double>(field->size()));
    values.insert(values.end(), field->begin(), field->end());
  }
  return values;
}

// The values have crossed a network, so nothing is taken from them unchecked.
PassRequest PassRequest::fromFlattened(std::span<const double> values, Index d) {
  const auto takeCount = [&](double most) {
    requireValidRequest(!values.empty() && values[0] >= 0 && values[0] <= most);
    return static_cast<Index>(std::exchange(values, values.subspan(1))[0]);
  };
  Parameters p{static_cast<Likelihood>(takeCount(static_cast<double>(likelihoodCount() - 1)))};
  const bool assess = takeCount(1);
  p.drawSeed = static_cast<std::uint32_t>(takeCount(UINT32_MAX));
  for (Vector* field : fieldsOf(p)) {
    const Index size = takeCount(static_cast<double>(values.size()) - 1);
    field->assign(values.begin(), values.begin() + size);
    values = values.subspan(size);
  }
  for (HostMatrix* matrix : {&p.v, &p.covariances, &p.limits.range, &p.relations.terms}) {
    matrix->cols = matrix == &p.relations.terms ? d + 2 : d;
    requireValidRequest(std::ssize(matrix->values) % matrix->cols == 0);
    matrix->rows = std::ssize(matrix->values) / matrix->cols;
  }
  requireValidRequest((!p.limits.areSet() || p.limits.range.rows == 2) && p.relations.areValidFor(d));
  for (const Vector* list : {&p.counted, &p.drawPeriods})
    requireValidRequest(list->empty() || std::ssize(*list) == d);
  for (const double period : p.drawPeriods) requireValidRequest(period >= 1 && period <= 1 << 30);
  const Index packed = packedSize(p.v.rows), realCols = p.hasRealCells() ? d : 0;
  requireValidRequest(p.k() >= 1 && (p.covariances.rows == 0 || p.covariances.rows == packed) &&
                      (p.rowPrior.empty() || std::ssize(p.rowPrior) == packed));
  for (const Vector* list : {&p.frame.origins, &p.frame.units, &p.precisions})
    requireValidRequest(std::ssize(*list) == realCols);
  return {std::move(p), assess};
}

}  // namespace pca
