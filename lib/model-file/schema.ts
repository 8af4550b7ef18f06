// Which tensors a model may hold, and how they must agree with each other and with the options.
import { show } from "../errors";
import type { EstimatorRecipe, Kind } from "../estimator";
import { totalsLength } from "../logistic-recipe";
import type { Model } from "../model";
import { badFile, type TensorEntry } from "./header";

type Values = "finite" | "nonNegative" | "positive" | "variance" | "count" | "flag" | "sign";

const VALUES: Record<Values, (value: number) => boolean> = {
  finite: Number.isFinite,
  nonNegative: (value) => value >= 0 && value < Infinity,
  positive: (value) => value > 0 && value < Infinity,
  // The square of a finite spread may overflow.
  variance: (value) => value >= 0,
  count: (value) => Number.isSafeInteger(value) && value >= 1,
  flag: (value) => value === 0 || value === 1,
  sign: (value) => Math.abs(value) === 1,
};

/** Axes of the same name have the same length. */
const TENSORS: Record<string, [axes: string[], values: Values]> = {
  components: [["k", "d"], "finite"],
  nSamplesSeen: [[], "count"],
  mean: [["d"], "finite"],
  scale: [["d"], "positive"],
  variance: [["d"], "variance"],
  deviationNorms: [["d"], "nonNegative"],
  explainedVariance: [["k"], "variance"],
  explainedVarianceRatio: [["k"], "nonNegative"],
  singularValues: [["k"], "nonNegative"],
  whiteningFactors: [["k"], "nonNegative"],
  noiseVariance: [[], "variance"],
  "resume.meanOrigin": [["d"], "finite"],
  "resume.meanOffset": [["d"], "finite"],
  "resume.signs": [["rank"], "sign"],
  "resume.scatter": [["d", "d"], "finite"],
  "resume.root": [["rootRows", "d"], "finite"],
  bias: [["d"], "finite"],
  lowerBounds: [["nIter"], "finite"],
  converged: [[], "flag"],
  explainedDevianceRatio: [["k"], "finite"],
  "resume.totals": [["totals"], "finite"],
  "resume.firstRows": [["firstRows", "d"], "finite"],
  "init.W": [["d", "k"], "finite"],
  "init.b": [["d"], "finite"],
};

const MOMENTS = ["nSamplesSeen", "deviationNorms"];
const PROJECTION = ["components", "mean", "explainedVariance", "whiteningFactors"];
const FITTED = [
  ...MOMENTS,
  ...PROJECTION,
  "variance",
  "explainedVarianceRatio",
  "singularValues",
  "noiseVariance",
];
const RESUME_MEAN = ["resume.meanOrigin", "resume.meanOffset"];
const LOGISTIC = ["components", "bias", "nSamplesSeen", "lowerBounds", "converged", "explainedDevianceRatio"];

/** The tensors that a model must have, given some that it has. */
const EXPECTED: Record<Kind, (has: (name: string) => boolean, options: Options) => string[]> = {
  pca(has, { scale }) {
    const summary = ["resume.scatter", "resume.root"].find(has);
    const resume = summary ? [...RESUME_MEAN, summary] : RESUME_MEAN.some(has) ? RESUME_MEAN : [];
    if (!has("mean") && summary) return [...MOMENTS, ...resume];
    return [...(has("nSamplesSeen") ? [...FITTED, ...resume] : PROJECTION), ...(scale ? ["scale"] : [])];
  },
  incremental(has) {
    if (!has("resume.signs")) return FITTED;
    const basis = has("mean") ? FITTED : [...MOMENTS, "components", "singularValues"];
    return [...basis, ...RESUME_MEAN, "resume.signs"];
  },
  logistic(has) {
    const given = has("init.W") ? ["init.W", "init.b"] : [];
    const isTooYoung = !has("bias") && has("resume.firstRows");
    if (isTooYoung) return ["components", "nSamplesSeen", "resume.firstRows", ...given];
    return [...LOGISTIC, ...["resume.totals", "resume.firstRows"].filter(has), ...given];
  },
};

type Options = EstimatorRecipe["options"] & { nComponents?: number; scale?: boolean };

const inconsistent = (problem: string): Error => badFile(`${problem}. Save the model again.`);

/** A tensor's shape in a file, where vectors have one axis and scalars none. */
export function fileShape(name: string, { rows, cols }: Model["shapes"][string]): number[] {
  return [rows, cols].slice(2 - (TENSORS[name]?.[0].length ?? 2));
}

function checkNames({ kind, options }: EstimatorRecipe, names: string[]): void {
  const expected = EXPECTED[kind]((name) => names.includes(name), options);
  const missing = expected.find((name) => !names.includes(name));
  if (missing) throw inconsistent(`it lacks the tensor ${show(missing)}`);
  const extra = names.find((name) => !expected.includes(name));
  if (extra !== undefined) throw inconsistent(`its tensor ${show(extra)} does not belong in this model`);
}

function measureAxes(tensors: TensorEntry[]): Record<string, number> {
  const lengths: Record<string, number> = {};
  for (const { name, shape } of tensors) {
    const axes = TENSORS[name]?.[0];
    if (!axes) continue;
    for (const [index, axis] of axes.entries()) lengths[axis] ??= shape[index];
    if (axes.length !== shape.length || axes.some((axis, index) => lengths[axis] !== shape[index])) {
      throw inconsistent(
        `its tensor ${show(name)} has the shape [${shape}], which does not match the others`,
      );
    }
  }
  return lengths;
}

/** All that can be checked from a header. */
export function checkShapes(recipe: EstimatorRecipe, tensors: TensorEntry[]): void {
  const names = tensors.map(({ name }) => name);
  checkNames(recipe, names);
  const { k = 0, d, rank = 0, totals } = measureAxes(tensors);
  const { featureNames, nComponents }: Options = recipe.options;
  const isReadable = names.includes("mean") || names.includes("bias");
  if (d === 0 || (isReadable && k === 0) || rank > k) {
    throw inconsistent(`it has ${k} components of ${d} columns, and a rank of ${rank}`);
  }
  if (totals !== undefined && totals !== totalsLength(k, d)) {
    throw inconsistent(`it has ${k} components of ${d} columns, but ${totals} totals`);
  }
  if (featureNames && featureNames.length !== d) {
    throw inconsistent(`it has ${d} columns, but ${featureNames.length} featureNames`);
  }
  // A fraction, or no nComponents, leaves k open.
  const wanted = Number.isInteger(nComponents) ? (nComponents as number) : undefined;
  const isImported = !names.includes("nSamplesSeen");
  const most = wanted ?? d;
  if ((most > d && !isImported) || k > most || (isReadable && k !== (wanted ?? k))) {
    throw inconsistent(`it has ${k} components of ${d} columns, but nComponents is ${nComponents}`);
  }
}

/** Returned, not thrown: a failed checksum is the better explanation, and is known only at the end. */
export function findBadValue(name: string, values: Float64Array): Error | undefined {
  const accepts = VALUES[TENSORS[name]?.[1] ?? "finite"];
  for (let at = 0; at < values.length; at++) {
    if (!accepts(values[at])) return inconsistent(`its tensor ${show(name)} holds ${values[at]}`);
  }
  return undefined;
}

export function checkRowCount({ leastRows }: EstimatorRecipe, model: Model): void {
  const held = model.shapes["resume.firstRows"]?.rows ?? model.nSamplesSeen;
  if (held !== model.nSamplesSeen) throw inconsistent(`it holds ${held} of its ${model.nSamplesSeen} rows`);
  if (!model.has("nSamplesSeen") || model.isReadable === model.nSamplesSeen >= leastRows) return;
  throw inconsistent(
    `it has ${model.isReadable ? "" : "no "}attributes after ${model.nSamplesSeen} of the ${leastRows} rows they need`,
  );
}
