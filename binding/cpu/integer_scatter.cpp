#include "cpu/integer_scatter.h"

#include <array>
#include <atomic>
#include <mutex>

#include "backend/split_mix.h"
#include "cpu/scatter_blocks.h"

namespace pca::cpu {
namespace {

// These rows share their steps, and are added to the scatter matrix together.
constexpr Index kGroupRows = 8 * kIntegerRunRows;

std::uint64_t scrambled(std::uint64_t draw) { return splitMix(draw * kSplitMixStep); }

// Evenly spaced values in a random order, so that their mean is exactly 0. A vector may be read past the
// copy.
const float* ditherTable() {
  static const auto table = [] {
    std::array<float, 2 * kDitherLength + 16> values;
    for (Index i = 0; i < kDitherLength; ++i) {
      values[i] = (static_cast<float>(i) + 0.5f) / kDitherLength - 0.5f;
      std::swap(values[i], values[scrambled(i) % (i + 1)]);
    }
    for (Index i = kDitherLength; i < std::ssize(values); ++i) values[i] = values[i - kDitherLength];
    return values;
  }();
  return table.data();
}

class IntegerScatter {
 public:
  IntegerScatter(HostRows x, ColumnShifts shifts, const Rounding& rounding)
      : x_(x), shifts_(shifts), rounding_(rounding) {}

  void addRows(Team team, Index first, Index count, HostView<double> scatter) {
    const Index d = x_.cols, width = kernels_.panelWidth, panelCount = ceilDiv(d, width);
    const Index groupRows = ceilDiv(count, ceilDiv(count, kGroupRows));
    const Scratch<std::int32_t> panels(ceilDiv(groupRows, 2) * panelCount * width);
    const Scratch<double> lists(3, panelCount * width);
    for (Index top = first; top < first + count; top += groupRows) {
      const HostRows rows = x_.rowRange(top, std::min(groupRows, first + count - top));
      const IntegerGroup group{rows.rows,       rounding_.mostSteps.empty(),
                               panels.data(),   lists.view()[0],
                               lists.view()[1], lists.view()[2]};
      std::array<const float*, kGroupRows> dithers;
      for (Index i = 0; i < rows.rows; ++i)
        dithers[i] = ditherTable() + scrambled(rounding_.seed + top + i) % kDitherLength;
      std::atomic<bool> fits = true;
      team.overRows(panelCount, rows.rows * width / 2.0, [&](Index left, Index panelsAcross) {
        const Index right = std::min(d, (left + panelsAcross) * width);
        if (!kernels_.pack(rows, left * width, right, shifts_, dithers.data(), group)) fits = false;
      });
      if (!fits || !admit(group)) {
        addScatter<double>(team, rows, shifts_, scatter);
        continue;
      }
      overScatterBlocks(team, d, rows.rows / 4, [&](Index blockTop, Index left, Index blockSize) {
        kernels_.addScatter(group, blockTop, left, blockSize, scatter);
      });
    }
  }

  Index rowsAsIntegers() const { return rowsAsIntegers_; }

 private:
  // Counts the group in, unless a step is too large.
  bool admit(const IntegerGroup& group) {
    const Index limits = std::ssize(rounding_.mostSteps);
    for (Index j = 0; j < limits; ++j) {
      if (!(group.steps[j] <= rounding_.mostSteps[j])) return false;
    }
    const std::lock_guard lock(mutex_);
    for (Index j = 0; j < limits; ++j) rounding_.steps[j] = std::max(rounding_.steps[j], group.steps[j]);
    rowsAsIntegers_ += group.rows;
    return true;
  }

  const IntegerKernels& kernels_ = kernels().integers;
  const HostRows x_;
  const ColumnShifts shifts_;
  const Rounding& rounding_;
  std::mutex mutex_;
  Index rowsAsIntegers_ = 0;
};

}  // namespace

Index addIntegerScatter(Team team, HostRows x, ColumnShifts shifts, const Rounding& rounding,
                        HostView<double> scatter) {
  if (x.element != Element::float32) {
    addScatter<double>(team, x, shifts, scatter);
    return 0;
  }
  IntegerScatter product(x, shifts, rounding);
  if (x.cols <= kMostNarrowCols) {
    overPartialScatters(team, x.rows, scatter, [&](Index first, Index count, HostView<double> sum) {
      product.addRows({1, team.cancellation}, first, count, sum);
    });
  } else {
    product.addRows(team, 0, x.rows, scatter);
  }
  return product.rowsAsIntegers();
}

}  // namespace pca::cpu
