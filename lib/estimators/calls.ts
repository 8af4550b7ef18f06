// The two kinds of call on an estimator.
import type { Call, Steps } from "../engine/call";
import type { Model } from "../engine/model";
import type { ColumnMeaning } from "../input/view";
import type { Configuration } from "./family";

/** Given the current model, makes the next one, or nothing to keep it. It must fit by the configuration that it is given, and read its rows by `meaning`. */
export type Update = (
  call: Call,
  current: Model | undefined,
  configuration: Configuration,
  meaning: ColumnMeaning,
) => Steps<Model | undefined>;

export type Read<Result> = (call: Call) => Steps<Result>;

/** Computes a value now, but throws its error only when asked, so that a bad call fails in its turn. */
export function settleNow<Value>(compute: () => Value): () => Value {
  try {
    const value = compute();
    return () => value;
  } catch (error) {
    return () => {
      throw error;
    };
  }
}
