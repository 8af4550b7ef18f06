// What a fit reads: one matrix, a stream, or a function that opens a stream.
import { EventEmitter } from "node:events";
import { isMatrixLike, type MatrixView, viewMatrix } from "./matrix-view";
import type { ColumnMeaning } from "./view";

export interface DataSource {
  /** Set when the source is one matrix. */
  readonly matrix?: MatrixView;
  /** Set if `matrix` is a copy that the caller cannot reach. Frees it, once no native step reads it. */
  release?(): void;
  /** By which its items are read. What this leaves open, the first item that says so settles. */
  readonly meaning: ColumnMeaning;
  /** Whether a sparse matrix is refused if neither it nor `meaning` says what an absent cell is. */
  readonly asksForAbsent?: boolean;
  /** How many matrices it has, if it is a list of them. */
  readonly items?: number;
  /** Whether there can be a second pass. */
  readonly reopens: boolean;
  open(): unknown;
}

export function matrixSource(
  given: unknown,
  meaning: ColumnMeaning = {},
): DataSource & { matrix: MatrixView } {
  return {
    matrix: viewMatrix(given, { firstRow: 0, ...meaning }),
    meaning,
    reopens: true,
    open: () => [given],
  };
}

export function toDataSource(source: unknown, meaning: ColumnMeaning): DataSource {
  if (typeof source === "function") return { meaning, reopens: true, open: () => source() };
  if (isMatrixLike(source)) return matrixSource(source, meaning);
  // A stream that fails while its update waits its turn would end the process. Reading it rethrows the error.
  if (source instanceof EventEmitter) source.once("error", () => {});
  return {
    items: Array.isArray(source) ? source.length : undefined,
    meaning,
    reopens: false,
    open: () => source,
  };
}

/** The same source, read by what earlier updates have taught the model since it was made. */
export function withMeaning(input: DataSource, meaning: ColumnMeaning): DataSource {
  if (
    meaning.names === input.meaning.names &&
    meaning.absent === input.meaning.absent &&
    meaning.categories === input.meaning.categories
  )
    return input;
  return {
    ...input,
    ...(input.matrix ? matrixSource((input.open() as unknown[])[0], meaning) : { meaning }),
  };
}
