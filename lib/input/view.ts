// What every form of matrix gives its readers, and what the forms share.
import { types } from "node:util";
import { invalidInput, PcaError, show } from "../errors";
import type { Absent, CellSource, CellType, FloatArray } from "../native/arrays";
import { isHalfArray } from "./cells";

export interface MatrixView {
  readonly rows: number;
  readonly cols: number;
  /** How many cells one `copyTo` should take, so as not to hold the event loop. */
  readonly cellsPerCopy: number;
  /** Whether its results are float32. Looks at every row of a list, so it takes a range. */
  hasFloat32Rows(first: number, count: number): boolean;
  /** A type that holds these rows exactly: their own, if they have one. */
  cellType(first: number, count: number): CellType;
  /** The caller's own memory, if it is laid out as native code reads it. */
  borrow(first: number, count: number): FloatArray | undefined;
  /** Other threads may help, but only until it returns. */
  copyTo(out: FloatArray, first: number, count: number, threads?: number): void;
  /** Passes these rows to `take` in runs, for native code to copy at once. */
  forCells(first: number, count: number, take: (cells: CellSource, rows: number) => void): void;
  readonly sparse?: SparseAccess;
}

export interface SparseAccess {
  readonly absent: Absent;
  readonly entries: number;
  readonly entryType: CellType;
  /** Checks its pointers, or sorts its triplets into rows, in short steps. Other methods do that all at once. */
  prepare(): Iterable<void>;
  /** Adds some of these rows to `to`: at least one, and no more than take a moment. Returns their number. */
  addRows(to: EntrySink, first: number, count: number): number;
}

export interface EntrySink {
  /** Room for so many more rows and entries. */
  reserve(rows: number, entries: number): void;
  add(column: number, value: number): void;
  endRow(): void;
}

/** What a model knows of its columns, and by which it reads a matrix. */
export interface ColumnMeaning {
  readonly names?: readonly string[];
  /** Whether the user gave the names, which may then pick the start of a longer vector. */
  readonly areChosen?: boolean;
  /** For a sparse matrix that does not say. */
  readonly absent?: Absent;
}

/** Where a matrix stands in its source, and how it is read. */
export interface Place extends ColumnMeaning {
  firstRow: number;
}

const MOST_ROWS_OR_COLS = 2 ** 31 - 1;
export const CELLS_PER_COPY = { inRuns: 1 << 20, oneByOne: 1 << 17 };

export const isFloatArray = (value: unknown): value is FloatArray =>
  types.isFloat64Array(value) || types.isFloat32Array(value);
export const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || types.isTypedArray(value) || isHalfArray(value);
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

export function shapeOf(input: Record<string, unknown>, mayBeFlat: boolean): [number, number] {
  const given = input.dims ?? input.shape ?? [input.rows, input.cols];
  const shape = mayBeFlat && isList(given) && given.length === 1 ? [1, given[0]] : given;
  if (!isList(shape) || shape.length !== 2) {
    throw invalidInput(
      `A tensor must have 2 dimensions, but its shape is ${show(shape)}. Reshape it to rows × columns.`,
    );
  }
  const [rows, cols] = Array.from(shape) as number[];
  if (![rows, cols].every((size) => Number.isInteger(size) && size >= 0)) {
    throw invalidInput(`rows and cols must be whole numbers, but are ${show(rows)} and ${show(cols)}.`);
  }
  if (Math.max(rows, cols) > MOST_ROWS_OR_COLS) {
    throw new PcaError(
      "ERR_LIMIT_EXCEEDED",
      `One matrix can have at most ${MOST_ROWS_OR_COLS} rows or columns, but this is ${rows} × ${cols}. ` +
        "Pass more rows as a stream.",
    );
  }
  return [rows, cols];
}
