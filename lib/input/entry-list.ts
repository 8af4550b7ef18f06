// A private copy of rows of any form, as the entries that a job on sparse rows takes.
import { message, option, PcaError } from "../errors";
import { type Absent, type Entries, fitsFloat32 } from "../native/arrays";
import { allocate, discard } from "../native/resources";
import type { CsrMatrix } from "./matrix";
import type { EntrySink, MatrixView } from "./view";

const MOST_ENTRIES = 2 ** 31 - 1;
/** More than a usual slice. A list that passes it is gathering a whole batch, and doubling would hold the event loop. */
const MANY_ENTRIES = 1 << 19;
const ADVICE = message`Lower ${option("batchSize")}, or pass smaller batches.`;

function withRoom<Data extends Int32Array | Float64Array>(data: Data, length: number, likely = 0): Data {
  if (length <= data.length) return data;
  const Type = data.constructor as { new (length: number): Data; BYTES_PER_ELEMENT: number };
  const larger = allocate(Type, Math.max(length, 2 * data.length, likely), ADVICE);
  larger.set(data);
  discard(data);
  return larger;
}

export class EntryList implements EntrySink {
  rows = 0;
  entries = 0;
  #starts = new Int32Array(1);
  #columns = new Int32Array(0);
  #values = new Float64Array(0);
  #fitsFloat32 = true;
  /** How many entries it would have with all of the sparse matrix that is being added. */
  #foreseen = 0;
  /** Once a batch has been taken, the next is unlikely to need more. */
  #mostLikely = MOST_ENTRIES;

  constructor(
    private readonly cols: number,
    private readonly absent: Absent,
  ) {}

  reserve(rows: number, entries: number): void {
    if (this.entries + entries > MOST_ENTRIES) {
      throw new PcaError(
        "ERR_LIMIT_EXCEEDED",
        message`A batch can have at most ${MOST_ENTRIES} entries. ${ADVICE}`,
      );
    }
    this.#starts = withRoom(this.#starts, this.rows + rows + 1);
    const length = this.entries + entries;
    const likely = length > MANY_ENTRIES ? Math.min(this.#foreseen, this.#mostLikely) : 0;
    this.#columns = withRoom(this.#columns, length, likely);
    this.#values = withRoom(this.#values, length, likely);
  }

  add(column: number, value: number): void {
    this.#columns[this.entries] = column;
    this.#values[this.entries++] = value;
  }

  endRow(): void {
    this.#starts[++this.rows] = this.entries;
  }

  /** As `SparseAccess.addRows`. Rows that are dense, or whose absent cells mean the other thing, go cell by cell. */
  addSome(matrix: MatrixView, first: number, most: number): number {
    const { sparse, cols } = matrix;
    if (sparse?.absent === this.absent) {
      this.#fitsFloat32 &&= fitsFloat32(sparse.entryType);
      if (first === 0) this.#foreseen = this.entries + sparse.entries;
      return sparse.addRows(this, first, most);
    }
    const count = Math.min(most, Math.ceil(matrix.cellsPerCopy / cols));
    this.#fitsFloat32 &&= fitsFloat32(matrix.cellType(first, count));
    const cells = allocate(Float64Array, count * cols, ADVICE);
    matrix.copyTo(cells, first, count);
    for (let row = 0; row < count; row++) {
      this.reserve(1, cols);
      for (let column = 0; column < cols; column++) {
        const cell = cells[row * cols + column];
        if (this.absent === "zero" ? cell !== 0 : !Number.isNaN(cell)) this.add(column, cell);
      }
      this.endRow();
    }
    return count;
  }

  /** At once. */
  addAll(matrix: MatrixView, count = matrix.rows): this {
    for (let first = 0; first < count; ) first += this.addSome(matrix, first, count - first);
    return this;
  }

  /** Gives its first rows away, and keeps the rest. */
  take(rows = this.rows): Entries {
    const [starts, columns, values] = [this.#starts, this.#columns, this.#values];
    const end = starts[rows];
    this.#starts = starts.slice(rows, this.rows + 1).map((start) => start - end);
    this.#columns = columns.slice(end, this.entries);
    this.#values = values.slice(end, this.entries);
    this.rows -= rows;
    this.entries -= end;
    this.#foreseen -= end;
    this.#mostLikely = Math.min(2 * end, MOST_ENTRIES);
    return {
      starts: starts.subarray(0, rows + 1),
      columns: columns.subarray(0, end),
      values: values.subarray(0, end),
      fitsFloat32: this.#fitsFloat32,
    };
  }

  /** Gives all its rows away. */
  takeMatrix(): CsrMatrix & Record<"indptr" | "indices" | "data", ArrayBufferView> {
    const { rows, cols } = this;
    const { starts, columns, values, fitsFloat32 } = this.take();
    const data = fitsFloat32 ? new Float32Array(values) : values;
    if (fitsFloat32) discard(values);
    return { format: "csr", indptr: starts, indices: columns, data, rows, cols };
  }
}
