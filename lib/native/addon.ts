// The addon, and its outcomes as values or errors. It is loaded at first use, so that importing the package never fails.
import { cellError, PcaError, render } from "../errors";
import type { Addon, Failure, Outcome } from "./interface";
import { loadedBuild } from "./load";

export type * from "./interface";

export const addon = (): Addon => loadedBuild().addon;

export function toError({ code, message, row, column }: Failure, names?: readonly string[]): PcaError {
  if (row === undefined || column === undefined) return new PcaError(code, message, { row });
  return cellError(row, column, render(message), names);
}

export function unwrap<Value>(outcome: Outcome<Value>, names?: readonly string[]): Value {
  if (outcome.failure) throw toError(outcome.failure, names);
  return outcome.value;
}
