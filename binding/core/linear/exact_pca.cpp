#include "core/linear/exact_pca.h"

#include "core/linear/attributes.h"
#include "core/linear/row_summary.h"
#include "core/linear/sparse_spectrum.h"
#include "core/linear/squaring.h"
#include "core/linear/ties.h"
#include "core/linear/truncation.h"
#include "core/linear/witness_rows.h"

namespace pca {
namespace {

using Solver = PcaOptions::Solver;
using Growth = RowSummary::Growth;

bool keepsRows(Solver solver) { return solver == Solver::gram || solver == Solver::randomized; }

// Sparse rows would have to be made dense to be kept, and "auto" keeps their entries instead.
PcaOptions suitedTo(const Context& context, PcaOptions options) {
  if (context.isSparse() && keepsRows(options.solver)) options.solver = Solver::automatic;
  return options;
}

Growth growthFor(const PcaOptions& options) {
  if (keepsRows(options.solver)) return Growth::keepRows;
  if (options.solver == Solver::svd) return Growth::triangle;
  // Rows that cannot be read again are squared only once that is known to lose nothing.
  return options.solver == Solver::automatic && !options.canRevisit ? Growth::scatterIfAccurate
                                                                    : Growth::scatter;
}

class PcaFit final : public Task {
 public:
  PcaFit(const Context& context, Shape shape, const PcaOptions& options,
         std::span<const ModelState* const> models)
      : context_(context),
        backend_(context.backend),
        shape_(shape),
        options_(suitedTo(context, options)),
        solver_(options_.solver == Solver::gram ? Solver::automatic : options_.solver),
        growth_(growthFor(options_)),
        gathered_(shape.cols) {
    if (context.isSparse() && solver_ == Solver::automatic && !options.resumable && options.halfLife == 0) {
      requireKrylovMemory();
      if (shape.rows == 0 || mayUseKrylov(shape.rows)) return;
    }
    startSummary(context);
    if (solver_ == Solver::covariance) summary_->square();
    for (const ModelState* model : models) summary_->merge(*model);
    // Forgetting would lower the values that the choice counts on.
    if (context.precision == Precision::automatic && options.halfLife == 0) {
      const bool isChecked = options.canRevisit && options.decompose;
      summary_->chooseProducts({mostComponents(), options.scale, isChecked, isChecked ? shape.rows : 0});
    }
  }

  Index blockRows() const override {
    if (context_.isSparse()) return kSparseBlockRows;
    // Each block passes over the whole scatter matrix, which a short one of narrow products does not repay.
    constexpr Index kLeastNarrowRows = 512;
    const Index rows = backend_.blockRows(shape_.cols * 8);
    if (context_.precision != Precision::automatic) return rows;
    return std::max(rows, std::min(kLeastNarrowRows, backend_.blockRows(shape_.cols * 4)));
  }
  bool takesWholeBatches() const override { return options_.slicesAreBatches; }
  std::optional<Element> uploadsAs(Element given) const override { return given; }

  void push(const Slice& slice) override {
    element_ = slice.x.element;
    if (context_.precision == Precision::automatic) {
      hasRoundedCells_ = hasRoundedCells_ || kindOfCells(slice.x) > CellKind::whole;
      if (mayReadAgain()) witnesses_.add(slice.x);
    }
    if (options_.halfLife > 0 && !options_.slicesAreBatches) return forgetRowByRow(slice);
    if (options_.halfLife > 0) {
      summariseGathered();
      summary_->decay(decayOver(slice.x.rows, options_.halfLife));
    }
    if (slice.sparse) return gather(*slice.sparse, slice.firstRow);
    forBlocks(context_, backend_, slice.x, slice.firstRow, atMost(blockRows()),
              [&](const Block& block) { summary_->add(block); });
  }

  Next advance() override {
    if (!summary_) {
      if (mayUseKrylov(gathered_.rows()) && decomposeGathered(spectrumByKrylov)) return Next::finished;
      shape_.rows = gathered_.rows();
      startSummary(context_);
    }
    const bool isDecomposed = prefersEntries() && decomposeGathered(spectrumByOneRun);
    summariseGathered();
    if (options_.resumable) summary_->compress();
    // A second pass replaces what the first one saved.
    state_.removeAll("resume.");
    summary_->moments().saveTo(state_);
    if (options_.resumable) summary_->saveTo(state_, options_.solver == Solver::automatic);
    if (isDecomposed) return Next::finished;
    const Index leastRows = options_.choosesByEvidence ? shape_.cols + 1 : options_.nComponents;
    const bool readable = summary_->moments().count() >= std::max<Index>(leastRows, 2);
    if (!readable || !options_.decompose || decomposeSummary()) return Next::finished;
    // Another pass: in double precision, or if this one was, by QR.
    if (summary_->products() == Precision::float64 && !summary_->rounding().isSpent()) {
      solver_ = Solver::svd;
      growth_ = Growth::triangle;
    }
    Context inDouble = context_;
    inDouble.precision = Precision::float64;
    startSummary(inDouble);
    return Next::pass;
  }

  ModelState result() override { return std::move(state_); }

 private:
  Index mostComponents() const { return options_.nComponents > 0 ? options_.nComponents : shape_.cols; }

  bool mayReadAgain() const { return solver_ == Solver::automatic && options_.canRevisit; }

  // The components that make up a share of the variance are never far below the average.
  RowSummary::Guarded guarded() const {
    if (options_.fraction > 0 && options_.fraction < 1 - kLeastSingleShare) return {1, options_.scale};
    return {mostComponents(), options_.scale};
  }

  void startSummary(const Context& context) {
    if (context.isSparse() && !options_.resumable) {
      const Index order = std::min(shape_.rows, shape_.cols);
      context.memory.require(16 * static_cast<double>(order) * static_cast<double>(shape_.cols) +
                                 rowGramBytes(order, shape_.cols, mostComponents()),
                             {"So many components of sparse rows need dense matrices. Set ",
                              Option{"nComponents"}, " to the few that you need."});
    }
    summary_.emplace(context, shape_, options_.center, growth_, guarded(), mostComponents());
  }

  void forgetRowByRow(const Slice& slice) {
    const auto add = [&](const Block& block) {
      const Index rows = block.host.rows;
      summary_->decay(decayOver(rows, options_.halfLife));
      summary_->add(block,
                    tabulate(rows, [&](Index i) { return decayOver(rows - 1 - i, options_.halfLife); }));
    };
    if (!slice.sparse)
      return forBlocks(context_, backend_, slice.x, slice.firstRow, atMost(blockRows()), add);
    forBlocks(context_, backend_, *slice.sparse, slice.firstRow, atMost(blockRows()), add);
  }

  bool mayUseKrylov(Index rows) const {
    return (options_.nComponents > 0 || options_.fraction > 0) &&
           suitsKrylov(std::max<Index>(options_.nComponents, 1), rows, shape_.cols);
  }

  void requireKrylovMemory() const {
    context_.memory.require(
        krylovBytes(options_.nComponents, std::max(shape_.rows, gathered_.rows()), shape_.cols,
                    gathered_.entries()),
        {"PCA holds all the entries here. Lower ", Option{"nComponents"}, ", or use IncrementalPCA."});
  }

  // Adding to a scatter matrix takes d^2 steps however few the rows are, so many go at once.
  void gather(SparseRows x, Index firstRow) {
    constexpr double kMostGatheredBytes = 32 << 20;
    requireFinite(x, firstRow);
    // The other rows are likely as full as these, and each growth would copy the entries to fresh pages.
    if (gathered_.rows() == 0 && x.rows > 0) {
      const double likely = 1.1 * static_cast<double>(x.entries()) * shape_.rows / x.rows;
      gathered_.reserve(static_cast<Index>(std::min(likely, kMostGatheredBytes / SparseMatrix::kEntryBytes)));
    }
    for (Index top = 0; top < x.rows; top += kSparseBlockRows) {
      gathered_.append(x.rowRange(top, std::min(kSparseBlockRows, x.rows - top)));
      if (!summary_) requireKrylovMemory();
      if (summary_ && gathered_.bytes() >= kMostGatheredBytes) summariseGathered();
    }
  }

  void summariseGathered() {
    if (gathered_.rows() > 0) summary_->add(std::exchange(gathered_, SparseMatrix(shape_.cols)));
  }

  // Infinite for a column that is constant to rounding, so that its rounding is dropped instead of magnified.
  Vector standardDeviations(const Moments& moments) const {
    const double root = std::sqrt(moments.weight() - 1);
    const Vector mean = moments.mean();
    return tabulate(shape_.cols, [&](Index j) {
      const double deviation = moments.deviationNorms()[j] / root;
      // As in the factor analysis of mixed data, where a category weighs as much along an axis as a number.
      const bool isLevel = options_.categories.isLevel(j) && mean[j] > 0;
      if (!isRounding(deviation, mean[j], element_)) return isLevel ? std::sqrt(mean[j]) : deviation;
      // Uncentred, its mean is still data.
      return options_.center ? INFINITY : 1.0;
    });
  }

  // Writes the attributes, unless find(divisors, unit, request) gives no spectrum for the columns so divided.
  // The divisors include the unit.
  template <class Find>
  bool decompose(const Moments& moments, Precision products, Find find) {
    const Index n = moments.count(), d = shape_.cols;
    const Vector divisors = options_.scale ? standardDeviations(moments) : Vector(d, 1.0);
    Vector norms = moments.columnNorms();
    for (Index j = 0; j < d; ++j) norms[j] /= divisors[j];
    const double unit = unitNear(largestMagnitude(norms));
    for (double& norm : norms) norm /= unit;

    Index k = options_.nComponents > 0 ? options_.nComponents : std::min(n, d);
    SpectrumRequest request(std::move(norms), k, n - options_.center);
    request.fraction = options_.fraction;
    request.findsTies = true;
    const std::optional<Spectrum> spectrum =
        request.count > 0 ? find(tabulate(d, [&](Index j) { return divisors[j] * unit; }), unit, request)
                          : Spectrum();
    if (!spectrum) return false;
    const Vector squares =
        tabulate(spectrum->count(), [&](Index i) { return std::pow(spectrum->values[i], 2); });
    if (options_.fraction > 0) k = std::max<Index>(request.keep(squares), 1);
    Basis basis(backend_, *spectrum, unit, d);
    settleTies(context_, basis, request.columnNorms, unit);
    writeAttributes(state_, moments, std::move(basis), k, divisors, products);
    if (options_.scale)
      state_.set("scale", tabulate(d, [&](Index j) { return std::isinf(divisors[j]) ? 1 : divisors[j]; }));
    if (options_.choosesByEvidence) state_ = truncated(context_, state_, minkaComponents(state_));
    return true;
  }

  // Whether all the rows are still at hand, and give the spectrum sooner than their summary would.
  bool prefersEntries() const {
    return solver_ == Solver::automatic && options_.decompose && options_.halfLife == 0 &&
           options_.nComponents > 0 && summary_->moments().count() == 0 &&
           isQuickerByEntries(backend_, gathered_, options_.nComponents);
  }

  bool decomposeGathered(decltype(spectrumByKrylov) find) {
    Moments moments(shape_.cols, options_.center);
    moments.add(gathered_);
    moments.saveTo(state_);
    return decompose(moments, Precision::float64,
                     [&](const Vector& divisors, double, const SpectrumRequest& request) {
                       return find(context_, {gathered_, moments.centring(reciprocals(divisors))}, request);
                     });
  }

  // False if another pass would give better attributes.
  bool decomposeSummary() {
    return decompose(
        summary_->moments(), summary_->rounding().isSpent() ? Precision::float32 : summary_->products(),
        [&](const Vector& divisors, double, SpectrumRequest request) -> std::optional<Spectrum> {
          request.heldBytes = summary_->bytes() + savedBytes();
          if (solver_ != Solver::randomized) summary_->compress();
          if (hasRoundedCells_) request.allowForNarrowCells();
          // Forgotten rows need not lie in the span of the result.
          if (hasRoundedCells_ && mayReadAgain() && options_.halfLife == 0)
            request.cellNorms = summary_->moments().uncentredNorms(divisors);
          const bool isRounded = summary_->rounding().isSpent();
          const Index wanted = request.count;
          // The next value shows whether the last is one of a tie.
          if (isRounded && options_.canRevisit && request.fraction == 0)
            request.count = std::min(wanted + 1, request.rank);
          auto found = solve(summary_->release(divisors), request);
          if (isRounded && !survivesRounding(found.spectrum, request, wanted, divisors)) {
            if (options_.canRevisit) return {};
            state_.set("diagnosis.blurred", 1.0);
          }
          if (mayReadAgain() && !(found.accurate && droppedOnlyRounding(found.spectrum, request, divisors)))
            return {};
          if (!found.accurate && summary_->products() == Precision::float32)
            state_.set("diagnosis.blurred", 1.0);
          return std::move(found.spectrum);
        });
  }

  bool survivesRounding(const Spectrum& spectrum, const SpectrumRequest& request, Index wanted,
                        const Vector& divisors) const {
    if (spectrum.count() < request.count && request.fraction == 0) return false;
    const Index count = std::min(wanted, spectrum.count());
    const HostMatrix vectors = toHost(backend_, spectrum.vectors.rowRange(0, count));
    const auto values = std::span(spectrum.values).first(count);
    const double left = dot(request.columnNorms, request.columnNorms) - dot(values, values);
    const double others = static_cast<double>(request.rank - count);
    const double rest = others > 0 ? std::sqrt(std::max(left, 0.0) / others) : INFINITY;
    // Rows that come only once were rounded for a certain floor under the rest, and as if all the values
    // tied.
    return summary_->rounding().admits({spectrum.values, vectors, rest, divisors},
                                       summary_->moments().weight(), options_.canRevisit);
  }

  bool droppedOnlyRounding(const Spectrum& spectrum, const SpectrumRequest& request,
                           const Vector& divisors) const {
    if (request.cellNorms.empty() || request.fraction > 0 || spectrum.count() >= request.count) return true;
    const Vector mean = options_.center ? summary_->moments().mean() : Vector(shape_.cols);
    return witnesses_.lieInSpan(toHost(backend_, spectrum.vectors.view()), mean, divisors);
  }

  // Of the copy of the summary that the model keeps.
  double savedBytes() const {
    return options_.resumable ? matrixBytes(std::min(summary_->moments().count(), shape_.cols), shape_.cols)
                              : 0;
  }

  GuardedSpectrum solve(const DeviceMatrix& matrix, SpectrumRequest request) const {
    if (summary_->isScatter()) {
      request.products = summary_->products();
      return spectrumOfScatter(context_, matrix, request);
    }
    if (solver_ == Solver::randomized)
      return {spectrumBySketch(context_, matrix, request, options_.seed), true};
    if (solver_ != Solver::svd) {
      if (auto spectrum = spectrumByRowGram(context_, matrix, request)) return {std::move(*spectrum), true};
    }
    context_.stopIfCancelled();
    return {spectrumBySvd(context_, matrix, request), true};
  }

  static constexpr Index kSparseBlockRows = 256;

  const Context context_;
  Backend& backend_;
  Shape shape_;
  const PcaOptions options_;
  // Never "gram", which is "auto" on rows that are kept.
  Solver solver_;
  Growth growth_;
  // Of the last slice's cells.
  Element element_ = Element::float64;
  // Whether some were narrow, and not whole numbers.
  bool hasRoundedCells_ = false;
  WitnessRows witnesses_;
  // Absent while all the rows are gathered for the Krylov solver.
  std::optional<RowSummary> summary_;
  // Sparse rows that the summary has yet to take.
  SparseMatrix gathered_;
  ModelState state_;
};

}  // namespace

std::unique_ptr<Task> makePcaFit(const Context& context, Shape shape, const PcaOptions& options,
                                 std::span<const ModelState* const> models) {
  return std::make_unique<PcaFit>(context, shape, options, models);
}

}  // namespace pca
