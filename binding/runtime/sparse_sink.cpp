// Sparse rows are always copied. The caller's thread only checks them; the step sorts them.
#include <deque>

#include "runtime/sink.h"

namespace pca {
namespace {

class SparseSink final : public Sink {
 public:
  SparseSink(const Context& context, Task& task, Feed feed) : Sink(context, task, std::move(feed)) {}

  Receipt write(const GivenRows& given, Index left, bool) override {
    const auto run = std::make_shared<const EntryRun>(given.entries(*context_.absent));
    fitsFloat32_ &= given.fitsFloat32();
    parts_.push_back({run, 0, run->rows()});
    rows_ += run->rows();
    entries_ += std::ssize(run->values);
    if (entries_ > std::numeric_limits<std::int32_t>::max())
      throw Error(Code::limitExceeded, {"A batch can have at most 2147483647 entries. ", adviceOnBatches()});

    const Index inBlocks = std::max<Index>(rows_ - tailRows_, 0) / blockRows_ * blockRows_;
    if (takesWholeBatches_) {
      if (run->rows() == left) due_ = rows_;
    } else if (inBlocks > 0 && (entries_ >= kSliceEntries || rows_ >= kSliceRows)) {
      due_ = inBlocks;
    }
    // A batch is gathered before any step sees it, so a large one asks for its memory as it grows.
    if (!due_ && entries_ >= 2 * entriesAskedFor_) due_ = 0;
    return {run->rows(), due_};
  }

  std::optional<Receipt> endPass() override {
    if (rows_ == 0) {
      sent_ = 0;
      return {};
    }
    due_ = rows_;
    isEnding_ = true;
    return Receipt{0, due_};
  }

  Step takeStep() override {
    if (!due_) return {};
    const Index rows = *std::exchange(due_, {});
    if (rows == 0) {
      entriesAskedFor_ = entries_;
      // For twice as many, and their sorted copy.
      return [this, bytes = 4.0 * SparseMatrix::kEntryBytes * entries_](auto) {
        context_.memory.setAside(bytes, adviceOnBatches());
      };
    }
    const Slice slice =
        nextSlice(fitsFloat32_ ? Element::float32 : Element::float64, rows, std::exchange(isEnding_, false));
    return [this, slice,
            parts = std::make_shared<std::deque<Part>>(takeParts(rows))](std::vector<HostOutput> outputs) {
      Slice whole = slice;
      whole.outputs = checkedOutputs(task_, slice, std::move(outputs));
      blockRows_ == 1 && !whole.outputs.empty() && context_.backend.capabilities().sharesHostMemory
          ? pushEach(whole, *parts)
          : pushJoined(whole, *parts);
    };
  }

 private:
  // A slice goes once it has either, and a whole block.
  static constexpr Index kSliceEntries = 1 << 18, kSliceRows = 1 << 16;

  struct Part {
    std::shared_ptr<const EntryRun> run;
    Index first, count;

    Index entries() const { return run->starts[first + count] - run->starts[first]; }
    GivenEntries given() const { return run->rowRange(first, count); }
  };

  void pushJoined(Slice slice, std::deque<Part>& parts) const {
    SparseMatrix x(feed_.cols, *context_.absent);
    Index entries = 0;
    for (const Part& part : parts) entries += part.entries();
    x.reserve(entries);
    for (; !parts.empty(); parts.pop_front()) x.appendGiven(parts.front().given(), slice.firstRow + x.rows());
    slice.sparse = x;
    task_.push(slice);
  }

  // Where the cuts cannot matter, rows that came sorted need no second copy.
  void pushEach(const Slice& whole, std::deque<Part>& parts) const {
    for (Index top = 0; !parts.empty(); parts.pop_front()) {
      const Part& part = parts.front();
      Slice slice = whole.rowRange(std::exchange(top, top + part.count), part.count);
      slice.sparse = part.given().asTheyAre(feed_.cols, *context_.absent);
      std::deque one{part};
      slice.sparse ? task_.push(slice) : pushJoined(slice, one);
    }
  }

  std::deque<Part> takeParts(Index rows) {
    std::deque<Part> taken;
    for (rows_ -= rows; rows > 0;) {
      Part& front = parts_.front();
      const Part& part = taken.emplace_back(Part{front.run, front.first, std::min(rows, front.count)});
      rows -= part.count;
      entries_ -= part.entries();
      front.first += part.count;
      front.count -= part.count;
      if (front.count == 0) parts_.pop_front();
    }
    return taken;
  }

  std::deque<Part> parts_;
  Index rows_ = 0, entries_ = 0, entriesAskedFor_ = 2 * kSliceEntries;
  bool fitsFloat32_ = true, isEnding_ = false;
  std::optional<Index> due_;
};

}  // namespace

std::unique_ptr<Sink> makeSparseSink(const Context& context, Task& task, Feed feed) {
  return std::make_unique<SparseSink>(context, task, std::move(feed));
}

}  // namespace pca
