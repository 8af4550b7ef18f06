// PCA's options, and the tensors and tasks that they call for.
import type { FitPlan, FitRequest } from "../../engine/fit";
import { DIAGNOSIS_PREFIX, type Stage, type TensorTypes } from "../../engine/layout";
import { invalidInput, message, option } from "../../errors";
import { commonRules, type EstimatorOptions, type Resolved } from "../../input/common-options";
import {
  flag,
  integer,
  isCount,
  oneOf,
  optional,
  parseOptions,
  type Rules,
  rule,
  withDefault,
} from "../../input/option-rules";
import { SPARSE_SLOWDOWN } from "../../native/cuda-cost";
import type { LinearMethod } from "../../native/tasks";
import { checkComponentsFitColumns, componentLimits } from "../component-count";
import type { Configuration, FinishedUpdate, FitWarning } from "../family";
import {
  cannotGoOn,
  fittedTensors,
  krylovFlopsPerRow,
  LINEAR_TENSORS,
  type LinearOptions,
  linearConfiguration,
  linearRules,
  momentTensors,
  NO_RESUME_STATE,
  PROJECTION,
  RUNNING_MEAN,
} from "../linear/common";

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

type Options = Resolved<PCAOptions, "threads" | "featureNames" | "nComponents" | "halfLife">;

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

/** Past this width, staying resumable after a wide `fit` would mean keeping a copy of a large matrix. */
const MOST_RESUMABLE_COLS = 4096;
const TOO_WIDE = cannotGoOn(
  `fit keeps no state for wide or sparse data of over ${MOST_RESUMABLE_COLS} columns. Use partialFit from the start.`,
);

/** These only weigh a job, to choose its device. */
const USUAL_COMPONENTS = 100;
const KRYLOV_STEPS = 50;

const TENSORS: TensorTypes = {
  ...LINEAR_TENSORS,
  scale: [["d"], "positive"],
  "resume.scatter": [["d", "d"], "finite"],
  "resume.root": [["rootRows", "d"], "finite"],
};

/** The rows are summarised by their scatter matrix, or by a square root of it. */
const ROW_SUMMARIES = ["resume.scatter", "resume.root"];

function stagesFor(options: Options): Stage[] {
  const scaling = options.scale ? ["scale"] : [];
  const fitted = [...fittedTensors(options), ...scaling];
  return [
    ...ROW_SUMMARIES.flatMap((summary) => [
      { tensors: [...fitted, ...RUNNING_MEAN, summary], isFitted: true },
      { tensors: [...momentTensors(options), ...RUNNING_MEAN, summary], isFitted: false },
    ]),
    { tensors: [...fitted, ...RUNNING_MEAN], isFitted: true, notResumable: TOO_WIDE },
    { tensors: fitted, isFitted: true, notResumable: NO_RESUME_STATE },
    { tensors: [...PROJECTION, ...scaling], isFitted: true, notResumable: NO_RESUME_STATE },
  ];
}

const BLURRED = `${DIAGNOSIS_PREFIX}blurred`;

function warningFor({ model, partial, before }: FinishedUpdate): FitWarning | undefined {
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

export function configurePca(given: unknown): Configuration<LinearMethod> {
  const options = parseOptions("PCA", pcaRules, given);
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

  function plan({ cols, rows = Infinity, sparse, reopens, partial }: FitRequest, decompose = true): FitPlan {
    checkComponentsFitColumns(nComponents, cols);
    const isVeryWide =
      solver === "auto" &&
      !partial &&
      cols > MOST_RESUMABLE_COLS &&
      (rows < cols || (sparse !== undefined && decompose && !halfLife));
    const resumable = solverResumes && !isVeryWide;
    const spec = {
      task: "pca",
      ...fixed,
      resumable,
      slicesAreBatches: partial,
      canRevisit: reopens && !partial,
      decompose,
    } as const;
    if (sparse && !resumable && !halfLife) {
      const k = nComponents ?? USUAL_COMPONENTS;
      return {
        spec,
        flopsPerRow: krylovFlopsPerRow(k, sparse.entriesPerRow),
        iterations: KRYLOV_STEPS,
        modelCells: k * cols,
      };
    }
    return {
      spec,
      slicePerItem: partial && halfLife !== null,
      flopsPerRow: Math.min(
        cols * Math.min(cols, rows),
        sparse ? SPARSE_SLOWDOWN * sparse.entriesPerRow ** 2 : Infinity,
      ),
      modelCells: partial ? 2 * cols * cols : cols * Math.min(cols, rows),
    };
  }

  return {
    kind: "pca",
    options,
    ...componentLimits(nComponents),
    ...(mle && { checkRows: checkRowsForMle }),
    ...linearConfiguration(options),
    tensors: TENSORS,
    rowSummaries: ROW_SUMMARIES,
    stages: stagesFor(options),
    notResumable: solverResumes
      ? undefined
      : cannotGoOn(message`the ${solver} solver keeps no scatter matrix. Use ${option("solver", "auto")}.`),
    mergeTerms: { center, scale },
    // Only the last merge is decomposed, so a shard's model has no attributes, however many rows it has seen.
    sharding: {
      method: "onePass",
      forShards: { plan: (request) => plan(request, false), leastRows: Infinity },
    },
    plan,
    warningFor,
  };
}
