// The arrays that pass to and from the addon.

export type FloatArray = Float64Array | Float32Array;

export type NumericArray =
  | FloatArray
  | Int8Array
  | Uint8Array
  | Uint8ClampedArray
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array;

/** A dense, row-major matrix. */
export interface Matrix<Data extends NumericArray = FloatArray> {
  data: Data;
  rows: number;
  cols: number;
}

/** What the addon can read, in the order of Element in binding/backend/views.h. */
export const CELL_TYPES = [
  "float64",
  "float32",
  "float16",
  "bfloat16",
  "int8",
  "uint8",
  "int16",
  "uint16",
  "int32",
  "uint32",
  "int64",
  "uint64",
] as const;

export type CellType = (typeof CELL_TYPES)[number];

const CELL_BYTES = new Map(CELL_TYPES.map((type) => [type, Number(type.replace(/\D/g, "")) / 8]));
export const cellBytes = (type: CellType): number => CELL_BYTES.get(type) as number;

/** Whether float32 holds every value exactly. */
export const fitsFloat32 = (type: CellType): boolean => type === "float32" || cellBytes(type) < 4;

/** Cell (i, j) is data[offset + i * rowStep + (columns?.[j] ?? j) * colStep]. `type` is an index into CELL_TYPES. */
export type StridedCells = [
  data: NumericArray,
  rows: number,
  cols: number,
  type: number,
  offset: number,
  rowStep: number,
  colStep: number,
  columns: Int32Array | undefined,
];

export type DenseCells = [wholeRows: FloatArray] | StridedCells;

/** What a sparse matrix's cell is where it has no entry. */
export type Absent = "zero" | "missing";

/** Compressed rows. Native code checks the indices, sorts each row, and adds up or refuses duplicates. */
export interface Entries {
  /** Where each row starts in its matrix, and then where the last ends. */
  starts: Float64Array;
  /** One column each, which begins with the first row's entries. Without `values`, each is 1. */
  indices: DenseCells;
  values: DenseCells | undefined;
  /** The matrix's own width and, where its columns are matched by name, each one's feature or -1. */
  cols: number;
  features: Int32Array | undefined;
  isMissing: boolean;
  /** For messages. */
  firstRow: number;
}

/** Some of a caller's rows, as the last arguments of a native method, which is done with them when it returns. */
export type CellSource = DenseCells | [Entries];
