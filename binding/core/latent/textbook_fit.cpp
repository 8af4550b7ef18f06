#include "core/latent/fits.h"
#include "core/latent/held_rows.h"
#include "core/latent/point_estimates.h"
#include "core/latent/start.h"
#include "core/latent/tensors.h"

namespace pca {
namespace {

// In this order xi is set between the posterior and the M-step, so the next posterior needs the V before.
class TextbookFit final : public HeldRows {
 public:
  using HeldRows::HeldRows;

  Next advance() override {
    if (done_ == 0) {
      current_ = startingPoint(context_, options_, table_).parameters;
      // No weights and a bias of 1 give every cell the first xi of 1.
      previous_.v = HostMatrix(mostK_ + 1, d_);
      std::ranges::fill(previous_.v.row(mostK_), 1.0);
    }
    const PackedModel<double> model(context_, current_);
    const SufficientStatistics statistics =
        takePass<double>(model, {context_, previous_},
                         [&](Backend&, TileInference<double>& inference, const TileCells& cells,
                             DeviceView<double> moments) { inference.setSites(cells, moments, model); });
    keepPassMoments();
    previous_.v = std::exchange(current_.v, maximise(context_.host, statistics, 0));
    return ++done_ < options_.maxIter ? Next::iteration : Next::finished;
  }

  Index iterationsDone() const override { return done_; }

  ModelState result() override {
    const Index k = mostK_;
    HostMatrix scores(k, table_.rows());
    for (Index tile = 0; tile < table_.tileCount(); ++tile) {
      const SpillableBuffer::Visit visit = kept_[tile].read(backend_);
      const auto means = toHost(backend_, momentsOf<double>(visit, tile, k).rowRange(packedSize(k), k));
      for (Index i = 0; i < k; ++i) std::ranges::copy(means.row(i), scores[i] + tile * table_.tileRows());
    }
    ModelState state;
    writeWeightsAndBias(state, current_.v, k);
    state.set("nSamplesSeen", static_cast<double>(table_.rows()));
    state.set("scores", std::move(scores));
    return state;
  }

 private:
  Parameters current_, previous_;
  Index done_ = 0;
};

}  // namespace

std::unique_ptr<Task> makeTextbookFit(const Context& context, Shape shape, const LatentOptions& options) {
  return std::make_unique<TextbookFit>(context, shape, options);
}

}  // namespace pca
