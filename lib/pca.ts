import { commonRules, type EstimatorOptions, type Resolved } from "./common-options";
import { checkComponentsFitColumns, checkComponentsFitRows } from "./component-count";
import { internalsOf } from "./estimator";
import { finiteMatrix, finiteVector, requireLength } from "./given-arrays";
import {
  LinearEstimator,
  type LinearRecipe,
  NO_RESUME_STATE,
  notResumable,
  planLinearRead,
} from "./linear-estimator";
import type { Matrix, MatrixLike, Row } from "./matrix";
import { Model } from "./model";
import { type LoadOptions, loadOneOf, type ModelFile } from "./model-file/load";
import {
  flag,
  integer,
  invalidOption,
  isCount,
  oneOf,
  optional,
  parseOptions,
  type Rules,
  rule,
  withDefault,
} from "./options";

export interface PCAOptions extends EstimatorOptions {
  /** A count, or a share of the variance in (0, 1) to exceed. Defaults to min(rows, columns). */
  nComponents?: number;
  /** Scales each score to unit variance. */
  whiten?: boolean;
  center?: boolean;
  /** Divides each column by its standard deviation. */
  scale?: boolean;
  /** All but `"randomized"` are exact. */
  solver?: "auto" | "covariance" | "gram" | "svd" | "randomized";
  /** For the randomized solver. */
  seed?: number;
}

/** A PCA fitted elsewhere. */
export interface PCAArrays extends EstimatorOptions {
  /** k × d. */
  components: MatrixLike;
  mean: Row;
  explainedVariance: Row;
  /** What each column is divided by after centring. */
  scale?: Row;
  whiten?: boolean;
}

type Options = Resolved<PCAOptions, "threads" | "featureNames" | "nComponents">;

const isFraction = (value: unknown): boolean => typeof value === "number" && value > 0 && value < 1;

const rules: Rules<Options> = {
  ...commonRules,
  nComponents: optional(
    rule(
      "an integer of at least 1 or a fraction between 0 and 1",
      (value) => isCount(value) || isFraction(value),
    ),
  ),
  whiten: withDefault(false, flag),
  center: withDefault(true, flag),
  scale: withDefault(false, flag),
  solver: withDefault("auto", oneOf("auto", "covariance", "gram", "svd", "randomized")),
  seed: withDefault(0, integer),
};

const arrayRules = {
  ...commonRules,
  components: finiteMatrix,
  mean: finiteVector,
  explainedVariance: finiteVector,
  scale: optional(finiteVector),
  whiten: rules.whiten,
};

/** Past this width, staying resumable after a wide `fit` would mean keeping a copy of a large matrix. */
const MOST_RESUMABLE_COLS = 4096;

function recipeFor(options: Options): LinearRecipe {
  const { center, scale, solver, seed } = options;
  const fraction = isFraction(options.nComponents) ? options.nComponents : undefined;
  const nComponents = fraction ? undefined : options.nComponents;
  const solverResumes = solver !== "gram" && solver !== "randomized";
  return {
    kind: "pca",
    options,
    leastRows: Math.max(nComponents ?? 0, 2),
    mergeTerms: { center, scale },
    plan({ cols, rows = Infinity, reopens, partial }) {
      checkComponentsFitColumns(nComponents, cols);
      const isVeryWide = solver === "auto" && !partial && cols > MOST_RESUMABLE_COLS && rows < cols;
      const resumable = solverResumes && !isVeryWide;
      const canRevisit = reopens && !partial;
      return {
        settings: { task: "pca", nComponents, fraction, center, scale, solver, seed, resumable, canRevisit },
        flopsPerRow: cols * Math.min(cols, rows),
      };
    },
    checkRows: (rows) => checkComponentsFitRows(nComponents, rows),
    planRead: (read, k, d) => planLinearRead(read, k, d, options.whiten),
    checkResumable(model) {
      if (!solverResumes)
        throw notResumable(`the ${solver} solver keeps no scatter matrix. Use solver: "auto".`);
      if (!model || model.has("resume.scatter") || model.has("resume.root")) return;
      throw notResumable(
        model.has("resume.meanOrigin")
          ? `fit keeps no state for wide data of over ${MOST_RESUMABLE_COLS} columns. Use partialFit from the start.`
          : NO_RESUME_STATE,
      );
    },
  };
}

const asRow = (data: Float64Array): Matrix<Float64Array> => ({ data, rows: 1, cols: data.length });

/** Exact principal component analysis, of a matrix, a stream, or shards that are merged. */
export class PCA extends LinearEstimator {
  readonly kind = "pca";

  constructor(options?: PCAOptions) {
    super(recipeFor(parseOptions("PCA", rules, options)));
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<PCA> {
    return loadOneOf({ pca: PCA }, file, options);
  }

  /** What each column is divided by; `undefined` without the `scale` option. */
  get scale(): Float64Array | undefined {
    const model = this.fitted();
    return model.has("scale") ? model.attribute("scale").data : undefined;
  }

  /** A model that only transforms, from arrays fitted elsewhere. */
  static from(arrays: PCAArrays): PCA {
    const { components, mean, explainedVariance, scale, ...options } = parseOptions<{
      [Name in keyof typeof arrayRules]: ReturnType<(typeof arrayRules)[Name]>;
    }>("PCA.from", arrayRules, arrays);
    const { rows: k, cols: d } = components;
    const because = `components is ${k} × ${d}`;
    requireLength("mean", mean, d, because);
    requireLength("explainedVariance", explainedVariance, k, because);
    if (scale) requireLength("scale", scale, d, because);
    if (explainedVariance.some((value) => value < 0))
      throw invalidOption("explainedVariance", "at least 0", explainedVariance);
    if (scale?.some((value) => value <= 0)) throw invalidOption("scale", "above 0", scale);
    if (options.featureNames && options.featureNames.length !== d) {
      throw invalidOption("featureNames", `${d} names, as ${because}`, options.featureNames);
    }

    // Without the data, rounding noise can be judged only against the largest component.
    const noise = explainedVariance.reduce((a, b) => Math.max(a, b)) * (8 * Number.EPSILON) ** 2;
    const whiteningFactors = explainedVariance.map((value) => (value > noise ? 1 / Math.sqrt(value) : 0));
    const estimator = new PCA({ ...options, nComponents: k, scale: scale !== undefined });
    internalsOf(estimator).timeline.replace(
      Model.fromTensors({
        components,
        mean: asRow(mean),
        explainedVariance: asRow(explainedVariance),
        whiteningFactors: asRow(whiteningFactors),
        ...(scale && { scale: asRow(scale) }),
      }),
    );
    return estimator;
  }
}
