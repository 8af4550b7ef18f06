// Cross-validation of LogisticPCA's nComponents, over cells rather than rows.
import { Call, type CallOptions } from "../../engine/call";
import { type Fitter, fitTensors } from "../../engine/fit";
import { isCount, parseOptions, rule } from "../../input/option-rules";
import { matrixSource } from "../../input/source";
import {
  binaryLikelihood,
  configureLogistic,
  type LogisticOptions,
  type LogisticPCAOptions,
  logisticRules,
} from "./configuration";

export interface SelectionOptions
  extends Omit<LogisticPCAOptions, "nComponents" | "maxComponents" | "init" | "halfLife" | "rotation"> {
  candidates: readonly number[];
}

export interface Selection {
  /** The candidate with the lowest log-loss. */
  best: number;
  scores: { nComponents: number; logLoss: number; standardError: number }[];
}

const {
  nComponents: _count,
  maxComponents: _most,
  init: _start,
  halfLife: _halfLife,
  rotation: _rotation,
  ...fitRules
} = logisticRules;
const rules = {
  ...fitRules,
  candidates: rule<number[]>(
    "a list of one or more integers of at least 1",
    (value) => Array.isArray(value) && value.length > 0 && value.every(isCount),
  ),
};

export async function selectComponents(
  X: unknown,
  given: SelectionOptions,
  callOptions?: CallOptions,
): Promise<Selection> {
  const { candidates: listed, ...options } = parseOptions<
    Omit<LogisticOptions, "nComponents" | "maxComponents" | "init" | "halfLife" | "rotation"> & {
      candidates: number[];
    }
  >("selectComponents", rules, given);
  const { maxIter, tol, seed, featureNames } = options;
  const source = matrixSource(X, { names: featureNames, areChosen: true });
  const candidates = Float64Array.from(new Set(listed));
  // If the largest candidate suits the data, they all do.
  const largestOptions = {
    ...options,
    nComponents: candidates.reduce((a, b) => Math.max(a, b)),
    init: "svd" as const,
  };
  const largest = configureLogistic(largestOptions);
  const fitter: Fitter = {
    ...largest,
    plan(request) {
      largest.plan(request);
      return { task: "latentSelection", candidates, maxIter, tol, seed, ...binaryLikelihood(largestOptions) };
    },
  };
  const call = new Call(false, callOptions);
  const [best, logLoss, standardError] = await call.run(
    fitTensors(call, fitter, source, ["best", "logLoss", "standardError"]),
  );
  const scores = Array.from(candidates, (nComponents, i) => ({
    nComponents,
    logLoss: logLoss.data[i],
    standardError: standardError.data[i],
  }));
  return { best: best.data[0], scores };
}
