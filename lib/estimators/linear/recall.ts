// The recall of a search among scores or codes.
import { viewInput } from "../../engine/apply";
import type { Call, Steps } from "../../engine/call";
import { type Codes, codesRule } from "../../engine/codes";
import { Job } from "../../engine/job";
import type { Model } from "../../engine/model";
import { invalidInput } from "../../errors";
import type { MatrixView } from "../../input/matrix-view";
import { count, oneOf, parseOptions, withDefault } from "../../input/option-rules";
import type { Metric } from "../../native/tasks";
import { type Read, settleNow } from "../calls";
import { type Configuration, configurationOf } from "../family";

export interface SearchOptions {
  /** By which the true neighbours are found, and those among floats or int8. Bits go by Hamming distance. */
  metric: Metric;
  /** Defaults to 10. */
  neighbours?: number;
}

export interface RecallOptions extends SearchOptions {
  codes?: Codes;
}

export const searchRules = { metric: oneOf("cosine", "dot", "l2"), neighbours: withDefault(10, count) };

export const bitsPerScore = (codes: Codes | undefined): number => (codes ? { int8: 8, bits: 1 }[codes] : 32);

export function checkSearchable({ sparse, rows }: MatrixView, neighbours: number): void {
  if (sparse) throw invalidInput("Recall is measured on dense vectors, but the data is sparse.");
  if (rows <= neighbours)
    throw invalidInput(
      `The data has ${rows} rows, but needs more than the ${neighbours} neighbours that are looked for.`,
    );
}

/** One for each trial. The models share the `configuration`'s whitening and unit length. */
export function recallsOf(
  call: Call,
  { options, scores: { whiten, normalize } }: Configuration,
  matrix: MatrixView,
  { metric, neighbours }: Required<SearchOptions>,
  trials: readonly { model: Model; codes?: Codes }[],
): Steps<Float64Array> {
  const bits = Float64Array.from(trials, ({ codes }) => bitsPerScore(codes));
  const request = {
    spec: { task: "recall", metric, neighbours, bits, whiten, normalize } as const,
    models: trials.map(({ model }) => model),
    cols: matrix.cols,
    rows: matrix.rows,
    first: matrix,
    isNarrow: true,
  };
  return Job.with(call, { ...options, device: "cpu" }, request, function* (job) {
    yield* job.write(matrix);
    yield* job.endPass();
    for (let isDone = false; !isDone; ) {
      const { next, iterations: done } = yield* job.advance();
      call.report({ done, total: trials.length, unit: "iterations" });
      isDone = next === "finished";
    }
    using result = yield* job.finish();
    return result.attribute("recall").data;
  });
}

export function measuringRecall(model: Model, X: unknown, given: unknown): Read<number> {
  const options = settleNow(() => parseOptions("recall", { ...searchRules, codes: codesRule }, given));
  const input = settleNow(() => viewInput(model, "recall", X));
  return function* (call) {
    const [{ codes, ...search }, matrix] = [options(), input()];
    checkSearchable(matrix, search.neighbours);
    if (matrix.cols !== model.cols)
      throw invalidInput(
        `The input is ${matrix.rows} × ${matrix.cols}, but the model was fitted on ${model.cols} columns.`,
      );
    return (yield* recallsOf(call, configurationOf(model), matrix, search, [{ model, codes }]))[0];
  };
}
