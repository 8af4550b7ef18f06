#include "core/linear/projection.h"

#include "core/alignment.h"
#include "core/host_rows.h"
#include "core/linear/implicit_centring.h"
#include "core/linear/overflow.h"
#include "core/linear/row_statistics.h"
#include "core/small_matrices.h"
#include "core/sparse/device_rows.h"
#include "core/traversal.h"

namespace pca {
namespace {

// Making one checks every value of the state, so a job that finds its map in the cache makes none.
struct LinearModel {
  LinearModel(const ModelState& state, bool whiten, bool forCodes = false)
      : components(state.components(ModelState::kAnySize)),
        k(components.rows),
        d(components.cols),
        mean(state.row("mean", d)),
        origin(originOfScores(state)),
        divisors(state.scale(d)),
        scoreFactors(whiten ? state.row("whiteningFactors", k) : Vector(k, 1.0)),
        spreads(state.has("deviationNorms") ? state.row("deviationNorms", d) : divisors),
        alignment(Alignment::of(state)),
        isForCodes(forCodes) {}

  // Valid only while the state is: maps copy what they keep.
  const HostMatrix& components;
  Index k, d;
  Vector mean, origin, divisors, scoreFactors, spreads;
  std::optional<Alignment> alignment;
  bool isForCodes;
};

// An affine map in double, before it is rounded and packed. See AffineMap.
struct AffineTerms {
  Vector origin, inFactor;
  HostMatrix weights;
  Vector outFactor, outShift;
};

// The mean is subtracted before the product, where it costs no digits. Columns and scores are each brought
// near 1 by a power of two, so that single precision has the range for any data.
template <class T>
AffineTerms transformTerms(Backend& backend, const LinearModel& model) {
  const double widest = largestMagnitude(model.spreads);
  const Vector units = tabulate(model.d, [&](Index j) {
    if (std::is_same_v<T, double>) return unitNear(model.divisors[j]);
    return unitNear(model.spreads[j] > 0 ? model.spreads[j] : widest);
  });
  const Vector perUnit = tabulate(model.d, [&](Index j) { return units[j] / model.divisors[j]; });
  AffineTerms terms{model.origin, reciprocals(units), model.components, model.scoreFactors, Vector(model.k)};
  if (model.alignment) {
    const double unit = unitNear(largestMagnitude(model.scoreFactors));
    const Vector factors = tabulate(model.k, [&](Index i) { return model.scoreFactors[i] / unit; });
    terms.weights =
        productOn(backend, withColumnsScaled(model.alignment->rotation, factors), model.components);
    terms.outFactor = Vector(model.k, unit);
  }
  if (model.isForCodes) {
    const double unit = unitNear(largestMagnitude(terms.outFactor));
    terms.weights = withRowsScaled(std::move(terms.weights),
                                   tabulate(model.k, [&](Index i) { return terms.outFactor[i] / unit; }));
    spreadOverRows(terms.weights);
    terms.outFactor = Vector(model.k, unit);
  }
  for (Index i = 0; i < model.k; ++i) {
    const auto row = terms.weights.row(i);
    for (Index j = 0; j < model.d; ++j) row[j] *= perUnit[j];
    const double unit = unitNear(largestMagnitude(row));
    for (double& weight : row) weight *= 1 / unit;
    terms.outFactor[i] *= unit;
  }
  return terms;
}

AffineTerms inverseTerms(Backend& backend, const LinearModel& model) {
  const Vector factors = reciprocals(model.scoreFactors);
  if (!model.alignment)
    return {Vector(model.k), factors, transposed(model.components), model.divisors, model.mean};
  const HostMatrix weights =
      productOn(backend, model.alignment->rotation, withRowsScaled(model.components, factors));
  return {model.alignment->shift, Vector(model.k, 1.0), transposed(weights), model.divisors, model.mean};
}

// Rounds the origin to float32 and makes up for that in the scores, if it is a small step in every column.
bool roundOrigin(AffineTerms& terms) {
  const Index d = terms.weights.cols;
  const auto isModerate = [](double x) { return std::abs(x) < 1e30; };
  if (!std::ranges::all_of(terms.origin, isModerate) || !std::ranges::all_of(terms.inFactor, isModerate) ||
      !std::ranges::all_of(reciprocals(terms.inFactor), isModerate))
    return false;
  Vector rounded = tabulate(d, [&](Index j) { return static_cast<float>(terms.origin[j]); });
  const Vector steps =
      tabulate(d, [&](Index j) { return (rounded[j] - terms.origin[j]) * terms.inFactor[j]; });
  // A column's unit is near its norm, so this is under the deviation of up to 1e10 rows.
  if (largestMagnitude(steps) > 1e-5) return false;
  for (Index i = 0; i < terms.weights.rows; ++i)
    terms.outShift[i] += dot(terms.weights.row(i), steps) * terms.outFactor[i];
  terms.origin = std::move(rounded);
  return true;
}

// Cells up to this size give results, and steps on the way, that even single precision holds.
double safeCellSize(const AffineTerms& terms) {
  const auto gain = [](std::span<const double> factors) { return std::max(largestMagnitude(factors), 1.0); };
  const double room = std::numeric_limits<float>::max() / 2 - largestMagnitude(terms.outShift);
  return room / gain(terms.inFactor) / gain(terms.weights.values) / gain(terms.outFactor) /
             static_cast<double>(terms.weights.cols) -
         largestMagnitude(terms.origin);
}

// One method of one model, ready on a device. It never changes, so many jobs may use it at once.
template <class T>
class Affine {
 public:
  Affine(Backend& backend, LinearMethod method, const ModelState& state, bool whiten, bool forCodes)
      : terms_(method == LinearMethod::transform ? transformTerms<T>(backend, {state, whiten, forCodes})
                                                 : inverseTerms(backend, {state, whiten})),
        centresInSingle_(std::is_same_v<T, float> && roundOrigin(terms_)),
        safeCellSize_(safeCellSize(terms_)),
        packed_(backend, 1, packedWeightsLength(outputCols(), inputCols())) {
    const DeviceArray<T> weights = toDevice<T>(backend, std::exchange(terms_.weights, {}));
    backend.in<T>().packWeights(weights, packed_);
  }

  Index inputCols() const { return std::ssize(terms_.origin); }
  Index outputCols() const { return std::ssize(terms_.outShift); }

  void apply(Backend& lane, DeviceRows x, HostOutput out) const {
    lane.in<T>().project(
        x, {terms_.origin, terms_.inFactor, packed_, terms_.outFactor, terms_.outShift, centresInSingle_},
        out);
  }

  // Where the rows are far narrower than their results, a look at them is the cheaper.
  void check(HostOutput out, HostRows x, Index firstRow) const {
    const auto areSafe = [&](const auto* cells) {
      return std::all_of(cells, cells + x.rows * x.cols,
                         [&](auto cell) { return std::abs(static_cast<double>(cell)) <= safeCellSize_; });
    };
    if (x.address && 2 * x.cols <= out.cols && withAnyCells(x, areSafe)) return;
    requireFiniteResults(out, x, firstRow);
  }

 private:
  AffineTerms terms_;
  const bool centresInSingle_;
  const double safeCellSize_;
  const DeviceArray<T> packed_;
};

// In float32 a score errs by up to 3e-6 of the columns' deviation, which whitening divides by the score's
// own.
bool whitensInSingle(const ModelState& model) {
  // For each score, as a row of them has a squared length of about their number.
  constexpr double kMostVarianceRatio = 5;
  const Vector& variances = model.unchecked("explainedVariance").values;
  double largest = largestMagnitude(variances);
  if (model.has("variance")) {
    // Uncentred, a column's mean counts too, and that lies in the first component.
    largest *= std::pow(largestMagnitude(model.unchecked("components").row(0)), 2);
    largest += model.has("scale") ? 1 : largestMagnitude(model.unchecked("variance").values);
  }
  return largest <= kMostVarianceRatio * static_cast<double>(variances.size()) * std::ranges::min(variances);
}

void normalizeRows(HostOutput out) {
  withCells(out, [&](auto* cells) {
    for (Index i = 0; i < out.rows; ++i) scaleToUnitLength(std::span(cells + i * out.cols, out.cols));
  });
}

// Applies a map to tiles of each slice, side by side.
template <class T>
class AffineApply final : public Task {
 public:
  AffineApply(const Context& context, std::shared_ptr<const Affine<T>> map, bool normalize)
      : context_(context),
        map_(std::move(map)),
        tileRows_(tileRowsFor(context, *map_)),
        normalize_(normalize) {}

  Index blockRows() const override {
    const Index block =
        blockOfTiles(context_.backend, std::max(map_->inputCols(), map_->outputCols()), tileRows_);
    if (map_->outputCols() > map_->inputCols()) return wideResultRows(context_.backend, block);
    // A lane loses time to the thread that copies the next block. With many tiles, the others make up for it.
    constexpr Index kTilesPerLane = 8, kMostCells = 1 << 22;
    const Index round = tileRows_ * context_.backend.laneCount();
    const Index rounds =
        map_->outputCols() >= 128 ? std::min(kTilesPerLane, kMostCells / map_->inputCols() / round) : 0;
    return context_.backend.capabilities().isAsynchronous ? block : std::max(block, rounds * round);
  }
  std::vector<Index> outputCols() const override { return {map_->outputCols()}; }
  std::optional<Element> uploadsAs(Element given) const override { return given; }

  void push(const Slice& slice) override {
    requireWidth(slice, map_->inputCols());
    if (slice.sparse) requireFinite(*slice.sparse, slice.firstRow);
    const HostOutput out = slice.outputs[0];
    const auto write = [&](Backend& lane, Index first, Index count, const auto& written) {
      const auto apply = [&](const Block& tile) {
        map_->apply(lane, tile.device, out.rowRange(tile.firstRow, tile.host.rows));
        written(tile.firstRow, tile.host.rows);
      };
      if (slice.sparse)
        return forBlocks(context_, lane, slice.sparse->rowRange(first, count), first, atMost(tileRows_),
                         apply);
      forBlocks(context_, lane, slice.x.rowRange(first, count), first, atMost(tileRows_), apply);
    };
    shareOutResults(context_, out, tileRows_, write, [&](Index first, Index count) {
      const HostRows x = slice.sparse ? HostRows{} : slice.x.rowRange(first, count);
      map_->check(out.rowRange(first, count), x, slice.firstRow + first);
      if (normalize_) normalizeRows(out.rowRange(first, count));
    });
  }

 private:
  // An asynchronous back end gets several tiles to a block, so that one's results travel while the next is
  // worked on.
  static Index tileRowsFor(const Context& context, const Affine<T>& map) {
    constexpr Index kTilesPerBlock = 4;
    const Index rows = context.backend.tileRows(8 * (map.inputCols() + 2 * map.outputCols()));
    if (!context.backend.capabilities().isAsynchronous) return rows;
    const Index block = context.backend.blockRows(8 * std::max(map.inputCols(), map.outputCols()));
    return std::clamp<Index>(block / kTilesPerBlock, 1, rows);
  }

  const Context context_;
  const std::shared_ptr<const Affine<T>> map_;
  const Index tileRows_;
  const bool normalize_;
};

// The transform as one sparse product, less the mean's share of it.
struct SparseProjection {
  SparseProjection(Backend& backend, const ModelState& state, bool whiten, bool forCodes) {
    const LinearModel model(state, whiten, forCodes);
    AffineTerms terms = transformTerms<double>(backend, model);
    origin = std::move(terms.origin);
    zeros = Vector(model.d);
    inFactor = std::move(terms.inFactor);
    outFactor = std::move(terms.outFactor);
    // A mean far above its column's spread would take the scores' digits with it. An imported model knows
    // only its components' spreads.
    const Vector& variances = state.unchecked("explainedVariance").values;
    const double rootRows = state.has("deviationNorms") ? std::sqrt(state.weight()) : 0,
                 least = std::sqrt(std::ranges::min(variances));
    for (Index j = 0; j < model.d; ++j) {
      const double spread = rootRows > 0 ? model.spreads[j] / rootRows : least * model.divisors[j];
      if (std::abs(origin[j]) > 16 * spread) outright.push_back(j);
    }
    takesEntriesAsGiven = !changesEntries(centring(), outright);
    const Vector shift = remainingShift(centring(), outright);
    outShift = tabulate(model.k, [&](Index i) { return -dot(terms.weights.row(i), shift) * outFactor[i]; });
    weights = transposed(backend, toDevice(backend, terms.weights));
  }

  Centring centring() const { return {origin, zeros, inFactor}; }

  // `helpers` share the centring.
  DeviceSparse entriesOn(Backend& lane, Backend& helpers, SparseRows x) const {
    if (takesEntriesAsGiven) return DeviceSparse::ofLasting(lane, x);
    std::vector<SparseMatrix> parts(helpers.laneCount(), SparseMatrix(x.cols));
    shareOut(helpers, x.rows, helpers.laneCount(), [&](Backend&, int part, Index first, Index end) {
      appendCentred(x.rowRange(first, end - first), centring(), outright, parts[part]);
    });
    for (const SparseMatrix& part : std::span(parts).subspan(1)) parts[0].append(part);
    return {lane, parts[0]};
  }

  Vector origin, zeros, inFactor, outFactor, outShift;
  std::vector<Index> outright;
  bool takesEntriesAsGiven;
  // d x k.
  DeviceMatrix weights;
};

class SparseTransform final : public Task {
 public:
  SparseTransform(const Context& context, std::shared_ptr<const SparseProjection> map, bool normalize)
      : context_(context), map_(std::move(map)), normalize_(normalize) {}

  Index blockRows() const override { return 1; }
  std::vector<Index> outputCols() const override { return {map_->weights.cols}; }

  void push(const Slice& slice) override {
    requireWidth(slice, map_->weights.rows);
    const Index tileRows = context_.backend.tileRows(16 * (map_->weights.cols + std::ssize(map_->outright)));
    const HostOutput out = slice.outputs[0];
    const auto write = [&](Backend& lane, Index first, Index count, const auto& written) {
      // A card has one lane, so the host's threads are free.
      Backend& helpers = lane.capabilities().isAsynchronous ? context_.host : lane;
      for (Index top = first; top < first + count; top += tileRows) {
        context_.stopIfCancelled();
        const Index rows = std::min(tileRows, first + count - top);
        const SparseRows tile = slice.sparse.value().rowRange(top, rows);
        requireFinite(tile, slice.firstRow + top);
        const DeviceSparse entries = map_->entriesOn(lane, helpers, tile);
        deliver(lane, product(lane, entries, map_->weights).view(), map_->outFactor, map_->outShift,
                out.rowRange(top, rows));
        written(top, rows);
      }
    };
    shareOutResults(context_, out, tileRows, write, [&](Index first, Index count) {
      requireFiniteResults(out.rowRange(first, count), {}, slice.firstRow + first);
      if (normalize_) normalizeRows(out.rowRange(first, count));
    });
  }

 private:
  const Context context_;
  const std::shared_ptr<const SparseProjection> map_;
  const bool normalize_;
};

}  // namespace

std::unique_ptr<Task> makeLinearApply(const Context& context, LinearMethod method, const ModelState& state,
                                      ScoreOptions options, MapCache* maps, ReadOptions read) {
  const bool whiten = options.whiten, normalize = options.normalize;
  const bool givesScores = method == LinearMethod::transform;
  if (!givesScores && method != LinearMethod::inverseTransform)
    return makeRowStatistics(context, method, state, whiten, maps, read);
  const bool forCodes = read.codes != Codes::none;
  const bool scoresAreUnit = givesScores && normalize && !forCodes;
  const int variant = 4 * static_cast<int>(method) + 2 * forCodes + whiten;
  const auto applying = [&]<class T>() -> std::unique_ptr<Task> {
    return std::make_unique<AffineApply<T>>(
        context, sharedMap<Affine<T>>(context.backend, maps, variant, method, state, whiten, forCodes),
        scoresAreUnit);
  };
  const bool isSingle = context.precision == Precision::float32 ||
                        (context.precision == Precision::automatic && (!whiten || whitensInSingle(state)));
  std::unique_ptr<Task> task;
  if (givesScores && context.isSparse()) {
    task = std::make_unique<SparseTransform>(
        context, sharedMap<SparseProjection>(context.backend, maps, variant, state, whiten, forCodes),
        scoresAreUnit);
  } else {
    task = givesScores && isSingle ? applying.operator()<float>() : applying.operator()<double>();
  }
  if (!forCodes) return task;
  return withCodes(context, std::move(task), read.codes, ScoreMoments::of(state, whiten), normalize);
}

ModelState affineMapOf(const Context& context, const ModelState& model, bool whiten) {
  AffineTerms terms = transformTerms<double>(context.backend, {model, whiten});
  HostMatrix weights =
      withColumnsScaled(withRowsScaled(std::move(terms.weights), terms.outFactor), terms.inFactor);
  ModelState map;
  map.set("offset", tabulate(weights.rows, [&](Index i) { return 0 - dot(weights.row(i), terms.origin); }));
  map.set("weights", std::move(weights));
  return map;
}

}  // namespace pca
