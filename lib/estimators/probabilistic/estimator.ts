import type { CallOptions } from "../../engine/call";
import type { MatrixLike } from "../../input/matrix";
import type { LoadOptions, ModelFile } from "../../model-file/load";
import { type DiagnoseOptions, type Diagnosis, diagnosing } from "../diagnosis";
import { loadEstimator } from "../estimator";
import { type Facts, type ModelFamily, numericFlag } from "../family";
import { LatentEstimator } from "../latent/estimator";
import { componentFlags, ITERATION_FLAGS } from "../latent/options";
import { FINITE_CELLS, SCALE_FLAG } from "../linear/common";
import { configureProbabilistic, type ProbabilisticPCAOptions } from "./configuration";

/** PCA for real-valued tables with gaps: x = Wz + mean + noise, z ~ N(0, I). NaN and `null` are missing cells. */
export class ProbabilisticPCA extends LatentEstimator<ProbabilisticPCAOptions> {
  readonly kind = "probabilistic";

  constructor(options?: ProbabilisticPCAOptions) {
    super(probabilisticFamily, options);
  }

  /** Refuses a file that holds another kind of estimator. */
  static load(file: ModelFile, options?: LoadOptions): Promise<ProbabilisticPCA> {
    return loadEstimator([probabilisticFamily], file, options);
  }

  /** The model's mean of each column, which allows for the cells that are missing. */
  get mean(): Float64Array {
    return this.fitted().attribute("mean").data;
  }

  /** What each column is divided by; `undefined` without the `scale` option. */
  get scale(): Float64Array | undefined {
    const model = this.fitted();
    return model.has("scale") ? model.attribute("scale").data : undefined;
  }

  /** The model's variance along each component, noise included, as in `PCA`. */
  get explainedVariance(): Float64Array {
    return this.fitted().attribute("explainedVariance").data;
  }

  get explainedVarianceRatio(): Float64Array {
    return this.fitted().attribute("explainedVarianceRatio").data;
  }

  /** The mean of `columnNoise`. */
  get noiseVariance(): number {
    return this.fitted().scalar("noiseVariance");
  }

  /** The variance of each column's noise, after `scale`. They differ only with `noise: "column"`. */
  get columnNoise(): Float64Array {
    return this.fitted().attribute("columnNoise").data;
  }

  /** How far each row stands from the model, by its observed cells, and the limits for clean rows. */
  async diagnose(X: MatrixLike, options?: DiagnoseOptions, call?: CallOptions): Promise<Diagnosis> {
    return this.readWith(call, (model) => diagnosing(model, X, options));
  }
}

/** Near enough to tell whether one column drowns the others. */
function columnVariances({ components, explainedVariance, columnNoise }: ProbabilisticPCA): Float64Array {
  const { data, cols } = components;
  return columnNoise.map((noise, j) =>
    explainedVariance.reduce(
      (sum, variance, i) => sum + Math.max(variance - noise, 0) * data[i * cols + j] ** 2,
      noise,
    ),
  );
}

/**
 * With one noise the correlations are PCA's. With a noise for each column they are factor analysis's, with the factors
 * themselves, so a component's noise is left out.
 */
function correlationFacts(model: ProbabilisticPCA): Pick<Facts, "spreads" | "caveat"> {
  const { components, explainedVariance, scale, nSamplesSeen: n } = model;
  const { data, cols } = components;
  const isShared = model.options.noise === "shared";
  if (isShared && !scale) {
    // It keeps no column's own variance, and the one that a shared noise implies can be far out.
    return { caveat: "This model gives correlations only with --scale or --noise column." };
  }
  // Over n − 1, as `explainedVariance` is.
  const noise = model.columnNoise.map((variance) => (variance * n) / Math.max(n - 1, 1));
  const signal = explainedVariance.map((variance, i) =>
    Math.max(0, variance - noise.reduce((sum, own, j) => sum + own * data[i * cols + j] ** 2, 0)),
  );
  const along = isShared ? explainedVariance : signal;
  const columns = noise.map((own, j) => {
    const inColumn = (variances: Float64Array): number =>
      variances.reduce((sum, variance, i) => sum + variance * data[i * cols + j] ** 2, 0);
    const explained = inColumn(along);
    // Only a scaled column's variance is known. With gaps, the components can claim a little more.
    return explained > 0 ? Math.sqrt(Math.max(explained, scale ? 1 : inColumn(signal) + own)) : 0;
  });
  const caveat = isShared
    ? "They are the model's estimates."
    : "They are the model's, with its factors, so cos² adds up to a communality.";
  return { spreads: { components: along.map(Math.sqrt), columns }, caveat };
}

export const probabilisticFamily: ModelFamily<ProbabilisticPCA> = {
  kind: "probabilistic",
  name: "ProbabilisticPCA",
  cells: { ...FINITE_CELLS, allowsMissing: true },
  passes: "many",
  flags: [
    ...componentFlags("auto"),
    { usage: "--noise <kind>", description: "shared, or column for a variance of each column's own" },
    SCALE_FLAG,
    ...ITERATION_FLAGS,
    numericFlag("--seed <n>", "for the random start"),
  ],
  attributes: [
    "mean",
    "scale",
    "explainedVariance",
    "explainedVarianceRatio",
    "noiseVariance",
    "columnNoise",
    "nIter",
    "converged",
    "lowerBounds",
  ],
  configure: configureProbabilistic,
  create: (options) => new ProbabilisticPCA(options),
  facts: (model) => ({
    shares: model.explainedVarianceRatio,
    quantity: "variance",
    eigenvalues: model.explainedVariance,
    ...correlationFacts(model),
    details: [["Noise variance", String(Number(model.noiseVariance.toPrecision(4)))]],
    convergence: { converged: model.converged, nIter: model.nIter, lowerBounds: model.lowerBounds },
    unscaled: model.scale ? undefined : { variance: columnVariances(model), flags: "--scale" },
  }),
};
