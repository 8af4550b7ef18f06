// Drives a native job, on this thread or in the background.
import { setTimeout as delay } from "node:timers/promises";
import { render } from "../errors";
import { categoryOf } from "../input/categories";
import type { CommonOptions } from "../input/common-options";
import type { FloatArray } from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import type { ColumnMeaning } from "../input/view";
import {
  type Advanced,
  addon,
  type Callback,
  type NativeJob,
  type NativeModel,
  type Outcome,
  type Started,
  toError,
  unwrap,
  type Written,
} from "../native/addon";
import { noteCardUser } from "../native/cuda-users";
import { freeMemory, usableCpus } from "../native/resources";
import type { DeriveSpec, JobSettings, TaskSpec } from "../native/tasks";
import { Call, type Steps } from "./call";
import { Model } from "./model";

/** A LAPACK call cannot be interrupted, so after this long a stopped job is left to close by itself. */
const CLOSING_MS = 20;

export interface JobRequest {
  spec: TaskSpec;
  models?: Pick<Model, "native">[];
  cols: number;
  /** Unknown for a stream. */
  rows?: number;
  /** The source's first matrix, and how many it has if it is a list of them. */
  first?: Pick<MatrixView, "rows" | "sparse">;
  items?: number;
  isNarrow?: boolean;
  meaning?: ColumnMeaning;
  /** For messages. */
  rowsBefore?: number;
  /** Whether native code may read the matrices themselves. */
  inPlace?: boolean;
  /** Where the results for these rows go. */
  outputs?(first: number, count: number): FloatArray[];
}

export const threadsFor = (options: CommonOptions): number =>
  Math.min(options.threads ?? Infinity, usableCpus());

export function jobSettings(options: CommonOptions, request: JobRequest, blocking: boolean): JobSettings {
  const { cols, rows, first = { rows: 0 }, items, rowsBefore = 0, isNarrow = false } = request;
  return {
    cols,
    rows: rows ?? null,
    firstRows: first.rows,
    likelyRows: items ? items * first.rows : null,
    rowsBefore,
    categoryOf: categoryOf(request.meaning?.names, request.meaning?.categories),
    absent: first.sparse?.absent ?? null,
    entriesPerRow: (first.sparse?.entries ?? 0) / Math.max(first.rows, 1),
    device: options.device,
    threads: threadsFor(options),
    precision: options.precision,
    isNarrow,
    // A stream may grow right up to the limit.
    memoryLimit: freeMemory({ afresh: rows === undefined }),
    blocking,
  };
}

export class Job {
  started!: Started;
  /** Told how many rows of a pass are done. */
  onRows: ((done: number) => void) | undefined;
  readonly #native: NativeJob;
  /** The step in the background, until a drain has seen it end. */
  #running: Promise<unknown> | undefined;
  /** Whether that step reads the caller's own memory. */
  #borrows = false;
  #rowsSent = 0;
  #isClosed = false;

  private constructor(
    private readonly call: Call,
    options: CommonOptions,
    private readonly request: JobRequest,
  ) {
    const models = request.models?.map((model) => model.native) ?? [];
    this.#native = new (addon().Job)(
      { ...jobSettings(options, request, call.blocking), ...request.spec },
      models,
    );
    call.onAbort = () => this.#native.cancel();
  }

  /** Runs `use` with a job that has started, on the device that the options and its size call for. */
  static *with<Result>(
    call: Call,
    options: CommonOptions,
    request: JobRequest,
    use: (job: Job) => Steps<Result>,
  ): Steps<Result> {
    call.throwIfAborted();
    const job = new Job(call, options, request);
    try {
      job.started = yield* job.#step((callback) => job.#native.start(callback));
      const { device, fallback } = job.started;
      if (device === "cuda") noteCardUser(options);
      if (fallback)
        process.emitWarning(`pca-native is using the CPU. ${render(fallback.message)}`, {
          code: fallback.code,
        });
      return yield* use(job);
    } finally {
      yield* job.#close();
    }
  }

  /** Once it returns, the matrix may be refilled, though the job may still be working on a copy of its rows. */
  *write(matrix: MatrixView): Steps<void> {
    const { call } = this;
    if (matrix.prepare) for (const _ of matrix.prepare()) yield* call.yieldToEventLoop();
    const mayBorrow = matrix.isLasting && this.request.inPlace === true;
    for (let left = matrix.rows; left > 0; ) {
      const written = this.#native.write(left, mayBorrow, ...matrix.run(matrix.rows - left, left).cells);
      left -= typeof written === "number" ? written : yield* this.#follow(written, matrix);
      yield* call.yieldToEventLoop();
    }
    if (this.#borrows) yield* this.#drain();
  }

  /** Waits until the job is done with every row. */
  *endPass(): Steps<void> {
    for (let written = this.#native.write(); typeof written !== "number"; written = this.#native.write()) {
      yield* this.#follow(written);
      yield* this.call.yieldToEventLoop();
    }
    yield* this.#drain();
    this.#rowsSent = 0;
  }

  advance(given?: Float64Array): Steps<Advanced> {
    return this.#step((callback) => this.#native.advance(callback, given));
  }

  *finish(): Steps<Model> {
    const native = yield* this.#step<NativeModel>(
      (callback) => this.#native.finish(callback),
      (late) => late.release(),
    );
    this.#isClosed = true;
    return new Model(native, this.started.device);
  }

  /** Starts the step that a write calls for, and gives the rows that it took. */
  *#follow(written: Exclude<Written, number>, held?: MatrixView): Steps<number> {
    if (written.failure) {
      // An earlier row's fault comes first.
      yield* this.#drain();
      throw toError(written.failure, this.request.meaning?.names);
    }
    const { taken, due: rows, borrows = false } = written;
    if (rows === undefined) return taken;
    const slice = { rows, outputs: (rows > 0 && this.request.outputs?.(this.#rowsSent, rows)) || [], held };
    this.#rowsSent += rows;
    const done = this.#rowsSent;
    if (rows === 0 || this.call.blocking) {
      yield* this.#step<void>((callback) => this.#native.advance(callback, slice));
      if (rows > 0) this.onRows?.(done);
      return taken;
    }
    yield* this.#drain();
    this.#borrows = borrows;
    this.#running = new Promise<void>((resolve) => {
      this.#native.advance(({ failure }: Outcome<void>) => {
        // The call may be waiting on its source, which might never answer, and an error thrown here would be lost.
        try {
          if (failure) throw toError(failure, this.request.meaning?.names);
          if (!this.#isClosed) this.onRows?.(done);
        } catch (error) {
          this.call.abort(error, true);
        }
        resolve();
      }, slice);
    });
    return taken;
  }

  *#drain(): Steps<void> {
    if (this.#running) yield* this.call.waitFor(this.#running);
    this.#running = undefined;
    this.#borrows = false;
    this.call.throwIfAborted();
  }

  /** `freeLate` frees a value that comes too late, because the call was aborted. */
  *#step<Value>(
    step: (callback: Callback<Value>) => Outcome<Value>,
    freeLate?: (value: Value) => void,
  ): Steps<Value> {
    yield* this.#drain();
    const pending = this.call.blocking ? step(undefined) : new Promise<Outcome<Value>>(step);
    try {
      if (pending instanceof Promise) this.#running = pending;
      const outcome = pending instanceof Promise ? yield* this.call.waitFor(pending) : pending;
      this.#running = undefined;
      this.call.throwIfAborted();
      return unwrap(outcome, this.request.meaning?.names);
    } catch (error) {
      Promise.resolve(pending).then(
        (late) => late.failure || freeLate?.(late.value),
        () => {},
      );
      throw error;
    }
  }

  /** Stops what is running and frees the job, in the background if that may take long. */
  *#close(): Steps<void> {
    const [native, running] = [this.#native, this.#running];
    this.call.onAbort = undefined;
    if (this.#isClosed) return;
    this.#isClosed = true;
    native.cancel();
    if (this.call.blocking || (this.request.outputs && !running)) {
      native.close(undefined);
      return;
    }
    if (this.#borrows) yield running as Promise<unknown>;
    const closed = Promise.resolve(running).then(() => new Promise((resolve) => native.close(resolve)));
    // The next job on a card may need this one's memory.
    if (this.started?.device === "cuda") yield closed;
    else if (yield Promise.race([closed.then(() => false), delay(CLOSING_MS, true, { ref: false })]))
      native.abandon();
  }
}

/** Work that takes no rows. It is done on the CPU, where the models are. */
export function derive(
  call: Call,
  options: CommonOptions,
  spec: DeriveSpec,
  models: (Pick<Model, "native" | "cols"> & { meaning?: ColumnMeaning })[],
): Steps<Model> {
  const request = { spec, models, cols: models[0].cols, rows: 0, meaning: models[0].meaning };
  return Job.with(call, { ...options, device: "cpu" }, request, (job) => job.finish());
}

/** Throws unless the options' device opens. It runs in the background, as `devices()` would block while CUDA loads. */
export async function openDevice(options: CommonOptions): Promise<void> {
  const call = new Call(false);
  const request: JobRequest = { spec: { task: "probe" }, cols: 1, rows: 0 };
  (await call.run(Job.with(call, options, request, (job) => job.finish())))[Symbol.dispose]();
}
