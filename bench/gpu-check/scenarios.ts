// The fits that the check of a card compares with the CPU's.
import type {
  IncrementalPCAOptions,
  LogisticPCAOptions,
  Matrix,
  PCAOptions,
  ProbabilisticPCAOptions,
} from "../../lib";
import { type EntryKind, type Sparse, scattered, sparseBatchesOf, textLike } from "../data/sparse";
import {
  batchesOf,
  binaryData,
  factorData,
  mapCells,
  matrixOf,
  uniforms,
  withMissing,
} from "../data/synthetic";
import { loadPackage } from "../locations";

const { IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA, logisticPca } = loadPackage();

export interface Settings {
  device: "cpu" | "cuda";
  precision: "auto" | "float64" | "float32";
  threads?: number;
}
export type Model = InstanceType<
  typeof PCA | typeof IncrementalPCA | typeof LogisticPCA | typeof ProbabilisticPCA
>;
export type Results = Record<string, Matrix | ArrayLike<number>>;

export interface Scenario {
  /** A model, with any results that are not its attributes. */
  fit(settings: Settings): Promise<{ model?: Model; results?: Results }>;
  /** The rows to read with the model. */
  X?: Matrix | Sparse;
  /** Whether the fit's input is narrower than float64, so that `"auto"` promises fewer digits. */
  isNarrow?: boolean;
  /** Where even float64 promises fewer digits. */
  leastTolerance?: number;
  /** Where rounding in single precision can change which steps a fit takes. */
  singleTolerance?: number;
}

const fitting = (X: Matrix | Sparse, train: (settings: Settings) => Promise<Model>): Scenario => ({
  X,
  fit: async (settings) => ({ model: await train(settings) }),
});

const fittingAndTransforming = (X: Matrix | Sparse, create: (settings: Settings) => Model): Scenario => ({
  async fit(settings) {
    const model = create(settings);
    return { model, results: { fittedScores: await model.fitTransform(X) } };
  },
});

function linearScenarios(rows: number, cols: number, quick: boolean): Record<string, Scenario> {
  const nComponents = 5;
  const tall = factorData(rows, cols, 1);
  const few = factorData(rows / 10, cols, 2);
  const wide = factorData(cols, rows / 10, 3);
  const far = mapCells(few, (value) => value + 1e6);
  const stamped = mapCells(factorData(rows / 10, 2 * cols, 8), (value, _, j) =>
    j === 3 ? 1e8 * value : value,
  );
  // Long sums of the same few values are the worst case for single precision.
  const draw = uniforms(9);
  const rare = matrixOf(quick ? 20_000 : 100_000, cols / 4, (_, j) => Number(draw() < 0.02 / (1 + j / 4)));
  const bytes = { ...few, data: Uint8Array.from(few.data, (value) => Math.abs(8 * value)) };
  const single = { ...tall, data: Float32Array.from(tall.data) };
  const halves = Uint16Array.from(new Uint32Array(single.data.buffer), (bits) => bits >>> 16);

  const exact = (X: Matrix, options: PCAOptions, source: Parameters<Model["fit"]>[0] = X): Scenario =>
    fitting(X, (settings) => new PCA({ ...settings, nComponents, ...options }).fit(source));
  const incremental = (X: Matrix, options: IncrementalPCAOptions): Scenario =>
    fitting(X, (settings) => new IncrementalPCA({ ...settings, nComponents, ...options }).fit(X));
  const merged = (Estimator: typeof PCA | typeof IncrementalPCA): Scenario =>
    fitting(few, async (settings) => {
      const train = (X: Matrix) => new Estimator({ ...settings, nComponents }).partialFit(X);
      const [first, second] = batchesOf(few, few.rows / 2);
      return (await train(first)).merge((await train(second)) as never);
    });
  // In full, k is past the order up to which the host solves a correction's small problems.
  const many = Math.round(0.7 * cols);
  const highRank = factorData(6 * cols, 2 * cols, 10, many);
  return {
    PCA: exact(tall, { copy: false }),
    "PCA, scaled and whitened, far from 0": exact(far, { scale: true, whiten: true }),
    // In full, the result is several pinned buffers long.
    "PCA, a wide inverseTransform": {
      async fit(settings) {
        const model = await new PCA({ ...settings, nComponents }).fit(few);
        return {
          model,
          results: { rows: await model.inverseTransform(factorData(2 * rows, nComponents, 11)) },
        };
      },
    },
    "PCA, gram": exact(wide, { solver: "gram" }),
    "PCA, svd": exact(few, { solver: "svd" }),
    "PCA, randomized": exact(few, { solver: "randomized" }),
    "PCA, streamed": exact(few, {}, batchesOf(tall, 777)),
    "PCA, merged": merged(PCA),
    "PCA, Float32Array": { ...exact(single, {}), isNarrow: true },
    "PCA, bfloat16": {
      ...exact(few, {}, { data: halves, shape: [rows, cols], dtype: "BF16" }),
      isNarrow: true,
    },
    "PCA, bytes": { ...exact(few, {}, bytes), isNarrow: true },
    "PCA, rare ones": exact(rare, {}),
    "PCA, a dominant column": exact(stamped, {}),
    "PCA, forgetting": exact(few, { halfLife: few.rows / 4 }),
    "PCA, aligned and normalised": fitting(few, async (settings) => {
      const model = await new PCA({ ...settings, nComponents, whiten: true, normalize: true }).fit(tall);
      return (await model.alignTo(model)).fit(batchesOf(tall, rows / 2).slice(1));
    }),
    "PCA, diagnosed": {
      async fit(settings) {
        const model = await new PCA({ ...settings, nComponents }).fit(tall);
        const { t2, q, t2Limit, qLimit } = await model.diagnose(few);
        return { model, results: { t2, q, limits: [t2Limit, qLimit] } };
      },
    },
    "IncrementalPCA, forgetting": incremental(few, { batchSize: cols, halfLife: few.rows / 4 }),
    "PCA, fitTransform": fittingAndTransforming(tall, (settings) => new PCA({ ...settings, nComponents })),
    IncrementalPCA: incremental(tall, {}),
    "IncrementalPCA, Float32Array": { ...incremental(single, {}), isNarrow: true },
    "IncrementalPCA, short batches": incremental(few, { batchSize: cols / 2 }),
    "IncrementalPCA, svd": incremental(few, { solver: "svd" }),
    "IncrementalPCA, merged": merged(IncrementalPCA),
    "IncrementalPCA, streamed": fitting(few, (settings) =>
      new IncrementalPCA({ ...settings, nComponents }).partialFit(batchesOf(tall, rows / 8)),
    ),
    "IncrementalPCA, rare ones in one batch": incremental(rare, { batchSize: rare.rows }),
    "IncrementalPCA, a dominant column": incremental(stamped, { batchSize: cols }),
    // Its values lie too close together for their directions to be compared.
    "IncrementalPCA, many components": {
      async fit(settings) {
        const model = new IncrementalPCA({ ...settings, nComponents: many, batchSize: 2 * cols });
        return { results: { singularValues: (await model.fit(highRank)).singularValues } };
      },
    },
  };
}

function latentScenarios(rows: number, cols: number): Record<string, Scenario> {
  const fixed = { maxIter: 4, tol: 0 };
  const cells = withMissing(binaryData(rows, cols / 2, 4), 0.1, 5);
  const fractions = mapCells(cells, (value) => 0.1 + 0.8 * value);
  const gappy = withMissing(factorData(rows, cols, 6, 12), 0.2, 7);

  type Create = (settings: Settings) => Model;
  const logistic =
    (nComponents: number, method: LogisticPCAOptions["method"]): Create =>
    (settings) =>
      new LogisticPCA({ ...settings, ...fixed, nComponents, method });
  const probabilistic =
    (options: ProbabilisticPCAOptions): Create =>
    (settings) =>
      new ProbabilisticPCA({ ...settings, ...fixed, ...options });
  const inMemory = (X: Matrix, create: Create): Scenario => fitting(X, (settings) => create(settings).fit(X));
  const inEachWay = (name: string, X: typeof cells, create: Create): Record<string, Scenario> => ({
    [name]: inMemory(X, create),
    [`${name}, in passes`]: fitting(X, (settings) => create(settings).fit(() => batchesOf(X, 77))),
    // It goes on from rows that have settled only so far.
    [`${name}, partialFit`]: {
      ...fitting(X, (settings) => create(settings).partialFit(batchesOf(X, rows / 4))),
      leastTolerance: 1e-7,
    },
    [`${name}, fitTransform`]: fittingAndTransforming(X, create),
  });
  return {
    ...inEachWay("LogisticPCA, k = 2", cells, logistic(2, "tipping")),
    "LogisticPCA, k = 12": inMemory(cells, logistic(12, "tipping")),
    "LogisticPCA, fractions": inMemory(fractions, logistic(3, "tipping")),
    ...inEachWay("LogisticPCA, bayes, k = 2", cells, logistic(2, "bayes")),
    "LogisticPCA, bayes, k = 12": inMemory(cells, logistic(12, "bayes")),
    // With a `tol` of 1e-6 or more, "auto" runs this and selectComponents in single precision.
    "LogisticPCA, at its defaults": {
      ...inMemory(cells, (settings) => new LogisticPCA({ ...settings, maxIter: 4 })),
      isNarrow: true,
    },
    "LogisticPCA, bayes, fractions": inMemory(fractions, logistic(3, "bayes")),
    "LogisticPCA.selectComponents": {
      isNarrow: true,
      async fit(settings) {
        const { scores } = await LogisticPCA.selectComponents(cells, {
          ...settings,
          tol: 0.01,
          candidates: [1, 2],
        });
        return { results: { logLosses: scores.map(({ logLoss }) => logLoss) } };
      },
    },
    logisticPca: {
      async fit({ device }) {
        const { W, b, mu } = await logisticPca(cells, { device, nIter: 4 });
        return { results: { components: W, bias: b, fittedScores: mu } };
      },
    },
    ...inEachWay("ProbabilisticPCA, k = 3", gappy, probabilistic({ nComponents: 3 })),
    "ProbabilisticPCA, auto, scaled": inMemory(gappy, probabilistic({ maxComponents: 8, scale: true })),
    "ProbabilisticPCA, k = 12, a noise for each column, far from 0": inMemory(
      mapCells(gappy, (value) => value + 1e6),
      probabilistic({ nComponents: 12, noise: "column" }),
    ),
  };
}

function sparseScenarios(rows: number, cols: number): Record<string, Scenario> {
  const nComponents = 5;
  // With too many columns for the scatter matrix, even in a quick run.
  const text = textLike(rows / 2, 6000, 11);
  const narrow = textLike(rows / 10, cols, 12);
  const table = (values: EntryKind, absent: Sparse["absent"]): Sparse =>
    scattered({ rows: Math.min(rows / 10, 1000), cols, share: 0.2, values, absent }, 13);

  const clicks = scattered({ rows: 1100, cols: 4000, share: 0.003, values: "ones", absent: "zero" }, 14);
  const pca = (settings: Settings) => new PCA({ ...settings, nComponents });
  const latent = (X: Sparse, method?: LogisticPCAOptions["method"]): Scenario =>
    fitting(X, (settings) => {
      const options = { ...settings, maxIter: 4, tol: 0, nComponents: 3 };
      return (method ? new LogisticPCA({ ...options, method }) : new ProbabilisticPCA(options)).fit(X);
    });
  return {
    // The reads whose results are dense get only some of the rows.
    "sparse PCA": fitting(sparseBatchesOf(text, 300)[0], (settings) => pca(settings).fit(text)),
    "sparse PCA, fitTransform": fittingAndTransforming(text, pca),
    "sparse PCA, few columns, scaled": fitting(narrow, (settings) =>
      new PCA({ ...settings, nComponents, scale: true }).fit(narrow),
    ),
    "sparse IncrementalPCA, streamed": fitting(narrow, (settings) =>
      new IncrementalPCA({ ...settings, nComponents }).partialFit(sparseBatchesOf(narrow, rows / 40)),
    ),
    "sparse LogisticPCA, zeros": latent(table("ones", "zero"), "tipping"),
    "sparse LogisticPCA, drawn zeros": {
      ...fitting(sparseBatchesOf(clicks, 40)[0], (settings) =>
        new LogisticPCA({ ...settings, maxIter: 2 }).fit(clicks),
      ),
      isNarrow: true,
      singleTolerance: 0.01,
    },
    "sparse LogisticPCA, missing": latent(table("binary", "missing"), "tipping"),
    "sparse LogisticPCA, bayes, missing": latent(table("binary", "missing"), "bayes"),
    "sparse ProbabilisticPCA, zeros": latent(table("real", "zero")),
    "sparse ProbabilisticPCA, missing": latent(table("real", "missing")),
  };
}

export function scenarios(quick: boolean): Record<string, Scenario> {
  // In full, the tall matrix is several blocks long, and wide enough for cuSOLVER to decompose it.
  const [rows, cols] = quick ? [2000, 40] : [50_000, 384];
  return {
    ...linearScenarios(rows, cols, quick),
    ...latentScenarios(rows / 10, cols),
    ...sparseScenarios(rows, cols),
  };
}
