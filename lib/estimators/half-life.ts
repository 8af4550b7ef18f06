// The option by which every estimator forgets old rows.
import { message, option } from "../errors";
import { optional, type Rule, rule } from "../input/option-rules";
import type { Configuration } from "./family";

export interface HalfLifeOption {
  /** A row's weight halves after this many later rows. */
  halfLife?: number;
}

export const halfLifeRule: Rule<number | undefined> = optional(
  rule("a finite number of at least 1", (value) => Number.isFinite(value) && (value as number) >= 1),
);

const FORGETS = message`A model with ${option("halfLife")} cannot be merged or fitted on a cluster: \
its weights depend on the order of all the rows.`;

export const whyNotMergeable = ({ halfLife }: HalfLifeOption): Configuration["notMergeable"] =>
  halfLife ? FORGETS : undefined;
