// A sparse matrix, read a few rows at a time.
import { invalidInput, type PcaError } from "../errors";
import { type Absent, type CellType, fitsFloat32 } from "../native/arrays";
import { allocate } from "../native/resources";
import { isHalf } from "./cells";
import type { CsrMatrix } from "./matrix";
import type { NumberList } from "./number-list";
import { MatrixView, type Place, type Run } from "./view";

export const ENTRIES_PER_STEP = 1 << 16;

export interface SparseForm {
  rows: number;
  cols: number;
  entries: number;
  absent: Absent;
  type: CellType;
}

/** The starts have been checked, and the indices have not. Without `data`, each entry is 1. */
export interface Compressed {
  starts: Float64Array;
  indices: NumberList;
  data: NumberList | undefined;
}

export interface SparseCopy extends CsrMatrix {
  indptr: Float64Array;
  indices: Float64Array;
  data?: Float32Array | Float64Array;
}

export const isIndexBelow = (index: number, limit: number): boolean =>
  index >= 0 && index < limit && Math.floor(index) === index;

export function refuseIndex(name: string, index: number, limit: number, of: string, row?: number): PcaError {
  const where = row === undefined ? "" : `, in row ${row},`;
  return invalidInput(
    `${name}${where} is ${index}, but must be a whole number below the matrix's ${limit} ${of}, counted from 0.`,
    { row },
  );
}

export class SparseView extends MatrixView {
  readonly rows: number;
  readonly cols: number;
  override readonly sparse: SparseForm;
  /** For each of the input's columns, its feature or -1, where they are matched by name. */
  readonly #features: Int32Array | undefined;
  #compressed: Compressed | undefined;

  /** `columns` has each feature's column in the input. */
  constructor(
    form: SparseForm,
    private readonly compress: () => Generator<void, Compressed>,
    private readonly place: Place,
    columns?: Int32Array,
  ) {
    super();
    this.sparse = form;
    this.rows = form.rows;
    this.cols = columns?.length ?? form.cols;
    const features = columns && new Int32Array(form.cols).fill(-1);
    if (features)
      for (let feature = 0; feature < columns.length; feature++) features[columns[feature]] = feature;
    this.#features = features;
  }

  /** Checks its pointers, or sorts its triplets into rows. */
  override *prepare(): Generator<void> {
    this.#compressed ??= yield* this.compress();
  }

  get #prepared(): Compressed {
    if (!this.#compressed) for (const _ of this.prepare());
    return this.#compressed as Compressed;
  }

  hasFloat32Rows(): boolean {
    return this.sparse.type === "float32" || isHalf(this.sparse.type);
  }

  run(first: number, most: number): Run {
    const { starts, indices, data } = this.#prepared;
    const [start, last] = [starts[first], first + Math.min(most, ENTRIES_PER_STEP)];
    let end = first + 1;
    while (end < last && starts[end + 1] - start <= ENTRIES_PER_STEP) end++;
    const entries = {
      starts: starts.subarray(first, end + 1),
      indices: indices.cells(start, starts[end] - start),
      values: data?.cells(start, starts[end] - start),
      cols: this.sparse.cols,
      features: this.#features,
      isMissing: this.sparse.absent === "missing",
      firstRow: this.place.firstRow + first,
    };
    return { rows: end - first, cells: [entries] };
  }

  /** A private copy of its first rows, with the columns that they came with. */
  copy(rows = this.rows): SparseCopy {
    const { starts, indices, data } = this.#prepared;
    const copyOf = <Copy extends Float32Array | Float64Array>(
      list: NumberList,
      Type: { new (length: number): Copy; BYTES_PER_ELEMENT: number },
    ): Copy => {
      const copy = allocate(Type, starts[rows], "Pass smaller batches.");
      for (let first = 0; first < copy.length; first += ENTRIES_PER_STEP)
        copy.set(list.read(first, Math.min(ENTRIES_PER_STEP, copy.length - first)), first);
      return copy;
    };
    const values =
      data && copyOf<Float32Array | Float64Array>(data, fitsFloat32(data.type) ? Float32Array : Float64Array);
    return {
      format: "csr",
      indptr: starts.slice(0, rows + 1),
      indices: copyOf(indices, Float64Array),
      data: values,
      rows,
      cols: this.sparse.cols,
    };
  }
}
