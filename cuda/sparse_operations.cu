#include "sites.h"
#include "sparse_operations.h"
#include "sparse_products.h"

namespace pca::cuda {

void CudaSparseOperations::sparseProduct(DeviceCsr a, In b, Out c) {
  multiplySparse(queue_, a, b, Total::replace, c);
}

void CudaSparseOperations::addTransposedProduct(DeviceCsr a, In b, Out c) {
  if (!handle_) handle_ = makeSparseHandle(queue_.stream());
  addTransposedSparse(queue_, handle_.get(), a, b, c);
}

void CudaSparseOperations::sampleProduct(DeviceCsr pattern, In left, In right, Out values) {
  // Fewer threads to an entry than it has terms, or adding up their shares would take most of the time.
  constexpr Index kTermsPerThread = 4;
  if (pattern.entries == 0) return;
  const Entries entries = Entries::of(pattern);
  const auto list = rowsOfEntries(queue_, pattern);
  const DeviceView<const std::int32_t> rows = list;
  sumRows(queue_, ceilDiv(left.cols, kTermsPerThread), values.colRange(0, pattern.entries), Total::replace,
          [=] PCA_KERNEL(Index e, Index first, Index step) {
            const Index i = at(rows, 0, e), j = entries.column(e);
            double sum = 0;
            for (Index p = first; p < left.cols; p += step) sum += at(left, i, p) * at(right, j, p);
            return sum;
          });
}

// A block takes a patch of several rows, so it uses all of each sector that it reads.
void CudaSparseOperations::transpose(In a, Out out) {
  forEachCell(queue_, out.rows, out.cols, [=] PCA_KERNEL(Index i, Index j) { at(out, i, j) = at(a, j, i); });
}

void CudaSparseOperations::expand(DeviceCsr a, DeviceOutput out) {
  queue_.zero(asBytes(out));
  if (a.entries == 0) return;
  const Entries entries = Entries::of(a);
  forEachCell(queue_, 1, a.entries, [=] PCA_KERNEL(Index, Index e) {
    const Index i = entries.row(e), j = entries.column(e);
    const double value = entries.value(e);
    if (out.element == Element::binary) {
      cellAs<std::uint8_t>(out, i, j) = value == value ? value == 1 : std::uint8_t{kMissingCell};
    } else {
      cellAs<double>(out, i, j) = value;
    }
  });
}

void CudaSparseOperations::entrySites(SiteKind kind, DeviceCsr cells, In columns, Out weights, Out targets,
                                      Out bounds) {
  if (kind == SiteKind::logistic) return Sites<double>::logistic(queue_, cells, weights, targets, bounds);
  if (kind == SiteKind::bernoulli) return Sites<double>::bernoulli(queue_, cells, weights, targets, bounds);
  Sites<double>::gaussian(queue_, cells, columns, weights, targets, bounds);
}

void CudaSparseOperations::addEntryLikelihoods(DeviceCsr cells, In logits, Out sums) {
  Sites<double>::addLikelihoods(queue_, cells, logits, sums);
}

}  // namespace pca::cuda
