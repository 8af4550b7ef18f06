// The one-call form of PCA, with the textbook's results.
import { Call, type Steps } from "../../engine/call";
import { fitTensors } from "../../engine/fit";
import { commonRules, type Device } from "../../input/common-options";
import { transposed } from "../../input/given-arrays";
import type { Matrix, MatrixLike } from "../../input/matrix";
import { count, flag, optional, parseOptions, type Rules, withDefault } from "../../input/option-rules";
import { matrixSource } from "../../input/source";
import { configurePca } from "./configuration";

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

const rules: Rules<PcaFunctionOptions> = {
  nComponents: optional(count),
  zeroMean: withDefault(true, flag),
  device: commonRules.device,
};

function* pcaSteps(call: Call, X: MatrixLike, given?: PcaFunctionOptions): Steps<PcaResult> {
  const { nComponents, zeroMean, device } = parseOptions("pca", rules, given);
  const fitter = configurePca({ nComponents, center: zeroMean, device });
  const source = matrixSource(X);
  const [components, variances] = yield* fitTensors(call, fitter, source, [
    "components",
    "explainedVariance",
  ]);
  return { W: transposed(components), mu: variances.data };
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
