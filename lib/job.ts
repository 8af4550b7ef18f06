// Drives one native job, on this thread or in the background.
import { setTimeout as delay } from "node:timers/promises";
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

/** A LAPACK call cannot be interrupted, so after this long a stopped job is left to close by itself. */
const CLOSING_MS = 20;

export class Job {
  /** Every slice but the last must hold a multiple of this many rows. Known once started. */
  blockRows = 1;
  readonly device: "cpu" | "cuda";
  readonly #native: NativeJob;

  /** The step in the background, until a drain has seen it end. */
  #running: Promise<unknown> | undefined;
  /** Whether that step reads the caller's own memory. */
  #borrows = false;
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
  *push(slice: Slice, isBorrowed: boolean, whenDone: () => void): Steps<void> {
    yield* this.drain();
    if (this.call.blocking) {
      unwrap(this.#native.push(undefined, slice), this.names);
      whenDone();
      return;
    }
    this.#borrows = isBorrowed;
    this.#running = new Promise<void>((resolve) => {
      this.#native.push((result) => {
        // The call may be waiting on its source, which might never answer.
        if (result.failure) this.call.abort(toError(result.failure, this.names));
        else this.#runQuietly(whenDone);
        resolve();
      }, slice);
    });
  }

  *drain(): Steps<void> {
    if (this.#running) yield* this.call.waitFor(this.#running);
    this.#running = undefined;
    this.#borrows = false;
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
    if (this.call.blocking || !(inBackground || this.#running)) {
      this.#native.close(undefined);
      return;
    }
    if (this.#borrows) yield this.#running as Promise<unknown>;
    const closed = Promise.resolve(this.#running).then(
      () => new Promise((resolve) => this.#native.close(resolve)),
    );
    // The next job on a card may need this one's memory.
    if (this.device === "cuda") yield closed;
    else if (yield Promise.race([closed.then(() => false), delay(CLOSING_MS, true, { ref: false })])) {
      this.#native.abandon();
    }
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
    const outcome = this.call.blocking ? run(undefined) : yield* this.#waitFor(new Promise(run));
    this.call.throwIfAborted();
    return unwrap(outcome, this.names);
  }

  *#waitFor<Value>(step: Promise<Outcome<Value>>): Steps<Outcome<Value>> {
    this.#running = step;
    const outcome = yield* this.call.waitFor(step);
    this.#running = undefined;
    return outcome;
  }
}
