import type { Answer, PreparedJob } from "../harness/protocol";

/** Seconds on a monotonic clock. */
export function now(): number {
  return performance.now() / 1000;
}

/** A job whose time is that of `work`. `summarise` runs off the clock. */
export function timed<Result>(
  work: () => Result | Promise<Result>,
  summarise: (result: Result) => Answer,
): PreparedJob {
  let answer: Answer = {};
  return {
    async run() {
      const start = now();
      const result = await work();
      const seconds = now() - start;
      answer = summarise(result);
      return seconds;
    },
    answer: () => answer,
  };
}
