// The options that the families fitted by EM have in common.
import { message, option, PcaError } from "../../errors";
import { count, isCount, nonNegative, type Rule, rule, withDefault } from "../../input/option-rules";
import type { ComponentSettings } from "../../native/tasks";

export const DEFAULT_MAX_ITER = 200;
const FIRST_COMPONENTS = 32;

export const iterationRules = {
  maxIter: withDefault(DEFAULT_MAX_ITER, count),
  tol: withDefault(1e-6, nonNegative),
};

export const countOrAuto: Rule<number | "auto"> = rule(
  'an integer of at least 1, or "auto"',
  (value) => value === "auto" || isCount(value),
);

export const mostComponents = (settings: ComponentSettings): number | null =>
  settings.nComponents === null && !settings.addsComponents ? settings.maxComponents : null;

/** Throws if the two options do not go together. */
export function componentSettings({
  nComponents,
  maxComponents,
}: {
  nComponents: number | "auto";
  maxComponents?: number;
}): ComponentSettings {
  if (nComponents === "auto") {
    return {
      nComponents: null,
      maxComponents: maxComponents ?? FIRST_COMPONENTS,
      addsComponents: maxComponents === undefined,
    };
  }
  if (maxComponents === undefined) return { nComponents };
  throw new PcaError(
    "ERR_INVALID_OPTION",
    message`${option("maxComponents")} is for ${option("nComponents", "auto")}, but ${option("nComponents")} is ${nComponents}. Leave out one of the two.`,
  );
}
