// A block takes a row. Each thread holds the best of its own cells, so a round is one reduction, after which
// only the thread that won looks again.
#include "entries.h"
#include "sparse_operations.h"

namespace pca::cuda {
namespace {

struct Candidate {
  double value;
  // -1 for none.
  Index column;

  PCA_INLINE bool beats(const Candidate& other) const {
    return column >= 0 &&
           (other.column < 0 || value > other.value || (value == other.value && column < other.column));
  }
};

struct LargestKernel {
  DeviceView<double> a, values, columns;
  double missing;

  PCA_KERNEL Candidate bestOfThread(Index row, int thread) const {
    Candidate best{missing, -1};
    for (Index j = thread; j < a.cols; j += kThreads) {
      const Candidate cell{at(a, row, j), j};
      if (cell.value == cell.value && cell.beats(best)) best = cell;
    }
    return best;
  }

  PCA_KERNEL void operator()(const Block& block) const {
    Candidate *const own = block.shared<Candidate>(), *const reduced = own + kThreads;
    const Index row = block.index();
    block.each([&](int thread) { own[thread] = bestOfThread(row, thread); });
    for (Index rank = 0; rank < values.cols; ++rank) {
      for (int half = kThreads / 2; half > 0; half /= 2) {
        const Candidate* const from = half == kThreads / 2 ? own : reduced;
        block.each([&](int thread) {
          if (thread < half)
            reduced[thread] = from[from[thread + half].beats(from[thread]) ? thread + half : thread];
        });
      }
      block.each([&](int thread) {
        const Candidate winner = reduced[0];
        if (thread != (winner.column < 0 ? 0 : winner.column % kThreads)) return;
        at(values, row, rank) = winner.value;
        at(columns, row, rank) = static_cast<double>(winner.column);
        if (winner.column < 0) return;
        at(a, row, winner.column) = missing;
        own[thread] = bestOfThread(row, thread);
      });
    }
  }
};

}  // namespace

void CudaSparseOperations::largestInRows(Out a, DeviceCsr excluded, Out values, Out columns) {
  const double missing = std::nan("");
  const Entries entries = Entries::of(excluded);
  if (excluded.entries > 0) {
    forEachCell(queue_, 1, excluded.entries,
                [=] PCA_KERNEL(Index, Index e) { at(a, entries.row(e), entries.column(e)) = missing; });
  }
  launch(queue_, a.rows, 2 * kThreads * sizeof(Candidate), LargestKernel{a, values, columns, missing});
}

}  // namespace pca::cuda
