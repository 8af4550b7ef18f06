// The two layouts of the rows that readers yield: dense and CSR.
import { type Absent, allocate, allocateFloats, type Matrix } from "../../../internal";

/** Compressed sparse rows. Each row's `indices` are sorted, and none is repeated. */
export interface SparseRows extends Matrix {
  format: "csr";
  indices: Int32Array;
  indptr: Int32Array;
  /** Set only if the `absent` option was given. */
  absent?: Absent;
  /** @internal Set if entries of one cell were added up, which a model with absent: "missing" refuses. */
  hasSums?: true;
}

export type Rows = Matrix | SparseRows;

export const isSparse = (matrix: Rows): matrix is SparseRows => "indptr" in matrix;

/** Where a row's values start in `data`. */
export function startOf(matrix: Rows, row: number): number {
  return isSparse(matrix) ? matrix.indptr[row] : row * matrix.cols;
}

/** The column of a value in `data`. */
export function columnOf(matrix: Rows, index: number): number {
  return isSparse(matrix) ? matrix.indices[index] : index % matrix.cols;
}

/** The row of a value in `data`. */
export function rowOf(matrix: Rows, index: number): number {
  if (isSparse(matrix)) return matrix.indptr.findIndex((start) => start > index) - 1;
  return Math.floor(index / matrix.cols);
}

/** A copy of the rows from `first` up to `end`. */
export function sliceRows(matrix: Rows, first: number, end: number): Rows {
  const [from, to] = [startOf(matrix, first), startOf(matrix, end)];
  const slice = { data: matrix.data.slice(from, to), rows: end - first, cols: matrix.cols };
  if (!isSparse(matrix)) return slice;
  const indptr = matrix.indptr.slice(first, end + 1);
  for (let row = 0; row < indptr.length; row++) indptr[row] -= from;
  return { ...matrix, ...slice, indices: matrix.indices.slice(from, to), indptr };
}

/** The rows of one or more matrices of one layout, as one. */
export function stacked(matrices: readonly Rows[]): Rows {
  const advice = "Stream the file with read() instead.";
  const [first] = matrices;
  const rows = matrices.reduce((sum, matrix) => sum + matrix.rows, 0);
  const length = matrices.reduce((sum, { data }) => sum + data.length, 0);
  const isFloat32 = matrices.every(({ data }) => data.BYTES_PER_ELEMENT === 4);
  const data = allocateFloats(isFloat32, length, advice);
  const sparse = isSparse(first) && {
    ...first,
    indices: allocate(Int32Array, length, advice),
    indptr: allocate(Int32Array, rows + 1, advice),
  };
  let [offset, row] = [0, 0];
  for (const matrix of matrices) {
    data.set(matrix.data, offset);
    if (sparse && isSparse(matrix)) {
      sparse.indices.set(matrix.indices, offset);
      for (const end of matrix.indptr.subarray(1)) sparse.indptr[++row] = offset + end;
    }
    offset += matrix.data.length;
  }
  return { ...sparse, data, rows, cols: first.cols };
}
