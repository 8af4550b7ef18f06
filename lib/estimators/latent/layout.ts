// The tensors and stages of the models that are fitted by EM.
import type { Layout, Stage, TensorTypes } from "../../engine/layout";
import type { ModelState } from "../../engine/model-state";
import { addon } from "../../native/addon";
import type { ComponentSettings } from "../../native/tasks";
import type { Configuration } from "../family";

/** The rows that a stream holds during its warm-up. Only a file saved with `rows: true` has them. */
export const FIRST_ROWS = "resume.firstRows";
/** What a default file has in their place. A loaded model keeps it, beside the rows that follow. */
const ROW_SUMS = "resume.rowSums";
const WARM_UP_TENSORS = [[FIRST_ROWS], [ROW_SUMS], [ROW_SUMS, FIRST_ROWS]];

export const isWarmingUp = (model: ModelState): boolean => model.has(FIRST_ROWS) || model.has(ROW_SUMS);

/** The packed covariance of each column's weights and bias. Point estimates have none. */
export const WEIGHT_COVARIANCES = "weightCovariances";
/** The sufficient statistics of all the rows seen. */
const STATISTICS = "resume.totals";
const PRIORS = "resume.priors";

const FITTED_TENSORS: TensorTypes = {
  components: [["k", "d"], "finite"],
  nSamplesSeen: [[], "count"],
  lowerBounds: [["nIter"], "finite"],
  converged: [[], "flag"],
};

const WEIGHT_TENSORS = {
  pointEstimates: { fitted: [], resume: [STATISTICS] },
  posterior: { fitted: [WEIGHT_COVARIANCES], resume: [STATISTICS, PRIORS] },
};

const SAVED_WITHOUT_STATE =
  "partialFit cannot go on from this model: it was saved with resumable: false. Fit it afresh.";

export interface LatentModel {
  /** The tensors that a fitted model of the family has beside those of every latent model. */
  own: TensorTypes;
  optionTensors?: TensorTypes;
  /** What a fit with these options may make of the weights. */
  weights: readonly (keyof typeof WEIGHT_TENSORS)[];
  hasRealCells: boolean;
  components: ComponentSettings;
}

function fittedStages(own: TensorTypes, weights: keyof typeof WEIGHT_TENSORS): Stage[] {
  const fitted = [...Object.keys({ ...FITTED_TENSORS, ...own }), ...WEIGHT_TENSORS[weights].fitted];
  const { resume } = WEIGHT_TENSORS[weights];
  return [
    ...[[], ...WARM_UP_TENSORS].map((warmUp) => ({
      tensors: [...fitted, ...resume, ...warmUp],
      isFitted: true,
    })),
    { tensors: fitted, isFitted: true, notResumable: SAVED_WITHOUT_STATE },
  ];
}

/** A posterior's tensors cover only the components that the fit kept, which may be fewer than k. */
function findBadAxis(
  { components, hasRealCells }: LatentModel,
  { k, d, covariances, weights, statistics, priors, sums }: Record<string, number>,
): string | undefined {
  const isAuto = components.nComponents === null;
  if (isAuto && k > components.maxComponents) return `maxComponents is ${components.maxComponents}`;
  // The inverse of covariances = (kept + 1)(kept + 2) / 2.
  const kept = covariances === undefined ? k : (Math.sqrt(8 * covariances + 1) - 3) / 2;
  if (covariances !== undefined && !(Number.isInteger(kept) && kept >= 1 && kept <= k)) {
    return `${covariances} covariances for each column`;
  }
  if (weights !== undefined && weights !== kept + 1) return `${weights} weights for each column`;
  if (statistics !== undefined && statistics !== addon().statisticsLength(kept, d, hasRealCells)) {
    return `${statistics} totals`;
  }
  if (priors !== undefined && priors !== 2 * kept ** 2 + kept + 2 + (hasRealCells ? d : 0)) {
    return `${priors} values in its priors`;
  }
  // A count of rows, three lists of the columns, and the rows of a factor.
  if (sums !== undefined && !(sums > 3 * d && (sums - 1) % d === 0)) return `${sums} sums of its first rows`;
  return undefined;
}

export function latentLayout(model: LatentModel): Pick<Configuration, keyof Layout | "findBadAxis"> {
  return {
    tensors: {
      ...FITTED_TENSORS,
      ...model.own,
      ...model.optionTensors,
      [WEIGHT_COVARIANCES]: [["covariances", "d"], "finite"],
      [STATISTICS]: [["statistics"], "finite"],
      [PRIORS]: [["priors"], "finite"],
      [FIRST_ROWS]: [["n", "d"], "finite"],
      [ROW_SUMS]: [["sums"], "finite"],
    },
    stages: [
      ...model.weights.flatMap((weights) => fittedStages(model.own, weights)),
      ...WARM_UP_TENSORS.map((warmUp) => ({
        tensors: ["components", "nSamplesSeen", ...warmUp],
        isFitted: false,
      })),
    ],
    findBadAxis: (lengths) => findBadAxis(model, lengths),
  };
}
