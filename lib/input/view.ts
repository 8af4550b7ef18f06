// What every form of matrix gives its readers, and what the forms share.
import { types } from "node:util";
import { invalidInput, PcaError, show } from "../errors";
import { addon, unwrap } from "../native/addon";
import type { Absent, CellSource, FloatArray } from "../native/arrays";
import type { Categories } from "./categories";
import { isHalfArray } from "./cells";

/** Some rows of a matrix. Native code must be given them at once, as the next run may overwrite them. */
export interface Run {
  rows: number;
  cells: CellSource;
}

export abstract class MatrixView {
  abstract readonly rows: number;
  abstract readonly cols: number;
  /** Whether its runs are the caller's own memory, which a job may then read in place. */
  readonly isLasting: boolean = false;
  readonly sparse?: { readonly absent: Absent; readonly entries: number };

  /** Whether its results are float32. Looks at every row of a list, so it takes a range. */
  abstract hasFloat32Rows(first: number, count: number): boolean;
  /** At least one of these rows, and no more than take a moment to gather. */
  abstract run(first: number, most: number): Run;
  /** Does in short steps what the first `run` would otherwise do at once. */
  prepare?(): Iterable<void>;

  /** Whether float32 holds every cell exactly. */
  fitsFloat32(): boolean {
    return this.hasFloat32Rows(0, this.rows);
  }

  /** Other threads may help, but only until it returns. */
  copyTo(out: FloatArray, first: number, count: number, threads = 1): void {
    const { cols } = this;
    for (let done = 0; done < count && cols > 0; ) {
      const { rows, cells } = this.run(first + done, count - done);
      unwrap(addon().copyCells(out.subarray(done * cols, (done + rows) * cols), rows, threads, ...cells));
      done += rows;
    }
  }
}

/** What a model knows of its columns, and by which it reads a matrix. */
export interface ColumnMeaning {
  readonly names?: readonly string[];
  /** Whether the user gave the names, which may then pick the start of a longer vector. */
  readonly areChosen?: boolean;
  readonly categories?: Categories;
  /** For a sparse matrix that does not say. */
  readonly absent?: Absent;
}

/** Where a matrix stands in its source, and how it is read. */
export interface Place extends ColumnMeaning {
  firstRow: number;
}

const MOST_ROWS_OR_COLS = 2 ** 31 - 1;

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
