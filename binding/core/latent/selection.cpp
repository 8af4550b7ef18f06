#include "core/latent/selection.h"

#include "core/kept_rows.h"
#include "core/latent/apply.h"
#include "core/latent/cells.h"
#include "core/latent/fits.h"

namespace pca {
namespace {

class Selection final : public Task {
 public:
  Selection(const Context& context, Shape shape, const LatentOptions& options, std::vector<Index> candidates)
      : context_(context),
        shape_(shape),
        options_(options),
        candidates_(std::move(candidates)),
        order_(candidates_.size()),
        sparse_(shape.cols, context.absent.value_or(Absent::zero)),
        losses_(std::ssize(candidates_), kSelectionRepeats) {
    // The largest goes first, so that one that does not fit in memory is refused at once.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, std::greater{}, [&](Index i) { return candidates_[i]; });
  }

  Index blockRows() const override { return storedRows_; }
  std::optional<Element> uploadsAs(Element given) const override { return latentUploadType(given, false); }

  void push(const Slice& slice) override {
    if (slice.sparse) {
      requireCells(*slice.sparse, slice.firstRow, false);
      sparse_.append(*slice.sparse);
      return context_.memory.require(4 * sparse_.bytes(), "Select on a sample of the rows.");
    }
    for (Index top = 0; top < slice.x.rows; top += blockRows()) {
      const HostRows rows = slice.x.rowRange(top, std::min(blockRows(), slice.x.rows - top));
      EncodedCells& block = blocks_.emplace_back(rows, slice.firstRow + top, false, tileHelpers(context_));
      // Bytes are on their way to the card already.
      if (rows.element == Element::uint8) keep(block.rows(), slice.firstRow + top);
      block.own();
      // Twice, for each fit holds its own copy.
      heldBytes_ += 2 * block.rows().bytes();
      context_.memory.require(static_cast<double>(heldBytes_), "Select on a sample of the rows.");
    }
  }

  Next advance() override {
    const bool savesUploads = !context_.backend.capabilities().sharesHostMemory && !context_.isSparse();
    if (fits_ == 0 && savesUploads && !kept_) keepBlocks();
    const Index candidate = order_[fits_ / kSelectionRepeats], fold = fits_ % kSelectionRepeats;
    losses_[candidate][fold] = heldOutLogLoss(fitWithout(fold, candidates_[candidate]), fold);
    return ++fits_ < std::ssize(losses_.values) ? Next::iteration : Next::finished;
  }

  Index iterationsDone() const override { return fits_; }

  ModelState result() override {
    const Vector means =
        tabulate(losses_.rows, [&](Index i) { return sum(losses_.row(i)) / kSelectionRepeats; });
    Index best = order_[0];
    // On a tie, the fewer components.
    for (const Index i : order_) best = means[i] <= means[best] ? i : best;
    ModelState state;
    state.set("logLoss", means);
    state.set("standardError", tabulate(losses_.rows, [&](Index i) {
                const Vector deviations =
                    tabulate(kSelectionRepeats, [&](Index fold) { return losses_[i][fold] - means[i]; });
                return std::sqrt(dot(deviations, deviations) / (kSelectionRepeats - 1) / kSelectionRepeats);
              }));
    state.set("best", static_cast<double>(candidates_[best]));
    return state;
  }

 private:
  // On the card, where each fit hides its fold. They must leave room for a fit's own copy.
  void keep(HostRows cells, Index firstRow) {
    if (!kept_)
      kept_.emplace(context_.backend, cells.element, shape_.rows, shape_.cols,
                    shape_.rows * cells.rowBytes());
    kept_->add(cells, firstRow);
  }

  // If any cell is a fraction, all are kept as numbers.
  void keepBlocks() {
    const bool areBinary = std::ranges::all_of(
        blocks_, [](const EncodedCells& block) { return block.rows().element == Element::binary; });
    const Element element = areBinary ? Element::binary : Element::float64;
    const Index d = shape_.cols;
    for (Index i = 0; i < std::ssize(blocks_); ++i) {
      context_.stopIfCancelled();
      HostRows cells = blocks_[i].rows();
      HostMatrix numbers(cells.element == element ? 0 : cells.rows, d);
      for (Index row = 0; row < numbers.rows; ++row) blocks_[i].decodeRow(row, numbers[row]);
      if (numbers.rows > 0) cells = {numbers.values.data(), element, cells.rows, d};
      keep(cells, i * blockRows());
    }
  }

  void decodeRow(Index row, double* out) const {
    if (!context_.isSparse()) return blocks_[row / storedRows_].decodeRow(row % storedRows_, out);
    std::ranges::copy(expanded(sparse_.view().rowRange(row, 1)).values, out);
  }

  void pushSparseWithout(Fold hidden, Task& fit) const {
    Slice slice = Slice::of(sparse_);
    SparseMatrix shown(shape_.cols, Absent::missing);
    if (context_.worksByEntries()) {
      for (Index i = 0; i < shape_.rows; ++i) {
        sparse_.view().rowRange(i, 1).forEach([&](Index, Index j, double cell) {
          if (!hidden.has(i * shape_.cols + j)) shown.add(j, cell);
        });
        shown.endRow();
      }
      slice.sparse = shown;
    } else {
      slice.hidden = hidden;
    }
    fit.push(slice);
  }

  // body(shown, truth) for each of `task`'s blocks of rows. `shown` has the fold's cells missing.
  template <class Body>
  void forShownBlocks(const Task& task, Index fold, Body body) const {
    const Index d = shape_.cols;
    const Fold hidden{fold, options_.seed};
    for (Index top = 0; top < shape_.rows; top += task.blockRows()) {
      HostMatrix truth(std::min(task.blockRows(), shape_.rows - top), d);
      Vector shown(truth.values.size());
      shareOut(context_.host, truth.rows, context_.host.laneCount(),
               [&](Backend&, int, Index first, Index end) {
                 for (Index i = first; i < end; ++i) decodeRow(top + i, truth[i]);
                 for (Index at = first * d; at < end * d; ++at)
                   shown[at] = hidden.has(top * d + at) ? std::nan("") : truth.values[at];
               });
      Slice slice{{shown.data(), Element::float64, truth.rows, d}, top, top + truth.rows == shape_.rows, {}};
      Allocation onCard;
      if (kept_ && kept_->isWhole()) {
        const DeviceRows cells = kept_->rows().rowRange(top, truth.rows);
        onCard = Allocation(context_.backend, cells.bytes());
        context_.backend.latent64().hideFold(cells, top * d, hidden,
                                             {onCard.address(), cells.element, cells.rows, d});
        slice.resident = {onCard.address(), cells.element, cells.rows, d};
      }
      body(slice, truth.values);
    }
  }

  ModelState fitWithout(Index fold, Index nComponents) const {
    LatentOptions options = options_;
    options.nComponents = nComponents;
    const std::unique_ptr<Task> fit = makeInMemoryFit(context_, shape_, options);
    if (context_.isSparse()) {
      pushSparseWithout({fold, options_.seed}, *fit);
    } else {
      forShownBlocks(*fit, fold, [&](const Slice& shown, const Vector&) { fit->push(shown); });
    }
    while (fit->advance() != Next::finished) context_.stopIfCancelled();
    return fit->result();
  }

  double heldOutLogLoss(const ModelState& model, Index fold) const {
    const std::unique_ptr<Task> predict = makeLatentApply(context_, LatentMethod::predictProba, model);
    double loss = 0;
    Index cells = 0;
    forShownBlocks(*predict, fold, [&](Slice shown, const Vector& truth) {
      Vector probabilities(truth.size());
      shown.outputs = {{probabilities.data(), Element::float64, shown.x.rows, shown.x.cols}};
      predict->push(shown);
      for (Index at = 0; at < std::ssize(truth); ++at) {
        if (std::isnan(truth[at]) || !std::isnan(static_cast<const double*>(shown.x.address)[at])) continue;
        const double p = std::clamp(probabilities[at], 1e-15, 1 - 1e-15);
        loss -= truth[at] * std::log(p) + (1 - truth[at]) * std::log1p(-p);
        ++cells;
      }
    });
    if (cells > 0) return loss / static_cast<double>(cells);
    throw Error(Code::invalidInput, text("A ", shape_.rows, " × ", shape_.cols,
                                         " matrix has too few observed cells to hide some."));
  }

  const Context context_;
  const Shape shape_;
  const Index storedRows_ = context_.backend.blockRows(shape_.cols * 8);
  const LatentOptions options_;
  const std::vector<Index> candidates_;
  std::vector<Index> order_;
  std::vector<EncodedCells> blocks_;
  // In place of the blocks, for sparse rows.
  SparseMatrix sparse_;
  std::optional<KeptRows> kept_;
  Index heldBytes_ = 0;
  // One row for each candidate, and one column for each fold.
  HostMatrix losses_;
  Index fits_ = 0;
};

}  // namespace

std::unique_ptr<Task> makeSelection(const Context& context, Shape shape, const LatentOptions& options,
                                    std::vector<Index> candidates) {
  return std::make_unique<Selection>(context, shape, options, std::move(candidates));
}

}  // namespace pca
