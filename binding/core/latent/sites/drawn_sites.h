// Bernoulli sites where absent cells are zeros. A cell's log-likelihood is x * eta - log(1 + exp(eta)). The
// first term is linear, and is summed exactly over the entries. The second is the same as a zero's, and is
// taken by dense products over a sample of the columns, which the tile's rows share.
#pragma once

#include "core/latent/sites/site_sums.h"

namespace pca {

template <class T>
class DrawnSites final : public SiteSums<T> {
 public:
  using In = DeviceView<const T>;
  using Out = DeviceView<T>;

  explicit DrawnSites(Backend& lane) : lane_(lane), ops_(lane.in<T>()), sparse_(lane.sparse()) {}

  void setSites(const TileCells& cells, In moments, const SiteForms<T>& forms,
                DeviceView<double> bounds) override;
  void sumOverRows(const PackedModel<T>& model, Out moments, Out rhs) override;
  void addOverColumns(In moments, PartialStatistics& partial) override;
  void addNestedLikelihoods(const TileCells& cells, const PackedModel<T>& model, In means,
                            DeviceView<double> sums) override;

 private:
  // The drawn columns of one period, and their cells: zeros, but for any gaps.
  struct Run {
    Index first;
    double period;
    DeviceRows cells;
  };

  void drawColumns(const TileCells& cells, const ColumnDraw& draw);
  void gather(const SiteForms<T>& forms);
  DeviceArray<T> rounded(DeviceMatrix a) const;
  // The transpose, in double.
  DeviceMatrix byRow(In a) const;
  // sums (1 x rows) += each row's linear term, given its E[(z, 1)] as a row.
  void addLinearTerms(DeviceView<const double> means, DeviceView<double> sums) const;

  Backend& lane_;
  TypedAlgebra<T>& ops_;
  SparseAlgebra& sparse_;
  // What the rest was made from. Rows are iterated on one draw.
  std::optional<std::uint64_t> tile_;
  const SiteForms<T>* forms_ = nullptr;

  std::vector<Run> runs_;
  Allocation zeros_, gaps_;
  // The entries but the gaps; a 1 for each drawn column, in a row of its own; and the identity.
  std::optional<DeviceSparse> entries_, selection_, diagonal_;
  // Of the drawn columns.
  DeviceArray<T> v_, products_, weights_, targets_;
  // For each row, the sum over its entries of x * E[v].
  DeviceMatrix linear_;
};

}  // namespace pca
