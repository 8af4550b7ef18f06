// What PCA and IncrementalPCA share.
import type { CallOptions } from "./call";
import { PcaError, show } from "./errors";
import { Estimator, type EstimatorRecipe, internalsOf } from "./estimator";
import { mergeModels } from "./fitting";
import type { FloatArray, MatrixLike } from "./matrix";
import type { Model } from "./model";
import type { ReadPlan } from "./reading";
import { invalidInput } from "./table";

export interface LinearRecipe extends EstimatorRecipe {
  /** The options on which two models must agree to be merged. */
  readonly mergeTerms: Record<string, unknown>;
}

export function planLinearRead(read: string, k: number, d: number, whiten: boolean): ReadPlan {
  const takesScores = read === "inverseTransform";
  const outputCols = [takesScores ? d : read === "transform" ? k : 1];
  return { settings: { task: "linearRead", read, whiten }, takesScores, outputCols, flopsPerRow: 2 * k * d };
}

export function notResumable(why: string): PcaError {
  return new PcaError("ERR_NOT_RESUMABLE", `partialFit and merge cannot go on from this model: ${why}`);
}

export const NO_RESUME_STATE = "it was imported, or saved with resumable: false. Fit it afresh.";

export abstract class LinearEstimator extends Estimator {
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
    return (await this.read("reconstructionError", X, call))[0].data;
  }

  /** Folds in a model of other rows, as it stands after every update called on it so far. */
  async merge(other: this, call?: CallOptions): Promise<this> {
    const { recipe, timeline } = internalsOf(this);
    this.#checkMergeTerms(other);
    const checkpoint = internalsOf(other).timeline.checkpoint();
    // It may fail before this update's turn comes.
    checkpoint.catch(() => {});
    try {
      await timeline.update(call, function* (running, ours) {
        const theirs = yield* running.waitFor(checkpoint);
        recipe.checkResumable(ours);
        if (!theirs) return undefined;
        internalsOf(other).recipe.checkResumable(theirs);
        const cols = ours?.cols ?? recipe.options.featureNames?.length ?? theirs.cols;
        if (cols !== theirs.cols) {
          throw invalidInput(`Cannot merge a model of ${theirs.cols} columns into one of ${cols}.`);
        }
        return yield* mergeModels(running, recipe, ours ? [ours, theirs] : [theirs]);
      });
      return this;
    } finally {
      checkpoint.then((model) => model?.release()).catch(() => {});
    }
  }

  #checkMergeTerms(other: unknown): void {
    if (!(other instanceof LinearEstimator) || other.kind !== this.kind) {
      const found = other instanceof Estimator ? `one of kind ${show(other.kind)}` : show(other);
      throw invalidInput(`merge takes another estimator of kind ${show(this.kind)}, but got ${found}.`);
    }
    const [ours, theirs] = [this, other].map((side) => (internalsOf(side).recipe as LinearRecipe).mergeTerms);
    for (const name of Object.keys(ours)) {
      if (ours[name] === theirs[name]) continue;
      throw invalidInput(
        `Cannot merge a model with ${name} ${show(theirs[name])} into one with ${show(ours[name])}.`,
      );
    }
    const [names, otherNames] = [this.featureNames, other.featureNames];
    const column = names && otherNames ? names.findIndex((name, j) => name !== otherNames[j]) : -1;
    if (column >= 0) {
      throw invalidInput(
        `Cannot merge models whose featureNames differ: column ${column} is ${show(names?.[column])} here and ` +
          `${show(otherNames?.[column])} in the other.`,
      );
    }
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
