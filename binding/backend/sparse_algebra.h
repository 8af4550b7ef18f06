// Operations on sparse rows, whose time grows with their entries. All are in double: they wait on memory, not
// on arithmetic.
#pragma once

#include "backend/views.h"

namespace pca {

// Compressed sparse rows. Row i has the entries from starts[i] up to starts[i + 1], in rising order of
// column, and starts[0] is 0. A row may have none, and so may the matrix.
template <Space space>
struct Csr {
  const std::int32_t* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index entries = 0;

  // The same pattern, with other values.
  Csr with(View<const double, space> others) const {
    return {starts, columns, others.address, rows, cols, entries};
  }
};

using DeviceCsr = Csr<Space::device>;
using HostCsr = Csr<Space::host>;

// Which of the dense kernels in latent_kernels.h gives a cell its site.
enum class SiteKind { logistic, bernoulli, gaussian };

// A list with a value for each entry is one row, of at least one value and at least that many.
class SparseAlgebra {
 public:
  // c = a * b. Each sum has a fixed order, here and below.
  virtual void sparseProduct(DeviceCsr a, DeviceView<const double> b, DeviceView<double> c) = 0;
  // c += a' * b. It suits one lane's tile: for a whole matrix, keep the transpose and use the above.
  virtual void addTransposedProduct(DeviceCsr a, DeviceView<const double> b, DeviceView<double> c) = 0;
  // values = left * right', at the entries of `pattern`.
  virtual void sampleProduct(DeviceCsr pattern, DeviceView<const double> left, DeviceView<const double> right,
                             DeviceView<double> values) = 0;
  // out = a', as these products want each of their dense operands' short sides along its rows.
  virtual void transpose(DeviceView<const double> a, DeviceView<double> out) = 0;
  // out = a, with zeros where it has no entry. out is float64, or binary if each value is 0, 1 or NaN.
  virtual void expand(DeviceCsr a, DeviceOutput out) = 0;

  // The sites of the entries, none of which is NaN; bounds (1 x rows) becomes each row's sum of their terms.
  // For binary cells `weights` comes in as each E[eta^2], and for SiteKind::bernoulli `targets` as each
  // E[eta]. Only SiteKind::gaussian reads `columns`, which here has a row of kGaussianRows values for each
  // column.
  virtual void entrySites(SiteKind kind, DeviceCsr cells, DeviceView<const double> columns,
                          DeviceView<double> weights, DeviceView<double> targets,
                          DeviceView<double> bounds) = 0;
  // sums (1 x rows) += each row's log-likelihood of its entries, given a logit for each.
  virtual void addEntryLikelihoods(DeviceCsr cells, DeviceView<const double> logits,
                                   DeviceView<double> sums) = 0;

  // Each row's largest cells, falling, and their columns; on a tie, the first. It passes over NaN and over
  // the entries of `excluded`, and pads with NaN and -1. Destroys `a`.
  virtual void largestInRows(DeviceView<double> a, DeviceCsr excluded, DeviceView<double> values,
                             DeviceView<double> columns) = 0;

 protected:
  ~SparseAlgebra() = default;
};

}  // namespace pca
