// Rules for options that hold arrays fitted elsewhere. Each gives a private copy.
import { PcaError, usageError } from "../errors";
import type { Matrix } from "./matrix";
import { viewItem } from "./matrix-view";
import type { Rule } from "./option-rules";

/** A matrix of finite numbers; a flat list counts as one row. */
export const finiteMatrix: Rule<Matrix<Float64Array>> = (value, name) => {
  try {
    const matrix = viewItem(value, { firstRow: 0 });
    const { rows, cols } = matrix;
    const data = new Float64Array(rows * cols);
    matrix.copyTo(data, 0, rows);
    if (data.length === 0) throw new Error("It is empty.");
    const bad = data.findIndex((cell) => !Number.isFinite(cell));
    if (bad >= 0) throw new Error(`Its entry ${bad} is ${data[bad]}.`);
    return { data, rows, cols };
  } catch (cause) {
    if (cause instanceof PcaError && ["ERR_NATIVE_MISSING", "ERR_LIMIT_EXCEEDED"].includes(cause.code))
      throw cause;
    throw usageError(`${name} must hold finite numbers. ${(cause as Error).message}`, { cause });
  }
};

/** A flat list, a row or a column. */
export const finiteVector: Rule<Float64Array> = (value, name) => {
  const { data, rows, cols } = finiteMatrix(value, name);
  if (rows === 1 || cols === 1) return data;
  throw usageError(`${name} must be a flat list, but is ${rows} × ${cols}.`);
};

export function requireLength(name: string, values: Float64Array, length: number, because: string): void {
  if (values.length === length) return;
  throw usageError(`${name} has ${values.length} values, but needs ${length}: ${because}.`);
}

export function transposed({ data, rows, cols }: Matrix<Float64Array>): Matrix<Float64Array> {
  const flipped = data.map((_, at) => data[(at % rows) * cols + Math.floor(at / rows)]);
  return { data: flipped, rows: cols, cols: rows };
}

export const asRow = (data: Float64Array): Matrix<Float64Array> => ({ data, rows: 1, cols: data.length });
