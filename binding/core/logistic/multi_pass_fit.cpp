// The fit that holds no rows, and its two halves for when the rows are on other machines.
#include <optional>

#include "core/host_rows.h"
#include "core/logistic/ascent.h"
#include "core/logistic/expansion.h"
#include "core/logistic/fits.h"
#include "core/logistic/model_state.h"
#include "core/logistic/start.h"

namespace pca {
namespace {

// Adds up one pass under one V, a block of rows at a time.
template <class T>
class Tally final : public Task {
 public:
  Tally(const Context& context, const HostMatrix& v, bool assess)
      : backend_(context.backend),
        assess_(assess),
        model_(backend_, v),
        table_(context, v.cols, logisticTileRows(backend_, model_.k, v.cols)),
        pass_(context, model_.k, v.cols) {}

  Index blockRows() const override { return blockOfTiles(backend_, table_.cols(), table_.tileRows()); }

  void push(const Slice& slice) override {
    for (Index top = 0; top < slice.x.rows; top += blockRows()) {
      const Index rows = std::min(blockRows(), slice.x.rows - top);
      table_.add({slice.x.rowRange(top, rows), slice.firstRow + top, false, {}});
      add(table_);
      table_.dropTiles();
    }
  }

  // For rows that the caller holds, and counts.
  void add(const CellTable& table) {
    if (assess_) {
      pass_.addAssessed(table, model_, Pass::kFinalTolerance);
    } else {
      pass_.addAfresh(table, model_);
    }
  }

  Totals finish() { return {backend_, pass_.finish(), table_.counts()}; }

  State result() override {
    State state;
    state.set("totals", finish().flattened());
    return state;
  }

 private:
  Backend& backend_;
  const bool assess_;
  const PackedModel<T> model_;
  CellTable table_;
  Pass pass_;
};

// Which pass comes next: one for each iteration, then one that assesses the result.
class Course {
 public:
  Course(Backend& backend, const LogisticOptions& options, const HostMatrix& start)
      : backend_(backend), ascent_(backend, options, start), v_(start) {}

  const HostMatrix& v() const { return v_; }
  bool assesses() const { return ascent_.finished(); }
  Index iterations() const { return ascent_.iterations(); }
  std::optional<State>& model() { return model_; }

  void take(const Totals& totals) {
    if (assesses()) {
      model_ = modelState(v_, totals);
      ascent_.saveTo(*model_);
      return;
    }
    ascent_.take(totals.statistics(backend_));
    const HostMatrix& best = ascent_.best().v;
    v_ = assesses() ? canonicalRotation(backend_, best) * best : ascent_.trial().v;
  }

 private:
  Backend& backend_;
  Ascent ascent_;
  HostMatrix v_;
  std::optional<State> model_;
};

template <class T>
class MultiPassFit final : public Task {
 public:
  MultiPassFit(const Context& context, Shape shape, const LogisticOptions& options)
      : context_(context), options_(options), d_(shape.cols) {
    requireLogisticMemory(context, options.nComponents, d_, 8.0 * static_cast<double>(kStartCells));
    firstRows_.emplace(context, d_, logisticTileRows(context.backend, options.nComponents, d_));
    blockRows_ = blockOfTiles(context.backend, d_, firstRows_->tileRows());
  }

  Index blockRows() const override { return blockRows_; }

  void push(const Slice& slice) override {
    for (Index top = 0; top < slice.x.rows; top += blockRows_) {
      const Slice block{
          slice.x.rowRange(top, std::min(blockRows_, slice.x.rows - top)), slice.firstRow + top, false, {}};
      if (course_) {
        tally_->push(block);
      } else {
        firstRows_->add(block);
        if (firstRows_->counts().rows >= std::max(kStartCells / d_, 2 * options_.nComponents)) start();
      }
    }
  }

  Next advance() override {
    if (!course_) start();
    Totals totals = tally_->finish();
    if (firstRows_) totals.counts.add(firstRows_->counts());
    firstRows_.reset();
    course_->take(totals);
    if (course_->model()) return Next::finished;
    tally_.emplace(context_, course_->v(), course_->assesses());
    return Next::pass;
  }

  Index iterationsDone() const override { return course_ ? course_->iterations() : 0; }

  State result() override { return std::move(course_->model().value()); }

 private:
  // The start is made from the first rows, which wait until there are this many cells.
  static constexpr Index kStartCells = 1 << 22;

  void start() {
    course_.emplace(context_.backend, options_, startingModel(context_, options_, *firstRows_));
    tally_.emplace(context_, course_->v(), false);
    tally_->add(*firstRows_);
    firstRows_->dropTiles();
  }

  const Context context_;
  const LogisticOptions options_;
  const Index d_;
  Index blockRows_;
  std::optional<CellTable> firstRows_;
  std::optional<Course> course_;
  std::optional<Tally<T>> tally_;
};

class Coordinator final : public Task {
 public:
  Coordinator(const Context& context, const LogisticOptions& options, const HostMatrix& start)
      : k_(start.rows - 1), d_(start.cols), course_(context.backend, options, start) {}

  Index blockRows() const override { return 1; }
  std::vector<Index> outputCols() const override { return {(k_ + 1) * d_, 1}; }

  void push(const Slice& slice) override {
    withCells(slice.x,
              [&](const auto* cells) { course_.take({k_, d_, Vector(cells, cells + slice.x.cols)}); });
    fill(slice.outputs[0], [&](Index, Index at) { return course_.v().values[at]; });
    fill(slice.outputs[1], [&](Index, Index) { return course_.assesses(); });
  }

  Next advance() override { return course_.model() ? Next::finished : Next::pass; }
  Index iterationsDone() const override { return course_.iterations(); }
  State result() override { return std::move(course_.model().value()); }

 private:
  const Index k_, d_;
  Course course_;
};

}  // namespace

std::unique_ptr<Task> makeMultiPassLogisticFit(const Context& context, Shape shape,
                                               const LogisticOptions& options) {
  return inPrecision<MultiPassFit>(context, shape, options);
}

std::unique_ptr<Task> makeLogisticTally(const Context& context, const HostMatrix& v, bool assess) {
  requireLogisticMemory(context, v.rows - 1, v.cols, 0);
  return inPrecision<Tally>(context, v, assess);
}

std::unique_ptr<Task> makeLogisticCoordinator(const Context& context, const LogisticOptions& options,
                                              const HostMatrix& start) {
  requireLogisticMemory(context, start.rows - 1, start.cols, 0);
  return std::make_unique<Coordinator>(context, options, start);
}

}  // namespace pca
