// `recommend`, for every estimator.
import { applyModel, viewInput } from "../engine/apply";
import type { Model } from "../engine/model";
import type { Matrix } from "../input/matrix";
import { count, parseOptions, type Rules, withDefault } from "../input/option-rules";
import { type Read, settleNow } from "./calls";

export interface RecommendOptions {
  /** How many columns for each row. Defaults to 10. */
  n?: number;
}

/** Both have a row for each of the input's, best first. */
export interface Recommendations {
  /** The columns, from 0, and −1 once the row lacks no more. */
  indices: { data: Int32Array; rows: number; cols: number };
  /** Their predictions, and then NaN. */
  values: Matrix;
}

const rules: Rules<Required<RecommendOptions>> = { n: withDefault(10, count) };

export function recommending(model: Model, X: unknown, given: unknown): Read<Recommendations> {
  const options = settleNow(() => parseOptions("recommend", rules, given));
  const input = settleNow(() => viewInput(model, "recommend", X));
  return function* (call) {
    const reading = { method: "recommend", n: options().n, lacksZeros: model.meaning.absent !== "missing" };
    const [columns, values] = yield* applyModel(call, model, reading, input);
    return { indices: { ...columns, data: new Int32Array(columns.data) }, values };
  };
}
