// What the harness and its workers say to each other, one JSON line at a time. The workers in peers/ speak it too.
import type { Absent } from "../../lib/input/matrix";

/** `gpu` is PyTorch or else CuPy; `torch-cpu` and `numpy` run the same ports on the host. */
export type Library =
  "pca-native" | "ml-pca" | "scikit-learn" | "oneDAL" | "Faiss" | "numpy" | "torch-cpu" | "gpu" | "r";
export type Precision = "float64" | "float32";
export type Device = "cpu" | "cuda";

/** A row-major matrix in a raw file. */
export interface DataFile {
  path: string;
  rows: number;
  cols: number;
  precision: Precision | "uint8";
  /** Present if the file holds compressed rows: their values, then their columns and their starts as int32. */
  sparse?: { entries: number; absent?: Absent };
}

/** LogisticPCA's weights (d × k, row-major) and bias. */
export interface Weights {
  W: number[];
  b: number[];
}

export type LogisticMethod = "tipping" | "bayes";
export type LatentModel = LogisticMethod | "probabilistic";

/** A model that predicts missing cells. */
export type Imputer =
  | { task: "probabilistic"; noise?: "column" }
  | { task: "logisticImpute"; method: LogisticMethod }
  | { task: "softImpute" | "mirt" };

export type Task =
  | { task: "incremental"; batch: number }
  | { task: "pca"; blocking?: boolean; peerSolver?: "covariance_eigh" | "full" | "randomized" | "arpack" }
  /** Times a PCA fit, and answers with each run's wall time, and its CPU time in user code and in the kernel. */
  | { task: "cpuTimes" }
  /** Streams the data over and over, `totalRows` in all. */
  | { task: "stream"; estimator: "incremental" | "pca"; batch: number; totalRows: number }
  /**
   * Fits on the first `fitRows` rows, untimed. Answers with every `stride`-th row of scores, and with the
   * `plainScores` that the model gives by their formula in double. `transformEach` awaits one row at a time.
   */
  | { task: "transform" | "transformRow" | "transformEach"; fitRows: number; stride: number }
  /** Times the rebuilding of all the rows from their scores, and answers with every `stride`-th cell. */
  | { task: "inverseTransform"; fitRows: number; stride: number }
  /** Starts `calls` transforms at once, and answers with the event loop's longest stall as well. */
  | { task: "pending"; fitRows: number; calls: number; rowsPerCall: number }
  /** PCA in double, or with `batch` the incremental update. `graded` is for columns of any scales, and slow. */
  | { task: "reference"; batch?: number; graded?: boolean }
  /** Times a fixed number of iterations, and answers with the plain update's weights from `start`. */
  | { task: "logistic"; start: Weights; iterations: number; perIteration: boolean }
  /** Times plain iterations with a ridge, and answers with the bound that they reach. */
  | { task: "plainBound"; start: Weights; iterations: number; ridge: number }
  | { task: "reachBound"; bound: number }
  | { task: "logisticFit"; maxIter: number }
  /** Answers with the bound of a model, raised by E-steps until it meets `claim` or stalls. */
  | { task: "verifyBound"; components: number[]; bias: number[]; ridge: number; claim: number }
  /** Times an iteration between two counts, and answers with the rank, iterations and bounds at the default `tol`. */
  | { task: "latentSpan"; model: LatentModel; from: number; to: number }
  /** Times a whole fit of so many iterations. */
  | { task: "latentFit"; model: LatentModel; iterations: number }
  /** Times a fit and its predictions, and answers with those for `cells`, which are row-major indices. */
  | (Imputer & { cells: number[] })
  | { task: "upload" | "gemm" };

export type Job = Task & {
  data: DataFile;
  k: number;
  device: Device;
  threads: number;
  precision?: Precision;
};

/** Named arrays, by which two sides are compared. */
export type Answer = Record<string, number[]>;

/** Versions, BLAS kernel and cards, as labelled text. */
export type Description = Record<string, string>;

export type Request =
  { op: "describe" | "run" } | { op: "answer"; names?: string[] } | { op: "prepare"; job: Job };
export type Reply = { value: unknown } | { error: string };

/** A job with its data loaded. `run` gives the seconds that count; `answer` is about the last run. */
export interface PreparedJob {
  run(): Promise<number>;
  answer(): Answer | Promise<Answer>;
}

export interface Implementation {
  describe(): Description;
  prepare(job: Job): PreparedJob;
}
