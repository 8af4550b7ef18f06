// Dense rows are read in place where that is allowed, and otherwise copied into one of two slots. For a card
// those are pinned, and their upload starts as they are filled.
#include <cstring>
#include <deque>
#include <mutex>

#include "runtime/sink.h"

namespace pca {
namespace {

// A type that holds both exactly, as far as any does.
Element commonType(Element a, Element b) {
  if (a == b) return a;
  return fitsFloat32(a) && fitsFloat32(b) ? Element::float32 : Element::float64;
}

class DenseSink final : public Sink {
 public:
  DenseSink(const Context& context, Task& task, Feed feed) : Sink(context, task, std::move(feed)) {
    // Asked now, as a step may be using the task later.
    for (std::size_t type = 0; uploads_ && type < uploadedTypes_.size(); ++type)
      uploadedTypes_[type] = task.uploadsAs(static_cast<Element>(type));
  }

  Receipt write(const GivenRows& given, Index left, bool mayBorrow) override {
    if (mayBorrow && rows_ == 0 && (isOneMatrix_ || (takesWholeBatches_ && !uploads_))) {
      // Each slice that a card reads in place starts with an upload that nothing overlaps, so these are long.
      const Index count = sliceRows(left, uploads_ ? (Index{1} << 30) / (8 * feed_.cols) : mostRows_);
      if (const auto x = given.inPlace(count)) {
        ready_.push_back(
            {nextSlice(x->element, count, isOneMatrix_ && !takesWholeBatches_ && count == left), nullptr});
        ready_.back().slice.x = *x;
        return {count, due_ = count, true};
      }
    }
    const Index full =
        hasKnownEnd_ ? sliceRows(rows_ + left, mostRows_) : inBlocks(mostRows_, sent_) + tailRows_;
    const Index count = std::min({given.rows, given.rowsPerCopy(), full - rows_});
    // A stream is held in its own type until an item needs a wider one.
    type_ = type_ && (rows_ > 0 || !hasKnownEnd_) ? commonType(*type_, given.denseType()) : given.denseType();
    if (const auto first = prepare(hasKnownEnd_ ? full : rows_ + count, full)) return *first;

    fill(given, rows_, count);
    rows_ += count;
    if (rows_ < full) return {count};
    return {count,
            hasKnownEnd_ ? seal(full, !takesWholeBatches_ && count == left) : seal(full - tailRows_, false)};
  }

  std::optional<Receipt> endPass() override {
    if (rows_ > 0) {
      if (const auto first = prepare(rows_, rows_)) return first;
      seal(rows_, true);
    }
    if (!ready_.empty()) return Receipt{0, due_ = ready_.front().slice.x.rows};
    sent_ = 0;
    return {};
  }

  Step takeStep() override {
    if (!due_) return {};
    if (*std::exchange(due_, {}) == 0) return [this](auto) { makeRoom(); };
    const Ready next = std::move(ready_.front());
    ready_.pop_front();
    return [this, next](std::vector<HostOutput> outputs) {
      const auto& [slice, slot, tail] = next;
      pushSlice(task_, slice, std::move(outputs));
      if (slot && slot->inlet) context_.backend.vacate(*slot->inlet);
      if (tail > 0)
        std::memmove(slot->room.address, slot->room.rowRange(slice.x.rows, tail).address,
                     tail * slice.x.rowBytes());
    };
  }

  void release() override {
    const std::lock_guard lock(*inletLock_);
    for (Slot& slot : slots_) slot = {};
    context_.memory.setAside(0, {});
  }

  ~DenseSink() override { release(); }

 private:
  struct Slot {
    // Null where the device does not take these rows as they are, or has no pinned memory to spare.
    std::shared_ptr<Inlet> inlet;
    Allocation unpinned;
    HostOutput room;
  };

  struct Ready {
    Slice slice;
    // Null for the caller's own memory.
    Slot* slot;
    // So many rows after the slice start the next one in the same slot.
    Index tail = 0;
  };

  // Slices start at one block and double, so that work, progress and errors come early.
  Index inBlocks(Index most, Index sent) const {
    return std::max<Index>(1, std::min(most, sent) / blockRows_) * blockRows_;
  }

  // Where it is known how many are left.
  Index sliceRows(Index left, Index most) const {
    const Index rows = inBlocks(most, sent_);
    return takesWholeBatches_ || left < rows + tailRows_ ? left : rows;
  }

  std::optional<Element> uploadedType() const { return uploadedTypes_[static_cast<int>(*type_)]; }

  Element storedType() const {
    return uploadedType().value_or(fitsFloat32(*type_) ? Element::float32 : Element::float64);
  }

  // Brings the slot up to `needed` rows, and moves the last slice's tail into it. Gives a receipt unless that
  // is done.
  std::optional<Receipt> prepare(Index needed, Index full) {
    const HostOutput room = slots_[filling_].room;
    if (room.rows < needed || room.element != storedType()) {
      // A stream may end long before it fills a huge batch, so the first slot grows by steps.
      const Index rowBytes = feed_.cols * sizeOf(storedType());
      const Index longest = takesWholeBatches_ ? full : inBlocks(mostRows_, mostRows_) + tailRows_;
      const Index likely = std::min(
          {longest, isOneMatrix_ ? feed_.rows : longest, (uploads_ ? 256 << 20 : 8 << 20) / rowBytes});
      wantedRows_ = std::max({needed, likely, sent_ > 0 ? full : std::min(full, 2 * needed)});
      // A step can wait for memory or a card, and can move many rows; but it costs two changes of thread.
      if (uploads_ || wantedRows_ > kMostBytesMadeAtOnce / rowBytes)
        return Receipt{0, due_ = ready_.empty() ? 0 : ready_.front().slice.x.rows};
      replace(slots_[filling_], rows_ - tail_.rows);
    }
    if (tail_.rows == 0) return {};
    const GivenRows tail{InputCells::of(tail_), tail_.rows, feed_.cols};
    const Index count = std::min(tail.rows, tail.rowsPerCopy());
    fill(tail, rows_ - tail.rows, count);
    tail_ = tail_.rowRange(count, tail.rows - count);
    return tail_.rows > 0 ? std::optional(Receipt{}) : std::nullopt;
  }

  void makeRoom() {
    Slot &slot = slots_[filling_], &other = slots_[1 - filling_];
    // Both at once, as a second step would wait for the first slice's.
    const bool makesBoth =
        other.room.rows == 0 && alternates_ && (isOneMatrix_ ? wantedRows_ < feed_.rows : uploads_);
    const Index bytes = checkedBytes(wantedRows_, feed_.cols, sizeOf(storedType()));
    const Index kept = rows_ - tail_.rows;
    if (kept == 0) slot.unpinned = {};
    context_.memory.setAside(static_cast<double>(bytes + (makesBoth ? bytes : other.room.bytes())),
                             adviceOnBatches());
    const std::lock_guard lock(*inletLock_);
    replace(slot, kept);
    if (makesBoth) replace(other, 0);
  }

  void replace(Slot& slot, Index keptRows) {
    Slot old = std::exchange(slot, {});
    if (keptRows == 0) old = {};
    const Index bytes = checkedBytes(wantedRows_, feed_.cols, sizeOf(storedType()));
    if (uploadedType()) slot.inlet = context_.backend.openInlet(bytes);
    if (!slot.inlet) slot.unpinned = Allocation(context_.host, bytes);
    slot.room = {slot.inlet ? slot.inlet->address() : slot.unpinned.address(), storedType(), wantedRows_,
                 feed_.cols};
    if (keptRows == 0) return;
    const GivenRows kept{InputCells::of({old.room.address, old.room.element, keptRows, feed_.cols}), keptRows,
                         feed_.cols};
    kept.copyTo(slot.room.rowRange(0, keptRows), context_.host.laneCount());
    if (slot.inlet) slot.inlet->setFilled(keptRows * slot.room.rowBytes());
  }

  void fill(const GivenRows& from, Index first, Index count) {
    // Fewer are not worth a transfer of their own, and go with the next.
    constexpr Index kLeastSentBytes = 1 << 18;
    const Slot& slot = slots_[filling_];
    from.copyTo(slot.room.rowRange(first, count), context_.host.laneCount());
    if (!slot.inlet) return;
    slot.inlet->setFilled((first + count) * slot.room.rowBytes());
    unsentBytes_ += count * slot.room.rowBytes();
    if (unsentBytes_ >= kLeastSentBytes) sendAhead(slot);
  }

  // A call into CUDA can block.
  void sendAhead(const Slot& slot) {
    unsentBytes_ = 0;
    if (feed_.isBlocking) return slot.inlet->sendAhead();
    feed_.inBackground([mutex = inletLock_, inlet = std::weak_ptr(slot.inlet)] {
      const std::lock_guard lock(*mutex);
      if (const auto alive = inlet.lock()) alive->sendAhead();
    });
  }

  // Makes a slice of the slot's first rows. Gives the rows of the step that is then due, if one is.
  std::optional<Index> seal(Index count, bool last) {
    Slot& slot = slots_[filling_];
    if (slot.inlet && unsentBytes_ > 0) sendAhead(slot);
    rows_ -= count;
    ready_.push_back({nextSlice(slot.room.element, count, last), &slot, alternates_ ? 0 : rows_});
    ready_.back().slice.x.address = slot.room.address;
    if (alternates_) {
      tail_ = {slot.room.rowRange(count, rows_).address, slot.room.element, rows_, feed_.cols};
      filling_ = 1 - filling_;
    }
    // A blocking call holds one slice back, so that the next is uploaded while the card works on it.
    if (feed_.isBlocking && uploads_ && ready_.size() < 2) return {};
    return due_ = ready_.front().slice.x.rows;
  }

  static constexpr Index kMostBytesMadeAtOnce = 16 << 20;

  const bool uploads_ = !context_.backend.capabilities().sharesHostMemory;
  const bool alternates_ = uploads_ || !feed_.isBlocking;
  const bool isOneMatrix_ = feed_.rows > 0, hasKnownEnd_ = isOneMatrix_ || takesWholeBatches_;
  // On the CPU, a slice stays in the last cache between its copy and its use.
  const Index mostRows_ =
      uploads_ ? context_.backend.blockRows(8 * feed_.cols) : (4 << 20) / (8 * feed_.cols);

  // Keeps an inlet from ending under a sendAhead() in the background.
  const std::shared_ptr<std::mutex> inletLock_ = std::make_shared<std::mutex>();
  std::array<std::optional<Element>, static_cast<int>(Element::binary)> uploadedTypes_;
  std::array<Slot, 2> slots_;
  int filling_ = 0;
  // Of the next slice, with those of `tail_`, which are still in the other slot.
  Index rows_ = 0;
  HostRows tail_;
  // Of the cells in that slice, as they came.
  std::optional<Element> type_;
  Index wantedRows_ = 0, unsentBytes_ = 0;
  std::deque<Ready> ready_;
  std::optional<Index> due_;
};

}  // namespace

std::unique_ptr<Sink> makeDenseSink(const Context& context, Task& task, Feed feed) {
  return std::make_unique<DenseSink>(context, task, std::move(feed));
}

}  // namespace pca
