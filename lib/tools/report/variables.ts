// How the columns bear on the components: the numbers behind the report's tables and --loadings.
import type { AnyEstimator } from "../../internal";
import { defaultColumnName } from "../io/table/table";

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
  const { shares, spreads } = model.family.facts(model);
  const { data, rows, cols } = model.components;
  for (let index = 0; index < Math.min(most, rows); index++) {
    const loadings = Float64Array.from(data.subarray(index * cols, (index + 1) * cols));
    const squares = loadings.reduce((sum, loading) => sum + loading ** 2, 0);
    yield {
      loadings,
      // A component that explains nothing only completes the basis.
      contributions: loadings.map((loading) => (shares[index] === 0 ? Number.NaN : loading ** 2 / squares)),
      correlations: spreads?.columns.map((spread, column) =>
        spread > 0
          ? Math.max(-1, Math.min(1, (loadings[column] * spreads.components[index]) / spread))
          : Number.NaN,
      ),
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
