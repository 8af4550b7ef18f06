// One call on an estimator, cut into steps so that its caller can feed, report and cancel between them.
#pragma once

#include <optional>

#include "core/categories.h"
#include "core/context.h"
#include "core/model_state.h"

namespace pca {

struct Slice {
  HostRows x;
  // Where x starts in the caller's data, for messages.
  Index firstRow = 0;
  // Whether this ends the pass.
  bool last = false;
  // Where a task that applies a model writes its results for these rows.
  std::vector<HostOutput> outputs;
  // The same rows as EncodedCells, if the device has them already. Only latent tasks use them.
  DeviceRows resident{};
  // In a job on sparse rows. Then x gives only their shape, and the type that their values came in.
  std::optional<SparseRows> sparse{};
  // Cells of sparse rows that a latent fit must take as missing, where entries for them would be too many.
  std::optional<Fold> hidden{};

  static Slice of(SparseRows rows, Index firstRow = 0) {
    return {{nullptr, Element::float64, rows.rows, rows.cols}, firstRow, true, {}, {}, rows};
  }

  Slice rowRange(Index first, Index count) const {
    Slice part{
        {nullptr, x.element, count, x.cols}, firstRow + first, last && first + count == x.rows, outputs};
    if (x.address) part.x = x.rowRange(first, count);
    if (resident.address) part.resident = resident.rowRange(first, count);
    if (sparse) part.sparse = sparse->rowRange(first, count);
    part.hidden = hidden;
    for (HostOutput& output : part.outputs) output = output.rowRange(first, count);
    return part;
  }
};

// For a task that applies a model, whose file may be damaged.
inline void requireWidth(const Slice& slice, Index cols) {
  if (slice.x.cols != cols) throw Error(Code::badModel, "The model's tensors differ in width.");
}

enum class Next { finished, iteration, pass };

// The caller pushes a pass over the data, then calls advance() and does what it says until it is finished.
// A task works on its own copy of the model, so one that throws or is dropped has changed nothing.
class Task {
 public:
  virtual ~Task() = default;

  // Every slice but the last must hold a multiple of this, which makes results independent of the slicing.
  virtual Index blockRows() const = 0;
  // Whether each of a source's items must be one slice instead.
  virtual bool takesWholeBatches() const { return false; }
  // A tail of fewer rows stays with the slice before it.
  virtual Index shortestTail() const { return 1; }
  // The width of each output that push() expects.
  virtual std::vector<Index> outputCols() const { return {}; }
  // Whether they are bytes, and not floats.
  virtual bool givesBytes() const { return false; }
  // The type in which to push cells of the given type, so that a card can have them as they are. Without one,
  // the task takes float32 or float64, and reads them on the host.
  virtual std::optional<Element> uploadsAs(Element) const { return {}; }
  virtual void push(const Slice& slice) = 0;
  virtual Next advance() { return Next::finished; }
  virtual Index iterationsDone() const { return 0; }
  virtual ModelState result() { return {}; }
};

enum class Codes { none, int8, bits };

// What a read takes beside its method.
struct ReadOptions {
  // How many columns to recommend for each row, and whether a cell of 0 is one that the row lacks.
  Index recommendations = 0;
  bool lacksZeros = false;
  // Of diagnose: whether it gives each column's share, and whether a latent model's q is left as the plain
  // sum over the observed cells.
  bool givesContributions = false, keepsPlainSums = false;
  // Whether the rows had a part in the fit, which their statistics should then be corrected for.
  bool wereFitted = false;
  // Of a linear transform.
  Codes codes = Codes::none;
  // Of impute.
  Categories categories = {};
};

// The columns that a task which applies a model takes, and those of each of its outputs.
struct Widths {
  Index input;
  std::vector<Index> outputs;
};

// T^2, Q, the worst column, and perhaps the contributions.
inline Widths diagnosisWidths(Index d, ReadOptions read) {
  return read.givesContributions ? Widths{d, {1, 1, 1, d}} : Widths{d, {1, 1, 1}};
}

// What every fit knows before it starts.
struct Shape {
  Index cols = 0;
  // 0 for a stream, whose length is not known.
  Index rows = 0;
};

}  // namespace pca
