// An estimator's current model and the order of the calls on it.
import { PcaError } from "../errors";
import { Call, type CallOptions, type Steps } from "./call";
import type { Model } from "./model";

/** Given the current model, makes the next one, or nothing to keep it. */
export type Change = (call: Call, current: Model | undefined) => Steps<Model | undefined>;

const disposedError = (): PcaError =>
  new PcaError("ERR_DISPOSED", "This estimator was disposed of. Make or load another.");

export class UpdateQueue {
  #model: Model | undefined;
  #disposed = false;
  #blocked = false;
  /** Each settles, never rejecting, to how its update failed. */
  readonly #pending = new Set<Promise<{ error: unknown } | undefined>>();
  /** Settles once all that was queued so far has. */
  #tail: Promise<unknown> = Promise.resolve();
  readonly #calls = new Set<Call>();

  /** The last finished update. Never throws. */
  get model(): Model | undefined {
    return this.#model;
  }

  get hasPending(): boolean {
    return this.#pending.size > 0;
  }

  throwIfDisposed(): void {
    if (this.#disposed) throw disposedError();
  }

  /** It disposes of the model in its turn. */
  replace(model: Model | undefined): void {
    this.#model?.[Symbol.dispose]();
    this.#model = model;
  }

  /** Runs outside the order of updates. */
  run<Result>(options: CallOptions | undefined, body: (call: Call) => Steps<Result>): Promise<Result> {
    const call = new Call(false, options);
    return call.run(this.#tracked(call, body(call)));
  }

  runSync<Result>(options: CallOptions | undefined, body: (call: Call) => Steps<Result>): Result {
    const call = new Call(true, options);
    return call.runSync(this.#tracked(call, body(call)));
  }

  update(options: CallOptions | undefined, change: Change): Promise<void> {
    const before = this.#tail;
    const done = this.run(options, (call) => this.#commit(call, change, before));
    const outcome = done.then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    this.#pending.add(outcome);
    this.#tail = before.then(() => outcome);
    return done.finally(() => this.#pending.delete(outcome));
  }

  updateSync(options: CallOptions | undefined, change: Change): void {
    this.throwIfDisposed();
    if (this.#blocked || this.#pending.size > 0) {
      throw new PcaError(
        "ERR_BUSY",
        "Other updates are pending. Await them first, or use the method that returns a promise.",
      );
    }
    this.#blocked = true;
    try {
      this.runSync(options, (call) => this.#commit(call, change));
    } finally {
      this.#blocked = false;
    }
  }

  /**
   * The model once every update called so far has finished, before any later one; the caller disposes of it.
   * Rejects if one of those fails.
   */
  checkpoint(): Promise<Model | undefined> {
    const take = (): Model | undefined => {
      this.throwIfDisposed();
      return this.#model?.share();
    };
    if (this.#pending.size === 0) return (async () => take())();
    const awaited = [...this.#pending];
    // This runs ahead of later updates, and of code that awaits the last one and then makes a blocking update.
    return this.#tail.then(async () => {
      const model = take();
      const failure = (await Promise.all(awaited)).find(Boolean);
      if (!failure) return model;
      model?.[Symbol.dispose]();
      throw failure.error;
    });
  }

  dispose(): void {
    this.#disposed = true;
    for (const call of this.#calls) call.abort(disposedError());
    this.replace(undefined);
  }

  *#tracked<Result>(call: Call, steps: Steps<Result>): Steps<Result> {
    this.throwIfDisposed();
    this.#calls.add(call);
    try {
      return yield* steps;
    } finally {
      this.#calls.delete(call);
    }
  }

  *#commit(call: Call, change: Change, before?: Promise<unknown>): Steps<void> {
    if (before) yield* call.waitFor(before);
    call.throwIfAborted();
    using current = this.#model?.share();
    using next = yield* change(call, current);
    call.throwIfAborted();
    if (next) this.replace(next.share());
  }
}
