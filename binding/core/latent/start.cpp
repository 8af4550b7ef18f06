#include "core/latent/start.h"

#include "core/latent/column_draw.h"

namespace pca {

StartingPoint startingPoint(const Context& context, const LatentOptions& options, CellTiles& table) {
  const Index d = table.cols();
  Relations relations;
  CellLimits limits;
  WildCell wildest;
  if (table.areReal()) {
    // With more columns than components, the noise cannot vanish.
    if (options.choosesComponents && options.mostAddedComponents(d) >= d - 1)
      relations = Relations::of(table.sample());
    limits = CellLimits::of(table.sample(), table.moments());
    wildest = table.clip(limits);
  }
  const Index most = options.mostComponents(d - relations.count());
  const Index k =
      options.choosesComponents ? std::clamp<Index>(table.rows() / options.copies - 1, 1, most) : most;
  StartingPoint start = modelOf(options.likelihood).start(context, options, table, k, relations.mask(d));
  start.parameters.limits = std::move(limits);
  start.parameters.relations = std::move(relations);
  start.wildest = wildest;
  if (context.zeros == Zeros::drawn) start.parameters.drawPeriods = drawPeriods(table.counts({}));
  return start;
}

}  // namespace pca
