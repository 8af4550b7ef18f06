#include "cpu/products.h"

#include "cpu/lapack.h"
#include "cpu/scatter_blocks.h"

namespace pca::cpu {
namespace {

template <class T>
void gemmAlone(bool ta, bool tb, T alpha, HostView<const T> a, HostView<const T> b, T beta, HostView<T> c) {
  const Index depth = ta ? a.rows : a.cols;
  const bool thin = std::min({c.rows, c.cols, depth}) <= 256;
  if (thin && !tb) return kernelsFor<T>().multiply(ta, alpha, a, b, beta, c);
  if (thin && !ta) return kernelsFor<T>().multiplyTransposed(alpha, a, b, beta, c);
  largeGemm(ta, tb, alpha, a, b, beta, c);
}

template <class T>
void addNarrowScatter(Team team, HostRows x, ColumnShifts shifts, HostView<double> scatter) {
  constexpr Index kDepth = 128;
  const auto& kernels = kernelsFor<T>();
  const Index d = x.cols, paddedCols = ceilDiv(d, kernels.panelWidth) * kernels.panelWidth;
  overPartialScatters(team, x.rows, scatter, [&](Index first, Index count, HostView<double> sum) {
    const Scratch<T> panels(kDepth * paddedCols);
    for (Index top = 0; top < count; top += kDepth) {
      const Index depth = std::min(kDepth, count - top);
      kernels.packPanels(x.rowRange(first + top, depth), shifts, panels.data(), depth, 0);
      kernels.addPanelScatter(1, panels.data(), depth, 0, 0, d, sum);
    }
  });
}

// scatter += alpha * the panels' own.
template <class T>
void addPanels(Team team, T alpha, const T* panels, Index depth, HostView<double> scatter) {
  overScatterBlocks(team, scatter.rows, depth, [&](Index top, Index left, Index blockSize) {
    kernelsFor<T>().addPanelScatter(alpha, panels, depth, top, left, blockSize, scatter);
  });
}

// How many of `rows` to pack at a time, so that the panels stay in the last cache.
template <class T>
Index evenDepth(Team team, Index rows, Index paddedCols) {
  const Index most = std::max<Index>(256, (Index{team.threads + 4} << 20) / (paddedCols * Index{sizeof(T)}));
  return ceilDiv(rows, ceilDiv(rows, most));
}

// The threads pack a run of rows together and then share out the one scatter matrix.
template <class T>
void addWideScatter(Team team, HostRows x, ColumnShifts shifts, HostView<double> scatter) {
  const auto& kernels = kernelsFor<T>();
  const Index d = x.cols, paddedCols = ceilDiv(d, kernels.panelWidth) * kernels.panelWidth;
  const Index step = evenDepth<T>(team, x.rows, paddedCols);
  const Scratch<T> panels(step * paddedCols);
  for (Index top = 0; top < x.rows; top += step) {
    const Index depth = std::min(step, x.rows - top);
    team.overRows(depth, static_cast<double>(d), [&](Index first, Index count) {
      kernels.packPanels(x.rowRange(top + first, count), shifts, panels.data(), depth, first);
    });
    addPanels<T>(team, 1, panels.data(), depth, scatter);
  }
}

// By dot products, which need no packing. A diagonal block goes in strips, each from its own diagonal on.
void smallRowGram(Team team, HostView<const double> a, HostView<double> c) {
  constexpr Index kStrip = 12, kSide = 2 * kStrip;
  const Index n = a.rows;
  overUpperBlocks(team.worth(productCycles(n, n / 2, a.cols)), n, kSide, [&](Index top, Index left) {
    const Index bottom = std::min(n, top + kSide), right = std::min(n, left + kSide);
    const Index step = top == left ? kStrip : kSide;
    for (Index i = top; i < bottom; i += step) {
      const Index rows = std::min(step, bottom - i), j = std::max(i, left);
      kernels().float64.multiplyTransposed(1, a.rowRange(i, rows), a.rowRange(j, right - j), 0,
                                           part(c, i, j, rows, right - j));
    }
  });
}

}  // namespace

void mirror(Team team, HostView<double> a, Triangle from) {
  constexpr Index kStrip = 32;
  const bool isUpper = from == Triangle::upper;
  const int strips = narrow(ceilDiv(a.rows, kStrip));
  parallelFor(team.worth(static_cast<double>(a.rows) * a.rows / 2), strips, [&](int task) {
    const Index top = (strips - 1 - task) * kStrip, rows = std::min(kStrip, a.rows - top);
    const HostView<double> above = part(a, 0, top, top, rows), below = part(a, top, 0, rows, top);
    if (top > 0) kernels().sparse.transpose(isUpper ? above : below, isUpper ? below : above);
    for (Index i = top; i < top + rows; ++i) {
      for (Index j = top; j < i; ++j) a[i][j] = a[j][i] = isUpper ? a[j][i] : a[i][j];
    }
  });
}

template <class T>
void gemm(Team team, Transpose ta, Transpose tb, T alpha, HostView<const T> a, HostView<const T> b, T beta,
          HostView<T> c) {
  const bool flipA = ta == Transpose::yes, flipB = tb == Transpose::yes;
  const int parts = team.worth(productCycles(c.rows + 4, c.cols, flipA ? a.rows : a.cols));
  if (c.cols > c.rows) {
    team.split(c.cols, 48, parts, [&](int, Index first, Index count) {
      gemmAlone(flipA, flipB, alpha, a, flipB ? b.rowRange(first, count) : b.colRange(first, count), beta,
                c.colRange(first, count));
    });
  } else {
    team.split(c.rows, 8, parts, [&](int, Index first, Index count) {
      gemmAlone(flipA, flipB, alpha, flipA ? a.colRange(first, count) : a.rowRange(first, count), b, beta,
                c.rowRange(first, count));
    });
  }
}

template <class T>
void rowGram(Team team, HostView<const T> a, HostView<double> c) {
  if constexpr (std::is_same_v<T, double>) {
    if (a.rows <= 2 * kBlockSize) return smallRowGram(team, a, c);
  }
  // The scatter matrix of a', a run of its rows at a time.
  const Index n = a.rows, width = kernelsFor<T>().panelWidth, panelCount = ceilDiv(n, width);
  const Index step = evenDepth<T>(team, a.cols, panelCount * width);
  const Scratch<T> panels(step * panelCount * width);
  team.overRows(n, n / 4.0, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) std::fill_n(c[i], n, 0.0);
  });
  for (Index left = 0; left < a.cols; left += step) {
    const Index depth = std::min(step, a.cols - left);
    std::fill_n(panels.data() + (panelCount - 1) * width * depth, width * depth, T{0});
    team.overRows(panelCount, static_cast<double>(depth * width), [&](Index first, Index count) {
      for (Index top = first * width; top < (first + count) * width; top += width) {
        transpose<T>(part(a, top, left, std::min(width, n - top), depth),
                     {panels.data() + top * depth, depth, width, width});
      }
    });
    addPanels<T>(team, 1, panels.data(), depth, c);
  }
}

void subtractGram(Team team, HostView<const double> a, HostView<double> c) {
  const Index n = c.rows, width = kernels().float64.panelWidth, panelCount = ceilDiv(n, width);
  const Scratch<double> panels(a.rows * panelCount * width);
  std::fill_n(panels.data() + (panelCount - 1) * width * a.rows, width * a.rows, 0.0);
  team.overRows(panelCount, a.rows * width / 2.0, [&](Index first, Index count) {
    for (Index left = first * width; left < (first + count) * width; left += width) {
      copyRows(a.colRange(left, std::min(width, n - left)),
               {panels.data() + left * a.rows, a.rows, width, width});
    }
  });
  addPanels<double>(team, -1, panels.data(), a.rows, c);
}

template <class T>
void addScatter(Team team, HostRows x, ColumnShifts shifts, HostView<double> scatter) {
  if (x.cols <= kMostNarrowCols) {
    addNarrowScatter<T>(team, x, shifts, scatter);
  } else {
    addWideScatter<T>(team, x, shifts, scatter);
  }
}

template void gemm(Team, Transpose, Transpose, double, HostView<const double>, HostView<const double>, double,
                   HostView<double>);
template void gemm(Team, Transpose, Transpose, float, HostView<const float>, HostView<const float>, float,
                   HostView<float>);
template void rowGram(Team, HostView<const double>, HostView<double>);
template void rowGram(Team, HostView<const float>, HostView<double>);
template void addScatter<double>(Team, HostRows, ColumnShifts, HostView<double>);
template void addScatter<float>(Team, HostRows, ColumnShifts, HostView<double>);

}  // namespace pca::cpu
