// The parts that the families of PCA and IncrementalPCA have in common.
import { message, option } from "../../errors";
import type { CommonOptions } from "../../input/common-options";
import { flag, optional, type Rules, rule, withDefault } from "../../input/option-rules";
import type { LinearMethod } from "../../native/tasks";
import type { Configuration } from "../family";

export interface LinearOptions {
  /** Scales each score to unit variance. */
  whiten?: boolean;
  /** Gives each row of scores unit length, last of all, for cosine search. */
  normalize?: boolean;
  /** A row's weight halves after this many later rows. */
  halfLife?: number;
}

type ResolvedLinear = Required<Omit<LinearOptions, "halfLife">> & Pick<LinearOptions, "halfLife">;

export const linearRules: Rules<ResolvedLinear> = {
  whiten: withDefault(false, flag),
  normalize: withDefault(false, flag),
  halfLife: optional(
    rule("a finite number of at least 1", (value) => Number.isFinite(value) && (value as number) >= 1),
  ),
};

const FORGETS = message`A model with ${option("halfLife")} cannot be merged or fitted on a cluster: \
its weights depend on the order of all the rows.`;

/** The part of a configuration that follows from the options of every linear estimator. */
export function linearConfiguration(
  options: CommonOptions & ResolvedLinear & { scale?: boolean; center?: boolean },
): Pick<Configuration, "applySpec" | "scores" | "notMergeable" | "fileTerms"> {
  const { whiten, normalize, halfLife, scale = false, center = true } = options;
  return {
    scores: { whiten, scale, center, normalize, ofBinaryCells: false },
    notMergeable: halfLife ? FORGETS : undefined,
    fileTerms: { forgets: halfLife !== undefined },
    applySpec: (method: LinearMethod) => ({ task: "linearApply", method, whiten, normalize }),
  };
}
