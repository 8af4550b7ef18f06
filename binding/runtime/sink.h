// Where a job receives its rows. It cuts them into the slices that its task takes, so how they arrive cannot
// change a result. The caller's thread writes the next slice while a step works on the last.
#pragma once

#include <functional>

#include "core/task.h"
#include "runtime/given_rows.h"

namespace pca {

// What a sink knows of its job's source and caller.
struct Feed {
  Index cols;
  // 0 for a stream.
  Index rows;
  // How many rows of a longer stream came first, for messages.
  Index rowsBefore;
  // Whether steps run on the caller's thread.
  bool isBlocking;
  // Runs an action soon on another thread, and keeps the job alive for it.
  std::function<void(std::function<void()>)> inBackground;
};

// Only a step's own function may run on another thread than the caller's, and one at a time.
class Sink {
 public:
  struct Receipt {
    Index taken = 0;
    // Set if takeStep() must come before the next write: the rows of that step's slice. A step with none
    // makes room, and must also end first.
    std::optional<Index> due = {};
    // Whether that step reads the caller's own memory.
    bool borrows = false;
  };
  using Step = std::function<void(std::vector<HostOutput> outputs)>;

  virtual ~Sink() = default;

  // Takes as many of the rows as cost a moment, perhaps none. `left` counts them and the rest of their
  // matrix. With `mayBorrow` they stay as they are until their step has ended.
  virtual Receipt write(const GivenRows& given, Index left, bool mayBorrow) = 0;
  // To be repeated, like write(), until it gives nothing.
  virtual std::optional<Receipt> endPass() = 0;
  // The one that is due, if any is. The step before it must have ended.
  virtual Step takeStep() = 0;
  // Frees the buffers between passes.
  virtual void release() {}

  // Of the first pass.
  Index rowsSent() const { return rowsSent_; }

 protected:
  Sink(const Context& context, Task& task, Feed feed)
      : context_(context), task_(task), feed_(std::move(feed)) {}

  // Without its cells, which the sink adds.
  Slice nextSlice(Element element, Index rows, bool last) {
    const Slice slice{{nullptr, element, rows, feed_.cols}, feed_.rowsBefore + sent_, last, {}};
    sent_ += rows;
    rowsSent_ = std::max(rowsSent_, sent_);
    return slice;
  }

  const Context context_;
  Task& task_;
  const Feed feed_;
  const Index blockRows_ = task_.blockRows(), tailRows_ = task_.shortestTail();
  const bool takesWholeBatches_ = task_.takesWholeBatches();
  // In this pass.
  Index sent_ = 0;

 private:
  Index rowsSent_ = 0;
};

std::unique_ptr<Sink> makeDenseSink(const Context& context, Task& task, Feed feed);
std::unique_ptr<Sink> makeSparseSink(const Context& context, Task& task, Feed feed);

// Against the task, as they come from JavaScript.
inline std::vector<HostOutput> checkedOutputs(const Task& task, const Slice& slice,
                                              std::vector<HostOutput> outputs) {
  const std::vector<Index> widths = task.outputCols();
  const auto fits = [&](HostOutput output, Index cols) {
    return output.rows == slice.x.rows && output.cols == cols &&
           (sizeOf(output.element) == 1) == task.givesBytes();
  };
  if (!std::ranges::equal(outputs, widths, fits))
    throw Error(Code::invalidInput, "A slice's shape does not match its task.");
  return outputs;
}

inline void pushSlice(Task& task, Slice slice, std::vector<HostOutput> outputs) {
  slice.outputs = checkedOutputs(task, slice, std::move(outputs));
  task.push(slice);
}

inline Message adviceOnBatches() { return {"Lower ", Option{"batchSize"}, ", or pass smaller batches."}; }

}  // namespace pca
