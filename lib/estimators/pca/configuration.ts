// PCA's options, and the tensors and tasks that they call for.
import type { FitRequest } from "../../engine/fit";
import { invalidInput, message, option } from "../../errors";
import { commonRules, type EstimatorOptions, type Resolved } from "../../input/common-options";
import {
  estimatorOptions,
  flag,
  integer,
  isCount,
  oneOf,
  optional,
  type Rules,
  rule,
  withDefault,
} from "../../input/option-rules";
import type { PcaSpec } from "../../native/tasks";
import { checkComponentsFitColumns, componentLimits } from "../component-count";
import { dominantColumnWarning, USE_SCALE } from "../dominant-column";
import type { Configuration, FinishedUpdate, FitWarning } from "../family";
import { type LinearOptions, linearConfiguration, linearRules } from "../linear/common";

export interface PCAOptions extends EstimatorOptions, LinearOptions {
  /** A count, a share of the variance in (0, 1) to exceed, or Minka's choice. Defaults to min(rows, columns). */
  nComponents?: number | "mle";
  center?: boolean;
  /** Divides each column by its standard deviation. */
  scale?: boolean;
  /** All but `"randomized"` are exact. */
  solver?: "auto" | "covariance" | "gram" | "svd" | "randomized";
  /** For the randomized solver. */
  seed?: number;
}

type Options = Resolved<PCAOptions, "threads" | "featureNames" | "nComponents" | "halfLife" | "rotation">;

const isFraction = (value: unknown): boolean => typeof value === "number" && value > 0 && value < 1;

export const pcaRules: Rules<Options> = {
  ...commonRules,
  nComponents: optional(
    rule(
      'an integer of at least 1, a fraction between 0 and 1, or "mle"',
      (value) => isCount(value) || isFraction(value) || value === "mle",
    ),
  ),
  ...linearRules,
  center: withDefault(true, flag),
  scale: withDefault(false, flag),
  solver: withDefault("auto", oneOf("auto", "covariance", "gram", "svd", "randomized")),
  seed: withDefault(0, integer),
};

const parse = estimatorOptions("PCA", pcaRules);

const BLURRED = "diagnosis.blurred";

function precisionWarning({ model, partial, before }: FinishedUpdate): FitWarning | undefined {
  if (!model.has(BLURRED) || (partial && before?.has(BLURRED))) return undefined;
  return {
    code: "PCA_PRECISION_LOST",
    message: message`The last components are too small beside the first for single precision, and may be wrong. \
Use ${option("precision", "float64")}, or fewer components.`,
  };
}

function checkRowsForMle(rows: number, cols: number): void {
  if (rows > cols) return;
  throw invalidInput(
    message`${option("nComponents", "mle")} needs more rows than columns, but the data is ${rows} × ${cols}. \
Give a number of components, or let ProbabilisticPCA choose.`,
  );
}

export function configurePca(given: unknown): Configuration {
  const options = parse(given);
  const { center, scale, solver, seed, halfLife = null } = options;
  const mle = options.nComponents === "mle";
  const fraction = isFraction(options.nComponents) ? (options.nComponents as number) : undefined;
  const nComponents = isCount(options.nComponents) ? options.nComponents : undefined;
  const solverResumes = solver !== "gram" && solver !== "randomized";
  const fixed = {
    nComponents: nComponents ?? null,
    fraction: fraction ?? null,
    mle,
    halfLife,
    center,
    scale,
    solver,
    seed,
  };

  function plan({ cols, reopens, partial }: FitRequest, decompose = true): PcaSpec {
    checkComponentsFitColumns(nComponents, cols);
    return {
      task: "pca",
      ...fixed,
      resumable: solverResumes,
      partial,
      canRevisit: reopens && !partial,
      decompose,
    };
  }

  return {
    kind: "pca",
    options,
    ...componentLimits(nComponents),
    ...(mle && { checkRows: checkRowsForMle }),
    ...linearConfiguration(options),
    notResumable: solverResumes
      ? undefined
      : message`partialFit and merge cannot go on from this model: the ${solver} solver keeps no scatter matrix. \
Use ${option("solver", "auto")}.`,
    mergeTerms: { center, scale },
    // Only the last merge is decomposed, so a shard's model has no attributes, however many rows it has seen.
    sharding: {
      method: "onePass",
      stateBytes: (cols) => 8 * cols * cols,
      forShards: { plan: (request) => plan(request, false), leastRows: Infinity },
    },
    plan,
    warningFor: (update) =>
      precisionWarning(update) ?? (scale ? undefined : dominantColumnWarning(update, USE_SCALE)),
  };
}
