import type { AnyEstimator } from "../../internal";
import { factsOf } from "../report/facts";
import { percent, plural } from "../report/format";
import { servingAttributes } from "../report/serving";

const COMMON = [
  "kind",
  "nComponents",
  "nFeaturesIn",
  "nSamplesSeen",
  "featureNames",
  "absent",
  "categories",
  "device",
  "components",
];

const EXPLAINED = ["explainedVariance", "explainedVarianceRatio"];
const LINEAR = ["mean", "variance", "scale", ...EXPLAINED, "singularValues", "noiseVariance"];
const CONVERGENCE = ["nIter", "converged", "lowerBounds"];

const BY_KIND: Record<AnyEstimator["kind"], string[]> = {
  pca: LINEAR,
  incremental: LINEAR,
  logistic: ["method", "bias", ...CONVERGENCE, "explainedDevianceRatio"],
  probabilistic: ["mean", "scale", ...EXPLAINED, "noiseVariance", "columnNoise", ...CONVERGENCE],
};

/** The fitted attributes under their API names, as one line of JSON. */
export function attributesJson(model: AnyEstimator, more: object = {}): string {
  const names = [...COMMON, ...BY_KIND[model.kind]];
  const attributes = Object.fromEntries(names.map((name) => [name, Reflect.get(model, name)]));
  return JSON.stringify({ ...attributes, ...servingAttributes(model), ...more }, (_, value) =>
    ArrayBuffer.isView(value) ? [...(value as Float64Array)] : value,
  );
}

export function summary(model: AnyEstimator): string {
  const { total, quantity } = factsOf(model);
  const table = `${plural(model.nSamplesSeen, "row")} and ${plural(model.nFeaturesIn, "column")}`;
  return `${model.family.name} of ${table}: ${percent(total)} of the ${quantity} in ${plural(model.nComponents, "component")}`;
}

/** Lines of a name and a value, with the values aligned. */
export function aligned(facts: readonly (readonly [string, string])[]): string {
  const width = Math.max(...facts.map(([name]) => name.length)) + 2;
  return facts.map(([name, value]) => name.padEnd(width) + value).join("\n");
}
