#include "core/linear/recall.h"

#include "core/host_rows.h"
#include "core/linear/codes.h"
#include "core/sparse/device_rows.h"
#include "core/traversal.h"

namespace pca {
namespace {

using Vectors = HostArray<float>;

// Enough for a standard error of about 0.005.
constexpr Index kMostQueries = 1000;

bool isZero(std::span<const float> row) {
  return std::ranges::all_of(row, [](float value) { return value == 0; });
}

// By cosine or dot product, a row of zeros has no nearest.
std::vector<Index> drawQueries(const Vectors& x, Metric metric) {
  std::vector<Index> order;
  for (Index i = 0; i < x.rows; ++i) {
    if (metric == Metric::l2 || !isZero(x.row(i))) order.push_back(i);
  }
  if (order.empty()) throw Error(Code::invalidInput, "Every row is 0, so none has nearest neighbours.");
  const Index rows = std::ssize(order);
  std::uint64_t seed = 0;
  const Index count = std::min(rows, kMostQueries);
  for (Index i = 0; i < count; ++i)
    std::swap(order[i], order[i + static_cast<Index>(uniformFrom(seed) * static_cast<double>(rows - i))]);
  order.resize(count);
  return order;
}

// Keeps distances from drowning in an offset. One wild row does not move it.
Vector medianRow(const Vectors& x) {
  const Index count = std::min<Index>(x.rows, 63);
  return tabulate(x.cols, [&](Index j) {
    return median(tabulate(count, [&](Index i) { return x[i * x.rows / count][j]; }));
  });
}

struct Neighbours {
  // For each query, in rising order.
  HostMatrix places;
  // The share of the queries whose neighbours lie too near for products in float32 to rank them, or to hold
  // their squares.
  double blurred;
};

// By exhaustive search. `penalties` are half of what is added to each row's squared distances.
template <class T>
Neighbours search(const Context& context, const Vectors& x, const std::vector<Index>& queries,
                  bool isByDistance, const Vector& penalties, Index count) {
  Backend& backend = context.backend;
  const Index n = x.rows, total = std::ssize(queries);
  float widest = 0;
  for (const float value : x.values) widest = std::max(widest, std::abs(value));
  // Within float32's range.
  const double factor = 1 / unitNear(widest);
  const Vector origin = isByDistance ? medianRow(x) : Vector(x.cols), zeros(x.cols), factors(x.cols, factor),
               ones(n, 1.0);
  const DeviceArray<T> index(backend, n, x.cols);
  forBlocks(context, backend, HostRows{x.values.data(), Element::float32, n, x.cols}, 0,
            atMost(backend.blockRows(4 * x.cols)), [&](const Block& block) {
              backend.in<T>().centre(block.device, {origin, zeros, factors},
                                     index.rowRange(block.firstRow, block.host.rows));
            });
  const DeviceMatrix sums(backend, 1, n);
  backend.in<T>().rowSquares(index, sums);
  const Vector squares = toHost(backend, sums.view()).values;
  // A query's own length changes no ranking.
  const Vector shift = tabulate(
      n, [&](Index i) { return isByDistance ? -squares[i] / 2 - penalties[i] * factor * factor : 0; });

  const Index step = std::clamp<Index>((1 << 22) / n, 32, 256);
  const DeviceArray<T> asked(backend, step, x.cols), products(backend, step, n);
  // Its rows have no gaps, as those of a result have none.
  const Allocation nearness(backend, checkedBytes(step, n, 8));
  const DeviceMatrix largest(backend, total, count), places(backend, total, count);
  for (Index first = 0; first < total; first += step) {
    context.stopIfCancelled();
    const Index rows = std::min(step, total - first);
    SparseMatrix selves(n);
    for (Index i = 0; i < rows; ++i) {
      backend.copy(asBytes(index.rowRange(queries[first + i], 1)), asBytes(asked.rowRange(i, 1)));
      selves.add(queries[first + i], 1);
      selves.endRow();
    }
    const auto top = [&](const auto& array) { return array.view().rowRange(0, rows); };
    backend.in<T>().gemm(Transpose::no, Transpose::yes, 1, top(asked), index, 0, top(products));
    backend.in<T>().restore(top(products), ones, shift, {nearness.address(), Element::float64, rows, n});
    backend.sparse().largestInRows({static_cast<double*>(nearness.address()), rows, n, n},
                                   DeviceSparse(backend, selves), largest.rowRange(first, rows),
                                   places.rowRange(first, rows));
  }
  Neighbours found{toHost(backend, places.view()), 0};
  const HostMatrix values = toHost(backend, largest.view());
  for (Index i = 0; i < total; ++i) {
    std::ranges::sort(found.places.row(i));
    const double own = squares[queries[i]], farthest = own - 2 * values[i][count - 1];
    if (isByDistance && farthest < 1e-4 * own + 1e-30) found.blurred += 1 / static_cast<double>(total);
  }
  return found;
}

// For each query, the places of its nearest other rows.
HostMatrix nearest(const Context& context, Vectors x, const std::vector<Index>& queries, Metric metric,
                   Index count) {
  // Unit rows rank by distance as they do by cosine. A row of zeros stands at a right angle to them all.
  Vector penalties(x.rows);
  for (Index i = 0; metric == Metric::cosine && i < x.rows; ++i) {
    scaleToUnitLength(x.row(i));
    if (isZero(x.row(i))) penalties[i] = 0.5;
  }
  const bool isByDistance = metric != Metric::dot;
  Neighbours found = search<float>(context, x, queries, isByDistance, penalties, count);
  if (found.blurred > 0.01) found = search<double>(context, x, queries, isByDistance, penalties, count);
  return std::move(found.places);
}

double shareInCommon(const HostMatrix& truth, const HostMatrix& found) {
  double hits = 0;
  for (Index i = 0; i < truth.rows; ++i) {
    for (const double place : found.row(i)) hits += std::ranges::binary_search(truth.row(i), place);
  }
  return hits / static_cast<double>(truth.values.size());
}

class Recall final : public Task {
 public:
  Recall(const Context& context, Shape shape, SearchPlan plan) : context_(context), plan_(std::move(plan)) {
    const double n = static_cast<double>(shape.rows);
    context.memory.require(n * (16.0 * static_cast<double>(shape.cols) + 512) + (64 << 20),
                           "Pass fewer rows.");
    x_ = Vectors(shape.rows, shape.cols);
  }

  Index blockRows() const override { return context_.host.blockRows(8 * x_.cols); }

  void push(const Slice& slice) override {
    requireWidth(slice, x_.cols);
    if (slice.sparse || filled_ + slice.x.rows > x_.rows)
      throw Error(Code::invalidInput, "The rows do not fit the task.");
    withCells(slice.x, [&](const auto* cells) {
      std::transform(cells, cells + slice.x.rows * x_.cols, x_[filled_],
                     [](auto cell) { return static_cast<float>(cell); });
    });
    if (!areAllFinite(x_[filled_], slice.x.rows * x_.cols)) {
      requireFinite(slice.x, slice.firstRow);
      throw Error(Code::numerical, "A cell is too large for float32, in which neighbours are searched.");
    }
    filled_ += slice.x.rows;
  }

  // The true neighbours are the first iteration, and each trial another.
  Next advance() override {
    if (queries_.empty()) {
      queries_ = drawQueries(x_, plan_.metric);
      truth_ = nearest(context_, x_, queries_, plan_.metric, plan_.neighbours);
      return Next::iteration;
    }
    const SearchTrial& trial = plan_.trials.at(recalls_.size());
    const Metric metric = trial.codes == Codes::bits ? Metric::dot : plan_.metric;
    recalls_.push_back(
        shareInCommon(truth_, nearest(context_, reduced(trial), queries_, metric, plan_.neighbours)));
    return recalls_.size() < plan_.trials.size() ? Next::iteration : Next::finished;
  }

  Index iterationsDone() const override { return std::ssize(recalls_); }

  ModelState result() override {
    ModelState state;
    state.set("recall", recalls_);
    return state;
  }

 private:
  // Bits become 1 and -1, whose products rank as Hamming distances do.
  Vectors reduced(const SearchTrial& trial) const {
    const Index n = x_.rows, k = trial.model->unchecked("components").rows, width = codeWidth(trial.codes, k);
    const auto task = makeLinearApply(context_, LinearMethod::transform, *trial.model, plan_.scores, nullptr,
                                      {.codes = trial.codes});
    Vectors scores(n, k);
    std::vector<std::uint8_t> codes(task->givesBytes() ? n * width : 0);
    const HostOutput out = task->givesBytes() ? HostOutput{codes.data(), Element::uint8, n, width}
                                              : HostOutput{scores.values.data(), Element::float32, n, k};
    task->push({{x_.values.data(), Element::float32, n, x_.cols}, 0, true, {out}});
    for (Index i = 0; task->givesBytes() && i < n; ++i) {
      const std::uint8_t* row = codes.data() + i * width;
      for (Index j = 0; j < k; ++j) {
        scores[i][j] =
            static_cast<float>(trial.codes == Codes::int8 ? static_cast<std::int8_t>(row[j])
                                                          : 2 * (row[j / 8] >> (7 - j % 8) & 1) - 1);
      }
    }
    return scores;
  }

  const Context context_;
  const SearchPlan plan_;
  Vectors x_;
  Index filled_ = 0;
  std::vector<Index> queries_;
  HostMatrix truth_;
  Vector recalls_;
};

}  // namespace

std::unique_ptr<Task> makeRecall(const Context& context, Shape shape, SearchPlan plan) {
  if (shape.rows <= plan.neighbours) {
    throw Error(Code::invalidInput, text("The data has ", shape.rows, " rows, but needs more than the ",
                                         plan.neighbours, " neighbours that are looked for."));
  }
  return std::make_unique<Recall>(context, shape, std::move(plan));
}

}  // namespace pca
