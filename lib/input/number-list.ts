// One of a sparse matrix's arrays, of any type, read a run at a time.
import { invalidInput, show } from "../errors";
import type { CellType, DenseCells } from "../native/arrays";
import { cellsOfTensor } from "./cells";
import { Strided } from "./strided";

export interface NumberList {
  readonly length: number;
  readonly type: CellType;
  /** A private copy, which the next read may overwrite. */
  read(first: number, count: number): Float64Array;
  /** The same values as one column, for native code. */
  cells(first: number, count: number): DenseCells;
}

/** `tensor` may name the type of raw bits. */
export function numberList(name: string, given: unknown, tensor: object = {}): NumberList {
  let run = new Float64Array(0);
  const runOf = (count: number): Float64Array => {
    if (run.length < count) run = new Float64Array(count);
    return run.subarray(0, count);
  };
  if (Array.isArray(given)) {
    const numberAt = (at: number): number => {
      const value = given[at];
      if (["number", "boolean", "bigint"].includes(typeof value)) return Number(value);
      if (value === null) return Number.NaN;
      throw invalidInput(`${name}[${at}] is ${show(value)}, but must be a number.`);
    };
    return {
      length: given.length,
      type: "float64",
      read(first, count) {
        const out = runOf(count);
        for (let i = 0; i < count; i++)
          out[i] = typeof given[first + i] === "number" ? given[first + i] : numberAt(first + i);
        return out;
      },
      cells(first, count) {
        return [this.read(first, count)];
      },
    };
  }
  const cells = cellsOfTensor({ ...tensor, data: given });
  if (!cells)
    throw invalidInput(`A sparse matrix's ${name} must be an array of numbers, but is ${show(given)}.`);
  const column = new Strided(cells, cells.length, 1, { offset: 0, rowStep: 1, colStep: 1 });
  return {
    length: cells.length,
    type: cells.type,
    read(first, count) {
      const out = runOf(count);
      column.copyTo(out, first, count);
      return out;
    },
    cells: (first, count) => column.run(first, count).cells,
  };
}
