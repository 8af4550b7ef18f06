// The flags of each kind of model. A flag is named after the estimator's option that it sets.
import type { AnyEstimator } from "../../internal";

export interface Flag {
  /** Such as "-k, --n-components <n>". It must be the same for every model that has the flag. */
  usage: string;
  description: string;
  isNumeric?: boolean;
  /** The words that a numeric flag also accepts. */
  words?: string[];
}

const flag = (usage: string, description: string): Flag => ({ usage, description });
const numeric = (usage: string, description: string, ...words: string[]): Flag => ({
  usage,
  description,
  isNumeric: true,
  words,
});

const COMPONENTS = "-k, --n-components <n>";
const SCALE = flag("--scale", "divide each column by its standard deviation");
const START_SEED = numeric("--seed <n>", "for the random start");
const LINEAR = [
  flag("--whiten", "give the scores unit variance"),
  flag("--normalize", "give each row of scores unit length, for cosine search"),
];
const ITERATIONS = [
  numeric("--max-iter <n>", "the most iterations, by default 200"),
  numeric("--tol <gain>", "stop below this relative gain, by default 1e-6"),
];
const componentsOrAuto = (byDefault: number | "auto"): Flag[] => [
  numeric(COMPONENTS, `how many components, or auto (default: ${byDefault})`, "auto"),
  numeric("--max-components <n>", "the most that -k auto keeps, by default 128"),
];

/** Every model has these. */
export const COMMON_FLAGS = [
  flag("--precision <type>", "auto, float64 or float32, for the large products"),
  flag("--rotation <name>", "varimax turns the scores so that each column loads on few of them"),
  numeric("--half-life <rows>", "halve a row's weight after this many later rows"),
];

export const MODEL_FLAGS: Record<string, Flag[]> = {
  pca: [
    numeric(
      COMPONENTS,
      "how many components, a share of the variance such as 0.95, or mle (default: all)",
      "mle",
    ),
    SCALE,
    flag("--no-center", "do not subtract the column means"),
    ...LINEAR,
    flag("--solver <name>", "auto, covariance, gram, svd or randomized"),
    numeric("--seed <n>", "for the randomized solver"),
  ],
  incremental: [
    numeric(COMPONENTS, "how many components (default: all)"),
    ...LINEAR,
    flag("--solver <name>", "auto or svd"),
    numeric("--batch-size <rows>", "rows in each update, by default 5 for each column"),
  ],
  logistic: [
    ...componentsOrAuto(2),
    flag("--method <name>", "tipping, bayes or auto, which is bayes unless --ridge is given"),
    ...ITERATIONS,
    numeric("--ridge <precision>", "the prior on weights and bias of --method tipping, by default 0.01"),
    flag("--init <start>", "svd or random"),
    START_SEED,
  ],
  probabilistic: [
    ...componentsOrAuto("auto"),
    flag("--noise <kind>", "shared, or column for a variance of each column's own"),
    SCALE,
    ...ITERATIONS,
    START_SEED,
  ],
} satisfies Record<AnyEstimator["kind"], Flag[]>;
