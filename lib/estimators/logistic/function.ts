// The one-call form of logistic PCA, with the textbook's results.
import { Call, type Steps } from "../../engine/call";
import { type Fitter, fitTensors } from "../../engine/fit";
import { commonRules, type Device, type Resolved } from "../../input/common-options";
import { transposed } from "../../input/given-arrays";
import type { Matrix, MatrixLike } from "../../input/matrix";
import { count, integer, optional, parseOptions, type Rules, withDefault } from "../../input/option-rules";
import { matrixSource } from "../../input/source";
import { checkComponentsFitColumns, checkComponentsFitRows } from "../component-count";
import { type GivenStart, givenStart, type LogisticStart, startSettings } from "./configuration";

export interface LogisticPcaFunctionOptions {
  /** Defaults to init's, else to min(rows, columns). */
  nComponents?: number;
  /** Defaults to 32. */
  nIter?: number;
  /** For the random start. */
  seed?: number;
  init?: LogisticStart;
  device?: Device;
}

export interface LogisticPcaResult {
  /** d × k. */
  W: Matrix<Float64Array>;
  /** The latent scores, k × n. */
  mu: Matrix<Float64Array>;
  /** The d biases. */
  b: Float64Array;
}

type Options = Resolved<Omit<LogisticPcaFunctionOptions, "init">, "nComponents"> & { init?: GivenStart };

const rules: Rules<Options> = {
  nComponents: optional(count),
  nIter: withDefault(32, count),
  seed: withDefault(0, integer),
  init: optional(givenStart),
  device: commonRules.device,
};

function* logisticSteps(
  call: Call,
  X: MatrixLike,
  given?: LogisticPcaFunctionOptions,
): Steps<LogisticPcaResult> {
  const { nIter, seed, init, device, ...options } = parseOptions("logisticPca", rules, given);
  const source = matrixSource(X);
  const { matrix } = source;
  const nComponents = options.nComponents ?? init?.W.cols ?? Math.min(matrix.rows, matrix.cols);
  const fitter: Fitter = {
    options: parseOptions("logisticPca", commonRules, { device }),
    plan({ cols }) {
      checkComponentsFitColumns(nComponents, cols);
      const start = startSettings(init ?? "random", nComponents, cols);
      return {
        task: "tippingTextbook",
        likelihood: "tippingBound",
        nComponents,
        maxIter: nIter,
        tol: 0,
        ridge: 0,
        halfLife: null,
        seed,
        ...start,
      };
    },
    checkRows: (rows) => checkComponentsFitRows(nComponents, rows),
  };
  const [components, mu, bias] = yield* fitTensors(call, fitter, source, ["components", "scores", "bias"]);
  return { W: transposed(components), mu, b: bias.data };
}

/** Tipping's plain EM update, with no ridge, acceleration or rotation. */
export async function logisticPca(
  X: MatrixLike,
  options?: LogisticPcaFunctionOptions,
): Promise<LogisticPcaResult> {
  const call = new Call(false);
  return call.run(logisticSteps(call, X, options));
}

export function logisticPcaSync(X: MatrixLike, options?: LogisticPcaFunctionOptions): LogisticPcaResult {
  const call = new Call(true);
  return call.runSync(logisticSteps(call, X, options));
}
