// However rows are written to a sink, its task gets them all, in order, in the slices that it asked for.
#include <future>

#include "core/host_rows.h"
#include "driver.h"
#include "runtime/sink.h"

namespace pca::test {
namespace {

struct Slicing {
  Index block, tail;
  bool takesWholeBatches;
};

class Recorder final : public Task {
 public:
  Recorder(Slicing slicing, Index cols) : seen(0, cols), slicing_(slicing) {}

  Index blockRows() const override { return slicing_.block; }
  Index shortestTail() const override { return slicing_.tail; }
  bool takesWholeBatches() const override { return slicing_.takesWholeBatches; }

  void push(const Slice& slice) override {
    expect(slice.firstRow == seen.rows, "the slices in order");
    HostMatrix x = filled(slice.x.rows, slice.x.cols, 0);
    if (slice.sparse) {
      slice.sparse->forEach([&](Index i, Index j, double value) { x[i][j] = value; });
    } else {
      withCells(slice.x, [&](const auto* cells) { std::copy_n(cells, x.values.size(), x[0]); });
    }
    seen.appendRows(x.values);
    lengths.push_back(x.rows);
  }

  HostMatrix seen;
  std::vector<Index> lengths;

 private:
  const Slicing slicing_;
};

// Drives a sink as lib/engine/job.ts does. Unless it blocks, a step runs beside the next writes.
class Writer {
 public:
  Writer(Sink& sink, bool isBlocking) : sink_(sink), isBlocking_(isBlocking) {}

  // The item has memory of its own, which is freed on return, so that a late read is caught.
  template <class T>
  void write(const HostMatrix& item, bool mayBorrow) {
    const std::vector<T> cells(item.values.begin(), item.values.end());
    const Element type = sizeof(T) == 1   ? Element::uint8
                         : sizeof(T) == 4 ? Element::float32
                                          : Element::float64;
    const HostRows x{cells.data(), type, item.rows, item.cols};
    for (Index left = x.rows; left > 0;)
      left -= follow(
          sink_.write({InputCells::of(x.rowRange(x.rows - left, left)), left, x.cols}, left, mayBorrow));
    if (borrows_) drain();
  }

  void endPass() {
    while (const auto receipt = sink_.endPass()) follow(*receipt);
    drain();
  }

 private:
  Index follow(const Sink::Receipt& receipt) {
    if (!receipt.due) return receipt.taken;
    drain();
    running_ = std::async(std::launch::async, sink_.takeStep(), std::vector<HostOutput>{});
    borrows_ = receipt.borrows;
    if (isBlocking_ || *receipt.due == 0) drain();
    return receipt.taken;
  }

  void drain() {
    if (running_.valid()) running_.get();
    borrows_ = false;
  }

  Sink& sink_;
  const bool isBlocking_;
  bool borrows_ = false;
  std::future<void> running_;
};

Index upTo(Index most) { return std::uniform_int_distribution<Index>(1, most)(generator); }

void checkPass(Sink& sink, Recorder& task, const HostMatrix& x, const Feed& feed) {
  task.seen = HostMatrix(0, x.cols);
  task.lengths.clear();
  Writer writer(sink, feed.isBlocking);
  std::vector<Index> items;
  for (Index top = 0; top < x.rows; top += items.back()) {
    items.push_back(feed.rows > 0 ? x.rows : std::min(upTo(upTo(x.rows)), x.rows - top));
    const auto write =
        std::array{&Writer::write<std::uint8_t>, &Writer::write<float>, &Writer::write<double>};
    (writer.*write[upTo(3) - 1])(rowsOf(x, top, items.back()), upTo(2) == 1);
  }
  writer.endPass();
  expectEqual("the rows", task.seen, x);
  if (task.takesWholeBatches()) return expect(task.lengths == items, "a slice for each item");
  for (Index slice = 0; slice + 1 < std::ssize(task.lengths); ++slice)
    expect(task.lengths[slice] % task.blockRows() == 0, "whole blocks before the last slice");
  expect(task.lengths.back() >= std::min(task.shortestTail(), x.rows), "no short tail");
}

template <bool isSparse>
void keepsRows(Backend& backend) {
  for (int trial = 0; trial < 120; ++trial) {
    // A few are larger than a slot, or than a sparse slice.
    const Index cols = upTo(40), rows = trial % 30 == 0 ? 700'000 / cols : upTo(600);
    const HostMatrix x = tabulate(rows, cols, [](Index i, Index j) { return (31 * i + 7 * j) % 199; });
    const Index block = upTo(70);
    const Slicing slicing{block, upTo(block), upTo(4) == 1};
    const Feed feed{cols, upTo(3) == 1 ? rows : 0, 0, upTo(2) == 1, nullptr};
    describe("trial ", trial, ", ", rows, " by ", cols, ", in blocks of ", block);

    Cancellation cancellation;
    MemoryBudget memory(1e10);
    const auto absent = isSparse ? std::optional(Absent::zero) : std::nullopt;
    const Context context{backend, backend, Precision::float64, memory, cancellation, absent};
    Recorder task(slicing, cols);
    const auto sink = (isSparse ? makeSparseSink : makeDenseSink)(context, task, feed);
    checkPass(*sink, task, x, feed);
    if (upTo(2) == 1) sink->release();
    checkPass(*sink, task, x, feed);
  }
}

}  // namespace

std::vector<Case> sinkCases() { return {{"dense sink", keepsRows<false>}, {"sparse sink", keepsRows<true>}}; }

}  // namespace pca::test
