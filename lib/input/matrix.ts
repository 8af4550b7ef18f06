import type { Absent, FloatArray, Matrix, NumericArray } from "../native/arrays";

export type { Absent, FloatArray, Matrix, NumericArray } from "../native/arrays";

/** A `Float16Array`, which Node 20 and its types lack. */
export interface HalfArray extends ArrayLike<number> {
  readonly [Symbol.toStringTag]: "Float16Array";
  readonly buffer: ArrayBufferLike;
  readonly byteOffset: number;
}

/** One sample. Booleans count as 0 and 1, and `null` as NaN. */
export type Row = NumericArray | HalfArray | readonly (number | boolean | null)[];

/** What the data holds, where that is the raw bits of float16 or bfloat16 values. */
interface ElementType {
  type?: string;
  dtype?: string;
}

/** A 2-D tensor as ONNX Runtime, Transformers.js, safetensors, npyjs and ndarray make them. */
export type Tensor = ({ dims: readonly number[] } | { shape: readonly number[] }) &
  ElementType & {
    data: ArrayLike<unknown> | ArrayBufferView;
    fortranOrder?: boolean;
    stride?: readonly number[];
    offset?: number;
  };

type Dense = { data: NumericArray | HalfArray; rows: number; cols: number } & ElementType;

type Indices = NumericArray | readonly number[];

/** The entries of one row, in any order. Without `data`, each is 1. */
export interface SparseRow extends ElementType {
  indices: Indices;
  data?: Row;
  /** What a cell with no entry is. Defaults to the model's, or else `"zero"`, under which duplicate entries add up. */
  absent?: Absent;
}

interface SparseShape extends Omit<SparseRow, "indices"> {
  rows: number;
  cols: number;
}

/** Compressed sparse rows, as in SciPy: row i has the entries from `indptr[i]` up to `indptr[i + 1]`. */
export interface CsrMatrix extends SparseShape {
  format: "csr";
  indices: Indices;
  indptr: Indices;
}

/** Triplets, in any order. */
export interface CooMatrix extends SparseShape {
  format: "coo";
  row: Indices;
  col: Indices;
}

export type SparseMatrix = CsrMatrix | CooMatrix;

/** Its `columns`, if they are names, are matched to the model's `featureNames`. */
export type MatrixLike =
  | Dense
  | readonly Row[]
  | Tensor
  | SparseMatrix
  | ((Dense | Tensor | SparseMatrix) & { columns: readonly string[] });

/** What a read of `Input` gives: float32 cells give float32 results. */
export type ResultOf<Input> = Matrix<
  Input extends { data: Float32Array } | readonly Float32Array[] ? Float32Array : FloatArray
>;

export type SyncStream = Iterable<MatrixLike | Row>;
export type Stream = SyncStream | AsyncIterable<MatrixLike | Row>;

/** A matrix, a stream of matrices or rows, or a function that opens such a stream afresh for each pass. */
export type Source = MatrixLike | Stream | (() => Stream | Promise<Stream>);
export type SyncSource = MatrixLike | SyncStream | (() => SyncStream);
