#include "core/latent/apply.h"

#include "core/alignment.h"
#include "core/host_rows.h"
#include "core/latent/arithmetic.h"
#include "core/latent/diagnosis.h"
#include "core/latent/fits.h"
#include "core/latent/pass.h"
#include "core/latent/tensors.h"
#include "core/recommendation.h"
#include "core/small_matrices.h"

namespace pca {
namespace {

// A model, ready on a device for every method. It never changes, so many jobs may use it at once.
template <class T>
struct LatentMap {
  LatentMap(Backend& backend, const Context& context, const ModelState& state)
      : LatentMap(context.on(backend), state, afterReservingMemory(context, readParameters(state))) {}

  LatentMap(const Context& context, const ModelState& state, const Parameters& parameters)
      : k(state.unchecked("components").rows),
        cols(parameters.cols()),
        areReal(parameters.hasRealCells()),
        model(context, parameters),
        scoreScales(areReal ? latentScoreScales(state) : Vector(k, 1.0)),
        frame(areReal ? parameters.frame : ColumnFrame{Vector(cols), Vector(cols, 1.0)}),
        limits(parameters.limits),
        relations(parameters.relations),
        alignment(Alignment::of(state)) {}

  static Parameters afterReservingMemory(const Context& context, Parameters parameters) {
    requireLatentMemory(context, parameters.k(), parameters.cols(), 0, {});
    return parameters;
  }

  const Index k, cols;
  const bool areReal;
  const PackedModel<T> model;
  // A score is z times this.
  const Vector scoreScales;
  const ColumnFrame frame;
  const CellLimits limits;
  const Relations relations;
  const std::optional<Alignment> alignment;
};

// For these methods, nothing is saved by working on entries.
bool predictsEveryCell(LatentMethod method) {
  return method == LatentMethod::predictProba || method == LatentMethod::impute ||
         method == LatentMethod::inverseTransform || method == LatentMethod::diagnose ||
         method == LatentMethod::recommend;
}

template <class T>
class LatentApply final : public Task {
 public:
  LatentApply(const Context& context, LatentMethod method, const ModelState& state, MapCache* maps,
              ReadOptions read)
      : context_(context),
        method_(method),
        read_(read),
        map_(sharedMap<LatentMap<T>>(context.backend, maps,
                                     context.worksByEntries() + static_cast<int>(context.zeros), context,
                                     state)),
        diagnosis_(method == LatentMethod::diagnose
                       ? sharedMap<LatentDiagnosis>(context.backend, maps, 0, state)
                       : nullptr),
        k_(map_->k),
        kept_(map_->model.k),
        d_(map_->cols),
        tileRows_(std::min(latentTileRows(context_, kept_, d_),
                           hasWideResult() ? context.backend.blockRows(8 * d_) : Index{INT32_MAX})) {}

  Index blockRows() const override {
    const Index block = latentBlockRows(context_, d_, tileRows_);
    return hasWideResult() ? wideResultRows(context_.backend, block) : block;
  }

  std::vector<Index> outputCols() const override { return latentWidths(method_, k_, d_, read_).outputs; }

  std::optional<Element> uploadsAs(Element given) const override {
    return method_ == LatentMethod::inverseTransform ? std::nullopt : latentUploadType(given, map_->areReal);
  }

  void push(const Slice& slice) override {
    const bool takesScores = method_ == LatentMethod::inverseTransform;
    requireWidth(slice, takesScores ? k_ : d_);
    const auto write = [&](Backend& lane, Index first, Index count, const auto& written) {
      TileInference<T> inference(context_, lane, kept_, d_, std::min(count, tileRows_));
      for (Index top = first; top < first + count; top += tileRows_) {
        context_.stopIfCancelled();
        Slice tile = slice.rowRange(top, std::min(tileRows_, first + count - top));
        HostMatrix dense;
        if (tile.sparse && !context_.worksByEntries()) {
          dense = expanded(*std::exchange(tile.sparse, {}));
          tile.x = asRows(dense);
        }
        if (takesScores) {
          applyToScores(lane, inference, tile);
        } else {
          applyToCells(lane, inference, tile);
        }
        written(top, tile.x.rows);
      }
    };
    shareOutResults(context_, slice.outputs[0], tileRows_, write,
                    [&](Index first, Index count) { finish(slice.rowRange(first, count)); });
  }

 private:
  bool hasWideResult() const {
    return method_ == LatentMethod::predictProba || method_ == LatentMethod::impute ||
           method_ == LatentMethod::inverseTransform;
  }

  void finish(const Slice& tile) const {
    if (method_ == LatentMethod::impute) {
      const HostMatrix dense = tile.sparse ? expanded(*tile.sparse) : HostMatrix();
      const HostRows given = tile.sparse ? asRows(dense) : tile.x;
      restoreObserved(given, tile.outputs[0]);
      map_->relations.impose(given, tile.outputs[0]);
      read_.categories.normalise(given, tile.outputs[0]);
    }
    if (map_->areReal && method_ != LatentMethod::recommend) refuseOverflow(tile);
  }

  void applyToScores(Backend& lane, TileInference<T>& inference, const Slice& tile) const {
    requireFinite(tile.x, tile.firstRow);
    HostMatrix scores(tile.x.rows, k_);
    withCells(tile.x, [&](const auto* given) { std::copy_n(given, scores.values.size(), scores[0]); });
    if (map_->alignment) {
      for (Index row = 0; row < scores.rows; ++row) addInto(scores.row(row), map_->alignment->shift, -1);
      scores = scores * map_->alignment->rotation;
    }
    HostMatrix means =
        transposed(withColumnsScaled(topLeft(scores, scores.rows, kept_), reciprocals(map_->scoreScales)));
    means.appendRows(Vector(scores.rows, 1.0));
    const DeviceView<T> predictors = inference.predictors(map_->model, toDevice<T>(lane, means));
    map_->model.likelihood.applyInverseLink(lane, predictors);
    deliver(lane, predictors, map_->frame.units, map_->frame.origins, tile.outputs[0]);
  }

  void applyToCells(Backend& lane, TileInference<T>& inference, const Slice& tile) const {
    constexpr double kTolerance = 1e-11;
    std::optional<EncodedCells> encoded;
    std::unique_ptr<Staged> staged;
    std::optional<DeviceSparse> entries;
    // Scores and densities show a wild cell as it is. Guesses at the row's other cells do not follow it.
    static const CellLimits kNoLimits;
    const bool guesses = method_ == LatentMethod::impute || method_ == LatentMethod::recommend;
    const ClippedRows clipped(tile, guesses ? map_->limits : kNoLimits, Spared::movedRows);
    TileCells cells = tile.resident;
    if (tile.sparse) {
      requireCells(*tile.sparse, tile.firstRow, map_->areReal);
      cells = context_.zeros == Zeros::summed ? TileCells(*tile.sparse, 0)
                                              : TileCells(entries.emplace(lane, *tile.sparse));
    } else if (!tile.resident.address) {
      staged = lane.stage(
          encoded.emplace(clipped.slice().x, tile.firstRow, map_->areReal, tileHelpers(context_)).rows());
      cells = staged->rows();
    }
    const Index rows = tile.x.rows;
    const auto moments = inference.converge(cells, map_->model, kTolerance);
    const HostOutput out = tile.outputs[0];

    if (method_ == LatentMethod::scoreSamples) {
      const HostMatrix bounds = toHost(lane, inference.bounds(rows));
      fill(out, [&](Index row, Index) { return bounds.values[row]; });
    } else if (method_ == LatentMethod::predictProba || method_ == LatentMethod::impute) {
      deliver(lane, inference.predictions(map_->model, moments), map_->frame.units, map_->frame.origins, out);
    } else if (method_ == LatentMethod::recommend) {
      writeRecommendations(lane, inference.predictions(map_->model, moments), map_->frame.units,
                           map_->frame.origins, tile, read_.lacksZeros);
    } else if (method_ == LatentMethod::diagnose) {
      const auto widened = [&](DeviceView<T> results) {
        const HostArray<T> given = toHost(lane, results);
        HostMatrix wide(given.rows, given.cols);
        std::ranges::copy(given.values, wide.values.begin());
        return wide;
      };
      const HostMatrix packed = widened(moments);
      diagnosis_->write(lane, tile, packed, widened(inference.predictions(map_->model, moments)), read_);
    } else {
      writeScores(toHost(lane, inference.means(moments)), out);
      if (method_ == LatentMethod::posterior) writeCovariances(toHost(lane, moments), tile.outputs[1]);
    }
  }

  void writeScores(const HostArray<T>& means, HostOutput out) const {
    const auto own = [&](Index row, Index i) { return i < kept_ ? means[i][row] * map_->scoreScales[i] : 0; };
    if (!map_->alignment) return fill(out, own);
    fill(out, [&](Index row, Index i) {
      double score = map_->alignment->shift[i];
      for (Index p = 0; p < kept_; ++p) score += map_->alignment->rotation[i][p] * own(row, p);
      return score;
    });
  }

  Vector meanOf(const HostArray<T>& moments, Index row) const {
    return tabulate(k_, [&](Index i) { return i < kept_ ? moments[packedAt(kept_, i)][row] : 0; });
  }

  // A component that the fit dropped keeps its prior.
  HostMatrix covarianceOf(const HostArray<T>& moments, Index row) const {
    const Vector mean = meanOf(moments, row);
    HostMatrix covariance = identityRows(k_, k_);
    for (Index i = 0; i < kept_; ++i) {
      for (Index j = 0; j <= i; ++j)
        covariance[i][j] = covariance[j][i] = moments[packedAt(i, j)][row] - mean[i] * mean[j];
    }
    return covariance;
  }

  // Real cells have no bounds, and a NaN among the results would pass for a missing cell.
  static void refuseOverflow(const Slice& tile) {
    const HostOutput out = tile.outputs[0];
    const Index at = findNonFinite(out);
    if (at < 0) return;
    const bool isDouble = std::is_same_v<T, double> && out.element == Element::float64;
    throw Error(Code::numerical, text("The result for row ", tile.firstRow + at / out.cols, " overflowed ",
                                      isDouble ? "double" : "single",
                                      " precision. Check the row for values far beyond those fitted."));
  }

  static void restoreObserved(HostRows x, HostOutput out) {
    withAnyCells(x, [&](const auto* cells) {
      withCells(out, [&]<class Out>(Out* filled) {
        for (Index at = 0; at < x.rows * x.cols; ++at) {
          if (!std::isnan(+cells[at])) filled[at] = static_cast<Out>(cells[at]);
        }
      });
    });
  }

  void writeCovariances(const HostArray<T>& moments, HostOutput out) const {
    const Vector& scales = map_->scoreScales;
    for (Index row = 0; row < out.rows; ++row) {
      HostMatrix covariance = withColumnsScaled(withRowsScaled(covarianceOf(moments, row), scales), scales);
      if (map_->alignment)
        covariance = map_->alignment->rotation * transposed(map_->alignment->rotation * covariance);
      fill(out.rowRange(row, 1), [&](Index, Index at) {
        return covariance[std::max(at / k_, at % k_)][std::min(at / k_, at % k_)];
      });
    }
  }

  const Context context_;
  const LatentMethod method_;
  const ReadOptions read_;
  const std::shared_ptr<const LatentMap<T>> map_;
  const std::shared_ptr<const LatentDiagnosis> diagnosis_;
  // Of the model's k components, the fit kept the first so many.
  const Index k_, kept_, d_, tileRows_;
};

}  // namespace

std::unique_ptr<Task> makeLatentApply(const Context& context, LatentMethod method, const ModelState& model,
                                      MapCache* maps, ReadOptions read) {
  // A read is exact, so it draws no zeros.
  const LikelihoodModel::Traits& traits = likelihoodIn(model).traits;
  const Context reading = predictsEveryCell(method) ? context.withDenseRows()
                          : traits.hasRealCells     ? skippingZeros(context, traits.name, 0)
                                                    : context;
  return inPrecision(reading.precision == Precision::float32, [&]<class T>(T) -> std::unique_ptr<Task> {
    return std::make_unique<LatentApply<T>>(reading, method, model, maps, read);
  });
}

}  // namespace pca
