// The CPU's operations on sparse rows.
#pragma once

#include <cmath>
#include <cstring>

#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/team.h"

namespace pca::cpu {

class CpuSparseOperations final : public SparseAlgebra {
 public:
  using In = DeviceView<const double>;
  using Out = DeviceView<double>;

  explicit CpuSparseOperations(Team team) : team_(team) {}

  // Rows differ greatly in length, so the threads claim short runs of about equal work.
  void sparseProduct(DeviceCsr device, In b, Out c) override {
    constexpr int kRunsPerThread = 8;
    const HostCsr a = onHost(device);
    const Index work = a.entries + a.rows;
    const int threads = team_.worth(static_cast<double>(work) * (2 + b.cols / 4));
    const int runs = threads == 1 ? 1 : kRunsPerThread * threads;
    const auto firstRowOf = [&](int run) -> Index {
      const auto isBefore = [&](const std::int32_t& start) {
        return start + (&start - a.starts) < work * run / runs;
      };
      return std::partition_point(a.starts, a.starts + a.rows, isBefore) - a.starts;
    };
    parallelFor(threads, runs, [&](int run) {
      kernels_.product(a, firstRowOf(run), firstRowOf(run + 1), onHost(b), onHost(c));
    });
  }

  void addTransposedProduct(DeviceCsr a, In b, Out c) override {
    kernels_.addTransposedProduct(onHost(a), onHost(b), onHost(c));
  }

  void sampleProduct(DeviceCsr pattern, In left, In right, Out values) override {
    kernels_.sampleProduct(onHost(pattern), onHost(left), onHost(right), values.address);
  }

  void transpose(In a, Out out) override {
    const int parts = team_.worth(static_cast<double>(a.rows) * a.cols);
    const bool isTall = a.rows > a.cols;
    team_.split(isTall ? a.rows : a.cols, 8, parts, [&](int, Index first, Index count) {
      kernels_.transpose(isTall ? onHost(a).rowRange(first, count) : onHost(a).colRange(first, count),
                         isTall ? onHost(out).colRange(first, count) : onHost(out).rowRange(first, count));
    });
  }

  void expand(DeviceCsr device, DeviceOutput out) override {
    const HostCsr a = onHost(device);
    std::memset(out.address, 0, out.bytes());
    for (Index i = 0; i < a.rows; ++i) {
      for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e) {
        const Index at = i * a.cols + a.columns[e];
        const double value = a.values[e];
        if (out.element == Element::binary) {
          static_cast<std::uint8_t*>(out.address)[at] = value == value ? value == 1 : kMissingCell;
        } else {
          static_cast<double*>(out.address)[at] = value;
        }
      }
    }
  }

  void entrySites(SiteKind kind, DeviceCsr cells, In columns, Out weights, Out targets, Out bounds) override {
    kernels_.entrySites(kind, onHost(cells), onHost(columns), weights.address, targets.address,
                        bounds.address);
  }

  void addEntryLikelihoods(DeviceCsr cells, In logits, Out sums) override {
    kernels_.addEntryLikelihoods(onHost(cells), logits.address, sums.address);
  }

  void largestInRows(Out a, DeviceCsr excluded, Out values, Out columns) override {
    const HostCsr skipped = onHost(excluded);
    team_.overRows(a.rows, a.cols, [&](Index first, Index count) {
      std::vector<Index> kept;
      for (Index i = first; i < first + count; ++i) {
        double* row = onHost(a)[i];
        for (Index e = skipped.starts[i]; e < skipped.starts[i + 1]; ++e) row[skipped.columns[e]] = NAN;
        findLargest(row, a.cols, values.cols, kept);
        for (Index rank = 0; rank < values.cols; ++rank) {
          onHost(values)[i][rank] = rank < std::ssize(kept) ? row[kept[rank]] : NAN;
          onHost(columns)[i][rank] = rank < std::ssize(kept) ? static_cast<double>(kept[rank]) : -1;
        }
      }
    });
  }

 private:
  // By a heap with the worst so far on top, which most cells need only be compared with.
  static void findLargest(const double* row, Index cols, Index count, std::vector<Index>& kept) {
    const auto isBetter = [&](Index a, Index b) { return row[a] > row[b] || (row[a] == row[b] && a < b); };
    kept.clear();
    Index j = 0;
    for (; j < cols && std::ssize(kept) < count; ++j) {
      if (row[j] == row[j]) kept.push_back(j);
    }
    std::ranges::make_heap(kept, isBetter);
    for (double worst = j < cols ? row[kept.front()] : 0; j < cols; ++j) {
      if (!(row[j] > worst)) continue;
      std::ranges::pop_heap(kept, isBetter);
      kept.back() = j;
      std::ranges::push_heap(kept, isBetter);
      worst = row[kept.front()];
    }
    std::ranges::sort_heap(kept, isBetter);
  }

  const Team team_;
  const SparseKernels& kernels_ = kernels().sparse;
};

}  // namespace pca::cpu
