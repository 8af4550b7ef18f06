// What all estimators share.
import { applyModel, transformRow, viewInput } from "../engine/apply";
import { Call, type CallOptions, type Steps } from "../engine/call";
import { type Codes, type ScoresOf, scoring, type TransformOptions } from "../engine/codes";
import { fitModel } from "../engine/fit";
import { derive, threadsFor } from "../engine/job";
import type { Model } from "../engine/model";
import { withPrivateCopy } from "../engine/private-copy";
import { ReadQueue } from "../engine/read-queue";
import { type LabelledScores, transformItems } from "../engine/transform-stream";
import { type Change, UpdateQueue } from "../engine/update-queue";
import { invalidInput, PcaError, render, show } from "../errors";
import type { Categories } from "../input/categories";
import type {
  Absent,
  FloatArray,
  Matrix,
  MatrixLike,
  ResultOf,
  Row,
  Source,
  SparseRow,
  SyncSource,
  Tensor,
} from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import { parseOptions } from "../input/option-rules";
import { type DataSource, matrixSource, toDataSource, withMeaning } from "../input/source";
import type { ColumnMeaning } from "../input/view";
import { type LoadOptions, loadOneOf, type ModelFile } from "../model-file/load";
import { type SaveOptions, saveToBuffer, saveToFile } from "../model-file/save";
import { describeShortfall } from "../model-file/schema";
import type { CommonMethod, DeriveSpec } from "../native/tasks";
import { Aligner, type AlignOptions, alignRules, type Drift, driftOf } from "./alignment";
import { type Read, settleNow, type Update } from "./calls";
import { calibrated } from "./diagnosis";
import {
  type Configuration,
  checkResumable,
  configurationOf,
  type FitWarning,
  type ModelFamily,
} from "./family";
import { type Recommendations, type RecommendOptions, recommending } from "./recommendation";

export abstract class Estimator<Method extends string = never, Options = unknown> {
  readonly #family: ModelFamily<Estimator>;
  readonly #queue = new UpdateQueue();
  readonly #aligner: Aligner;
  #reads: ReadQueue | undefined;
  #metadata: unknown;
  #warn = emitWarning;

  protected constructor(family: ModelFamily<Estimator>, options: unknown) {
    this.#family = family;
    const configuration = family.configure(options);
    const given = Object.keys(configuration.options).filter(
      (name) => Reflect.get(options ?? {}, name) !== undefined,
    );
    this.#aligner = new Aligner(family, configuration, given);
  }

  /** @internal A new estimator that starts with `model`, and disposes of it in its turn. */
  static restore<Instance extends Estimator>(
    family: ModelFamily<Instance>,
    options: object,
    model: Model,
    metadata?: unknown,
  ): Instance {
    const estimator = family.create(options);
    estimator.#queue.replace(estimator.#aligner.adopt(model, estimator.configuration));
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
    return this.#aligner.configurationFor(this.#queue.model);
  }

  /** @internal */
  get hasPendingUpdates(): boolean {
    return this.#queue.hasPending;
  }

  /** The options in force, with their defaults filled in. */
  get options(): Readonly<Options> {
    const { featureNames, ...options } = this.#aligner.configurationInForce(this.#queue.model).options;
    const entries = Object.entries({ ...structuredClone(options), featureNames: this.featureNames });
    return Object.freeze(Object.fromEntries(entries.filter(([, value]) => value !== undefined))) as Options;
  }

  get isFitted(): boolean {
    return this.#queue.model?.isFitted ?? false;
  }

  get nSamplesSeen(): number {
    return this.#queue.model?.nSamplesSeen ?? 0;
  }

  /** The option, or else the `columns` of the data. */
  get featureNames(): readonly string[] | undefined {
    return this.#aligner.meaningFor(this.#queue.model, true).names;
  }

  /** What a cell with no entry was in the sparse data of the fit, and so is in a sparse matrix that does not say. */
  get absent(): Absent | undefined {
    return this.#aligner.meaningFor(this.#queue.model, true).absent;
  }

  /** The levels of each category in the table of the fit. */
  get categories(): Categories | undefined {
    return this.#aligner.meaningFor(this.#queue.model, true).categories;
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

  /** d × k: the components times their deviations, after any rotation. */
  get loadings(): Matrix<Float64Array> {
    return this.fitted().computed("loadings", () => this.derived({ task: "loadings" }));
  }

  get nComponents(): number {
    return this.fitted().nComponents;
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
   * estimator. Options that were not given become the reference's. `null` ends the alignment.
   */
  async alignTo(reference: Estimator | null, options?: AlignOptions, call?: CallOptions): Promise<this> {
    const { mode, rebase } = parseOptions("alignTo", alignRules, options);
    const how = { mode, rebase: rebase || reference === (this as Estimator) };
    const aligner = this.#aligner;
    if (reference === null) {
      await this.#queue.update(call, (running, current) => aligner.alignTo(running, current, undefined, how));
      return this;
    }
    if (!(reference instanceof Estimator))
      throw invalidInput(`alignTo takes an estimator or null, but got ${show(reference)}.`);
    return this.withCheckpointOf(reference, (checkpoint) =>
      this.#queue.update(call, function* (running, current) {
        const theirs = yield* running.waitFor(checkpoint);
        if (!theirs?.isFitted)
          throw new PcaError(
            "ERR_NOT_FITTED",
            "The reference has not been fitted, so it has no coordinates to keep.",
          );
        return yield* aligner.alignTo(running, current, theirs, how);
      }),
    );
  }

  /** An independent estimator with the same options, and the model of the last finished update. */
  clone(): this {
    this.#queue.throwIfDisposed();
    const { options } = this.configuration;
    const given = Object.fromEntries(this.#aligner.given.map((name) => [name, Reflect.get(options, name)]));
    const copy = this.#family.create(given);
    copy.#queue.replace(copy.#aligner.copyFrom(this.#aligner, this.#queue.model));
    copy.#metadata = structuredClone(this.#metadata);
    return copy as this;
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
    const { options } = this.configuration;
    let copy: DataSource | undefined;
    const copying = (given: DataSource): DataSource => {
      copy = withPrivateCopy(given, threadsFor(options));
      return copy;
    };
    try {
      await this.#queue.update(call, this.#fitting(source, true, options.copy ? copying : undefined));
    } finally {
      copy?.release?.();
    }
    return this;
  }

  partialFitSync(source: SyncSource, call?: CallOptions): this {
    this.#queue.updateSync(call, this.#fitting(source, true));
    return this;
  }

  async fitTransform<Input extends MatrixLike, Code extends Codes | undefined = undefined>(
    X: Input,
    options?: TransformOptions<Code>,
  ): Promise<ScoresOf<Input, Code>> {
    const [[method, call], scores] = [scoring(options, this.kind), [] as Matrix[]];
    await this.#queue.update(call, this.#fittingAndTransforming(X, method, scores));
    return scores[0] as ScoresOf<Input, Code>;
  }

  fitTransformSync<Input extends MatrixLike, Code extends Codes | undefined = undefined>(
    X: Input,
    options?: TransformOptions<Code>,
  ): ScoresOf<Input, Code> {
    const [[method, call], scores] = [scoring(options, this.kind), [] as Matrix[]];
    this.#queue.updateSync(call, this.#fittingAndTransforming(X, method, scores));
    return scores[0] as ScoresOf<Input, Code>;
  }

  async transform<Input extends MatrixLike, Code extends Codes | undefined = undefined>(
    X: Input,
    options?: TransformOptions<Code>,
  ): Promise<ScoresOf<Input, Code>> {
    const [method, call] = scoring(options, this.kind);
    return (await this.readWith(call, this.#applying(method, X)))[0] as ScoresOf<Input, Code>;
  }

  transformSync<Input extends MatrixLike, Code extends Codes | undefined = undefined>(
    X: Input,
    options?: TransformOptions<Code>,
  ): ScoresOf<Input, Code> {
    const [method, call] = scoring(options, this.kind);
    const [scores] = this.#queue.runSync(call, (running) =>
      this.#reading(running, this.#applying(method, X)),
    );
    return scores as ScoresOf<Input, Code>;
  }

  /** The scores of each of the source's items, with its `labels`, as they are asked for. The model as it is now serves them all. */
  transformStream<Labels = Record<string, string[]>, Code extends Codes | undefined = undefined>(
    source: Source,
    options?: TransformOptions<Code>,
  ): AsyncGenerator<LabelledScores<Labels, ScoresOf<MatrixLike, Code>["data"]>, void> {
    const [method, call] = scoring(options, this.kind);
    // If the stream is never read, garbage collection frees it.
    const held = settleNow(() => this.fitted().share());
    const input = settleNow(() => toDataSource(source, this.#queue.model?.meaning ?? {}));
    return transformItems(
      {
        queue: this.#queue,
        input,
        model: held,
        transform: (running, matrix, rowsBefore) =>
          this.#reading(
            running,
            (model) => () => applyModel(running, model, method, () => matrix, rowsBefore),
            held(),
          ),
      },
      call,
    ) as AsyncGenerator<LabelledScores<Labels, ScoresOf<MatrixLike, Code>["data"]>, void>;
  }

  async inverseTransform<Input extends MatrixLike>(Z: Input, call?: CallOptions): Promise<ResultOf<Input>> {
    return (await this.applyMethod("inverseTransform", Z, call))[0] as ResultOf<Input>;
  }

  inverseTransformSync<Input extends MatrixLike>(Z: Input, call?: CallOptions): ResultOf<Input> {
    return this.#queue.runSync(call, (running) =>
      this.#reading(running, this.#applying("inverseTransform", Z)),
    )[0] as ResultOf<Input>;
  }

  /** For each row, the columns that it lacks with the highest predictions: those that are missing or, unless absent cells are, 0. */
  async recommend(X: MatrixLike, options?: RecommendOptions, call?: CallOptions): Promise<Recommendations> {
    return this.readWith(call, (model) => recommending(model, X, options));
  }

  /** One row's scores, at once and on the CPU. They are written into `out` if it is given. */
  transformRow<Out extends FloatArray>(row: Row | Tensor | SparseRow, out: Out): Out;
  transformRow(row: Float32Array): Float32Array;
  transformRow(row: Row | Tensor | SparseRow, out?: FloatArray): FloatArray;
  transformRow<Code extends Codes | undefined>(
    row: Row | Tensor | SparseRow,
    options: { codes: Code },
  ): ScoresOf<MatrixLike, Code>["data"];
  transformRow(row: Row | Tensor | SparseRow, how?: FloatArray | { codes?: Codes }): unknown {
    const hasOptions = typeof how === "object" && how !== null && "codes" in how;
    if (hasOptions) return transformRow(this.fitted(), row, undefined, scoring(how, this.kind)[0]);
    return transformRow(this.fitted(), row, how as FloatArray | undefined);
  }

  /** Writes the model as it is after every update called so far. The file is replaced atomically and durably. */
  async save(path: string | URL, options?: SaveOptions): Promise<void> {
    await saveToFile(this.#queue, path, options);
  }

  /** The bytes that `save` would write. */
  async toBuffer(options?: SaveOptions): Promise<Buffer> {
    return saveToBuffer(this.#queue, options);
  }

  /** Frees the model's memory now, and rejects pending calls with ERR_DISPOSED. */
  dispose(): void {
    this.#queue.dispose();
    this.#aligner.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  protected fitted(): Model {
    this.#queue.throwIfDisposed();
    const { model } = this.#queue;
    if (model?.isFitted) return model;
    const state = model ? describeShortfall(model) : "has not been fitted";
    throw new PcaError("ERR_NOT_FITTED", `This estimator ${state}. Await fit() or partialFit() first.`);
  }

  /** @internal At once, from the last finished update. */
  derived(spec: DeriveSpec): Model {
    const call = new Call(true);
    return call.runSync(derive(call, this.configuration.options, spec, [this.fitted()]));
  }

  /** @internal Queues an update, as `fit` does. */
  queueUpdate(call: CallOptions | undefined, update: Update, goesOn = false): Promise<void> {
    return this.#queue.update(call, this.#updating(update, false, goesOn));
  }

  /** @internal Queues the update of `calibrate`, which changes neither the scores nor what there is to warn of. */
  protected async calibrateOn(source: Source, call?: CallOptions): Promise<this> {
    const [input, aligner] = [this.#input((meaning) => toDataSource(source, meaning), true), this.#aligner];
    await this.#queue.update(call, function* (running, current) {
      const configuration = aligner.configurationFor(current);
      const rows = input({ ...configuration, asksForAbsent: false }, aligner.meaningFor(current, true));
      return aligner.adopt(yield* calibrated(running, current, rows), configuration);
    });
    return this;
  }

  /** @internal Takes the warnings that would otherwise go to the process. */
  onWarning(listener: (warning: FitWarning) => void): this {
    this.#warn = listener;
    return this;
  }

  /** @internal Runs `use` with `other`'s model as it is after every update called on it so far. */
  protected async withCheckpointOf(
    other: Estimator,
    use: (model: Promise<Model | undefined>) => Promise<void>,
  ): Promise<this> {
    const checkpoint = other.#queue.checkpoint();
    // It may fail before the update that waits for it has its turn.
    checkpoint.catch(() => {});
    try {
      await use(checkpoint);
      return this;
    } finally {
      checkpoint.then((model) => model?.[Symbol.dispose]()).catch(() => {});
    }
  }

  /** @internal */
  protected applyMethod(method: Method | CommonMethod, X: MatrixLike, call?: CallOptions): Promise<Matrix[]> {
    return this.readWith(call, this.#applying(method, X));
  }

  /** @internal */
  protected readWith<Result>(call: CallOptions | undefined, read: Reading<Result>): Promise<Result> {
    return this.#queue.run(call, (running) => this.#reading(running, read));
  }

  *#reading<Result>(call: Call, read: Reading<Result>, held?: Model): Steps<Result> {
    using model = (held ?? this.fitted()).share();
    const steps = read(model, this.#warn)(call);
    if (call.blocking) return yield* steps;
    this.#reads ??= new ReadQueue();
    return yield* this.#reads.inTurn(call, steps);
  }

  #applying(method: Method | CommonMethod | Codes, X: unknown): (model: Model) => Read<Matrix[]> {
    return (model) => {
      const input = settleNow(() => viewInput(model, method, X));
      return (call) => applyModel(call, model, method, input);
    };
  }

  #updating(update: Update, partial: boolean, goesOn = partial): Change {
    const [warn, aligner] = [this.#warn, this.#aligner];
    return function* (call, before) {
      const model = yield* aligner.through(call, before, update, goesOn);
      const warning = model && configurationOf(model).warningFor?.({ model, partial, before });
      if (warning) warn(warning);
      return model;
    };
  }

  /** The rows are looked at now, by what is certain of the columns, and again in their turn if more is known then. */
  #input(open: (meaning: ColumnMeaning) => DataSource, goesOn: boolean): Input {
    const { featureNames } = this.configuration.options;
    const certain = this.#queue.hasPending
      ? { names: featureNames, areChosen: featureNames !== undefined }
      : this.#aligner.meaningFor(this.#queue.model, goesOn);
    const input = settleNow(() => open(certain));
    return ({ asksForAbsent }, meaning) => ({ ...withMeaning(input(), meaning), asksForAbsent });
  }

  #fitting(source: unknown, partial: boolean, prepare = (given: DataSource) => given): Change {
    const input = this.#input((meaning) => prepare(toDataSource(source, meaning)), partial);
    return this.#updating((call, current, configuration, meaning) => {
      if (partial) checkResumable(configuration, current);
      return fitModel(
        call,
        configuration,
        input(configuration, meaning),
        partial,
        partial ? current : undefined,
      );
    }, partial);
  }

  #fittingAndTransforming(X: unknown, method: string, scores: Matrix[]): Change {
    const input = this.#input((meaning) => matrixSource(X, meaning), false);
    let source: DataSource;
    const fitting = this.#updating((call, _, configuration, meaning) => {
      source = input(configuration, meaning);
      return fitModel(call, configuration, source, false);
    }, false);
    return function* (call, before) {
      using model = (yield* fitting(call, before)) as Model;
      // Progress has reached its total with the fit.
      call.onProgress = undefined;
      scores.push(...(yield* applyModel(call, model, method, () => source.matrix as MatrixView)));
      return model.share();
    };
  }
}

type Input = (configuration: Configuration, meaning: ColumnMeaning) => DataSource;

type Reading<Result> = (model: Model, warn: (warning: FitWarning) => void) => Read<Result>;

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
