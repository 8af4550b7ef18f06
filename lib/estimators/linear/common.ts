// The parts that the families of PCA and IncrementalPCA have in common.
import { message, option } from "../../errors";
import type { CellRule } from "../../input/cell-rule";
import type { CommonOptions } from "../../input/common-options";
import { flag, optional, type Rules, rule, withDefault } from "../../input/option-rules";
import type { LinearMethod } from "../../native/tasks";
import { type Configuration, type Flag, numericFlag } from "../family";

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

export const LINEAR_ATTRIBUTES = [
  "mean",
  "variance",
  "scale",
  "explainedVariance",
  "explainedVarianceRatio",
  "singularValues",
  "noiseVariance",
];

export const FINITE_CELLS: CellRule = {
  least: -Number.MAX_VALUE,
  most: Number.MAX_VALUE,
  allowsMissing: false,
  problem: (value) =>
    Number.isNaN(value)
      ? "the value is missing. ProbabilisticPCA (--model probabilistic) takes gaps, and so does --model logistic, " +
        "for binary data. Or use --on-missing drop, or --on-missing mean."
      : `found ${value}, but values must be finite.`,
};

export const SCALE_FLAG: Flag = {
  usage: "--scale",
  description: "divide each column by its standard deviation",
};
export const LINEAR_FLAGS: Flag[] = [
  { usage: "--whiten", description: "give the scores unit variance" },
  { usage: "--normalize", description: "give each row of scores unit length, for cosine search" },
  numericFlag("--half-life <rows>", "halve a row's weight after this many later rows"),
];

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
