// `diagnose`, for the estimators of real-valued rows.
import { applyModel, viewInput } from "../engine/apply";
import { controlLimits } from "../engine/control-limits";
import type { Model } from "../engine/model";
import type { FloatArray } from "../input/matrix";
import { parseOptions, type Rules, rule, withDefault } from "../input/option-rules";
import { type Read, settleNow } from "./calls";
import { configurationOf } from "./family";

export interface DiagnoseOptions {
  /** The chance that a clean row exceeds each limit. Defaults to 0.01. */
  alpha?: number;
}

export interface Diagnosis {
  /** Hotelling's T²: how far out each row lies along the components. */
  t2: FloatArray;
  /** Its squared residual, in the model's scaled units. */
  q: FloatArray;
  /** The column that is most to blame, or −1 if the row has no observed cell. */
  worstColumn: Int32Array;
  t2Limit: number;
  qLimit: number;
}

const rules: Rules<Required<DiagnoseOptions>> = {
  alpha: withDefault(
    0.01,
    rule("a number between 0 and 1", (value) => typeof value === "number" && value > 0 && value < 1),
  ),
};

export function diagnosing(model: Model, X: unknown, given: unknown): Read<Diagnosis> {
  const options = settleNow(() => parseOptions("diagnose", rules, given));
  const input = settleNow(() => viewInput(model, "diagnose", X));
  return function* (call) {
    const { t2Limit, qLimit } = yield* controlLimits(
      call,
      model,
      configurationOf(model).scores.center,
      options().alpha,
    );
    const [t2, q, worst] = yield* applyModel(call, model, "diagnose", input);
    return { t2: t2.data, q: q.data, worstColumn: new Int32Array(worst.data), t2Limit, qLimit };
  };
}
