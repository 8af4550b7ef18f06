// LogisticPCA's options, and the tensors and tasks that they call for.

import type { Message } from "../../errors";
import { message, option, PcaError } from "../../errors";
import { commonRules, type EstimatorOptions, type Resolved } from "../../input/common-options";
import { finiteMatrix, finiteVector, requireLength, transposed } from "../../input/given-arrays";
import type { Matrix, MatrixLike, Row } from "../../input/matrix";
import {
  count,
  estimatorOptions,
  integer,
  nonNegative,
  oneOf,
  optional,
  parseOptions,
  type Rule,
  type Rules,
  rule,
  withDefault,
} from "../../input/option-rules";
import type { BinaryLikelihood, StartSettings } from "../../native/tasks";
import { checkComponentsFitColumns, componentLimits } from "../component-count";
import type { Configuration } from "../family";
import { type HalfLifeOption, halfLifeRule, whyNotMergeable } from "../half-life";
import { componentSettings, countOrAuto, iterationRules, mostComponents } from "../latent/options";
import { latentTasks } from "../latent/tasks";
import { latentWarnings } from "../latent/warnings";
import { type RotationOption, rotationRule } from "../rotation";
import { logisticJudge } from "./warnings";

const DEFAULT_RIDGE = 0.01;

/** Parameters to start from: W is d × k, and b has d values. */
export interface LogisticStart {
  W: MatrixLike;
  b: Row | MatrixLike;
}

export interface LogisticPCAOptions extends EstimatorOptions, HalfLifeOption, RotationOption {
  /** Defaults to 2. `"auto"` keeps as many as the data supports. */
  nComponents?: number | "auto";
  /** The most that `nComponents: "auto"` keeps. Without it, a fit starts from 32 and goes on up to 128. */
  maxComponents?: number;
  /**
   * `"tipping"` finds point estimates of the weights, and `"bayes"` their posterior, under a prior that it
   * learns. `"auto"`, the default, is `"bayes"` unless `ridge` or `init: { W, b }` is given.
   */
  method?: "auto" | "tipping" | "bayes";
  /** Defaults to 200. */
  maxIter?: number;
  /** Stops when the bound's relative gain falls below this; 0 runs `maxIter` iterations. Defaults to 1e-6. */
  tol?: number;
  /** The precision of the Gaussian prior on weights and bias, for `"tipping"`. Defaults to 0.01. */
  ridge?: number;
  init?: "svd" | "random" | LogisticStart;
  seed?: number;
}

export interface GivenStart {
  W: Matrix<Float64Array>;
  b: Float64Array;
}

type Start = "svd" | "random" | GivenStart;
export type LogisticOptions = Omit<
  Resolved<
    LogisticPCAOptions,
    "threads" | "featureNames" | "maxComponents" | "halfLife" | "rotation" | "ridge"
  >,
  "init"
> & {
  init: Start;
};

export const givenStart: Rule<GivenStart> = (value) => {
  const start = parseOptions<GivenStart>("init", { W: finiteMatrix, b: finiteVector }, value);
  requireLength("init.b", start.b, start.W.rows, `init.W is ${start.W.rows} × ${start.W.cols}`);
  return start;
};

const namedStart: Rule<Start> = rule(
  '"svd", "random" or { W, b }',
  (value) => value === "svd" || value === "random",
);

export const logisticRules: Rules<LogisticOptions> = {
  ...commonRules,
  nComponents: withDefault(2, countOrAuto),
  maxComponents: optional(count),
  method: withDefault("auto", oneOf("auto", "tipping", "bayes")),
  ...iterationRules,
  halfLife: halfLifeRule,
  rotation: rotationRule,
  ridge: optional(nonNegative),
  init: withDefault<Start>("svd", (value, name) =>
    (value && typeof value === "object" ? givenStart : namedStart)(value, name),
  ),
  seed: withDefault(0, integer),
};

const parse = estimatorOptions("LogisticPCA", logisticRules);

export function startSettings(init: Start, k: number | undefined, d: number): StartSettings {
  if (typeof init === "string") return { init, givenStart: null };
  const { W, b } = init;
  if (W.rows !== d || W.cols !== k) {
    throw new PcaError(
      "ERR_INVALID_OPTION",
      message`init.W is ${W.rows} × ${W.cols}, but must be ${d} × ${String(k)}: the data's columns by ${option("nComponents")}.`,
    );
  }
  const parameters = new Float64Array((k + 1) * d);
  parameters.set(transposed(W).data);
  parameters.set(b, k * d);
  return { init: "given", givenStart: parameters };
}

const conflict = (text: Message): PcaError => new PcaError("ERR_INVALID_OPTION", text);

/** Throws if the options contradict each other. */
export function binaryLikelihood({ method, nComponents, ridge, init }: LogisticOptions): BinaryLikelihood {
  const hasStart = typeof init !== "string";
  const autoComponents = option("nComponents", "auto");
  if (nComponents === "auto" && method === "tipping") {
    throw conflict(
      message`${autoComponents} needs ${option("method", "bayes")}, as ${option("method", "tipping")} keeps every component. Give a number of components, or leave out ${option("method")}.`,
    );
  }
  if (nComponents === "auto" && hasStart) {
    throw conflict(message`${autoComponents} cannot start from init.W, which fixes their number.`);
  }
  if (method === "bayes" || nComponents === "auto") {
    if (ridge === undefined) return { likelihood: "bernoulli", ridge: 0 };
    const cause = method === "bayes" ? option("method", "bayes") : autoComponents;
    throw conflict(
      message`${option("ridge")} is for ${option("method", "tipping")}. With ${cause} the prior is learnt from the data, so leave it out.`,
    );
  }
  const isTipping = method === "tipping" || ridge !== undefined || hasStart;
  return { likelihood: isTipping ? "tippingBound" : "bernoulli", ridge: ridge ?? DEFAULT_RIDGE };
}

export function configureLogistic(given: unknown): Configuration {
  const options = parse(given);
  const { maxIter, tol, init, seed } = options;
  const components = componentSettings(options);
  const likelihood = binaryLikelihood(options);
  const fixed = components.nComponents ?? undefined;
  const isBayes = likelihood.likelihood === "bernoulli";
  const isNamed = typeof init === "string";
  const rest = { ...options, init: isNamed ? init : undefined };
  return {
    kind: "logistic",
    options,
    ...componentLimits(fixed),
    fileTerms: {
      maxComponents: mostComponents(components),
      // Under "auto", a saved model may have either method, and keeps it.
      hasPosterior: options.method === "auto" && fixed && isBayes ? null : isBayes,
    },
    arrayOptions: {
      names: ["init.W", "init.b"],
      tensors: isNamed
        ? {}
        : {
            "init.W": { data: init.W.data, shape: [init.W.rows, init.W.cols] },
            "init.b": { data: init.b, shape: [init.b.length] },
          },
      rest,
      restore: (tensors) => ({ init: { W: tensors["init.W"], b: tensors["init.b"]?.data } }),
    },
    scores: { whiten: false, scale: false, center: true, normalize: false, ofBinaryCells: true },
    notMergeable: whyNotMergeable(options),
    withFixedComponents: { maxComponents: undefined, method: "bayes" },
    warningFor: latentWarnings(options, logisticJudge(options.ridge)),
    ...latentTasks((cols) => {
      checkComponentsFitColumns(fixed, cols);
      return {
        ...components,
        halfLife: options.halfLife ?? null,
        ...likelihood,
        maxIter,
        tol,
        seed,
        ...startSettings(init, fixed, cols),
      };
    }),
  };
}
