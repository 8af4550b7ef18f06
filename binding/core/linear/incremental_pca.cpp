#include "core/linear/incremental_pca.h"

#include "core/linear/attributes.h"
#include "core/linear/rounding_budget.h"
#include "core/linear/sparse_spectrum.h"
#include "core/linear/squaring.h"
#include "core/linear/subspace_correction.h"
#include "core/linear/witness_rows.h"

namespace pca {
namespace {

class IncrementalFit final : public Task {
 public:
  IncrementalFit(const Context& context, Shape shape, const IncrementalOptions& options,
                 std::span<const ModelState* const> models)
      : context_(context),
        backend_(context.backend),
        options_(options),
        d_(colsAfterReservingMemory(shape)),
        moments_(d_, true) {
    if (shape.rows > 0 && !context.isSparse()) {
      const Index batch = options.batchSize > 0 ? std::min(options.batchSize, shape.rows) : shape.rows;
      requireMemory(std::min(wanted(), shape.rows - batch) + batch);
    }
    if (models.empty()) return;
    moments_ = Moments(*models[0], d_, true);
    unit_ = unitNear(largestMagnitude(moments_.deviationNorms()));
    basis_ = savedBasis(*models[0]);
    for (const ModelState* other : models.subspan(1)) merge(*other);
  }

  Index blockRows() const override { return std::max<Index>(options_.batchSize, 1); }
  bool takesWholeBatches() const override { return options_.batchSize == 0; }
  Index shortestTail() const override { return std::max<Index>(options_.nComponents, 1); }
  std::optional<Element> uploadsAs(Element given) const override { return given; }

  void push(const Slice& slice) override {
    const auto batchRows = [&](Index rowsLeft) {
      const bool takesTail = slice.last && rowsLeft < options_.batchSize + options_.nComponents;
      return options_.batchSize == 0 || takesTail ? rowsLeft : std::min(options_.batchSize, rowsLeft);
    };
    if (!slice.sparse)
      return forBlocks(context_, backend_, slice.x, slice.firstRow, batchRows, [&](const Block& batch) {
        forgetBefore(batch.host.rows);
        update(batch);
      });
    for (Index top = 0, rows; top < slice.x.rows; top += rows) {
      rows = batchRows(slice.x.rows - top);
      forgetBefore(rows);
      update(slice.sparse->rowRange(top, rows), slice.firstRow + top);
    }
  }

  ModelState result() override {
    ModelState state;
    moments_.saveTo(state);
    Basis basis(backend_, basis_, unit_, d_);
    // With these the next update starts from the very bits that this one ended with.
    state.set("resume.signs", basis.signs);
    if (moments_.count() >= std::max<Index>(options_.nComponents, 2)) {
      writeAttributes(state, moments_, std::move(basis), std::min(wanted(), moments_.count()),
                      Vector(d_, 1.0), usedSingle_ ? Precision::float32 : context_.precision);
    } else {
      state.set("singularValues", std::move(basis.singularValues));
      state.set("components", std::move(basis.components));
    }
    return state;
  }

 private:
  Index wanted() const { return options_.nComponents > 0 ? options_.nComponents : d_; }

  // A few entries can claim any width, and the moments and probes take some twenty numbers for each column.
  Index colsAfterReservingMemory(Shape shape) const {
    if (context_.isSparse())
      context_.memory.require(160 * static_cast<double>(shape.cols), "Use fewer columns.");
    return shape.cols;
  }

  // Three times the rows, for the caller's two buffers and the stack.
  void requireMemory(Index stackRows, double extraBytes = 0) const {
    const double rows = static_cast<double>(stackRows), d = static_cast<double>(d_),
                 order = std::min(rows, d);
    const double kept = std::min(order, static_cast<double>(wanted()));
    context_.memory.require(8 * (3 * rows * d + 5 * order * order + 5 * kept * d) + extraBytes,
                            memoryAdvice());
  }

  static Message memoryAdvice() {
    return {"Lower ", Option{"batchSize"}, " or ", Option{"nComponents"}, "."};
  }

  // Few updates come to this, so its memory is asked for only then.
  Spectrum bySvd(DeviceView<double> stack, const SpectrumRequest& request) const {
    requireMemory(stack.rows, svdBytes(stack.rows, d_));
    return spectrumBySvd(context_, stack, request);
  }

  // In the current unit.
  Spectrum savedBasis(const ModelState& state) const {
    const Vector& signs = state.row("resume.signs", ModelState::kAnySize);
    const HostMatrix& components = state.matrix("components", ModelState::kAnySize, d_);
    const Vector& values = state.row("singularValues", components.rows);
    const Index count = std::ssize(signs);
    if (count > components.rows) throw Error(Code::badModel, "The model has more signs than components.");
    if (count == 0) return {};
    Spectrum basis{tabulate(count, [&](Index i) { return values[i] / unit_; }),
                   toDevice(backend_, components)};
    basis.keepFirst(count);
    backend_.scale(basis.vectors, signs, {});
    return basis;
  }

  // Follows a change in the moments with the unit, and says what to take from a stack of `rows`.
  SpectrumRequest planUpdate(Index rows) {
    const Vector& norms = moments_.deviationNorms();
    const double unit = unitNear(largestMagnitude(norms));
    for (double& value : basis_.values) value = value * unit_ / unit;
    unit_ = unit;
    SpectrumRequest request(tabulate(d_, [&](Index j) { return norms[j] / unit; }), wanted(),
                            std::min(moments_.count() - 1, rows));
    // Stricter than for one decomposition: errors here carry into every later batch.
    request.leastShare = 1e-4;
    request.leastGap = 1e-6;
    return request;
  }

  // Writes S * V into the top of `stack`, and returns the rest.
  DeviceView<double> placeWeighted(const Spectrum& basis, DeviceView<double> stack) const {
    if (basis.count() > 0) {
      const auto top = stack.rowRange(0, basis.count());
      backend_.copy(asBytes(basis.vectors.view()), asBytes(top));
      backend_.scale(top, basis.values, {});
    }
    return stack.rowRange(basis.count(), stack.rows - basis.count());
  }

  void forgetBefore(Index batchRows) {
    if (options_.halfLife == 0) return;
    const double factor = decayOver(batchRows, options_.halfLife);
    moments_.decay(factor);
    for (double& value : basis_.values) value *= std::sqrt(factor);
  }

  void update(const Block& batch) {
    const Vector normsBefore = moments_.deviationNorms();
    moments_.add(backend_, batch);
    cells_ = context_.precision == Precision::automatic ? kindOfCells(batch.host) : CellKind::float64;
    const Index rows = basis_.count() + batch.host.rows;
    requireMemory(rows);
    SpectrumRequest request = planUpdate(rows);
    if (request.count == 0) return;
    const Vector factor(d_, 1 / unit_);
    const Centring centring = moments_.centring(factor);

    if (!options_.alwaysSvd) {
      SpectrumRequest single = request;
      single.products = Precision::float32;
      if (cells_ > CellKind::whole) {
        request.allowForNarrowCells();
        if (rows >= d_) request.cellNorms = moments_.uncentredNorms(Vector(d_, unit_));
      }
      if (cells_ == CellKind::varied)
        single.leastSingleShare = leastShareInSingle(batch.host.rows, normsBefore);
      const bool mayChoose = cells_ == CellKind::varied && mayChooseSingle(batch.host.rows, normsBefore);
      const bool triesSingle =
          (context_.precision == Precision::float32 || mayChoose) && singleMayServe(batch, centring, single);
      usedSingle_ |= triesSingle;
      if (rows < d_) {
        if (triesSingle ? updateByRows<float>(batch, centring, single)
                        : updateByRows<double>(batch, centring, request))
          return;
      } else if ((triesSingle && updateByScatter<float>(batch, centring, single)) ||
                 updateByScatter<double>(batch, centring, request)) {
        return;
      }
    }
    basis_ = bySvd(stacked(batch, centring), request);
  }

  void update(SparseRows batch, Index firstRow) {
    // Up to these, the dense routes are the quicker.
    constexpr Index kMostDenseCells = 1 << 21, kMostScatterCols = 512;
    requireFinite(batch, firstRow);
    const Index rows = basis_.count() + batch.rows;
    const bool wantsFew = suitsKrylov(wanted(), rows, d_);
    if (options_.alwaysSvd || batch.rows <= kMostDenseCells / d_ || (!wantsFew && rows < d_)) {
      requireMemory(rows);
      return forBlocks(context_, backend_, batch, firstRow, atMost(batch.rows),
                       [&](const Block& dense) { update(dense); });
    }
    const bool triesScatter = rows >= d_ && (d_ <= kMostScatterCols || !wantsFew);
    if (triesScatter) requireMemory(d_);
    context_.memory.require(krylovBytes(wanted(), rows, d_, batch.entries() + basis_.count() * d_),
                            memoryAdvice());
    moments_.add(batch);
    context_.stopIfCancelled();
    const SpectrumRequest request = planUpdate(rows);
    if (request.count == 0) return;
    const Vector factor(d_, 1 / unit_);
    if (triesScatter) {
      const DeviceMatrix scatter = zeros<double>(backend_, d_, d_);
      addSparseScatter(context_, batch, moments_.centring(factor), scatter);
      if (updateWithScatter<double>(scatter, request)) return;
    }
    HostMatrix weighted;
    if (basis_.count() > 0) weighted = toHost(backend_, weightedBasis().view());
    basis_ = spectrumByKrylov(context_, {batch, moments_.centring(factor), weighted}, request).value();
  }

  DeviceMatrix weightedBasis() const {
    DeviceMatrix weighted(backend_, basis_.count(), d_);
    placeWeighted(basis_, weighted);
    return weighted;
  }

  DeviceMatrix stacked(const Block& batch, const Centring& centring) const {
    DeviceMatrix stack(backend_, basis_.count() + batch.host.rows, d_);
    backend_.float64().centre(batch.device, centring, placeWeighted(basis_, stack));
    return stack;
  }

  // Judged by the last spectrum or, before there is one, by the batch's first rows.
  bool singleMayServe(const Block& batch, const Centring& centring, const SpectrumRequest& request) const {
    // All columns share one unit, in which the squares of a far smaller one would underflow.
    constexpr double kLeastNorm = 1e-12;
    if (std::ranges::count_if(request.columnNorms, [](double norm) { return norm > kLeastNorm; }) <
        request.count)
      return false;
    if (basis_.count() >= request.count) return survivesSquaring(backend_, basis_, request);
    const DeviceMatrix sample(backend_, std::min(rowsToCheck(request.count), batch.host.rows), d_);
    backend_.float64().centre(batch.device.rowRange(0, sample.rows), centring, sample);
    return predictAccurateSquaring(backend_, sample, request.columnNorms, request.count,
                                   request.leastSingleShare);
  }

  // A small batch gains nothing. The noise variance is what the basis leaves of the squares, which must stand
  // well above the rounding of its values.
  bool mayChooseSingle(Index batchRows, const Vector& normsBefore) const {
    constexpr double kLeastFlops = 1e6, kLeastRestShare = 1e-3;
    if (basis_.count() < wanted() || static_cast<double>(batchRows) * d_ * d_ < kLeastFlops) return false;
    const double squares = sum(tabulate(d_, [&](Index j) { return std::pow(normsBefore[j] / unit_, 2); }));
    return wanted() == d_ || dot(basis_.values, basis_.values) <= (1 - kLeastRestShare) * squares;
  }

  // For kNarrowTolerance. No budget is kept: every batch is taken to err as this one does.
  double leastShareInSingle(Index batchRows, const Vector& normsBefore) const {
    double added = 0;
    for (Index j = 0; j < d_; ++j) {
      const double norm = moments_.deviationNorms()[j];
      if (norm > 0) added = std::max(added, 1 - std::pow(normsBefore[j] / norm, 2));
    }
    return (kCommonSingleError + singleError(batchRows) * std::sqrt(added)) / (2 * kNarrowTolerance);
  }

  // Whether the basis may be corrected, where the batch gives a matrix of this order.
  bool mayCorrect(const SpectrumRequest& request, Index order) const {
    return basis_.count() == request.count && isWorthCorrecting(request.count, order) &&
           std::pow(basis_.values.back() / basis_.values[0], 2) > kLeastCorrectedShare;
  }

  SubspaceGuess guess(const SpectrumRequest& request) const {
    return {basis_.vectors,
            tabulate(basis_.count(), [&](Index i) { return basis_.values[i] * basis_.values[i]; }),
            basis_.values.back() * basis_.values.back(), request.leastGap, probes_};
  }

  bool accept(std::optional<Eigenpairs> corrected) {
    if (corrected) basis_ = withRoots(std::move(*corrected));
    return corrected.has_value();
  }

  template <class T>
  bool updateByScatter(const Block& batch, const Centring& centring, const SpectrumRequest& request) {
    const DeviceMatrix scatter = zeros<double>(backend_, d_, d_);
    if (cells_ == CellKind::whole) {
      backend_.addIntegerScatter(batch.device, centring, {}, scatter);
    } else {
      backend_.addScatter(batch.device, centring, request.products, scatter);
    }
    return updateWithScatter<T>(scatter, request, batch.host);
  }

  template <class T>
  bool updateWithScatter(DeviceView<double> scatter, const SpectrumRequest& request, HostRows batch = {}) {
    if (mayCorrect(request, d_) && accept(correctByScatter<T>(context_, scatter, guess(request))))
      return true;
    if (basis_.count() > 0) addColumnGram(backend_, weightedBasis(), Precision::float64, scatter);
    auto [spectrum, accurate] = spectrumOfScatter(context_, scatter, request, basis_.vectors);
    const bool hasDropped = !request.cellNorms.empty() && spectrum.count() < request.count;
    if (!accurate || (hasDropped && !spansBasisAnd(batch, spectrum))) return false;
    basis_ = std::move(spectrum);
    return true;
  }

  bool spansBasisAnd(HostRows batch, const Spectrum& spectrum) const {
    const HostMatrix span = toHost(backend_, spectrum.vectors.view());
    WitnessRows witnesses;
    witnesses.add(batch);
    if (!witnesses.lieInSpan(span, moments_.mean(), Vector(d_, 1.0))) return false;
    const HostMatrix held = basis_.count() > 0 ? toHost(backend_, basis_.vectors.view()) : HostMatrix();
    for (Index i = 0; i < held.rows; ++i) {
      if (!liesInSpan(span, held.row(i), Vector(d_, 1.0))) return false;
    }
    return true;
  }

  template <class T>
  bool updateByRows(const Block& batch, const Centring& centring, const SpectrumRequest& request) {
    if (mayCorrect(request, batch.host.rows)) {
      const DeviceArray<T> rows(backend_, batch.host.rows, d_);
      backend_.in<T>().centre(batch.device, centring, rows);
      if (accept(correctByRows<T>(context_, rows, guess(request)))) return true;
    }
    auto spectrum = spectrumByRowGram(context_, stacked(batch, centring), request, basis_.vectors);
    if (spectrum) basis_ = std::move(*spectrum);
    return spectrum.has_value();
  }

  void merge(const ModelState& other) {
    HostMatrix correction(moments_.merge(Moments(other, d_, true)));
    const Index rows = basis_.count() + std::ssize(other.row("resume.signs", ModelState::kAnySize)) + 1;
    requireMemory(rows);
    const SpectrumRequest request = planUpdate(rows);
    if (request.count == 0) return;
    for (double& x : correction.values) x /= unit_;
    const DeviceMatrix stack(backend_, rows, d_);
    const auto lastRow = placeWeighted(savedBasis(other), placeWeighted(basis_, stack));
    backend_.upload(asBytes(std::as_const(correction).view()), asBytes(lastRow));
    basis_ = bySvd(stack, request);
  }

  const Context context_;
  Backend& backend_;
  const IncrementalOptions options_;
  const Index d_;
  Moments moments_;
  const HostMatrix probes_ = makeProbes(d_);
  // Its values are in units of unit_.
  Spectrum basis_;
  double unit_ = 1;
  // Of the last dense batch, if products are chosen.
  CellKind cells_ = CellKind::float64;
  bool usedSingle_ = false;
};

}  // namespace

std::unique_ptr<Task> makeIncrementalFit(const Context& context, Shape shape,
                                         const IncrementalOptions& options,
                                         std::span<const ModelState* const> models) {
  return std::make_unique<IncrementalFit>(context, shape, options, models);
}

}  // namespace pca
