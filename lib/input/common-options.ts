import { count, flag, oneOf, optional, type Rule, type Rules, rule, withDefault } from "./option-rules";

export type Device = "auto" | "cpu" | "cuda" | `cuda:${number}`;

export interface EstimatorOptions {
  /** `"auto"`, the default, takes the GPU when it works and the job is large enough. `"cuda"` never falls back. */
  device?: Device;
  /** Cap on CPU threads. Defaults to the CPUs that this process may use. */
  threads?: number;
  /**
   * Of the large products. With `"auto"`, the default, float64 input is multiplied in float64, and narrower input in
   * the fastest way that keeps singular values and scores right to 1e-5.
   */
  precision?: "auto" | "float64" | "float32";
  /** `false` reads the input in place from other threads: leave its buffer wholly alone until the call settles. */
  copy?: boolean;
  /** Column names, used in messages and saved with the model. */
  featureNames?: readonly string[];
}

/** Options with their defaults filled in. Those in `Open` have none. */
export type Resolved<Options, Open extends keyof Options = never> = Required<Omit<Options, Open>> &
  Pick<Options, Open>;
export type CommonOptions = Resolved<EstimatorOptions, "threads" | "featureNames">;

const names: Rule<readonly string[]> = rule(
  "an array of strings",
  (value) => Array.isArray(value) && [...value].every((name) => typeof name === "string"),
);

export const commonRules: Rules<CommonOptions> = {
  device: withDefault<Device>(
    "auto",
    rule(
      '"auto", "cpu", "cuda" or "cuda:N"',
      (value) => typeof value === "string" && /^(auto|cpu|cuda(:\d{1,4})?)$/.test(value),
    ),
  ),
  threads: optional(count),
  precision: withDefault("auto", oneOf("auto", "float64", "float32")),
  copy: withDefault(true, flag),
  featureNames: optional((value, name) => Object.freeze([...names(value, name)])),
};
