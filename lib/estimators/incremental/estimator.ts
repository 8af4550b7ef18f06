import { commonRules, type EstimatorOptions, type Resolved } from "../../input/common-options";
import { count, estimatorOptions, oneOf, optional, type Rules, withDefault } from "../../input/option-rules";
import type { LoadOptions, ModelFile } from "../../model-file/load";
import { checkComponentsFitColumns, componentLimits } from "../component-count";
import { dominantColumnWarning } from "../dominant-column";
import { loadEstimator } from "../estimator";
import type { Configuration, ModelFamily } from "../family";
import { type LinearOptions, linearConfiguration, linearRules } from "../linear/common";
import { LinearEstimator } from "../linear/estimator";

export interface IncrementalPCAOptions extends EstimatorOptions, LinearOptions {
  /** Defaults to min(rows seen, columns). */
  nComponents?: number;
  /** Rows in each batch of `fit`. Defaults to five times the columns. */
  batchSize?: number;
  /** `"svd"` forces QR and the SVD for every batch. */
  solver?: "auto" | "svd";
}

type Options = Resolved<
  IncrementalPCAOptions,
  "threads" | "featureNames" | "nComponents" | "batchSize" | "halfLife" | "rotation"
>;

const rules: Rules<Options> = {
  ...commonRules,
  nComponents: optional(count),
  batchSize: optional(count),
  ...linearRules,
  solver: withDefault("auto", oneOf("auto", "svd")),
};

const parse = estimatorOptions("IncrementalPCA", rules);

function configure(given: unknown): Configuration {
  const options = parse(given);
  const { nComponents, solver, halfLife = null } = options;
  return {
    kind: "incremental",
    options,
    ...componentLimits(nComponents),
    ...linearConfiguration(options),
    needsAllComponents: nComponents === undefined,
    mergeTerms: { nComponents },
    sharding: { method: "onePass", stateBytes: (cols) => 8 * (nComponents ?? cols) * cols },
    warningFor: (update) => dominantColumnWarning(update, "standardise the columns, or use a scaled PCA"),
    plan({ cols, partial }) {
      checkComponentsFitColumns(nComponents, cols);
      const batchSize = partial ? null : (options.batchSize ?? 5 * cols);
      return { task: "incremental", nComponents: nComponents ?? null, batchSize, halfLife, solver };
    },
  };
}

/** PCA in batches, in memory that does not grow with the rows. Equal to scikit-learn's for the same batches. */
export class IncrementalPCA extends LinearEstimator<IncrementalPCAOptions> {
  readonly kind = "incremental";

  constructor(options?: IncrementalPCAOptions) {
    super(incrementalFamily, options);
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<IncrementalPCA> {
    return loadEstimator([incrementalFamily], file, options);
  }
}

export const incrementalFamily: ModelFamily<IncrementalPCA> = {
  kind: "incremental",
  name: "IncrementalPCA",
  allowsMissing: false,
  configure,
  create: (options) => new IncrementalPCA(options),
};
