// Drives a native job or coordinator, on this thread or in the background.
import { setTimeout as delay } from "node:timers/promises";
import {
  type Advance,
  type Callback,
  type InboxRequest,
  type NativeCoordinator,
  type NativeHandle,
  type NativeInbox,
  type NativeJob,
  type NextPass,
  type Outcome,
  type Slice,
  type Snapshot,
  toError,
  unwrap,
} from "../native/addon";
import type { Matrix } from "../native/arrays";
import { discard } from "../native/resources";
import type { ApplySpec } from "../native/tasks";
import type { Call, Steps } from "./call";

/** A LAPACK call cannot be interrupted, so after this long a stopped job is left to close by itself. */
const CLOSING_MS = 20;
/** A source may give a row at a time, and a native call for each would slow it. */
const BETWEEN_MOVEMENTS_MS = 50;

/** Entries are copied for one push. */
function discardEntries({ data }: Slice): void {
  if (typeof data === "object" && "columns" in data) discard(data.starts, data.columns, data.values);
}

abstract class Handle<Native extends NativeHandle> {
  readonly device: "cpu" | "cuda";
  /** Frees what its steps were reading, if it is closed before it has finished. */
  afterLastStep: (() => void) | undefined;
  /** The step in the background, until a drain has seen it end. */
  protected running: Promise<unknown> | undefined;
  /** Whether that step reads the caller's own memory. */
  protected borrows = false;
  protected closed = false;

  constructor(
    protected readonly call: Call,
    protected readonly native: Native,
    card: number | null,
    protected readonly names?: readonly string[],
  ) {
    this.device = card === null ? "cpu" : "cuda";
    call.onAbort = () => native.cancel();
  }

  *drain(): Steps<void> {
    if (this.running) yield* this.call.waitFor(this.running);
    this.running = undefined;
    this.borrows = false;
    this.call.throwIfAborted();
  }

  *finish(): Steps<Snapshot> {
    const snapshot = yield* this.run<Snapshot>(
      (callback) => this.native.finish(callback),
      (late) => late.release(),
    );
    this.closed = true;
    return snapshot;
  }

  /** Stops what is running and frees the job, in the background if that may take long. */
  *close(inBackground: boolean): Steps<void> {
    this.call.onAbort = undefined;
    if (this.closed) return;
    this.closed = true;
    this.native.cancel();
    if (this.call.blocking || !(inBackground || this.running)) {
      this.native.close(undefined);
      this.afterLastStep?.();
      return;
    }
    if (this.borrows) yield this.running as Promise<unknown>;
    const closed = Promise.resolve(this.running).then(() => {
      this.afterLastStep?.();
      return new Promise((resolve) => this.native.close(resolve));
    });
    // The next job on a card may need this one's memory.
    if (this.device === "cuda") yield closed;
    else if (yield Promise.race([closed.then(() => false), delay(CLOSING_MS, true, { ref: false })])) {
      this.native.abandon();
    }
  }

  /** `freeLate` frees a value that comes too late, because the call was aborted. */
  protected *run<Value>(
    step: (callback: Callback<Value>) => Outcome<Value>,
    freeLate?: (value: Value) => void,
  ): Steps<Value> {
    yield* this.drain();
    const pending = this.call.blocking ? step(undefined) : new Promise<Outcome<Value>>(step);
    try {
      if (pending instanceof Promise) this.running = pending;
      const outcome = pending instanceof Promise ? yield* this.call.waitFor(pending) : pending;
      this.running = undefined;
      this.call.throwIfAborted();
      return unwrap(outcome, this.names);
    } catch (error) {
      Promise.resolve(pending).then(
        (late) => late.failure || freeLate?.(late.value),
        () => {},
      );
      throw error;
    }
  }
}

export class Job extends Handle<NativeJob> {
  /** Every slice but the last must hold a multiple of this many rows. Known once started. */
  blockRows = 1;
  iterations = 0;
  /** A blocking call's last push, which waits for the next so that the next slice is uploaded meanwhile. */
  #heldPush: (() => void) | undefined;
  #movedAt = 0;

  /** For each item of a source, as a slow one can take long to fill a slice. */
  noteMovement(): void {
    const now = performance.now();
    if (now - this.#movedAt < BETWEEN_MOVEMENTS_MS) return;
    this.#movedAt = now;
    this.native.noteMovement();
  }

  get inbox(): NativeInbox {
    return this.native;
  }

  override *drain(): Steps<void> {
    yield* super.drain();
    const push = this.#heldPush;
    this.#heldPush = undefined;
    push?.();
  }

  reserve(request: InboxRequest): Steps<void> {
    return this.run((callback) => this.native.reserve(callback, request));
  }

  *start(): Steps<void> {
    this.blockRows = yield* this.run((callback) => this.native.start(callback));
  }

  /** Returns while the slice may still be in use; the slice before it no longer is. */
  *push(slice: Slice, isBorrowed: boolean, whenDone: () => void): Steps<void> {
    yield* this.drain();
    if (this.call.blocking) {
      const push = (): void => {
        const outcome = this.native.push(undefined, slice);
        discardEntries(slice);
        unwrap(outcome, this.names);
        whenDone();
      };
      if (typeof slice.data === "number") this.#heldPush = push;
      else push();
      return;
    }
    this.borrows = isBorrowed;
    this.running = new Promise<void>((resolve) => {
      this.native.push((result) => {
        discardEntries(slice);
        // The call may be waiting on its source, which might never answer.
        if (result.failure) this.call.abort(toError(result.failure, this.names), true);
        else this.#runQuietly(whenDone);
        resolve();
      }, slice);
    });
  }

  *advance(): Steps<Advance["next"]> {
    const { next, iterations } = yield* this.run<Advance>((callback) => this.native.advance(callback));
    this.iterations = iterations;
    return next;
  }

  keepRows(): void {
    this.native.keepRows();
  }

  resultIfKept(): Steps<Snapshot | undefined> {
    return this.run<Snapshot | undefined>(
      (callback) => this.native.resultIfKept(callback),
      (late) => late?.release(),
    );
  }

  transformKeptRows(spec: ApplySpec, model: Snapshot, { data, rows }: Matrix): Steps<void> {
    return this.run((callback) => this.native.transformKeptRows(callback, spec, model, data, rows));
  }

  /** An error thrown inside a native callback would be lost. */
  #runQuietly(action: () => void): void {
    try {
      if (!this.closed) action();
    } catch (error) {
      this.call.abort(error, true);
    }
  }
}

export class Coordinator extends Handle<NativeCoordinator> {
  start(): Steps<void> {
    return this.run((callback) => this.native.start(callback));
  }

  step(given: Float64Array | null): Steps<NextPass> {
    return this.run((callback) => this.native.step(callback, given));
  }
}
