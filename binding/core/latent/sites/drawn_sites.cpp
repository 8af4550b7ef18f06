#include "core/latent/sites/drawn_sites.h"

#include "core/small_matrices.h"

namespace pca {

template <class T>
void DrawnSites<T>::drawColumns(const TileCells& cells, const ColumnDraw& draw) {
  const SparseRows x = cells.amongZeros.value();
  // A gap can only be left out of a column that is there.
  std::vector<Index> withGaps;
  x.forEachValue([&](Index j, double value) {
    if (value != value) withGaps.push_back(j);
  });
  std::ranges::sort(withGaps);
  withGaps.erase(std::ranges::unique(withGaps).begin(), withGaps.end());
  std::vector<ColumnDraw::Group> groups = draw.ofTile(cells.number, withGaps);
  // No matrix may be empty, so a column that counts for nothing stands in.
  if (groups.size() == 1 && groups[0].columns.empty()) groups.push_back({0, {0}});
  const std::vector<Index>& certain = groups[0].columns;

  SparseMatrix entries(x.cols), gaps(std::ssize(certain)), diagonal(x.rows), selection(x.cols);
  for (Index i = 0; i < x.rows; ++i) {
    x.rowRange(i, 1).forEachValue([&](Index j, double value) {
      value == value ? entries.add(j, value)
                     : gaps.add(std::ranges::lower_bound(certain, j) - certain.begin(), value);
    });
    diagonal.add(i, 1);
    for (SparseMatrix* each : {&entries, &gaps, &diagonal}) each->endRow();
  }
  runs_.clear();
  for (const auto& [period, columns] : groups) {
    if (!columns.empty())
      runs_.push_back({selection.rows(), period, {nullptr, Element::binary, x.rows, std::ssize(columns)}});
    for (const Index j : columns) {
      selection.add(j, 1);
      selection.endRow();
    }
  }
  const Index bytes = x.rows * selection.rows();
  zeros_ = Allocation(lane_, bytes);
  lane_.zero({static_cast<char*>(zeros_.address()), 1, bytes, bytes});
  for (Run& run : runs_) run.cells.address = zeros_.address();
  if (gaps.entries() > 0) {
    gaps_ = Allocation(lane_, runs_[0].cells.bytes());
    sparse_.expand(DeviceSparse(lane_, gaps),
                   {gaps_.address(), Element::binary, x.rows, std::ssize(certain)});
    runs_[0].cells.address = gaps_.address();
  }
  entries_.emplace(lane_, entries);
  selection_.emplace(lane_, selection);
  diagonal_.emplace(lane_, diagonal);
  weights_ = DeviceArray<T>(lane_, x.rows, selection.rows());
  targets_ = DeviceArray<T>(lane_, x.rows, selection.rows());
}

template <class T>
DeviceArray<T> DrawnSites<T>::rounded(DeviceMatrix a) const {
  if constexpr (std::is_same_v<T, double>) {
    return a;
  } else {
    DeviceArray<T> narrow(lane_, a.rows, a.cols);
    ops_.round(a, narrow);
    return narrow;
  }
}

template <class T>
DeviceMatrix DrawnSites<T>::byRow(In a) const {
  const DeviceMatrix wide = zeros<double>(lane_, a.rows, a.cols);
  ops_.accumulate(a, wide);
  return transposed(lane_, wide);
}

template <class T>
void DrawnSites<T>::gather(const SiteForms<T>& forms) {
  v_ = rounded(transposed(lane_, product(lane_, *selection_, forms.drawn.v)));
  products_ = rounded(transposed(lane_, product(lane_, *selection_, forms.drawn.products)));
  linear_ = product(lane_, *entries_, forms.drawn.v);
}

template <class T>
void DrawnSites<T>::addLinearTerms(DeviceView<const double> means, DeviceView<double> sums) const {
  const DeviceMatrix terms(lane_, 1, means.rows);
  sparse_.sampleProduct(*diagonal_, means, linear_, terms);
  lane_.float64().accumulate(terms, sums);
}

template <class T>
void DrawnSites<T>::setSites(const TileCells& cells, In moments, const SiteForms<T>& forms,
                             DeviceView<double> bounds) {
  const bool isNewTile = std::exchange(tile_, cells.number) != cells.number;
  if (isNewTile) drawColumns(cells, forms.drawn.draw);
  if (std::exchange(forms_, &forms) != &forms || isNewTile) gather(forms);

  // An entry off the diagonal stands for two.
  Vector counts(moments.rows, 2.0);
  for (Index i = 0; i <= forms.k; ++i) counts[packedAt(i, i)] = 1;
  const DeviceArray<T> doubled = zeros<T>(lane_, moments.rows, moments.cols);
  ops_.combineRows(counts, moments, counts, doubled);
  const In means = lastRows(moments, forms.k + 1);
  ops_.gemm(yes, no, 1, doubled, products_, 0, weights_);
  ops_.gemm(yes, no, 1, means, v_, 0, targets_);

  lane_.zero(asBytes(bounds));
  const DeviceMatrix terms(lane_, 1, cells.rows);
  for (const Run& run : runs_) {
    const Out weights = weights_.colRange(run.first, run.cells.cols),
              targets = targets_.colRange(run.first, run.cells.cols);
    lane_.latent<T>().bernoulliSites(run.cells, weights, targets, terms);
    lane_.float64().combineRows(Vector{run.period}, terms, Vector{1}, bounds);
    if (run.period == 1) continue;
    for (const Out& sites : {weights, targets})
      ops_.combineRows(Vector(cells.rows, run.period), sites, Vector(cells.rows), sites);
  }
  addLinearTerms(byRow(means), bounds);
}

template <class T>
void DrawnSites<T>::sumOverRows(const PackedModel<T>& model, Out moments, Out rhs) {
  if (std::exchange(forms_, &model) != &model) gather(model);
  ops_.gemm(no, yes, 1, products_, weights_, 0, moments);
  ops_.round(transposed(lane_, linear_), rhs);
  ops_.gemm(no, yes, 1, v_, targets_, 1, rhs);
}

template <class T>
void DrawnSites<T>::addOverColumns(In moments, PartialStatistics& partial) {
  const DeviceMatrix wide = byRow(moments);
  const DeviceArray<T> narrow = rounded(copyOf(lane_, wide.view()));
  const Index order = partial.targets.cols;
  const auto scatter = [&](In sites, In ofRows, DeviceView<double> total) {
    const DeviceMatrix sums = zeros<double>(lane_, sites.cols, ofRows.cols);
    addInDouble<T>(lane_, sums, [&](bool adds, Out c) { ops_.gemm(yes, no, 1, sites, ofRows, adds, c); });
    sparse_.addTransposedProduct(*selection_, sums, total);
  };
  scatter(weights_, narrow, partial.curvature);
  scatter(targets_, lastCols(narrow.view(), order), partial.targets);
  sparse_.addTransposedProduct(*entries_, lastCols(wide.view(), order), partial.targets);
}

template <class T>
void DrawnSites<T>::addNestedLikelihoods(const TileCells& cells, const PackedModel<T>&, In means,
                                         DeviceView<double> sums) {
  const DeviceMatrix terms(lane_, 1, cells.rows), wide = byRow(means);
  Vector isKept(means.rows);
  isKept.back() = 1;
  forNestedLogits<T>(lane_, means, v_, weights_, [&](Index i) {
    const DeviceView<double> total = sums.rowRange(i, 1).colRange(0, cells.rows);
    for (const Run& run : runs_) {
      lane_.zero(asBytes(terms.view()));
      lane_.latent<T>().addLogLikelihood(run.cells, weights_.colRange(run.first, run.cells.cols), terms);
      lane_.float64().combineRows(Vector{run.period}, terms, Vector{1}, total);
    }
    isKept[i] = 1;
    const DeviceMatrix kept = copyOf(lane_, wide.view());
    lane_.scale(kept, {}, isKept);
    addLinearTerms(kept, total);
  });
}

template class DrawnSites<double>;
template class DrawnSites<float>;

}  // namespace pca
