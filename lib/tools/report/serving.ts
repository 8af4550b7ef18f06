// What sets a model in production apart: its alignment, its normalised scores and its forgetting.
import type { AnyEstimator } from "../../internal";
import { plural } from "./format";

type Drift = NonNullable<AnyEstimator["drift"]>;

/** Under their API names. Those that are not set are undefined. */
export function servingAttributes(model: AnyEstimator): {
  drift?: Drift;
  normalize?: true;
  halfLife?: number;
} {
  const { normalize, halfLife } = model.configuration.options as { normalize?: boolean; halfLife?: number };
  return { drift: model.drift, normalize: normalize || undefined, halfLife };
}

export function describeDrift({ largestAngle, meanAngle }: Drift): string {
  return `${meanAngle.toFixed(3)} radians from the reference on average, and ${largestAngle.toFixed(3)} at most`;
}

export function servingFacts(model: AnyEstimator): [name: string, value: string][] {
  const { drift, normalize, halfLife } = servingAttributes(model);
  const facts: [string, string][] = [];
  if (drift) facts.push(["Drift", describeDrift(drift)]);
  if (normalize) facts.push(["Scores", "normalized to unit length"]);
  if (halfLife) facts.push(["Half-life", plural(halfLife, "row")]);
  return facts;
}
