import { inspect } from "node:util";

export type PcaErrorCode =
  | "ERR_INVALID_OPTION"
  | "ERR_INVALID_INPUT"
  | "ERR_NOT_FITTED"
  | "ERR_NOT_RESUMABLE"
  | "ERR_BUSY"
  | "ERR_LIMIT_EXCEEDED"
  | "ERR_NUMERICAL"
  | "ERR_DEVICE_UNAVAILABLE"
  | "ERR_DEVICE_FAILURE"
  | "ERR_CLUSTER_UNAVAILABLE"
  | "ERR_CLUSTER_FAILURE"
  | "ERR_BAD_MODEL_FILE"
  | "ERR_DISPOSED"
  | "ERR_NATIVE_MISSING";

export interface PcaErrorDetails {
  row?: number;
  column?: number;
  cause?: unknown;
}

/** Every error that this package raises. Branch on `code`; the message is for people. */
export class PcaError extends Error {
  override readonly name = "PcaError";
  readonly code: PcaErrorCode;
  /** The row at fault, from 0. */
  declare readonly row?: number;
  /** The column at fault, from 0. */
  declare readonly column?: number;

  constructor(code: PcaErrorCode, message: string, { row, column, cause }: PcaErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    if (row !== undefined) this.row = row;
    if (column !== undefined) this.column = column;
  }
}

export function cellError(row: number, column: number, problem: string, names?: readonly string[]): PcaError {
  const name = names?.[column] === undefined ? "" : ` (${JSON.stringify(names[column])})`;
  return new PcaError("ERR_INVALID_INPUT", `The cell at row ${row}, column ${column}${name} ${problem}`, {
    row,
    column,
  });
}

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  return inspect(value, { depth: 0, maxArrayLength: 4, maxStringLength: 40, breakLength: Infinity }).slice(
    0,
    120,
  );
}
