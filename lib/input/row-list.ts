// A matrix as a list of rows.
import { types } from "node:util";
import { cellError, invalidInput, show } from "../errors";
import { CELL_TYPES, type CellSource, type CellType, type FloatArray } from "../native/arrays";
import { cellsOfHalfArray, isHalfArray } from "./cells";
import { matchColumns } from "./columns";
import { Strided } from "./strided";
import { CELLS_PER_COPY, isFloatArray, isList, type MatrixView, type Place } from "./view";

/** For a shorter row, the call into native code costs more than gathering rows first. */
const LEAST_COLS_COPIED_ALONE = 128;

const holdsBigInts = (value: unknown): boolean =>
  types.isBigInt64Array(value) || types.isBigUint64Array(value);

const floatTypeIndex = (data: FloatArray): number =>
  CELL_TYPES.indexOf(types.isFloat32Array(data) ? "float32" : "float64");

const isFloat32Row = (row: unknown): boolean => types.isFloat32Array(row) || isHalfArray(row);

function toNumber(cell: unknown, place: Place, row: number, column: number): number {
  if (cell === null) return Number.NaN;
  if (typeof cell === "boolean" || typeof cell === "bigint") return Number(cell);
  const problem = `is ${show(cell)}, but cells must be numbers, booleans or null. Convert it first.`;
  throw cellError(place.firstRow + row, column, problem, place.names);
}

export class RowList implements MatrixView {
  readonly rows: number;
  readonly cols: number;
  readonly cellsPerCopy = CELLS_PER_COPY.oneByOne;
  /** Of each row, which may have columns that are not taken. */
  readonly #length: number;
  readonly #columns: Int32Array | undefined;

  constructor(
    private readonly list: readonly unknown[] & { columns?: unknown },
    private readonly place: Place,
  ) {
    this.rows = list.length;
    this.#length = isList(list[0]) ? list[0].length : 0;
    this.#columns = this.rows > 0 ? matchColumns(list.columns, this.#length, place) : undefined;
    this.cols = this.#columns?.length ?? this.#length;
  }

  hasFloat32Rows(first: number, count: number): boolean {
    for (let i = first; i < first + count; i++) if (!isFloat32Row(this.list[i])) return false;
    return count > 0;
  }

  cellType(first: number, count: number): CellType {
    return this.hasFloat32Rows(first, count) ? "float32" : "float64";
  }

  borrow(): undefined {}

  copyTo(out: FloatArray, first: number, count: number): void {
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

  forCells(first: number, count: number, take: (cells: CellSource, rows: number) => void): void {
    const rows = this.list.slice(first, first + count);
    const isPlain = (row: unknown): row is FloatArray => isFloatArray(row) && row.length === this.#length;
    if (
      this.cols >= LEAST_COLS_COPIED_ALONE &&
      rows.length === count &&
      rows.findIndex((row) => !isPlain(row)) < 0
    ) {
      for (const row of rows as FloatArray[])
        take([row, floatTypeIndex(row), 0, row.length, 1, this.#columns], 1);
      return;
    }
    const cells = new Float64Array(count * this.cols);
    this.copyTo(cells, first, count);
    take([cells, floatTypeIndex(cells), 0, this.cols, 1, undefined], count);
  }

  #copyRow(row: ArrayLike<unknown>, out: FloatArray, at: number, index: number): void {
    const columns = this.#columns;
    if (!Array.isArray(row) && isHalfArray(row)) {
      const layout = { offset: 0, rowStep: row.length, colStep: 1, columns };
      new Strided(cellsOfHalfArray(row), 1, this.cols, layout).copyTo(out.subarray(at), 0, 1);
    } else if (!Array.isArray(row) && !columns && !holdsBigInts(row)) {
      out.set(row as ArrayLike<number>, at);
    } else {
      for (let j = 0, { cols } = this; j < cols; j++) {
        const cell = row[columns ? columns[j] : j];
        out[at + j] = typeof cell === "number" ? cell : toNumber(cell, this.place, index, j);
      }
    }
  }
}
