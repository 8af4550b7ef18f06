import { commonRules, type EstimatorOptions, type Resolved } from "./common-options";
import { checkComponentsFitColumns, checkComponentsFitRows } from "./component-count";
import {
  LinearEstimator,
  type LinearRecipe,
  NO_RESUME_STATE,
  notResumable,
  planLinearRead,
} from "./linear-estimator";
import { type LoadOptions, loadOneOf, type ModelFile } from "./model-file/load";
import { count, flag, oneOf, optional, parseOptions, type Rules, withDefault } from "./options";

export interface IncrementalPCAOptions extends EstimatorOptions {
  /** Defaults to min(rows seen, columns). */
  nComponents?: number;
  /** Rows in each batch of `fit`. Defaults to five times the columns. */
  batchSize?: number;
  /** Scales each score to unit variance. */
  whiten?: boolean;
  /** `"svd"` forces QR and the SVD for every batch. */
  solver?: "auto" | "svd";
}

type Options = Resolved<IncrementalPCAOptions, "threads" | "featureNames" | "nComponents" | "batchSize">;

const rules: Rules<Options> = {
  ...commonRules,
  nComponents: optional(count),
  batchSize: optional(count),
  whiten: withDefault(false, flag),
  solver: withDefault("auto", oneOf("auto", "svd")),
};

function recipeFor(options: Options): LinearRecipe {
  const { nComponents, solver } = options;
  return {
    kind: "incremental",
    options,
    leastRows: Math.max(nComponents ?? 0, 2),
    mergeTerms: { nComponents },
    plan({ cols, rows, partial }) {
      checkComponentsFitColumns(nComponents, cols);
      const batchSize = partial ? undefined : (options.batchSize ?? 5 * cols);
      const stackRows = (nComponents ?? cols) + (batchSize ?? rows ?? cols);
      return {
        settings: { task: "incremental", nComponents, batchSize, solver },
        flopsPerRow: 2 * cols * Math.min(cols, stackRows),
        slicePerItem: partial,
        shortestTail: nComponents,
      };
    },
    checkRows: (rows) => checkComponentsFitRows(nComponents, rows),
    planRead: (read, k, d) => planLinearRead(read, k, d, options.whiten),
    checkResumable(model) {
      if (model && !model.has("resume.signs")) throw notResumable(NO_RESUME_STATE);
    },
  };
}

/** PCA in batches, in memory that does not grow with the rows. Equal to scikit-learn's for the same batches. */
export class IncrementalPCA extends LinearEstimator {
  readonly kind = "incremental";

  constructor(options?: IncrementalPCAOptions) {
    super(recipeFor(parseOptions("IncrementalPCA", rules, options)));
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<IncrementalPCA> {
    return loadOneOf({ incremental: IncrementalPCA }, file, options);
  }
}
