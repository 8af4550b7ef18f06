// What PCA and IncrementalPCA share.
import type { CallOptions } from "../../engine/call";
import type { Model } from "../../engine/model";
import { invalidInput, PcaError, show } from "../../errors";
import type { FloatArray, Matrix, MatrixLike, Source } from "../../input/matrix";
import { invalidOption, isCount } from "../../input/option-rules";
import type { LinearMethod } from "../../native/tasks";
import { type DiagnoseOptions, type Diagnosis, diagnosing } from "../diagnosis";
import { Estimator } from "../estimator";
import { checkMergeTerms, merging } from "./merge";
import { measuringRecall, type RecallOptions } from "./recall";

/** Scores are `weights · x + offset`, and then of unit length if `normalize`. */
export interface AffineMap {
  /** k × d. */
  weights: Matrix<Float64Array>;
  offset: Float64Array;
  normalize: boolean;
}

export abstract class LinearEstimator<Options> extends Estimator<LinearMethod, Options> {
  /** All zeros if the data was not centred. */
  get mean(): Float64Array {
    return this.#vector("mean");
  }

  /** Of each column, over n. */
  get variance(): Float64Array {
    return this.#vector("variance");
  }

  /** Of each component, over n − 1. */
  get explainedVariance(): Float64Array {
    return this.#vector("explainedVariance");
  }

  get explainedVarianceRatio(): Float64Array {
    return this.#vector("explainedVarianceRatio");
  }

  get singularValues(): Float64Array {
    return this.#vector("singularValues");
  }

  /** The mean variance of the d − k directions that were not kept. */
  get noiseVariance(): number {
    return this.#holding("noiseVariance").scalar("noiseVariance");
  }

  /** Each row's squared distance from its reconstruction. */
  async reconstructionError(X: MatrixLike, call?: CallOptions): Promise<FloatArray> {
    return (await this.applyMethod("reconstructionError", X, call))[0].data;
  }

  /** Each row's log-likelihood under probabilistic PCA, as a density in the data's own units. */
  async scoreSamples(X: MatrixLike, call?: CallOptions): Promise<FloatArray> {
    this.#holding("noiseVariance");
    return (await this.applyMethod("scoreSamples", X, call))[0].data;
  }

  /** The mean of `scoreSamples`. */
  async score(X: MatrixLike, call?: CallOptions): Promise<number> {
    const scores = await this.scoreSamples(X, call);
    if (scores.length === 0) throw invalidInput("The data has 0 rows, but a mean needs at least 1.");
    let total = 0;
    for (let row = 0; row < scores.length; row++) total += scores[row];
    return total / scores.length;
  }

  /** How far each row stands from the model, by its observed cells, and the limits for clean rows. */
  async diagnose(X: MatrixLike, options?: DiagnoseOptions, call?: CallOptions): Promise<Diagnosis> {
    this.#holding("noiseVariance");
    return this.readWith(call, (model, warn) => diagnosing(model, X, options, warn));
  }

  /** Takes the limits of `diagnose` from these clean rows, which the fit did not see, until the next update. */
  calibrate(source: Source, call?: CallOptions): Promise<this> {
    return this.calibrateOn(source, call);
  }

  /** The share of each row's nearest neighbours in X that are still its nearest after `transform`, over 1,000 seeded queries. */
  async recall(X: MatrixLike, options: RecallOptions, call?: CallOptions): Promise<number> {
    return this.readWith(call, (model) => measuringRecall(model, X, options));
  }

  /** What `transform` does, with scaling, whitening and alignment folded in. */
  affineMap(): AffineMap {
    const { whiten, normalize } = this.configuration.scores;
    using map = this.derived({ task: "affineMap", whiten });
    return { weights: map.attribute("weights"), offset: map.attribute("offset").data, normalize };
  }

  /** A new estimator with the first `k` components. */
  truncate(k: number): this {
    const { configuration, nComponents: most } = this;
    if (!isCount(k) || k > most) throw invalidOption("The k of truncate", `an integer from 1 to ${most}`, k);
    const { device, meaning } = this.fitted();
    const model = this.derived({ task: "truncate", nComponents: k, whiten: configuration.scores.whiten });
    const options = { ...configuration.options, nComponents: k };
    return Estimator.restore(this.family, options, Object.assign(model, { device, meaning })) as this;
  }

  /** Folds in a model of other rows, as it stands after every update called on it so far. */
  async merge(other: this, call?: CallOptions): Promise<this> {
    if (!(other instanceof LinearEstimator) || other.kind !== this.kind) {
      const found = (other as unknown) instanceof Estimator ? `one of kind ${show(other.kind)}` : show(other);
      throw invalidInput(`merge takes another estimator of kind ${show(this.kind)}, but got ${found}.`);
    }
    if (!this.hasPendingUpdates && !other.hasPendingUpdates)
      checkMergeTerms(this.configuration, other.configuration);
    return this.withCheckpointOf(other, (checkpoint) => this.queueUpdate(call, merging(checkpoint), true));
  }

  #holding(name: string): Model {
    const model = this.fitted();
    if (model.has(name)) return model;
    throw new PcaError("ERR_NOT_FITTED", `This model was imported without its data, so it has no ${name}.`);
  }

  #vector(name: string): Float64Array {
    return this.#holding(name).attribute(name).data;
  }
}
