// What the addon can be asked to do. binding/runtime reads these, and refuses a missing key.
import type { Absent } from "./arrays";

/** What every job takes beside its task. */
export interface JobSettings {
  cols: number;
  /** Null for a stream. */
  rows: number | null;
  /** Of the source's first item. */
  firstRows: number;
  /** Of a stream that gives a hint. */
  likelyRows: number | null;
  /** How many rows of a longer stream came first, for messages. */
  rowsBefore: number;
  /** Null for dense rows. */
  absent: Absent | null;
  entriesPerRow: number;
  /** For each column, its category from 1, or 0. Null if there are none. */
  categoryOf: Float64Array | null;
  device: string;
  threads: number;
  precision: "auto" | "float64" | "float32";
  /** Whether float32 holds the first item's cells and, in a read, its results. */
  isNarrow: boolean;
  memoryLimit: number;
  blocking: boolean;
}

export interface PcaSpec {
  task: "pca";
  nComponents: number | null;
  /** The share of the variance to exceed, in place of nComponents. */
  fraction: number | null;
  /** Minka's choice, in place of either. */
  mle: boolean;
  halfLife: number | null;
  /** Whether this is a partialFit or a merge. */
  partial: boolean;
  center: boolean;
  scale: boolean;
  solver: "auto" | "covariance" | "gram" | "svd" | "randomized";
  seed: number;
  /** Whether the solver may ask for a second pass. */
  canRevisit: boolean;
  /** Even so, a very wide `fit` keeps no state. */
  resumable: boolean;
  /** False gives only the summary of the rows, to be merged with others. */
  decompose: boolean;
}

export interface EmSettings {
  maxIter: number;
  tol: number;
  seed: number;
}

/**
 * Null leaves the number to the fit, which starts from as many of `maxComponents` as the shape allows. With `addsComponents`
 * it goes on to more.
 */
export type ComponentSettings =
  { nComponents: number } | { nComponents: null; maxComponents: number; addsComponents: boolean };

export interface BinaryLikelihood {
  likelihood: "tippingBound" | "bernoulli";
  /** Only Tipping's bound uses it. */
  ridge: number;
}

export interface StartSettings {
  init: "svd" | "random" | "given";
  /** The k × d weights, then the d biases. */
  givenStart: Float64Array | null;
}

export interface GaussianLikelihood {
  likelihood: "gaussian";
  noise: "shared" | "column";
  scale: boolean;
}

export type LatentSettings = EmSettings &
  ComponentSettings & { halfLife: number | null } & ((BinaryLikelihood & StartSettings) | GaussianLikelihood);

export type FitSpec =
  | PcaSpec
  | {
      task: "incremental";
      nComponents: number | null;
      batchSize: number | null;
      halfLife: number | null;
      solver: "auto" | "svd";
    }
  | ({ task: "latentInMemory" | "latentMultiPass" | "tippingTextbook" } & LatentSettings)
  | ({ task: "latentStepwise"; partial: boolean } & LatentSettings)
  // Gives its model, with limits from the rows.
  | { task: "calibrate" }
  // Gives "limits.fitted", of rows that the model was fitted on. `batchSize` is that of an IncrementalPCA.
  | { task: "measure"; batchSize: number | null }
  // Gives a "recall" for each of its models, whose scores take so many `bits`: 1, 8 or 32.
  | {
      task: "recall";
      metric: Metric;
      neighbours: number;
      bits: Float64Array;
      whiten: boolean;
      normalize: boolean;
    }
  // Gives "request", which describes the first pass of a fit on a cluster.
  | ({ task: "latentStart" } & LatentSettings)
  // Gives "statistics", which add up over shards. The last of them is the number of rows.
  | ({ task: "latentPass"; request: Float64Array } & LatentSettings)
  // The M-steps of a fit whose passes run elsewhere.
  | ({ task: "latentCoordinator" } & LatentSettings)
  // Gives "logLoss" and "standardError" for each of the distinct candidates, and "best".
  | ({ task: "latentSelection"; candidates: Float64Array } & EmSettings & BinaryLikelihood);

/** The methods that every estimator has. */
export type CommonMethod = "transform" | "inverseTransform" | "recommend";
export type Codes = "int8" | "bits";
export type Metric = "cosine" | "dot" | "l2";
/** A kind of code stands for a transform that gives it. */
export type LinearMethod = CommonMethod | Codes | "reconstructionError" | "scoreSamples" | "diagnose";
export type LatentMethod =
  CommonMethod | "posterior" | "predictProba" | "impute" | "scoreSamples" | "diagnose";

/** What a method takes beside its rows. */
export interface ReadSettings {
  /** Of "recommend": how many columns, and whether a cell of 0 is one that its row lacks. */
  n?: number;
  lacksZeros?: boolean;
  /** Of "diagnose". */
  contributions?: boolean;
  gaussian?: boolean;
}

export type ApplySpec =
  | { task: "linearApply"; method: LinearMethod; whiten: boolean; normalize: boolean }
  | { task: "latentApply"; method: LatentMethod };

/** What a model's options say about its tensors. Null leaves it to the data. */
export interface FileTerms {
  kind: string;
  nComponents: number | null;
  maxComponents: number | null;
  nameCount: number | null;
  leastRows: number;
  forgets: boolean;
  scales: boolean;
  hasPosterior: boolean | null;
}

/** These take no rows, and make a model state from others. */
export type DeriveSpec =
  // Gives the tensors that fix the coordinates of a model's scores, or with `takesOver` those of its own reference.
  | { task: "reference"; whiten: boolean; rotates: boolean; takesOver: boolean }
  // Aligns the first model to the reference that the second holds or, without a second, to nothing.
  | { task: "align"; whiten: boolean }
  // The tensors that a file holds. Those of a warm-up need the settings of its fit too.
  | { task: "toFile"; center: boolean; keepsState: boolean; keepsRows: boolean }
  // Upgrades a file's tensors, and checks them against each other and its options.
  | ({ task: "fromFile"; residualMoments: Float64Array | null } & FileTerms)
  | { task: "import" }
  // Gives "weights" and "offset".
  | { task: "affineMap"; whiten: boolean }
  // Gives the model with its varimax rotation.
  | { task: "rotate" }
  | { task: "loadings" }
  // Gives the "shares" and perhaps the "eigenvalues" of a rotated model's axes.
  | { task: "turnedShares" }
  // Gives "loadings", "contributions" and, if asked, "correlations".
  | { task: "columnsOfComponent"; component: number; correlations: boolean; columnNoise: boolean }
  // Gives the "variance" of each column under a ProbabilisticPCA.
  | { task: "impliedVariances" }
  // Only opens its device.
  | { task: "probe" }
  | { task: "copy" }
  // Column j becomes the one at order[j].
  | { task: "reorder"; order: Float64Array }
  | { task: "truncate"; whiten: boolean; nComponents: number }
  // Gives the model with the sum of the results of "measure".
  | { task: "measured"; summary: Float64Array }
  // Gives "limits". As a second model, an earlier result makes it quick.
  | { task: "limits"; center: boolean; alpha: number; gaussian: boolean };

export type TaskSpec = FitSpec | ApplySpec | DeriveSpec;
