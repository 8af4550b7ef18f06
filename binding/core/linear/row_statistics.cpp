#include "core/linear/row_statistics.h"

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
    if (method == LinearMethod::diagnose) prepareBlame(state, ResidualVariance(state, precision));
  }

  Index cols() const { return components_.cols; }
  Widths widths(ReadOptions read) const { return linearWidths(method_, components_.rows, cols(), read); }
  // Of each row, in doubles.
  Index scratchCols() const { return cols() + components_.rows; }

  // The residual itself is formed: the difference of two squared norms would lose a small one to rounding.
  void apply(Backend& lane, const Block& tile, const Slice& results, ReadOptions read) const {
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
    if (method_ == LinearMethod::scoreSamples)
      return fill(results.outputs[0],
                  [&](Index i, Index) { return logNormaliser_ - (t2[i] + q[i] / noise_) / 2; });

    fill(results.outputs[0], [&](Index i, Index) { return t2[i]; });
    fill(results.outputs[1], [&](Index i, Index) { return hasResidual_ ? q[i] : 0; });
    lane.scale(scores, {}, tabulate(scores.cols, [&](Index i) { return noise_ * whitening_[i]; }));
    lane.float64().gemm(no, no, 1, scores, components_, hasResidual_, residual);
    lane.scale(residual, {}, blameFactors_);
    const HostMatrix blame = toHost(lane, residual.view());
    fill(results.outputs[2], [&](Index i, Index) {
      return std::ranges::max_element(blame.row(i), {}, [](double x) { return std::abs(x); }) -
             blame.row(i).begin();
    });
  }

 private:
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

  // The column to blame is the one whose correction alone would raise the row's density the most: the
  // reconstruction-based contribution of Alcala and Qin (2009).
  void prepareBlame(const ModelState& state, const ResidualVariance& residual) {
    const HostMatrix& components = state.unchecked("components");
    const Index rest = cols() - std::ranges::count_if(whitening_, [](double factor) { return factor > 0; });
    hasResidual_ = rest > 0;
    noise_ = hasResidual_ ? std::max(residual.total, residual.rounding) / static_cast<double>(rest)
                          : std::pow(largestMagnitude(whitening_), -2);
    // The diagonal of the inverse covariance, times the noise.
    Vector outside(cols(), 1.0), within(cols());
    for (Index i = 0; i < components.rows; ++i) {
      for (Index j = 0; j < cols() && whitening_[i] > 0; ++j) {
        outside[j] -= std::pow(components[i][j], 2);
        within[j] += std::pow(components[i][j] * whitening_[i] * std::sqrt(noise_), 2);
      }
    }
    blameFactors_ = tabulate(cols(), [&](Index j) {
      return 1 / std::sqrt(within[j] + (hasResidual_ ? std::max(outside[j], 4 * kEpsilon) : 0));
    });
  }

  const LinearMethod method_;
  const DeviceMatrix components_;
  const Vector mean_, zeros_, divisors_, inFactors_;
  Vector whitening_, blameFactors_;
  double noise_ = 0, logNormaliser_ = 0;
  bool hasResidual_ = true;
};

class RowStatistics final : public Task {
 public:
  RowStatistics(const Context& context, std::shared_ptr<const ResidualMap> map, ReadOptions read)
      : context_(context),
        read_(read),
        map_(std::move(map)),
        tileRows_(context.backend.tileRows(8 * map_->scratchCols())) {}

  Index blockRows() const override { return blockOfTiles(context_.backend, map_->cols(), tileRows_); }
  std::vector<Index> outputCols() const override { return map_->widths(read_).outputs; }
  std::optional<Element> uploadsAs(Element given) const override { return given; }

  void push(const Slice& slice) override {
    requireWidth(slice, map_->cols());
    shareOutRows(context_.backend, slice.x.rows, tileRows_, [&](Backend& lane, Index first, Index count) {
      const auto apply = [&](const Block& tile) {
        Slice results = slice.rowRange(tile.firstRow, tile.host.rows);
        results.x = tile.host;
        map_->apply(lane, tile, results, read_);
        if (read_.recommendations > 0) return;
        for (const HostOutput& out : results.outputs) requireFiniteResults(out, tile.host, results.firstRow);
      };
      if (slice.sparse)
        return forBlocks(context_, lane, slice.sparse->rowRange(first, count), first, atMost(tileRows_),
                         apply);
      forBlocks(context_, lane, slice.x.rowRange(first, count), first, atMost(tileRows_), apply);
    });
  }

 private:
  const Context context_;
  const ReadOptions read_;
  const std::shared_ptr<const ResidualMap> map_;
  const Index tileRows_;
};

}  // namespace

std::unique_ptr<Task> makeRowStatistics(const Context& context, LinearMethod method, const ModelState& model,
                                        bool whiten, MapCache* maps, ReadOptions read) {
  const int variant = 2 * static_cast<int>(method) + whiten;
  return std::make_unique<RowStatistics>(
      context,
      sharedMap<ResidualMap>(context.backend, maps, variant, method, model, whiten, context.precision), read);
}

}  // namespace pca
