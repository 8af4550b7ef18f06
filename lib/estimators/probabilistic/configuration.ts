// ProbabilisticPCA's options, and the tensors and tasks that they call for.
import { commonRules, type EstimatorOptions, type Resolved } from "../../input/common-options";
import {
  count,
  estimatorOptions,
  flag,
  integer,
  oneOf,
  optional,
  type Rules,
  withDefault,
} from "../../input/option-rules";
import { checkComponentsFitColumns, componentLimits } from "../component-count";
import { dominantColumnWarning, USE_SCALE } from "../dominant-column";
import type { Configuration } from "../family";
import { type HalfLifeOption, halfLifeRule, whyNotMergeable } from "../half-life";
import { componentSettings, countOrAuto, iterationRules, mostComponents } from "../latent/options";
import { latentTasks } from "../latent/tasks";
import { latentWarnings } from "../latent/warnings";
import { type RotationOption, rotationRule } from "../rotation";
import { probabilisticJudge } from "./warnings";

export interface ProbabilisticPCAOptions extends EstimatorOptions, HalfLifeOption, RotationOption {
  /** `"auto"`, the default, keeps as many as the data supports. */
  nComponents?: number | "auto";
  /** The most that `nComponents: "auto"` keeps. Without it, a fit starts from 32 and goes on up to 128. */
  maxComponents?: number;
  /** `"column"` learns a noise variance for each column, as factor analysis does. Defaults to `"shared"`. */
  noise?: "shared" | "column";
  /** Divides each column by the standard deviation of its observed cells. */
  scale?: boolean;
  /** Defaults to 200. */
  maxIter?: number;
  /** Stops when the bound's relative gain falls below this; 0 runs `maxIter` iterations. Defaults to 1e-6. */
  tol?: number;
  seed?: number;
}

export type ProbabilisticOptions = Resolved<
  ProbabilisticPCAOptions,
  "threads" | "featureNames" | "maxComponents" | "halfLife" | "rotation"
>;

const rules: Rules<ProbabilisticOptions> = {
  ...commonRules,
  nComponents: withDefault("auto", countOrAuto),
  maxComponents: optional(count),
  noise: withDefault("shared", oneOf("shared", "column")),
  scale: withDefault(false, flag),
  ...iterationRules,
  halfLife: halfLifeRule,
  rotation: rotationRule,
  seed: withDefault(0, integer),
};

const parse = estimatorOptions("ProbabilisticPCA", rules);

export function configureProbabilistic(given: unknown): Configuration {
  const options = parse(given);
  const { noise, scale, maxIter, tol, seed } = options;
  const components = componentSettings(options);
  const judge = latentWarnings(options, probabilisticJudge(options));
  const fixed = components.nComponents ?? undefined;
  return {
    kind: "probabilistic",
    options,
    ...componentLimits(fixed),
    fileTerms: { maxComponents: mostComponents(components), hasPosterior: true },
    scores: {
      whiten: options.rotation !== undefined,
      scale,
      center: true,
      normalize: false,
      ofBinaryCells: false,
    },
    asksForAbsent: true,
    notMergeable: whyNotMergeable(options),
    withFixedComponents: { maxComponents: undefined },
    warningFor: (update) =>
      judge?.(update) ?? (scale || noise !== "shared" ? undefined : dominantColumnWarning(update, USE_SCALE)),
    ...latentTasks((cols) => {
      checkComponentsFitColumns(fixed, cols);
      return {
        ...components,
        halfLife: options.halfLife ?? null,
        likelihood: "gaussian",
        noise,
        scale,
        maxIter,
        tol,
        seed,
      };
    }),
  };
}
