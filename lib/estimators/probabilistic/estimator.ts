import type { CallOptions } from "../../engine/call";
import type { MatrixLike, Source } from "../../input/matrix";
import type { LoadOptions, ModelFile } from "../../model-file/load";
import { type DiagnoseOptions, type Diagnosis, diagnosing } from "../diagnosis";
import { loadEstimator } from "../estimator";
import type { ModelFamily } from "../family";
import { LatentEstimator } from "../latent/estimator";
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
    return this.readWith(call, (model, warn) => diagnosing(model, X, options, warn));
  }

  /** Takes the limits of `diagnose` from these clean rows, which the fit did not see, until the next update. */
  calibrate(source: Source, call?: CallOptions): Promise<this> {
    return this.calibrateOn(source, call);
  }
}

export const probabilisticFamily: ModelFamily<ProbabilisticPCA> = {
  kind: "probabilistic",
  name: "ProbabilisticPCA",
  allowsMissing: true,
  configure: configureProbabilistic,
  create: (options) => new ProbabilisticPCA(options),
};
