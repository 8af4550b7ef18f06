// Drives one native job, on this thread or in the background.
import type { Call, Steps } from "./call";
import {
  type Advance,
  addon,
  type Callback,
  type NativeJob,
  type Outcome,
  type Settings,
  type Slice,
  type Snapshot,
  toError,
  unwrap,
} from "./native";

export class Job {
  /** Every slice but the last must hold a multiple of this many rows. Known once started. */
  blockRows = 1;
  readonly device: "cpu" | "cuda";
  readonly #native: NativeJob;

  #pushing: Promise<void> | undefined;
  #closed = false;

  constructor(
    private readonly call: Call,
    settings: Settings,
    models: Snapshot[],
    private readonly names?: readonly string[],
  ) {
    this.#native = new (addon().Job)(settings, models);
    this.device = settings.card === undefined ? "cpu" : "cuda";
    call.onAbort = () => this.#native.cancel();
  }

  *start(): Steps<void> {
    this.blockRows = yield* this.#step((callback) => this.#native.start(callback));
  }

  /** Returns while the slice may still be in use; the slice before it no longer is. */
  *push(slice: Slice, whenDone: () => void): Steps<void> {
    yield* this.drain();
    if (this.call.blocking) {
      unwrap(this.#native.push(undefined, slice), this.names);
      whenDone();
      return;
    }
    this.#pushing = new Promise((resolve) => {
      this.#native.push((result) => {
        // The call may be waiting on its source, which might never answer.
        if (result.failure) this.call.abort(toError(result.failure, this.names));
        else this.#runQuietly(whenDone);
        resolve();
      }, slice);
    });
  }

  *drain(): Steps<void> {
    if (this.#pushing) yield this.#pushing;
    this.#pushing = undefined;
    this.call.throwIfAborted();
  }

  *advance(): Steps<Advance> {
    return yield* this.#step((callback) => this.#native.advance(callback));
  }

  *finish(): Steps<Snapshot> {
    const snapshot = yield* this.#step<Snapshot>((callback) => this.#native.finish(callback));
    this.#closed = true;
    return snapshot;
  }

  /** Stops what is running and frees the job, in the background if that may take long. */
  *close(inBackground: boolean): Steps<void> {
    this.call.onAbort = undefined;
    if (this.#closed) return;
    this.#closed = true;
    this.#native.cancel();
    if (this.#pushing) yield this.#pushing;
    if (inBackground && !this.call.blocking) yield new Promise((resolve) => this.#native.close(resolve));
    else this.#native.close(undefined);
  }

  /** An error thrown inside a native callback would be lost. */
  #runQuietly(action: () => void): void {
    try {
      if (!this.#closed) action();
    } catch (error) {
      this.call.abort(error);
    }
  }

  *#step<Value>(run: (callback: Callback<Value>) => Outcome<Value>): Steps<Value> {
    yield* this.drain();
    const outcome = this.call.blocking ? run(undefined) : ((yield new Promise(run)) as Outcome<Value>);
    this.call.throwIfAborted();
    return unwrap(outcome, this.names);
  }
}
