import { commonRules, type EstimatorOptions, type Resolved } from "../../input/common-options";
import { count, oneOf, optional, parseOptions, type Rules, withDefault } from "../../input/option-rules";
import type { LoadOptions, ModelFile } from "../../model-file/load";
import type { LinearMethod } from "../../native/tasks";
import { checkComponentsFitColumns, componentLimits } from "../component-count";
import { loadEstimator } from "../estimator";
import { type Configuration, type ModelFamily, numericFlag } from "../family";
import {
  FINITE_CELLS,
  fittedTensors,
  krylovFlopsPerRow,
  LINEAR_ATTRIBUTES,
  LINEAR_FLAGS,
  LINEAR_TENSORS,
  type LinearOptions,
  linearConfiguration,
  linearRules,
  momentTensors,
  NO_RESUME_STATE,
  RUNNING_MEAN,
} from "../linear/common";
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
  "threads" | "featureNames" | "nComponents" | "batchSize" | "halfLife"
>;

const rules: Rules<Options> = {
  ...commonRules,
  nComponents: optional(count),
  batchSize: optional(count),
  ...linearRules,
  solver: withDefault("auto", oneOf("auto", "svd")),
};

const RESUME = [...RUNNING_MEAN, "resume.signs"];

function configure(given: unknown): Configuration<LinearMethod> {
  const options = parseOptions("IncrementalPCA", rules, given);
  const { nComponents, solver, halfLife = null } = options;
  const fitted = fittedTensors(options);
  return {
    kind: "incremental",
    options,
    ...componentLimits(nComponents),
    ...linearConfiguration(options),
    tensors: { ...LINEAR_TENSORS, "resume.signs": [["rank"], "sign"] },
    stages: [
      { tensors: [...fitted, ...RESUME], isFitted: true },
      { tensors: fitted, isFitted: true, notResumable: NO_RESUME_STATE },
      { tensors: [...momentTensors(options), "components", "singularValues", ...RESUME], isFitted: false },
    ],
    findBadAxis: ({ k, rank }) => (rank > k ? `a rank of ${rank}` : undefined),
    needsAllComponents: nComponents === undefined,
    mergeTerms: { nComponents },
    sharding: { method: "onePass" },
    plan({ cols, firstRows = cols, sparse, partial }) {
      checkComponentsFitColumns(nComponents, cols);
      const batchSize = partial ? null : (options.batchSize ?? 5 * cols);
      const [k, batchRows] = [nComponents ?? cols, batchSize ?? firstRows];
      return {
        spec: { task: "incremental", nComponents: nComponents ?? null, batchSize, halfLife, solver },
        flopsPerRow: Math.min(
          2 * cols * Math.min(cols, k + batchRows),
          sparse ? krylovFlopsPerRow(k, sparse.entriesPerRow + (k * cols) / batchRows) : Infinity,
        ),
        batchRows,
        modelCells: 2 * k * cols,
        slicePerItem: partial,
        shortestTail: nComponents,
      };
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

export const incrementalFamily: ModelFamily<IncrementalPCA, LinearMethod> = {
  kind: "incremental",
  name: "IncrementalPCA",
  cells: FINITE_CELLS,
  passes: "one",
  flags: [
    numericFlag("-k, --n-components <n>", "how many components (default: all)"),
    ...LINEAR_FLAGS,
    { usage: "--solver <name>", description: "auto or svd" },
    numericFlag("--batch-size <rows>", "rows in each update, by default 5 for each column"),
  ],
  attributes: LINEAR_ATTRIBUTES,
  configure,
  create: (options) => new IncrementalPCA(options),
  facts: (model) => ({
    ...model.spectrumFacts(),
    caveat:
      model.nComponents < model.nFeaturesIn
        ? "Like the components, they are approximate after several batches."
        : undefined,
    unscaled: { variance: model.variance, flags: "--model pca --scale" },
  }),
};
