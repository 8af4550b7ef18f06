import type { AnyEstimator, Message } from "../../../internal";

/** The values that a kind of model takes. The native code enforces it; readers of files use it to name a line. */
export interface CellRule {
  least: number;
  most: number;
  allowsMissing: boolean;
  /** What is wrong with a value that the rule refuses. */
  problem(value: number): Message;
}

export function allowsCell({ least, most, allowsMissing }: CellRule, value: number): boolean {
  return (value >= least && value <= most) || (allowsMissing && Number.isNaN(value));
}

const finite = (allowsMissing: boolean): CellRule => ({
  least: -Number.MAX_VALUE,
  most: Number.MAX_VALUE,
  allowsMissing,
  problem: (value) =>
    Number.isNaN(value)
      ? "the value is missing. ProbabilisticPCA (--model probabilistic) takes gaps, and so does --model logistic, " +
        "for binary data. Or use --on-missing drop, or --on-missing mean."
      : `found ${value}, but values must be finite.`,
});

/** By the kind of model. */
export const CELL_RULES: Record<string, CellRule> = {
  pca: finite(false),
  incremental: finite(false),
  probabilistic: finite(true),
  logistic: {
    least: 0,
    most: 1,
    allowsMissing: true,
    problem: (value) => `found ${value}, but the logistic model takes values from 0 to 1, or yes and no.`,
  },
} satisfies Record<AnyEstimator["kind"], CellRule>;
