#include <optional>

#include "core/logistic/ascent.h"
#include "core/logistic/expansion.h"
#include "core/logistic/fits.h"
#include "core/logistic/model_state.h"
#include "core/logistic/start.h"

namespace pca {
namespace {

template <class T>
class MultiPassFit final : public Task {
 public:
  MultiPassFit(const Context& context, Shape shape, const LogisticOptions& options)
      : context_(context),
        backend_(context.backend),
        options_(options),
        k_(options.nComponents),
        d_(shape.cols) {
    requireLogisticMemory(context, k_, d_, 8.0 * static_cast<double>(kStartCells));
    pass_.emplace(context, k_, d_);
    table_.emplace(context, d_, logisticTileRows(backend_, k_, d_));
  }

  Index blockRows() const override { return blockOfTiles(backend_, d_, table_->tileRows()); }

  void push(const Slice& slice) override {
    for (Index top = 0; top < slice.x.rows; top += blockRows()) {
      table_->add({slice.x.rowRange(top, std::min(blockRows(), slice.x.rows - top)),
                   slice.firstRow + top,
                   false,
                   {}});
      if (ascent_ || table_->counts().rows >= std::max(kStartCells / d_, 2 * k_)) takeTiles();
    }
  }

  Next advance() override {
    takeTiles();
    if (ascent_->finished()) return Next::finished;
    ascent_->take(pass_->finish());
    const HostMatrix& best = ascent_->best().v;
    aimAt(ascent_->finished() ? canonicalRotation(backend_, best) * best : ascent_->trial().v);
    table_.emplace(context_, d_, Index{table_->tileRows()});
    return Next::pass;
  }

  Index iterationsDone() const override { return ascent_ ? ascent_->iterations() : 0; }

  State result() override {
    State state;
    writeParameters(state, v_, table_->counts().rows);
    writeDevianceRatios(state, table_->counts(), likelihoods_);
    ascent_->saveTo(state);
    return state;
  }

 private:
  // The start is made from the first rows, which wait until there are this many cells.
  static constexpr Index kStartCells = 1 << 22;

  void aimAt(HostMatrix v) {
    v_ = std::move(v);
    model_.emplace(backend_, v_);
  }

  void takeTiles() {
    if (table_->tileCount() == 0) return;
    if (!ascent_) {
      aimAt(startingModel(context_, options_, *table_));
      ascent_.emplace(backend_, options_, v_);
    }
    if (ascent_->finished()) {
      const Vector part = nestedLikelihoods(
          context_, *table_, *model_, [](Backend&, TileInference<T>& inference, Index, DeviceRows cells) {
            return inference.prior(cells.rows);
          });
      for (Index i = 0; i < k_; ++i) likelihoods_[i] += part[i];
    } else {
      pass_->addAfresh(*table_, *model_);
    }
    table_->dropTiles();
  }

  const Context context_;
  Backend& backend_;
  const LogisticOptions options_;
  const Index k_, d_;
  std::optional<CellTable> table_;
  std::optional<Pass> pass_;
  std::optional<Ascent> ascent_;
  HostMatrix v_;
  std::optional<PackedModel<T>> model_;
  Vector likelihoods_ = Vector(k_);
};

}  // namespace

std::unique_ptr<Task> makeMultiPassLogisticFit(const Context& context, Shape shape,
                                               const LogisticOptions& options) {
  return inPrecision<MultiPassFit>(context, shape, options);
}

}  // namespace pca
