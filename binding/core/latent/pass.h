// What a pass over the rows adds up.
#pragma once

#include "core/latent/cell_tiles.h"
#include "core/latent/inference.h"
#include "core/latent/sufficient_statistics.h"

namespace pca {

// Refuses a fit that holds `heldBytes` of data and moments if it cannot also hold its k^2-sized matrices. A
// posterior for the weights takes several more of those, which a task that only makes passes gives no
// likelihood for.
void requireLatentMemory(const Context& context, Index k, Index d, double heldBytes,
                         std::optional<Likelihood> likelihood);

// Collects one pass, which may come as several tables' worth of tiles.
class PassAccumulator {
 public:
  // The bound errs by about the square of this.
  static constexpr double kSettledTolerance = 1e-4;
  // Below the noise of a draw of the zeros.
  static constexpr double kDrawnTolerance = 0.01;
  // For the pass that assesses a finished model. A posterior for the weights is less certain than even the
  // looser of these.
  static double finalTolerance(const Parameters& parameters) {
    return !parameters.drawPeriods.empty() ? kDrawnTolerance : parameters.hasCovariances() ? 1e-3 : 1e-6;
  }

  PassAccumulator(const Context& context, Index k, Index d);

  // step(lane, inference, tile, cells, partial) must take the tile's E-step and add its statistics.
  template <class T, class Step>
  void add(const CellTiles& table, Step step) {
    table.sweep(openRuns(table), [&](Backend& lane, int index) {
      return [&, index, inference = TileInference<T>(context_, lane, k_, d_, table.rowsOf(0))](
                 Index tile, const TileCells& cells) mutable {
        step(lane, inference, tile, cells, partials_[index]);
      };
    });
  }

  // One E-step from the prior.
  template <class T>
  void addOneStep(const CellTiles& table, const PackedModel<T>& model) {
    add<T>(table, [&](Backend&, TileInference<T>& inference, Index, const TileCells& cells,
                      PartialStatistics& partial) {
      const auto moments = inference.prior(cells.rows);
      inference.setSites(cells, moments, model);
      inference.infer(model, moments);
      inference.evaluate(cells, model, moments);
      inference.addStatistics(moments, partial);
    });
  }

  // For rows that are not kept: each one's posterior is iterated from the prior until it converges.
  template <class T>
  void addConverged(const CellTiles& table, const PackedModel<T>& model,
                    double tolerance = kSettledTolerance) {
    add<T>(table, [&](Backend&, TileInference<T>& inference, Index, const TileCells& cells,
                      PartialStatistics& partial) {
      inference.addStatistics(inference.converge(cells, model, tolerance), partial);
    });
  }

  // Takes the likelihoods too. converge(lane, inference, tile, cells) gives a tile's evaluated moments.
  template <class T, class Converge>
  void addAssessedBy(const CellTiles& table, const PackedModel<T>& model, Converge converge) {
    openRuns(table);
    for (PartialStatistics& partial : partials_) {
      if (!partial.likelihoods.address)
        partial.likelihoods = zeros<double>(context_.backend, k_, table.tileRows());
    }
    add<T>(table, [&](Backend& lane, TileInference<T>& inference, Index tile, const TileCells& cells,
                      PartialStatistics& partial) {
      const auto moments = converge(lane, inference, tile, cells);
      inference.addStatistics(moments, partial);
      if (!model.likelihood.traits.hasRealCells)
        inference.addNestedLikelihoods(cells, model, moments, partial.likelihoods);
    });
  }

  template <class T>
  void addAssessed(const CellTiles& table, const PackedModel<T>& model, double tolerance) {
    addAssessedBy(table, model, [&](Backend&, TileInference<T>& inference, Index, const TileCells& cells) {
      return inference.converge(cells, model, tolerance);
    });
  }

  // Needs at least one tile added.
  SufficientStatistics finish(ColumnCounts counts);

 private:
  // Makes partial statistics for each run of the table's tiles, and returns their number.
  int openRuns(const CellTiles& table);

  const Context context_;
  const Index k_, d_;
  const int mostLanes_;
  std::vector<PartialStatistics> partials_;
};

}  // namespace pca
