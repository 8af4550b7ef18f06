// How the columns bear on the components: the numbers behind the report's tables and --loadings.

import type { AnyEstimator } from "../../internal";
import { defaultColumnName } from "../io/table/table";
import { factsOf } from "./facts";

/** Each array has an entry for each column, which is NaN where the quantity does not exist. */
export interface ComponentColumns {
  loadings: Float64Array;
  /** Shares of the component's squared loadings. */
  contributions: Float64Array;
  correlations?: Float64Array;
}

export function columnNames(model: AnyEstimator): readonly string[] {
  return (
    model.featureNames ?? Array.from({ length: model.nFeaturesIn }, (_, column) => defaultColumnName(column))
  );
}

/** One component at a time, since all of a wide model's would take several times its memory. */
export function* componentColumns(
  model: AnyEstimator,
  most = model.nComponents,
): Generator<ComponentColumns> {
  const rows = model.nComponents;
  const request = {
    task: "columnsOfComponent",
    correlations: factsOf(model).hasCorrelations,
    columnNoise: model.kind === "probabilistic" && model.options.noise === "column",
  } as const;
  for (let component = 0; component < Math.min(most, rows); component++) {
    using columns = model.derived({ ...request, component });
    yield {
      loadings: columns.attribute("loadings").data,
      contributions: columns.attribute("contributions").data,
      correlations: request.correlations ? columns.attribute("correlations").data : undefined,
    };
  }
}

/** The places of the `most` largest values, largest first, leaving out NaN. */
export function largest(values: Float64Array, most: number): number[] {
  return [...values.keys()]
    .filter((index) => !Number.isNaN(values[index]))
    .sort((a, b) => values[b] - values[a])
    .slice(0, most);
}
