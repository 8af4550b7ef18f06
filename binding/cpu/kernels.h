// Single-threaded SIMD kernels. simd/kernels.cpp is compiled once for each instruction set.
#pragma once

#include "backend/latent_kernels.h"
#include "backend/sparse_algebra.h"
#include "cpu/eigen_kernels.h"

namespace pca {

// Centring, as bare pointers.
struct ColumnShifts {
  const double* origin;
  const double* offset;
  const double* factor;
};

// An AffineMap, as bare pointers.
template <class T>
struct PackedMap {
  const double* origin;
  const double* inFactor;
  const T* weights;
  const double* outFactor;
  const double* outShift;
  bool centresInSingle;
};

// Those named as in backend/ do what it says. `laneScratch` holds 64 bytes for each row of all operands.
template <class T>
struct TypedKernels {
  using In = HostView<const T>;
  using Out = HostView<T>;

  // c = alpha * op(a) * b + beta * c, without packing: for products with a thin side.
  void (*multiply)(bool transposeA, T alpha, In a, In b, T beta, Out c);
  // c = alpha * a * b' + beta * c, by dot products.
  void (*multiplyTransposed)(T alpha, In a, In b, T beta, Out c);

  // Panel p holds `panelWidth` columns of each of `depth` rows, gapless, from p * depth * panelWidth.
  Index panelWidth;
  // Centres x into the panels' rows from `firstRow` on. The last panel is filled out with zeros.
  void (*packPanels)(HostRows x, ColumnShifts shifts, T* panels, Index depth, Index firstRow);
  // Adds alpha times the panels' scatter to the block of `scatter` at (top, left), both multiples of
  // panelWidth.
  void (*addPanelScatter)(T alpha, const T* panels, Index depth, Index top, Index left, Index blockSize,
                          HostView<double> scatter);

  void (*rowSquares)(In a, double* sums);
  void (*centre)(HostRows x, ColumnShifts shifts, Out out);
  void (*packWeights)(In weights, T* packed);
  // `sums` is scratch of out's shape, with rows padded to whole cache lines.
  void (*project)(HostRows x, const PackedMap<T>& map, Out sums, HostOutput out);
  void (*centreCells)(HostRows cells, const T* mean, Out out);
  void (*logisticWeights)(HostRows cells, In moments, In forms, Out weights, Out targets, double* bounds);
  void (*bernoulliSites)(HostRows cells, Out weights, Out targets, double* bounds);
  void (*gaussianSites)(HostRows cells, HostView<const double> columns, Out weights, Out targets,
                        double* bounds);
  void (*maskedSums)(bool transposeMask, In a, In mask, bool adds, Out c);
  void (*posterior)(Out moments, Out rhs, RowTerm term, double* bounds, void* laneScratch);
  double (*extrapolate)(Out guess, In image, Out lastImage, Out lastResidual, SecantRule<T> rule,
                        void* laneScratch);
  double (*ascend)(Out trial, In image, Out best, Out bestImage, Out state, AscentRule<T> rule,
                   void* laneScratch);
  void (*addLogLikelihood)(HostRows cells, In logits, double* sums);
  void (*sigmoid)(Out logits);
  void (*expectedSigmoid)(Out means, In squares);
};

// As in SparseAlgebra.
struct SparseKernels {
  using In = HostView<const double>;
  using Out = HostView<double>;

  // For the rows from `first` up to `end`.
  void (*product)(HostCsr a, Index first, Index end, In b, Out c);
  void (*addTransposedProduct)(HostCsr a, In b, Out c);
  void (*sampleProduct)(HostCsr pattern, In left, In right, double* values);
  void (*transpose)(In a, Out out);
  void (*entrySites)(SiteKind kind, HostCsr cells, In columns, double* weights, double* targets,
                     double* bounds);
  void (*addEntryLikelihoods)(HostCsr cells, const double* logits, double* sums);
};

// A group of centred rows as 16-bit integers. An int32 holds one column of two rows, and these pairs lie in
// panels, as in TypedKernels. Each list has a value for each column, up to the end of the last panel.
struct IntegerGroup {
  Index rows;
  // Whether the cells are whole numbers, which are then only shifted by a whole number.
  bool isExact;
  std::int32_t* panels;
  // A centred cell is (its integer - remainder) * step. Only an exact group has remainders, and `sums` of its
  // integers less half their remainders.
  double *steps, *remainders, *sums;
};

// Offsets into a table of this many uniform numbers from (-1/2, 1/2), which is followed by its own copy.
constexpr Index kDitherLength = 1024;

struct IntegerKernels {
  // Whether they beat the products in float32.
  bool (*areFast)();
  Index panelWidth;
  // Fills the group's columns from `left`, a multiple of panelWidth, up to `right`. Row i takes its dither
  // from dithers[i]. False if they cannot be held as the group asks.
  bool (*pack)(HostRows x, Index left, Index right, ColumnShifts shifts, const float* const* dithers,
               const IntegerGroup& group);
  // As TypedKernels::addPanelScatter.
  void (*addScatter)(const IntegerGroup& group, Index top, Index left, Index blockSize,
                     HostView<double> scatter);
};

struct Kernels {
  const char* name;
  TypedKernels<double> float64;
  TypedKernels<float> float32;
  EigenKernels eigen;
  SparseKernels sparse;
  IntegerKernels integers;
  // As Backend::columnSums, about `origin`.
  void (*columnSums)(HostRows x, const double* origin, const double* factor, HostView<double> sums);
  // As Backend::solveTransposed, for a few rows.
  void (*substitute)(HostView<const double> r, HostView<double> b);
  void (*solveColumns)(HostView<double> systems, double ridge, HostView<double> sides, void* laneScratch);
};

// The widest set that this CPU runs, capped by the environment variable PCA_NATIVE_SIMD.
const Kernels& kernels();

template <class T>
const TypedKernels<T>& kernelsFor() {
  if constexpr (std::is_same_v<T, double>) {
    return kernels().float64;
  } else {
    return kernels().float32;
  }
}

}  // namespace pca
