// One call on the library, blocking or not. Its logic is written once, as a generator that yields what it
// must wait for; a blocking call never has anything to yield.
import { setImmediate as nextTurn } from "node:timers/promises";
import { optional, parseOptions, type Rules, rule } from "./options";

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

/** How long a call may keep the event loop before it lets others in. */
const TURN_MS = 5;

export class Call {
  readonly blocking: boolean;
  /** Told of an abort, so that it can stop native work. */
  onAbort: (() => void) | undefined;
  onProgress: CallOptions["onProgress"];
  readonly #signal: AbortSignal | undefined;
  #abortion: { reason: unknown } | undefined;
  #interrupt: ((reason: unknown) => void) | undefined;
  #turnStart = performance.now();

  constructor(blocking: boolean, options?: CallOptions) {
    const { signal, onProgress } = parseOptions("the call", callRules, options);
    this.blocking = blocking;
    this.onProgress = onProgress;
    this.#signal = signal;
  }

  abort(reason: unknown): void {
    if (this.#abortion) return;
    this.#abortion = { reason };
    this.onAbort?.();
    this.#interrupt?.(reason);
  }

  throwIfAborted(): void {
    if (this.#signal?.aborted) this.abort(this.#signal.reason);
    if (this.#abortion) throw this.#abortion.reason;
  }

  report(progress: Progress): void {
    this.throwIfAborted();
    this.onProgress?.(progress);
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

  /** Lets the event loop turn if this call has had it for long. */
  *breathe(): Steps<void> {
    if (!this.blocking && performance.now() - this.#turnStart > TURN_MS) {
      yield nextTurn();
      this.#turnStart = performance.now();
    }
    this.throwIfAborted();
  }

  runSync<Result>(steps: Steps<Result>): Result {
    this.throwIfAborted();
    return steps.next().value as Result;
  }

  async run<Result>(steps: Steps<Result>): Promise<Result> {
    this.throwIfAborted();
    const forwardAbort = (): void => this.abort(this.#signal?.reason);
    this.#signal?.addEventListener("abort", forwardAbort);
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
      this.#signal?.removeEventListener("abort", forwardAbort);
    }
  }
}
