// A model from arrays that were fitted elsewhere.
import { Call } from "../../engine/call";
import { derive } from "../../engine/job";
import type { Model } from "../../engine/model";
import { commonRules, type EstimatorOptions } from "../../input/common-options";
import { asRow, finiteMatrix, finiteVector, requireLength } from "../../input/given-arrays";
import type { MatrixLike, Row } from "../../input/matrix";
import { invalidOption, optional, parseOptions } from "../../input/option-rules";
import { addon, unwrap } from "../../native/addon";
import { pcaRules } from "./configuration";

/** A PCA fitted elsewhere. */
export interface PCAArrays extends EstimatorOptions {
  /** k × d. */
  components: MatrixLike;
  /** May be left out with `center: false`. */
  mean?: Row;
  /** `false` for a fit that did not subtract the means, such as a truncated SVD. */
  center?: boolean;
  explainedVariance: Row;
  /** What each column is divided by after centring. */
  scale?: Row;
  whiten?: boolean;
  normalize?: boolean;
}

const arrayRules = {
  ...commonRules,
  components: finiteMatrix,
  mean: optional(finiteVector),
  center: pcaRules.center,
  explainedVariance: finiteVector,
  scale: optional(finiteVector),
  whiten: pcaRules.whiten,
  normalize: pcaRules.normalize,
};

export function importArrays(arrays: unknown): [options: object, model: Model] {
  const {
    components,
    mean: givenMean,
    explainedVariance,
    scale,
    ...options
  } = parseOptions("PCA.from", arrayRules, arrays);
  const { rows: k, cols: d } = components;
  const because = `components is ${k} × ${d}`;
  const mean = options.center ? finiteVector(givenMean, "mean") : (givenMean ?? new Float64Array(d));
  if (!options.center && mean.some((value) => value !== 0))
    throw invalidOption("mean", "all zeros, or left out, with center: false", mean);
  requireLength("mean", mean, d, because);
  requireLength("explainedVariance", explainedVariance, k, because);
  if (scale) requireLength("scale", scale, d, because);
  if (explainedVariance.some((value) => value < 0))
    throw invalidOption("explainedVariance", "at least 0", explainedVariance);
  if (scale?.some((value) => value <= 0)) throw invalidOption("scale", "above 0", scale);
  if (options.featureNames && options.featureNames.length !== d) {
    throw invalidOption("featureNames", `${d} names, as ${because}`, options.featureNames);
  }

  const tensors = {
    components,
    mean: asRow(mean),
    explainedVariance: asRow(explainedVariance),
    ...(scale && { scale: asRow(scale) }),
  };
  const [native, call] = [new (addon().Model)(), new Call(true)];
  try {
    for (const [name, { data, rows, cols }] of Object.entries(tensors))
      unwrap(native.append(name, rows, cols, data));
    const model = call.runSync(derive(call, options, { task: "import" }, [{ native, cols: d }]));
    return [{ ...options, nComponents: k, scale: scale !== undefined }, model];
  } finally {
    native.release();
  }
}
