// The E-step of variational EM on one tile of rows, as matrix products. The likelihood turns each cell into a
// Gaussian site, and the sites give each row's posterior.
//
// A tile's `moments` hold one column for each row: its packed E[(z, 1)(z, 1)'].
#pragma once

#include "backend/formulas.h"
#include "core/latent/entry_sites.h"
#include "core/latent/tile_cells.h"

namespace pca {

// How many sites a row has room for. Those of entries take about as much as the entries do, and are not
// counted.
inline Index denseSites(const Context& context, Index d) { return context.worksByEntries() ? 0 : d; }

inline Index latentTileRows(const Context& context, Index k, Index d) {
  return context.backend.tileRows(8 * (2 * denseSites(context, d) + 2 * packedSize(k + 1)));
}

// One run of tiles' share of a pass's additive statistics.
struct PartialStatistics {
  PartialStatistics(const Context& context, Index k, Index d, Index tileRows)
      : curvature(zerosByColumn(context, packedSize(k + 1), d)),
        targets(zerosByColumn(context, k + 1, d)),
        moments(zeros<double>(context.backend, packedSize(k + 1), 1)),
        bounds(zeros<double>(context.backend, 1, tileRows)) {}

  // Each column's packed normal equations, and their right-hand side. By entries, both are transposed.
  DeviceMatrix curvature, targets;
  DeviceMatrix moments;
  DeviceMatrix bounds;
  // Only once rows are assessed.
  DeviceMatrix likelihoods;

 private:
  static DeviceMatrix zerosByColumn(const Context& context, Index rows, Index d) {
    return context.worksByEntries() ? zeros<double>(context.backend, d, rows)
                                    : zeros<double>(context.backend, rows, d);
  }
};

enum class Settling {
  // A row stops at the tolerance, so that its result does not depend on its neighbours.
  eachAlone,
  // All rows go on until the slowest stops, which leaves most of them far nearer than the tolerance.
  together,
};

// One lane's scratch space, and the steps on it.
template <class T>
class TileInference {
 public:
  using Moments = DeviceView<T>;

  TileInference(const Context& context, Backend& lane, Index k, Index d, Index tileRows);

  // The moments of the prior, valid until the next call.
  Moments prior(Index rows);
  // Sets each cell's site from these moments, which may have another k than this object.
  void setSites(const TileCells& cells, Moments moments, const SiteForms<T>& forms);
  // The best posterior for the current sites.
  void infer(const PackedModel<T>& model, Moments moments);
  // After infer(), completes each row's bound, and leaves the sites from which statistics are taken.
  void evaluate(const TileCells& cells, const PackedModel<T>& model, Moments moments);
  // Alternates setSites() and infer() from `moments`, which it uses up, until each row's moments change by
  // less than `tolerance` of their size, and evaluates them. The result is valid until the next call.
  Moments converge(const TileCells& cells, const PackedModel<T>& model, Moments moments, double tolerance,
                   Settling settling = Settling::eachAlone);
  // The same from the prior.
  Moments converge(const TileCells& cells, const PackedModel<T>& model, double tolerance);

  void addStatistics(Moments moments, PartialStatistics& partial);
  // Row i of `sums` gains each row's log-likelihood under the bias and the first i + 1 components.
  void addNestedLikelihoods(const TileCells& cells, const PackedModel<T>& model, Moments moments,
                            DeviceView<double> sums);
  // Each cell's E[eta], given E[(z, 1)]. Valid until the next step, as is the next.
  DeviceView<T> predictors(const SiteForms<T>& forms, DeviceView<const T> means);
  // Each cell's expected value: in standard units, or its probability.
  DeviceView<T> predictions(const PackedModel<T>& model, Moments moments);
  DeviceView<double> bounds(Index rows) const { return bounds_.colRange(0, rows); }

  // E[(z, 1)].
  Moments means(Moments moments) const { return moments.rowRange(moments.rows - (k_ + 1), k_ + 1); }

 private:
  static constexpr bool kIsDouble = std::is_same_v<T, double>;

  // The two sums over a row's sites from which its posterior follows, and the same over each column's.
  void sumOverRows(const PackedModel<T>& model, Moments moments, DeviceView<T> rhs);
  void addOverColumns(Moments moments, PartialStatistics& partial);
  // c = a * op(the sites' weights), or with `adds` c += that.
  void timesWeights(Transpose tb, DeviceView<const T> a, bool adds, DeviceView<T> c, Index rows);
  // Sums across tiles are in double. product(adds, c) is as the above.
  template <class Product>
  void addInDouble(DeviceView<double> total, Product product);
  void addProduct(Transpose tb, DeviceView<const T> a, DeviceView<const T> b, DeviceView<double> total);
  Moments scratch(DeviceArray<T>& array, Index rows);

  const Context& context_;
  Backend& lane_;
  TypedAlgebra<T>& ops_;
  LatentKernels<T>& kernels_;
  const Index k_;
  // Whether the current sites' weights are all 0 or 1.
  bool isMasked_ = false;
  // Only where the work goes by entries, which is in double. Then there are no dense sites.
  std::optional<EntrySites> entrySites_;
  DeviceArray<T> weights_, targets_, rhs_, ones_, priorColumn_;
  DeviceMatrix bounds_, divergences_;
  DeviceArray<T> prior_, image_, lastImage_, lastResidual_;
};

}  // namespace pca
