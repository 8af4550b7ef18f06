// What the three estimators share.
import type { Call, CallOptions, Steps } from "./call";
import { releaseCardUser } from "./cuda-users";
import { PcaError } from "./errors";
import { fitModel, type Recipe } from "./fitting";
import type { FloatArray, Matrix, MatrixLike, Row, Source, SyncSource } from "./matrix";
import type { Model } from "./model";
import { type SaveOptions, saveToBuffer, saveToFile } from "./model-file/save";
import { type ReadPlan, readModel, readRow } from "./reading";
import { detached, type Input, tableInput, toInput } from "./source";
import { toTable } from "./table";
import { type Change, Timeline } from "./timeline";

export type Kind = "pca" | "incremental" | "logistic";

/** All that one kind of estimator, with its options, does differently. */
export interface EstimatorRecipe extends Recipe {
  readonly kind: Kind;
  /** The fewest rows from which a model can be read. */
  readonly leastRows: number;
  planRead(read: string, k: number, d: number): ReadPlan;
  /** Throws ERR_NOT_RESUMABLE unless fitting can go on from this model, or begin in parts if there is none. */
  checkResumable(model: Model | undefined): void;
}

/** For the package's other modules: the parts of an estimator that are not public. */
export let internalsOf: (estimator: Estimator) => {
  recipe: EstimatorRecipe;
  timeline: Timeline;
  setMetadata(metadata: unknown): void;
};

export abstract class Estimator {
  readonly #recipe: EstimatorRecipe;
  readonly #timeline = new Timeline();
  #metadata: unknown;

  static {
    internalsOf = (estimator) => ({
      recipe: estimator.#recipe,
      timeline: estimator.#timeline,
      setMetadata(metadata) {
        estimator.#metadata = metadata;
      },
    });
  }

  protected constructor(recipe: EstimatorRecipe) {
    this.#recipe = recipe;
  }

  abstract readonly kind: Kind;

  get isFitted(): boolean {
    return this.#timeline.model?.isReadable ?? false;
  }

  get nSamplesSeen(): number {
    return this.#timeline.model?.nSamplesSeen ?? 0;
  }

  get featureNames(): readonly string[] | undefined {
    return this.#recipe.options.featureNames;
  }

  /** The `metadata` in the file that this was loaded from. */
  get metadata(): unknown {
    return this.#metadata;
  }

  /** Where the last update ran. */
  get device(): "cpu" | "cuda" {
    return (this.#timeline.model ?? this.fitted()).device;
  }

  /** k × d. In each row, the entry of largest magnitude is positive. */
  get components(): Matrix<Float64Array> {
    return this.fitted().attribute("components");
  }

  get nComponents(): number {
    return this.fitted().shapes.components.rows;
  }

  get nFeaturesIn(): number {
    return this.fitted().cols;
  }

  /** Fits afresh. Until it finishes, reads use the model as it was. */
  async fit(source: Source, call?: CallOptions): Promise<this> {
    await this.#timeline.update(call, this.#fitting(source, false));
    return this;
  }

  fitSync(source: SyncSource, call?: CallOptions): this {
    this.#timeline.updateSync(call, this.#fitting(source, false));
    return this;
  }

  /** Goes on from the current model, with each of the source's items as one batch. */
  async partialFit(source: Source, call?: CallOptions): Promise<this> {
    await this.#timeline.update(call, this.#fitting(source, true, this.#recipe.options.copy));
    return this;
  }

  partialFitSync(source: SyncSource, call?: CallOptions): this {
    this.#timeline.updateSync(call, this.#fitting(source, true));
    return this;
  }

  async fitTransform(X: MatrixLike, call?: CallOptions): Promise<Matrix> {
    const scores: Matrix[] = [];
    await this.#timeline.update(call, this.#fittingAndReading(X, scores));
    return scores[0];
  }

  fitTransformSync(X: MatrixLike, call?: CallOptions): Matrix {
    const scores: Matrix[] = [];
    this.#timeline.updateSync(call, this.#fittingAndReading(X, scores));
    return scores[0];
  }

  async transform(X: MatrixLike, call?: CallOptions): Promise<Matrix> {
    return (await this.read("transform", X, call))[0];
  }

  transformSync(X: MatrixLike, call?: CallOptions): Matrix {
    return this.#timeline.readSync(call, (running) => this.#reading(running, "transform", X))[0];
  }

  async inverseTransform(Z: MatrixLike, call?: CallOptions): Promise<Matrix> {
    return (await this.read("inverseTransform", Z, call))[0];
  }

  inverseTransformSync(Z: MatrixLike, call?: CallOptions): Matrix {
    return this.#timeline.readSync(call, (running) => this.#reading(running, "inverseTransform", Z))[0];
  }

  /** One row's scores, at once and on the CPU. They are written into `out` if it is given. */
  transformRow<Out extends FloatArray>(row: Row, out: Out): Out;
  transformRow(row: Row, out?: FloatArray): FloatArray;
  transformRow(row: Row, out?: FloatArray): FloatArray {
    const model = this.fitted();
    return readRow(this.#recipe.options, model, () => this.#planRead("transform", model), row, out);
  }

  /** Writes the model as it is after every update called so far. The file is replaced atomically and durably. */
  async save(path: string | URL, options?: SaveOptions): Promise<void> {
    await saveToFile(internalsOf(this), path, options);
  }

  /** The bytes that `save` would write. */
  async toBuffer(options?: SaveOptions): Promise<Buffer> {
    return saveToBuffer(internalsOf(this), options);
  }

  /** Frees the model's memory now, and rejects pending calls with ERR_DISPOSED. */
  dispose(): void {
    this.#timeline.dispose();
    releaseCardUser(this.#recipe.options);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  protected fitted(): Model {
    this.#timeline.throwIfDisposed();
    const { model } = this.#timeline;
    if (model?.isReadable) return model;
    const state = model
      ? `has seen ${model.nSamplesSeen} of the ${this.#recipe.leastRows} rows that it needs`
      : "has not been fitted";
    throw new PcaError("ERR_NOT_FITTED", `This estimator ${state}. Await fit() or partialFit() first.`);
  }

  /** @internal */
  protected read(read: string, X: MatrixLike, call: CallOptions | undefined): Promise<Matrix[]> {
    return this.#timeline.read(call, (running) => this.#reading(running, read, X));
  }

  #planRead(read: string, model: Model): ReadPlan {
    return this.#recipe.planRead(read, model.shapes.components.rows, model.cols);
  }

  *#reading(call: Call, read: string, X: unknown): Steps<Matrix[]> {
    const model = this.fitted().retain();
    try {
      const plan = this.#planRead(read, model);
      const table = toTable(X, { firstRow: 0, names: plan.takesScores ? undefined : this.featureNames });
      return yield* readModel(call, this.#recipe.options, model, plan, table);
    } finally {
      model.release();
    }
  }

  #fitting(source: unknown, partial: boolean, copyNow = false): Change {
    const recipe = this.#recipe;
    const input = settleNow((): Input => {
      const given = toInput(source, this.featureNames);
      return copyNow ? detached(given) : given;
    });
    return (call, current) => {
      if (partial) recipe.checkResumable(current);
      return fitModel(call, recipe, input(), partial, partial ? current : undefined);
    };
  }

  #fittingAndReading(X: unknown, scores: Matrix[]): Change {
    const recipe = this.#recipe;
    const table = settleNow(() => toTable(X, { firstRow: 0, names: this.featureNames }));
    return function* (call) {
      const model = (yield* fitModel(call, recipe, tableInput(table()), false)) as Model;
      // Progress has reached its total with the fit.
      call.onProgress = undefined;
      const plan = recipe.planRead("transform", model.shapes.components.rows, model.cols);
      scores.push(...(yield* readModel(call, recipe.options, model, plan, table())));
      return model;
    };
  }
}

/** Computes a value now, but keeps an error for when it is asked for: so it takes its place in the order. */
function settleNow<Value>(compute: () => Value): () => Value {
  try {
    const value = compute();
    return () => value;
  } catch (error) {
    return () => {
      throw error;
    };
  }
}
