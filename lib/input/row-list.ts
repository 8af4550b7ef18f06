// A matrix as a list of rows.
import { types } from "node:util";
import { cellError, invalidInput, show } from "../errors";
import type { FloatArray } from "../native/arrays";
import { cellsOfHalfArray, isHalfArray } from "./cells";
import { matchColumns } from "./columns";
import { Strided } from "./strided";
import { isFloatArray, isList, MatrixView, type Place, type Run } from "./view";

/** Rows are gathered here, in runs that stay in the cache until native code has copied them. */
const GATHERED_CELLS = 1 << 13;
let idle: ArrayBuffer | undefined;

const holdsBigInts = (value: unknown): boolean =>
  types.isBigInt64Array(value) || types.isBigUint64Array(value);

const isFloat32Row = (row: unknown): boolean => types.isFloat32Array(row) || isHalfArray(row);

/** Such a row is copied faster by `set` than cell by cell. */
function isLongRowOfNumbers(row: unknown[]): boolean {
  if (row.length < 64) return false;
  for (let j = 0; j < row.length; j++) if (typeof row[j] !== "number") return false;
  return true;
}

function toNumber(cell: unknown, place: Place, row: number, column: number): number {
  if (cell === null) return Number.NaN;
  if (typeof cell === "boolean" || typeof cell === "bigint") return Number(cell);
  const problem = `is ${show(cell)}, but cells must be numbers, booleans or null. Convert it first.`;
  throw cellError(place.firstRow + row, column, problem, place.names);
}

export class RowList extends MatrixView {
  readonly rows: number;
  readonly cols: number;
  /** Of each row, which may have columns that are not taken. */
  readonly #length: number;
  readonly #columns: Int32Array | undefined;

  constructor(
    private readonly list: readonly unknown[] & { columns?: unknown },
    private readonly place: Place,
  ) {
    super();
    this.rows = list.length;
    this.#length = isList(list[0]) ? list[0].length : 0;
    this.#columns = this.rows > 0 ? matchColumns(list.columns, this.#length, place) : undefined;
    this.cols = this.#columns?.length ?? this.#length;
  }

  hasFloat32Rows(first: number, count: number): boolean {
    for (let i = first; i < first + count; i++) if (!isFloat32Row(this.list[i])) return false;
    return count > 0;
  }

  run(first: number, most: number): Run {
    const { cols } = this;
    const rows = Math.max(1, Math.min(most, Math.floor(GATHERED_CELLS / cols)));
    const row = this.list[first];
    if (rows === 1 && !this.#columns && isFloatArray(row) && row.length === cols)
      return { rows, cells: [row] };
    const Type = this.hasFloat32Rows(first, rows) ? Float32Array : Float64Array;
    const buffer = idle ?? new ArrayBuffer(8 * GATHERED_CELLS);
    const cells = cols > GATHERED_CELLS ? new Type(cols) : new Type(buffer, 0, rows * cols);
    // A getter among the rows may make a call of its own.
    idle = undefined;
    this.copyTo(cells, first, rows);
    idle = buffer;
    return { rows, cells: [cells] };
  }

  override copyTo(out: FloatArray, first: number, count: number): void {
    for (let i = 0; i < count; i++) {
      const row = this.list[first + i];
      if (!isList(row) || row.length !== this.#length) {
        const index = this.place.firstRow + first + i;
        const found = isList(row) ? `has ${row.length} columns` : `is ${show(row)}`;
        const message = `Row ${index} ${found}, but every row must be an array of ${this.#length}, as the first is.`;
        throw invalidInput(message, { row: index });
      }
      this.#copyRow(row, out, i * this.cols, first + i);
    }
  }

  #copyRow(row: ArrayLike<unknown>, out: FloatArray, at: number, index: number): void {
    const columns = this.#columns;
    if (!Array.isArray(row) && isHalfArray(row)) {
      const layout = { offset: 0, rowStep: row.length, colStep: 1, columns };
      new Strided(cellsOfHalfArray(row), 1, this.cols, layout).copyTo(out.subarray(at), 0, 1);
    } else if (!columns && (Array.isArray(row) ? isLongRowOfNumbers(row) : !holdsBigInts(row))) {
      out.set(row as ArrayLike<number>, at);
    } else {
      for (let j = 0, { cols } = this; j < cols; j++) {
        const cell = row[columns ? columns[j] : j];
        out[at + j] = typeof cell === "number" ? cell : toNumber(cell, this.place, index, j);
      }
    }
  }
}
