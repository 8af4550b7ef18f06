// LogisticPCA's options, and the native tasks that they call for.
import { commonRules, type EstimatorOptions, type Resolved } from "./common-options";
import { checkComponentsFitColumns, checkComponentsFitRows } from "./component-count";
import { PcaError } from "./errors";
import type { EstimatorRecipe } from "./estimator";
import { finiteMatrix, finiteVector, requireLength, transposed } from "./given-arrays";
import type { Matrix, MatrixLike, Row } from "./matrix";
import type { Settings } from "./native";
import {
  count,
  integer,
  nonNegative,
  parseOptions,
  type Rule,
  type Rules,
  rule,
  withDefault,
} from "./options";

/** Parameters to start from: W is d × k, and b has d values. */
export interface LogisticStart {
  W: MatrixLike;
  b: Row | MatrixLike;
}

export interface LogisticPCAOptions extends EstimatorOptions {
  /** Defaults to 2. */
  nComponents?: number;
  /** Defaults to 200. */
  maxIter?: number;
  /** Stops when the bound's relative gain falls below this; 0 runs `maxIter` iterations. Defaults to 1e-6. */
  tol?: number;
  /** The precision of the Gaussian prior on weights and bias. Defaults to 0.01. */
  ridge?: number;
  init?: "svd" | "random" | LogisticStart;
  seed?: number;
}

export interface GivenStart {
  W: Matrix<Float64Array>;
  b: Float64Array;
}

type Start = "svd" | "random" | GivenStart;
export type LogisticOptions = Omit<Resolved<LogisticPCAOptions, "threads" | "featureNames">, "init"> & {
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
  nComponents: withDefault(2, count),
  maxIter: withDefault(200, count),
  tol: withDefault(1e-6, nonNegative),
  ridge: withDefault(0.01, nonNegative),
  init: withDefault<Start>("svd", (value, name) =>
    (value && typeof value === "object" ? givenStart : namedStart)(value, name),
  ),
  seed: withDefault(0, integer),
};

export function startSettings(init: Start, k: number, d: number): Settings {
  if (typeof init === "string") return { init };
  const { W, b } = init;
  if (W.rows !== d || W.cols !== k) {
    throw new PcaError(
      "ERR_INVALID_OPTION",
      `init.W is ${W.rows} × ${W.cols}, but must be ${d} × ${k}: the data's columns by nComponents.`,
    );
  }
  const parameters = new Float64Array((k + 1) * d);
  parameters.set(transposed(W).data);
  parameters.set(b, k * d);
  return { init: "given", givenStart: parameters };
}

/** How many numbers sum up any set of rows: see binding/core/logistic/totals.h. */
export const totalsLength = (k: number, d: number): number => (((k + 1) * (k + 2)) / 2 + k + 3) * (d + 1);

/** Three products with the packed moments, and the exponential. */
export const iterationFlopsPerRow = (k: number, d: number): number => d * (3 * (k + 1) * (k + 2) + 60);
/** About how many iterations a fit or a posterior takes, for weighing a job. */
const USUAL_ITERATIONS = 20;
/** A posterior that is found afresh but only roughly takes about this many. */
export const STEPWISE_E_STEPS = 6;

export function logisticRecipe(options: LogisticOptions): EstimatorRecipe {
  const { nComponents, maxIter, tol, ridge, init, seed } = options;
  return {
    kind: "logistic",
    options,
    leastRows: Math.max(nComponents, 2),
    plan({ cols, rows, reopens, partial }) {
      checkComponentsFitColumns(nComponents, cols);
      const settings = { nComponents, maxIter, tol, ridge, seed, ...startSettings(init, nComponents, cols) };
      const flops = iterationFlopsPerRow(nComponents, cols);
      if (partial) {
        const flopsPerRow = flops * STEPWISE_E_STEPS;
        return { settings: { task: "stepwiseLogistic", ...settings }, flopsPerRow, slicePerItem: true };
      }
      return {
        settings: { task: reopens && rows === undefined ? "multiPassLogistic" : "heldLogistic", ...settings },
        flopsPerRow: flops * (tol > 0 ? Math.min(maxIter, USUAL_ITERATIONS) : maxIter),
        maxIterations: maxIter,
      };
    },
    checkRows: (rows) => checkComponentsFitRows(nComponents, rows),
    planRead(read, k, d) {
      const takesScores = read === "inverseTransform";
      const widths: Record<string, number[]> = { transform: [k], posterior: [k, k * k], scoreSamples: [1] };
      return {
        settings: { task: "logisticRead", read },
        takesScores,
        outputCols: widths[read] ?? [d],
        flopsPerRow: takesScores ? 2 * k * d : iterationFlopsPerRow(k, d) * USUAL_ITERATIONS,
      };
    },
    checkResumable(model) {
      if (!model || model.has("resume.totals") || model.has("resume.firstRows")) return;
      throw new PcaError(
        "ERR_NOT_RESUMABLE",
        "partialFit cannot go on from this model: it was saved with resumable: false. Fit it afresh.",
      );
    },
  };
}
