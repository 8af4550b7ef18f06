// What all estimators share.
import { applyModel, transformRow, viewInput } from "../engine/apply";
import type { Call, CallOptions, Steps } from "../engine/call";
import { fitModel } from "../engine/fit";
import { fitAndTransform, transformFittedRows } from "../engine/fit-transform";
import type { ModelState } from "../engine/model-state";
import { withPrivateCopy } from "../engine/private-copy";
import { ReadQueue } from "../engine/read-queue";
import { threadsFor } from "../engine/start-job";
import { type LabelledScores, transformItems } from "../engine/transform-stream";
import { type Change, UpdateQueue } from "../engine/update-queue";
import { invalidInput, PcaError, render, show } from "../errors";
import type {
  FloatArray,
  Matrix,
  MatrixLike,
  Row,
  Source,
  SparseRow,
  SyncSource,
  Tensor,
} from "../input/matrix";
import { viewMatrix } from "../input/matrix-view";
import { type DataSource, matrixSource, toDataSource } from "../input/source";
import { type LoadOptions, loadOneOf, type ModelFile } from "../model-file/load";
import { type SaveOptions, saveToBuffer, saveToFile } from "../model-file/save";
import { describeShortfall } from "../model-file/schema";
import { releaseCardUser } from "../native/cuda-users";
import type { CommonMethod } from "../native/tasks";
import { parseOptions } from "../options/rules";
import { Aligner, type AlignOptions, alignRules, checkAlignable, type Drift, driftOf } from "./alignment";
import { type Read, settleNow, type Update } from "./calls";
import { type Configuration, checkResumable, type FitWarning, type ModelFamily } from "./family";

export abstract class Estimator<Method extends string = never> {
  readonly #family: ModelFamily<Estimator, Method>;
  readonly #configuration: Configuration<Method>;
  readonly #queue = new UpdateQueue();
  readonly #aligner: Aligner;
  #reads: ReadQueue | undefined;
  #metadata: unknown;
  #warn = emitWarning;

  protected constructor(family: ModelFamily<Estimator, Method>, options: unknown) {
    this.#family = family;
    this.#configuration = family.configure(options);
    this.#aligner = new Aligner(this.#configuration, family.configure);
  }

  /** @internal A new estimator that starts with `model`, and takes over the caller's hold on it. */
  static restore<Instance extends Estimator>(
    family: ModelFamily<Instance>,
    options: object,
    model: ModelState,
    metadata?: unknown,
  ): Instance {
    const estimator = family.create(options);
    estimator.#queue.replace(model);
    estimator.#metadata = metadata;
    return estimator;
  }

  abstract readonly kind: string;

  /** @internal */
  get family(): ModelFamily<Estimator> {
    return this.#family;
  }

  /** @internal */
  get configuration(): Configuration {
    return this.#configuration;
  }

  get isFitted(): boolean {
    return this.#queue.model?.stage.isFitted ?? false;
  }

  get nSamplesSeen(): number {
    return this.#queue.model?.nSamplesSeen ?? 0;
  }

  get featureNames(): readonly string[] | undefined {
    return this.#configuration.options.featureNames;
  }

  /** The `metadata` in the file that this was loaded from. */
  get metadata(): unknown {
    return this.#metadata;
  }

  /** Where the last update ran. */
  get device(): "cpu" | "cuda" {
    return (this.#queue.model ?? this.fitted()).device;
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

  /** How far the components have moved from the reference's; `undefined` unless it is aligned and fitted. */
  get drift(): Drift | undefined {
    this.#queue.throwIfDisposed();
    return driftOf(this.#queue.model);
  }

  /**
   * From now on, through every update and save, scores come in the coordinates that `reference` has now. It may be this
   * estimator. `null` ends the alignment.
   */
  async alignTo(reference: Estimator | null, options?: AlignOptions, call?: CallOptions): Promise<this> {
    const rotates = parseOptions("alignTo", alignRules, options).mode === "rotate";
    const aligner = this.#aligner;
    if (reference === null) {
      await this.#queue.update(call, (running, current) =>
        aligner.alignTo(running, current, undefined, rotates),
      );
      return this;
    }
    if (!(reference instanceof Estimator))
      throw invalidInput(`alignTo takes an estimator or null, but got ${show(reference)}.`);
    checkAlignable(this.#configuration, reference.#configuration);
    return this.withCheckpointOf(reference, (checkpoint) =>
      this.#queue.update(call, function* (running, current) {
        const theirs = yield* running.waitFor(checkpoint);
        if (!theirs?.stage.isFitted)
          throw new PcaError(
            "ERR_NOT_FITTED",
            "The reference has not been fitted, so it has no coordinates to keep.",
          );
        return yield* aligner.alignTo(running, current, theirs, rotates);
      }),
    );
  }

  /** Fits afresh. Until it finishes, other methods use the model as it was. */
  async fit(source: Source, call?: CallOptions): Promise<this> {
    await this.#queue.update(call, this.#fitting(source, false));
    return this;
  }

  fitSync(source: SyncSource, call?: CallOptions): this {
    this.#queue.updateSync(call, this.#fitting(source, false));
    return this;
  }

  /** Goes on from the current model, with each of the source's items as one batch. */
  async partialFit(source: Source, call?: CallOptions): Promise<this> {
    await this.#queue.update(call, this.#fitting(source, true, this.#configuration.options.copy));
    return this;
  }

  partialFitSync(source: SyncSource, call?: CallOptions): this {
    this.#queue.updateSync(call, this.#fitting(source, true));
    return this;
  }

  async fitTransform(X: MatrixLike, call?: CallOptions): Promise<Matrix> {
    const scores: Matrix[] = [];
    await this.#queue.update(call, this.#fittingAndTransforming(X, scores));
    return scores[0];
  }

  fitTransformSync(X: MatrixLike, call?: CallOptions): Matrix {
    const scores: Matrix[] = [];
    this.#queue.updateSync(call, this.#fittingAndTransforming(X, scores));
    return scores[0];
  }

  async transform(X: MatrixLike, call?: CallOptions): Promise<Matrix> {
    return (await this.applyMethod("transform", X, call))[0];
  }

  transformSync(X: MatrixLike, call?: CallOptions): Matrix {
    return this.#queue.runSync(call, (running) => this.#reading(running, this.#applying("transform", X)))[0];
  }

  /** The scores of each of the source's items, with its `labels`, as they are asked for. The model as it is now serves them all. */
  transformStream<Labels = Record<string, string[]>>(
    source: Source,
    call?: CallOptions,
  ): AsyncGenerator<LabelledScores<Labels>, void> {
    const names = this.featureNames;
    const input = settleNow(() => toDataSource(source, names));
    // If the stream is never read, garbage collection frees it.
    const held = settleNow(() => this.fitted().retain());
    return transformItems(
      {
        queue: this.#queue,
        names,
        input,
        model: held,
        transform: (running, matrix, rowsBefore) =>
          this.#reading(
            running,
            (_, model) =>
              applyModel(running, this.#configuration, model, "transform", () => matrix, rowsBefore),
            held(),
          ),
      },
      call,
    );
  }

  async inverseTransform(Z: MatrixLike, call?: CallOptions): Promise<Matrix> {
    return (await this.applyMethod("inverseTransform", Z, call))[0];
  }

  inverseTransformSync(Z: MatrixLike, call?: CallOptions): Matrix {
    return this.#queue.runSync(call, (running) =>
      this.#reading(running, this.#applying("inverseTransform", Z)),
    )[0];
  }

  /** One row's scores, at once and on the CPU. They are written into `out` if it is given. */
  transformRow<Out extends FloatArray>(row: Row | Tensor | SparseRow, out: Out): Out;
  transformRow(row: Row | Tensor | SparseRow, out?: FloatArray): FloatArray;
  transformRow(row: Row | Tensor | SparseRow, out?: FloatArray): FloatArray {
    return transformRow(this.#configuration, this.fitted(), row, out);
  }

  /** Writes the model as it is after every update called so far. The file is replaced atomically and durably. */
  async save(path: string | URL, options?: SaveOptions): Promise<void> {
    await saveToFile({ schema: this.#configuration, queue: this.#queue }, path, options);
  }

  /** The bytes that `save` would write. */
  async toBuffer(options?: SaveOptions): Promise<Buffer> {
    return saveToBuffer({ schema: this.#configuration, queue: this.#queue }, options);
  }

  /** Frees the model's memory now, and rejects pending calls with ERR_DISPOSED. */
  dispose(): void {
    this.#queue.dispose();
    this.#aligner.dispose();
    releaseCardUser(this.#configuration.options);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  protected fitted(): ModelState {
    this.#queue.throwIfDisposed();
    const { model } = this.#queue;
    if (model?.stage.isFitted) return model;
    const state = model ? describeShortfall(this.#configuration, model) : "has not been fitted";
    throw new PcaError("ERR_NOT_FITTED", `This estimator ${state}. Await fit() or partialFit() first.`);
  }

  /** @internal Queues an update, as `fit` does. */
  queueUpdate(call: CallOptions | undefined, update: Update): Promise<void> {
    return this.#queue.update(call, this.#updating(update, false));
  }

  /** @internal Takes the warnings that would otherwise go to the process. */
  onWarning(listener: (warning: FitWarning) => void): this {
    this.#warn = listener;
    return this;
  }

  /** @internal Runs `use` with `other`'s model as it is after every update called on it so far. */
  protected async withCheckpointOf(
    other: Estimator,
    use: (model: Promise<ModelState | undefined>) => Promise<void>,
  ): Promise<this> {
    const checkpoint = other.#queue.checkpoint();
    // It may fail before the update that waits for it has its turn.
    checkpoint.catch(() => {});
    try {
      await use(checkpoint);
      return this;
    } finally {
      checkpoint.then((model) => model?.release()).catch(() => {});
    }
  }

  /** @internal */
  protected applyMethod(method: Method | CommonMethod, X: MatrixLike, call?: CallOptions): Promise<Matrix[]> {
    return this.readWith(call, this.#applying(method, X));
  }

  /** @internal */
  protected readWith<Result>(call: CallOptions | undefined, read: Read<Result>): Promise<Result> {
    return this.#queue.run(call, (running) => this.#reading(running, read));
  }

  *#reading<Result>(call: Call, read: Read<Result>, held?: ModelState): Steps<Result> {
    const model = (held ?? this.fitted()).retain();
    try {
      if (call.blocking) return yield* read(call, model);
      this.#reads ??= new ReadQueue();
      return yield* this.#reads.inTurn(call, read(call, model));
    } finally {
      model.release();
    }
  }

  #applying(method: Method | CommonMethod, X: unknown): Read<Matrix[]> {
    const input = settleNow(() => viewInput(this.#configuration.options, method, X));
    return (call, model) => applyModel(call, this.#configuration, model, method, input);
  }

  #updating(update: Update, partial: boolean): Change {
    const [{ warningFor }, warn, aligner] = [this.#configuration, this.#warn, this.#aligner];
    return function* (call, before) {
      const model = yield* aligner.through(call, before, update);
      const warning = model && warningFor?.({ model, partial, before });
      if (warning) warn(warning);
      return model;
    };
  }

  #fitting(source: unknown, partial: boolean, copyNow = false): Change {
    const input = settleNow((): DataSource => {
      const given = toDataSource(source, this.featureNames);
      return copyNow ? withPrivateCopy(given, threadsFor(this.#configuration.options)) : given;
    });
    return this.#updating((call, current, configuration) => {
      if (partial) checkResumable(configuration, current);
      return fitModel(call, configuration, input(), partial, partial ? current : undefined);
    }, partial);
  }

  #fittingAndTransforming(X: unknown, scores: Matrix[]): Change {
    const [configuration, aligner] = [this.#configuration, this.#aligner];
    const matrix = settleNow(() => viewMatrix(X, { firstRow: 0, names: this.featureNames }));
    const fitting = this.#updating(function* (call, before, fitter) {
      // The scores must wait for the alignment, so a card cannot give them from the rows that it kept.
      if (aligner.isAligned(before)) return yield* fitModel(call, fitter, matrixSource(matrix()), false);
      const fitted = yield* fitAndTransform(call, fitter, matrix());
      scores.push(fitted.scores);
      return fitted.model;
    }, false);
    return function* (call, before) {
      const model = (yield* fitting(call, before)) as ModelState;
      try {
        if (scores.length === 0)
          scores.push(yield* transformFittedRows(call, configuration, model, matrix()));
        return model.retain();
      } finally {
        model.release();
      }
    };
  }
}

function emitWarning({ code, message }: FitWarning): void {
  process.emitWarning(render(message), { type: "PcaWarning", code });
}

/** Loads a file that holds a model of one of these families. */
export function loadEstimator<Instance extends Estimator>(
  families: readonly ModelFamily<Instance>[],
  file: ModelFile,
  options: LoadOptions | undefined,
): Promise<Instance> {
  return loadOneOf(families, file, options).then((saved) => Estimator.restore(...saved));
}
