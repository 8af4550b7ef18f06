import { explained, MODEL_NAMES, type Model } from "../report";
import { percent, plural } from "../report/format";

const LINEAR = [
  "mean",
  "variance",
  "scale",
  "explainedVariance",
  "explainedVarianceRatio",
  "singularValues",
  "noiseVariance",
];
const LOGISTIC = ["bias", "nIter", "converged", "lowerBounds", "explainedDevianceRatio"];
const COMMON = ["kind", "nComponents", "nFeaturesIn", "nSamplesSeen", "featureNames", "device", "components"];

/** The fitted attributes under their API names, as one line of JSON. */
export function attributesJson(model: Model, more: object = {}): string {
  const names = [...COMMON, ...(model.kind === "logistic" ? LOGISTIC : LINEAR)];
  const attributes = Object.fromEntries(names.map((name) => [name, Reflect.get(model, name)]));
  return JSON.stringify({ ...attributes, ...more }, (_, value) =>
    ArrayBuffer.isView(value) ? [...(value as Float64Array)] : value,
  );
}

export function summary(model: Model): string {
  const { total, quantity } = explained(model);
  const table = `${plural(model.nSamplesSeen, "row")} and ${plural(model.nFeaturesIn, "column")}`;
  return `${MODEL_NAMES[model.kind]} of ${table}: ${percent(total)} of the ${quantity} in ${plural(model.nComponents, "component")}`;
}

/** Lines of a name and a value, with the values aligned. */
export function aligned(facts: readonly (readonly [string, string])[]): string {
  const width = Math.max(...facts.map(([name]) => name.length)) + 2;
  return facts.map(([name, value]) => name.padEnd(width) + value).join("\n");
}
