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
