// What sets a model in production apart: its alignment, its normalised scores and its forgetting.
import type { AnyEstimator } from "../../internal";
import { degrees, plural } from "./format";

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
  return `${degrees(largestAngle)} from the reference at most, and ${degrees(meanAngle)} on average`;
}

export function servingFacts(model: AnyEstimator): [name: string, value: string][] {
  const { drift, normalize, halfLife } = servingAttributes(model);
  const facts: [string, string][] = [];
  if (drift) facts.push(["Drift", describeDrift(drift)]);
  if (normalize) facts.push(["Scores", "normalized to unit length"]);
  if (halfLife) facts.push(["Half-life", plural(halfLife, "row")]);
  return facts;
}
