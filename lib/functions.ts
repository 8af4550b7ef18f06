// One-call forms of PCA and logistic PCA, with the textbook's results.
import { Call, type Steps } from "./call";
import { commonRules, type Device } from "./common-options";
import { checkComponentsFitColumns, checkComponentsFitRows } from "./component-count";
import { internalsOf } from "./estimator";
import { fitModel, type Recipe } from "./fitting";
import { transposed } from "./given-arrays";
import {
  type GivenStart,
  givenStart,
  iterationFlopsPerRow,
  type LogisticStart,
  startSettings,
} from "./logistic-recipe";
import type { Matrix, MatrixLike } from "./matrix";
import type { Model } from "./model";
import { count, flag, integer, optional, parseOptions, type Rules, withDefault } from "./options";
import { PCA } from "./pca";
import { tableInput } from "./source";
import { type Table, toTable } from "./table";

export interface PcaFunctionOptions {
  /** Defaults to min(rows, columns). */
  nComponents?: number;
  /** `false` skips centring. */
  zeroMean?: boolean;
  device?: Device;
}

export interface PcaResult {
  /** The principal axes, d × k. */
  W: Matrix<Float64Array>;
  /** The k eigenvalues of the covariance matrix. */
  mu: Float64Array;
}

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

const pcaRules: Rules<PcaFunctionOptions> = {
  nComponents: optional(count),
  zeroMean: withDefault(true, flag),
  device: commonRules.device,
};

const logisticRules: Rules<Omit<LogisticPcaFunctionOptions, "init"> & { nIter: number; init?: GivenStart }> =
  {
    nComponents: optional(count),
    nIter: withDefault(32, count),
    seed: withDefault(0, integer),
    init: optional(givenStart),
    device: commonRules.device,
  };

function* fitOnce<Result>(
  call: Call,
  recipe: Recipe,
  table: Table,
  take: (model: Model) => Result,
): Steps<Result> {
  const model = (yield* fitModel(call, recipe, tableInput(table), false)) as Model;
  try {
    return take(model);
  } finally {
    model.release();
  }
}

const axesOf = (model: Model): Matrix<Float64Array> => transposed(model.tensor("components"));

function pcaSteps(call: Call, X: MatrixLike, given?: PcaFunctionOptions): Steps<PcaResult> {
  const { nComponents, zeroMean, device } = parseOptions("pca", pcaRules, given);
  const { recipe } = internalsOf(new PCA({ nComponents, center: zeroMean, device }));
  return fitOnce(call, recipe, toTable(X, { firstRow: 0 }), (model) => ({
    W: axesOf(model),
    mu: model.tensor("explainedVariance").data,
  }));
}

function logisticSteps(
  call: Call,
  X: MatrixLike,
  given?: LogisticPcaFunctionOptions,
): Steps<LogisticPcaResult> {
  const { nIter, seed, init, device, ...options } = parseOptions("logisticPca", logisticRules, given);
  const table = toTable(X, { firstRow: 0 });
  const nComponents = options.nComponents ?? init?.W.cols ?? Math.min(table.rows, table.cols);
  const recipe: Recipe = {
    options: parseOptions("logisticPca", commonRules, { device }),
    plan({ cols }) {
      checkComponentsFitColumns(nComponents, cols);
      const start = startSettings(init ?? "random", nComponents, cols);
      return {
        settings: { task: "plainLogistic", nComponents, maxIter: nIter, seed, ...start },
        flopsPerRow: iterationFlopsPerRow(nComponents, cols) * nIter,
      };
    },
    checkRows: (rows) => checkComponentsFitRows(nComponents, rows),
  };
  return fitOnce(call, recipe, table, (model) => ({
    W: axesOf(model),
    mu: model.tensor("scores"),
    b: model.tensor("bias").data,
  }));
}

/** The principal axes of X and their eigenvalues. */
export async function pca(X: MatrixLike, options?: PcaFunctionOptions): Promise<PcaResult> {
  const call = new Call(false);
  return call.run(pcaSteps(call, X, options));
}

export function pcaSync(X: MatrixLike, options?: PcaFunctionOptions): PcaResult {
  const call = new Call(true);
  return call.runSync(pcaSteps(call, X, options));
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
