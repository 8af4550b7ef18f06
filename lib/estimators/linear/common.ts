// The parts that the families of PCA and IncrementalPCA have in common.
import type { CommonOptions } from "../../input/common-options";
import { flag, type Rules, withDefault } from "../../input/option-rules";
import type { LinearMethod } from "../../native/tasks";
import type { Configuration } from "../family";
import { type HalfLifeOption, halfLifeRule, whyNotMergeable } from "../half-life";
import { type RotationOption, rotationRule } from "../rotation";

export interface LinearOptions extends HalfLifeOption, RotationOption {
  /** Scales each score to unit variance. */
  whiten?: boolean;
  /** Gives each row of scores unit length, last of all, for cosine search. */
  normalize?: boolean;
}

type ResolvedLinear = Required<Omit<LinearOptions, "halfLife" | "rotation">> &
  Pick<LinearOptions, "halfLife" | "rotation">;

export const linearRules: Rules<ResolvedLinear> = {
  whiten: withDefault(false, flag),
  normalize: withDefault(false, flag),
  halfLife: halfLifeRule,
  rotation: rotationRule,
};

/** The part of a configuration that follows from the options of every linear estimator. */
export function linearConfiguration(
  options: CommonOptions & ResolvedLinear & { scale?: boolean; center?: boolean },
): Pick<Configuration, "applySpec" | "scores" | "notMergeable" | "fileTerms"> {
  const { normalize, halfLife, scale = false, center = true } = options;
  const whiten = options.whiten || options.rotation !== undefined;
  return {
    scores: { whiten, scale, center, normalize, ofBinaryCells: false },
    notMergeable: whyNotMergeable(options),
    fileTerms: { forgets: halfLife !== undefined },
    applySpec: (method: LinearMethod) => ({ task: "linearApply", method, whiten, normalize }),
  };
}
