// One call on the library, blocking or not. Its logic is written once, as a generator that yields what it
// must wait for; a blocking call never has anything to yield.
import { setImmediate } from "node:timers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { types } from "node:util";
import { show } from "../errors";
import { optional, parseOptions, type Rules, rule } from "../input/option-rules";

export interface Progress {
  done: number;
  total?: number;
  unit: "rows" | "iterations";
}

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export type Steps<Result> = Generator<PromiseLike<unknown>, Result, unknown>;

export const callRules: Rules<CallOptions> = {
  signal: optional(
    rule("an AbortSignal", (value) => typeof (value as AbortSignal)?.addEventListener === "function"),
  ),
  onProgress: optional(rule("a function", (value) => typeof value === "function")),
};

/** How long all calls together may keep the event loop before they let others in. */
const TURN_MS = 5;
let turnStart: number | undefined;

function isTurnSpent(): boolean {
  if (turnStart === undefined) {
    turnStart = performance.now();
    setImmediate(() => {
      turnStart = undefined;
    });
  }
  return performance.now() - turnStart > TURN_MS;
}

const watchers = new WeakMap<AbortSignal, { calls: Set<Call>; listener: () => void }>();

/** Calls that share a signal share one listener, as Node warns of a leak at the eleventh. */
function watch(signal: AbortSignal, call: Call): () => void {
  const watcher = watchers.get(signal) ?? {
    calls: new Set<Call>(),
    listener(): void {
      for (const each of watcher.calls) each.abort(signal.reason);
    },
  };
  watchers.set(signal, watcher);
  if (watcher.calls.size === 0) signal.addEventListener("abort", watcher.listener);
  watcher.calls.add(call);
  return () => {
    watcher.calls.delete(call);
    if (watcher.calls.size === 0) signal.removeEventListener("abort", watcher.listener);
  };
}

export class Call {
  readonly blocking: boolean;
  /** Told of an abort, so that it can stop native work. */
  onAbort: (() => void) | undefined;
  onProgress: CallOptions["onProgress"];
  readonly #signal: AbortSignal | undefined;
  #abortion: { reason: unknown; isFailure: boolean } | undefined;
  #interrupt: ((reason: unknown) => void) | undefined;
  #isRunning = false;

  constructor(blocking: boolean, options?: CallOptions) {
    const { signal, onProgress } = parseOptions("the call", callRules, options);
    this.blocking = blocking;
    this.onProgress = onProgress;
    this.#signal = signal;
  }

  /** `isFailure` tells the work's own error from the caller's wish to stop. */
  abort(reason: unknown, isFailure = false): void {
    if (this.#abortion) return;
    this.#abortion = { reason, isFailure };
    this.onAbort?.();
    this.#interrupt?.(reason);
  }

  throwIfAborted(): void {
    if (this.#signal?.aborted) this.abort(this.#signal.reason);
    if (this.#abortion) throw this.#abortion.reason;
  }

  report(progress: Progress): void {
    this.throwIfAborted();
    const outcome: unknown = this.onProgress?.(progress);
    // An async callback's failure would otherwise be an unhandled rejection, which ends the process.
    if (types.isPromise(outcome)) {
      outcome.catch((error) => {
        if (this.#isRunning) this.abort(error, true);
        else process.emitWarning(`onProgress failed after its call had ended: ${show(error)}`);
      });
    }
    this.throwIfAborted();
  }

  /** Waits for something that may never come, such as a source's next item, unless the call is aborted. */
  *waitFor<Value>(value: Value | PromiseLike<Value>): Steps<Value> {
    const settled = new Promise<Value>((resolve, reject) => {
      this.#interrupt = reject;
      Promise.resolve(value).then(resolve, reject);
      this.throwIfAborted();
    });
    return (yield settled) as Value;
  }

  /** As `waitFor`, for a call that has an error to give. Only an abort by its caller cuts the wait short. */
  *waitBeforeFailing(turn: Promise<void>): Steps<void> {
    if (this.#abortion?.isFailure) this.#abortion = undefined;
    yield* this.waitFor(turn);
  }

  /** Lets the event loop turn, if calls have held it for TURN_MS. */
  *yieldToEventLoop(): Steps<void> {
    if (!this.blocking && isTurnSpent()) yield nextTurn();
    this.throwIfAborted();
  }

  runSync<Result>(steps: Steps<Result>): Result {
    this.throwIfAborted();
    const step = steps.next();
    if (step.done) return step.value;
    throw new Error("A blocking call tried to wait. This is a bug in pca-native.");
  }

  async run<Result>(steps: Steps<Result>): Promise<Result> {
    this.throwIfAborted();
    const unwatch = this.#signal && watch(this.#signal, this);
    this.#isRunning = true;
    try {
      let step = steps.next();
      while (!step.done) {
        step = await step.value.then(
          (value) => steps.next(value),
          (error) => steps.throw(error),
        );
      }
      return step.value;
    } finally {
      this.#isRunning = false;
      unwatch?.();
    }
  }
}
