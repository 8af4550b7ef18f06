// The E-step of variational EM on one tile of rows, as matrix products. The likelihood turns each cell into a
// Gaussian site, and the sites give each row's posterior.
//
// A tile's `moments` hold one column for each row: its packed E[(z, 1)(z, 1)'].
#pragma once

#include "core/latent/sites/dense_sites.h"

namespace pca {

// How many sites a row has room for. Those of entries take about as much as the entries do, and are not
// counted.
inline Index denseSites(const Context& context, Index d) {
  return context.worksByEntries() && context.zeros != Zeros::drawn ? 0 : d;
}

inline Index latentTileRows(const Context& context, Index k, Index d) {
  if (context.zeros == Zeros::drawn) return kDrawnTileRows;
  return context.backend.tileRows(8 * (2 * denseSites(context, d) + 2 * packedSize(k + 1)));
}

enum class Settling {
  // A row stops at the tolerance, so that its result does not depend on its neighbours.
  eachAlone,
  // All rows go on until the slowest stops, which leaves most of them far nearer than the tolerance.
  together,
  // Under local sites: a row stops at its first step that raises the bound.
  afterOneMove,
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
  // Iterates each row's posterior from `moments`, which it uses up, until it changes by less than `tolerance`
  // of its size, and evaluates it. The result is valid until the next call.
  Moments converge(const TileCells& cells, const PackedModel<T>& model, Moments moments, double tolerance,
                   Settling settling = Settling::eachAlone);
  // The same from the prior.
  Moments converge(const TileCells& cells, const PackedModel<T>& model, double tolerance);
  // The same for local sites, from natural parameters of the shape of moments, which it updates. Zeros stand
  // for N(0, I).
  Moments ascend(const TileCells& cells, const PackedModel<T>& model, Moments natural, double tolerance,
                 Settling settling, bool mayBeFar = false);

  void addStatistics(Moments moments, PartialStatistics& partial);
  // Row i of `sums` gains each row's log-likelihood under the bias and the first i + 1 components.
  void addNestedLikelihoods(const TileCells& cells, const PackedModel<T>& model, Moments moments,
                            DeviceView<double> sums);
  // Where every cell is visited: each one's E[eta], given E[(z, 1)]. Valid until the next step, as is the
  // next.
  DeviceView<T> predictors(const SiteForms<T>& forms, DeviceView<const T> means);
  // Each cell's expected value: in standard units, or its probability.
  DeviceView<T> predictions(const PackedModel<T>& model, Moments moments);
  DeviceView<double> bounds(Index rows) const { return bounds_.colRange(0, rows); }

  // E[(z, 1)].
  Moments means(Moments moments) const { return moments.rowRange(moments.rows - (k_ + 1), k_ + 1); }

 private:
  static constexpr bool kIsDouble = std::is_same_v<T, double>;

  // The natural parameters of the best posterior for the current sites.
  void findNatural(const PackedModel<T>& model, Moments natural);
  void sumOverRows(const PackedModel<T>& model, Moments moments);
  DenseSites<T>& dense() const { return static_cast<DenseSites<T>&>(*sites_); }
  Moments scratch(DeviceArray<T>& array, Index rows);

  const Context& context_;
  Backend& lane_;
  TypedAlgebra<T>& ops_;
  LatentKernels<T>& kernels_;
  const Index k_;
  DeviceArray<T> rhs_, ones_, priorColumn_;
  std::unique_ptr<SiteSums<T>> sites_;
  DeviceMatrix bounds_, divergences_;
  DeviceArray<T> prior_, image_, lastImage_, lastResidual_, natural_;
};

}  // namespace pca
