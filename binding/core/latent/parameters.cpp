#include "core/latent/parameters.h"

#include <array>

#include "backend/formulas.h"

namespace pca {
namespace {

// The flattened form is the likelihood and whether to assess, then each of these after its length.
template <class Self>
auto fieldsOf(Self& p) {
  return std::array{&p.v.values,      &p.covariances.values, &p.rowPrior,
                    &p.frame.origins, &p.frame.units,        &p.precisions};
}

void requireValidRequest(bool holds) {
  if (!holds) throw Error(Code::invalidOption, "A pass's request does not match the data's columns.");
}

}  // namespace

Vector PassRequest::flattened() const {
  Vector values{static_cast<double>(parameters.likelihood), static_cast<double>(assess)};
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
  for (Vector* field : fieldsOf(p)) {
    const Index size = takeCount(static_cast<double>(values.size()) - 1);
    field->assign(values.begin(), values.begin() + size);
    values = values.subspan(size);
  }
  for (HostMatrix* matrix : {&p.v, &p.covariances}) {
    requireValidRequest(std::ssize(matrix->values) % d == 0);
    matrix->rows = std::ssize(matrix->values) / d;
    matrix->cols = d;
  }
  const Index packed = packedSize(p.v.rows), realCols = p.hasRealCells() ? d : 0;
  requireValidRequest(p.k() >= 1 && (p.covariances.rows == 0 || p.covariances.rows == packed) &&
                      (p.rowPrior.empty() || std::ssize(p.rowPrior) == packed));
  for (const Vector* list : {&p.frame.origins, &p.frame.units, &p.precisions})
    requireValidRequest(std::ssize(*list) == realCols);
  return {std::move(p), assess};
}

}  // namespace pca
