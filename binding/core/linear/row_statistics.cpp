#include "core/linear/row_statistics.h"

#include "core/linear/diagnosis.h"
#include "core/linear/overflow.h"
#include "core/linear/residual_spectrum.h"
#include "core/recommendation.h"
#include "core/small_matrices.h"
#include "core/traversal.h"

namespace pca {
namespace {

// One method of one model, ready on a device. It never changes, so many jobs may use it at once.
class ResidualMap {
 public:
  ResidualMap(Backend& backend, LinearMethod method, const ModelState& state, bool whiten,
              Precision precision)
      : method_(method),
        components_(toDevice(backend, state.components(ModelState::kAnySize))),
        mean_(state.row("mean", cols())),
        zeros_(cols()),
        divisors_(state.scale(cols())),
        inFactors_(reciprocals(divisors_)),
        whitening_(state.row("whiteningFactors", components_.rows)) {
    // A component that is only rounding reconstructs nothing, once it is whitened.
    if (whiten || method != LinearMethod::reconstructionError)
      backend.scale(components_, tabulate(components_.rows, [&](Index i) { return whitening_[i] != 0; }), {});
    if (method == LinearMethod::scoreSamples) prepareDensity(state, ResidualVariance(state, precision));
    if (method == LinearMethod::recommend) requireResidual(state, precision);
  }

  Index cols() const { return components_.cols; }

  // The residual itself is formed: the difference of two squared norms would lose a small one to rounding.
  void write(Backend& lane, const Block& tile, const Slice& results, ReadOptions read) const {
    const Index rows = tile.host.rows;
    const DeviceMatrix residual(lane, rows, cols()), scores(lane, rows, components_.rows);
    lane.float64().centre(tile.device, {mean_, zeros_, inFactors_}, residual);
    lane.float64().gemm(no, yes, 1, residual, components_, 0, scores);
    if (method_ == LinearMethod::recommend) {
      requireFinite(tile.host, results.firstRow);
      lane.float64().gemm(no, no, 1, scores, components_, 0, residual);
      return writeRecommendations(lane, residual.view(), divisors_, mean_, results, read.lacksZeros);
    }
    lane.float64().gemm(no, no, -1, scores, components_, 1, residual);
    const bool isError = method_ == LinearMethod::reconstructionError;
    if (isError) lane.scale(residual, {}, divisors_);
    const Vector q = rowSquaresIn<double>(lane, residual);
    if (isError) return fill(results.outputs[0], [&](Index i, Index) { return q[i]; });

    lane.scale(scores, {}, whitening_);
    const Vector t2 = rowSquaresIn<double>(lane, scores);
    fill(results.outputs[0], [&](Index i, Index) { return logNormaliser_ - (t2[i] + q[i] / noise_) / 2; });
  }

 private:
  void requireResidual(const ModelState& state, Precision precision) const {
    if (components_.rows < cols()) {
      // An imported model knows nothing of its residual.
      if (!state.has("noiseVariance")) return;
      const ResidualVariance residual(state, precision);
      if (!(residual.total <= residual.rounding)) return;
    }
    throw Error(Code::numerical, {"The components reproduce the rows exactly, so they predict 0 for every "
                                  "column that a row lacks. Keep fewer, by ",
                                  Option{"nComponents"}, " or truncate()."});
  }

  // Under probabilistic PCA (Tipping and Bishop, 1999), in the data's own units.
  void prepareDensity(const ModelState& state, const ResidualVariance& residual) {
    const Index k = components_.rows;
    if (!(residual.total > residual.rounding && std::isnormal(residual.total))) {
      throw Error(
          Code::numerical,
          std::isinf(residual.total)
              ? "The model's variances are too large for double precision. Scale the data down."
          : k == cols()
              ? "The model keeps every component, so its noise variance is 0. Keep one fewer, as with "
                "truncate(), which gives the density of the full covariance."
              : "The components explain the data exactly, so the noise variance is 0 and rows have no "
                "density. Keep fewer, as with truncate().");
    }
    noise_ = state.scalar("noiseVariance");
    logNormaliser_ = -static_cast<double>(cols()) * std::log(2 * std::numbers::pi * noise_) / 2;
    for (const double divisor : divisors_) logNormaliser_ -= std::log(divisor);
    for (double& factor : whitening_) {
      factor = std::min(factor, 1 / std::sqrt(noise_));
      if (factor > 0) logNormaliser_ += std::log(factor * std::sqrt(noise_));
    }
  }

  const LinearMethod method_;
  const DeviceMatrix components_;
  const Vector mean_, zeros_, divisors_, inFactors_;
  Vector whitening_;
  double noise_ = 0, logNormaliser_ = 0;
};

class RowStatistics final : public Task {
 public:
  using Write = std::function<void(Backend& lane, const Block& tile, const Slice& results)>;

  RowStatistics(const Context& context, Widths widths, Index k, Write write)
      : context_(context),
        widths_(std::move(widths)),
        write_(std::move(write)),
        tileRows_(context.backend.tileRows(8 * (widths_.input + k))) {}

  Index blockRows() const override { return blockOfTiles(context_.backend, widths_.input, tileRows_); }
  std::vector<Index> outputCols() const override { return widths_.outputs; }
  std::optional<Element> uploadsAs(Element given) const override { return given; }

  void push(const Slice& slice) override {
    requireWidth(slice, widths_.input);
    shareOutRows(context_.backend, slice.x.rows, tileRows_, [&](Backend& lane, Index first, Index count) {
      const auto apply = [&](const Block& tile) {
        Slice results = slice.rowRange(tile.firstRow, tile.host.rows);
        results.x = tile.host;
        write_(lane, tile, results);
      };
      if (slice.sparse)
        return forBlocks(context_, lane, slice.sparse->rowRange(first, count), first, atMost(tileRows_),
                         apply);
      forBlocks(context_, lane, slice.x.rowRange(first, count), first, atMost(tileRows_), apply);
    });
  }

 private:
  const Context context_;
  const Widths widths_;
  const Write write_;
  const Index tileRows_;
};

}  // namespace

std::unique_ptr<Task> makeRowStatistics(const Context& context, LinearMethod method, const ModelState& model,
                                        bool whiten, MapCache* maps, ReadOptions read) {
  const HostMatrix& components = model.unchecked("components");
  RowStatistics::Write write;
  if (method == LinearMethod::diagnose) {
    write = [map = sharedMap<LinearDiagnosis>(context.backend, maps, 0, model, context.precision)](
                Backend& lane, const Block& tile, const Slice& results) {
      map->write(lane, tile, results);
      for (const HostOutput& out : results.outputs) requireFiniteResults(out, {}, results.firstRow);
    };
  } else {
    const int variant = 2 * static_cast<int>(method) + whiten;
    write = [=, map = sharedMap<ResidualMap>(context.backend, maps, variant, method, model, whiten,
                                             context.precision)](Backend& lane, const Block& tile,
                                                                 const Slice& results) {
      map->write(lane, tile, results, read);
      if (method != LinearMethod::recommend)
        requireFiniteResults(results.outputs[0], tile.host, results.firstRow);
    };
  }
  return std::make_unique<RowStatistics>(context,
                                         linearWidths(method, components.rows, components.cols, read),
                                         components.rows, std::move(write));
}

}  // namespace pca
