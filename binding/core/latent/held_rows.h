// The rows of a fit in memory, and each row's moments from one iteration to the next. The moments are smaller
// than the cells' sites, and give them back with one product.
#pragma once

#include "core/latent/optimiser.h"
#include "core/latent/pass.h"

namespace pca {

class HeldRows : public Task {
 public:
  HeldRows(const Context& context, Shape shape, const LatentOptions& options)
      : context_(context),
        backend_(context.backend),
        options_(options),
        mostK_(options.mostComponents(shape.cols)),
        d_(shape.cols),
        table_(context, d_, checkedTileRows(shape), options.hasRealCells()) {
    table_.startSample();
  }

  Index blockRows() const override { return latentBlockRows(context_, d_, table_.tileRows()); }
  std::optional<Element> uploadsAs(Element given) const override {
    return latentUploadType(given, options_.hasRealCells());
  }

  void push(const Slice& slice) override {
    const double cells = static_cast<double>(slice.x.rows) * static_cast<double>(d_);
    const double bytes = slice.sparse
                             ? 3.0 * SparseMatrix::kEntryBytes * static_cast<double>(slice.sparse->entries())
                             : cells * (options_.hasRealCells() ? 8 : 2);
    requireMemory(table_.rows() + slice.x.rows, table_.bytes() + bytes, mostK_);
    table_.add(slice);
  }

 protected:
  // Exact sites do not depend on the moments.
  bool keepsMoments() const { return modelOf(options_.likelihood).traits.sites != SiteAccuracy::exact; }

  // Sets a tile's sites from its kept moments, or at first from the prior.
  template <class T>
  void setSitesFromKept(Backend& lane, TileInference<T>& inference, Index tile, const TileCells& cells,
                        const SiteForms<T>& forms) const {
    if (kept_.empty()) return inference.setSites(cells, inference.prior(cells.rows), forms);
    inference.setSites(cells, momentsOf<T>(kept_[tile].read(lane), tile, forms.k), forms);
  }

  // One E-step on every tile, from the kept moments into the spare ones. then(lane, inference, cells,
  // moments) runs before the statistics are taken.
  template <class T, class Then>
  SufficientStatistics takePass(const PackedModel<T>& model, const SiteForms<T>& forKeptMoments, Then then) {
    makeRoom<T>(spare_, model.k);
    PassAccumulator pass(context_, model.k, d_);
    pass.add<T>(table_, [&](Backend& lane, TileInference<T>& inference, Index tile, const TileCells& cells,
                            PartialStatistics& partial) {
      setSitesFromKept(lane, inference, tile, cells, forKeptMoments);
      const SpillableBuffer::Visit visit = spare_[tile].overwrite(lane);
      const auto moments = momentsOf<T>(visit, tile, model.k);
      inference.infer(model, moments);
      then(lane, inference, cells, moments);
      inference.addStatistics(moments, partial);
      spare_[tile].keep(lane, visit);
    });
    return pass.finish(table_.counts({}));
  }

  void keepPassMoments() { std::swap(kept_, spare_); }
  // Before a pass with more components, or in more bytes.
  void dropMoments() {
    kept_.clear();
    spare_.clear();
  }

  template <class T>
  void makeRoom(std::vector<SpillableBuffer>& buffers, Index k) const {
    while (std::ssize(buffers) < table_.tileCount()) {
      const Index rows = table_.rowsOf(std::ssize(buffers));
      buffers.emplace_back(backend_, checkedBytes(packedSize(k + 1), paddedStride<T>(rows), sizeof(T)));
    }
  }

  template <class T>
  DeviceView<T> momentsOf(const SpillableBuffer::Visit& visit, Index tile, Index k) const {
    const Index rows = table_.rowsOf(tile);
    return {static_cast<T*>(visit.address), packedSize(k + 1), rows, paddedStride<T>(rows)};
  }

  void requireMemory(Index rows, double cellBytes, Index k) const {
    const double numberBytes = context_.precision == Precision::float32 ? 4 : 8;
    const double momentBytes =
        keepsMoments() ? 1.2 * numberBytes * std::pow(static_cast<double>(k) + 2, 2) : 0;
    requireLatentMemory(context_, k, d_, cellBytes + static_cast<double>(rows) * momentBytes,
                        options_.likelihood);
  }

  const Context context_;
  Backend& backend_;
  const LatentOptions options_;
  const Index mostK_, d_;
  CellTiles table_;
  std::vector<SpillableBuffer> kept_;

 private:
  Index checkedTileRows(Shape shape) const {
    const double cells = context_.isSparse() ? 0 : static_cast<double>(shape.rows) * static_cast<double>(d_);
    requireMemory(shape.rows, cells * (options_.hasRealCells() ? 8 : 1), mostK_);
    return latentTileRows(context_, mostK_, d_);
  }

  std::vector<SpillableBuffer> spare_;
};

}  // namespace pca
