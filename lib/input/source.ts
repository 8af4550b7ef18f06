// What a fit reads: one matrix, a stream, or a function that opens a stream.
import { EventEmitter } from "node:events";
import { isMatrixLike, type MatrixView, viewMatrix } from "./matrix-view";

export interface DataSource {
  /** Set when the source is one matrix. */
  readonly matrix?: MatrixView;
  /** Set if `matrix` is a copy that the caller cannot reach. Frees it, once no native step reads it. */
  release?(): void;
  /** The features that its items are matched to, where the fit itself has none. */
  readonly names?: readonly string[];
  /** How many matrices it has, if it is a list of them. */
  readonly items?: number;
  /** Whether there can be a second pass. */
  readonly reopens: boolean;
  open(): unknown;
}

export function matrixSource(matrix: MatrixView, given: unknown = matrix): DataSource {
  return { matrix, reopens: true, open: () => [given] };
}

export function toDataSource(source: unknown, names?: readonly string[]): DataSource {
  if (typeof source === "function") return { reopens: true, open: () => source() };
  if (isMatrixLike(source)) return matrixSource(viewMatrix(source, { firstRow: 0, names }), source);
  // A stream that fails while its update waits its turn would end the process. Reading it rethrows the error.
  if (source instanceof EventEmitter) source.once("error", () => {});
  return { items: Array.isArray(source) ? source.length : undefined, reopens: false, open: () => source };
}
