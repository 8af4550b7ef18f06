// A sparse file's entries in the order in which they come, and their sorting into rows.
import { setImmediate } from "node:timers/promises";
import { getHeapStatistics } from "node:v8";
import { allocate, countingSort, type FloatArray, PcaError } from "../../../internal";
import { overLimit } from "../table/limits";
import type { SparseRows } from "../table/rows";
import type { Reading } from "../table/table";

/** Each column has a name and each row a pointer, even if it has no entry. */
const LIMITS = { rows: 2 ** 28, columns: 2 ** 24, entries: 2 ** 31 - 1 };
const STEP = 1 << 16;

export function checkSizes(sizes: Partial<typeof LIMITS>, { name }: Reading, place = "it"): void {
  for (const [what, most] of Object.entries(LIMITS)) {
    const size = sizes[what as keyof typeof LIMITS] ?? 0;
    if (size <= most) continue;
    const fault = `${name}: ${place} asks for ${size} ${what}, but one file may have at most ${most}.`;
    throw new PcaError("ERR_LIMIT_EXCEEDED", fault, { file: name });
  }
}

/** The heap that a column takes: its name, and its place in lists and in a map. */
const COLUMN_BYTES = 100;

/** Refuses a shape that costs far more than its entries do, as a stray index gives. A model's own width is no stray. */
export function checkShape(rows: number, columns: number, entries: number, reading: Reading): void {
  const isWide = columns > 2 ** 20 && columns > 1000 * entries && !reading.expected;
  if (isWide || (rows > 2 ** 24 && rows > 1000 * entries)) {
    throw overLimit(
      reading,
      `it is ${rows} × ${columns}, but has only ${entries} entries. Look for a wrong index, or number the ${isWide ? "columns" : "rows"} without gaps.`,
    );
  }
  if (columns * COLUMN_BYTES > getHeapStatistics().heap_size_limit / 2)
    throw overLimit(
      reading,
      `the names of its ${columns} columns would fill half of Node's heap. Raise --max-old-space-size.`,
    );
}

/** Covers 0 to `count` in short steps, and yields to the event loop between them. */
export async function inSteps(
  count: number,
  { signal }: Reading,
  step: (first: number, end: number) => void,
  size = STEP,
): Promise<void> {
  for (let first = 0; first < count; first += size) {
    if (first > 0) await setImmediate();
    signal?.throwIfAborted();
    step(first, Math.min(count, first + size));
  }
}

/** As `Array.from`, in steps that are shorter than usual, since an item may be a string to make or to hash. */
export async function listInSteps<Item>(
  count: number,
  reading: Reading,
  itemAt: (index: number) => Item,
): Promise<Item[]> {
  const items = new Array<Item>(count);
  await inSteps(
    count,
    reading,
    (first, end) => {
      for (let index = first; index < end; index++) items[index] = itemAt(index);
    },
    STEP / 8,
  );
  return items;
}

export function allocateFor<Data>(
  { name }: Reading,
  Type: { new (length: number): Data; BYTES_PER_ELEMENT: number },
  length: number,
): Data {
  return allocate(Type, length, `${name} has to be held in memory. Cut it into several files.`);
}

/** Only the first `count` of each array are entries. */
export interface Entries {
  row: Int32Array;
  col: Int32Array;
  data: FloatArray;
  count: number;
}

export class GrowingEntries implements Entries {
  row: Int32Array = new Int32Array(0);
  col: Int32Array = new Int32Array(0);
  data: Float64Array = new Float64Array(0);
  count = 0;

  constructor(private readonly reading: Reading) {}

  add(row: number, col: number, value: number): void {
    if (this.count === this.data.length) this.#grow();
    this.row[this.count] = row;
    this.col[this.count] = col;
    this.data[this.count++] = value;
  }

  #grow(): void {
    const { reading, count, row, col, data } = this;
    checkSizes({ entries: count + 1 }, reading);
    const length = Math.min(2 * count + 1024, LIMITS.entries);
    this.row = allocateFor(reading, Int32Array, length);
    this.col = allocateFor(reading, Int32Array, length);
    this.data = allocateFor(reading, Float64Array, length);
    this.row.set(row);
    this.col.set(col);
    this.data.set(data);
  }
}

/** The entries' numbers, sorted by key. Ties keep the given `order`. Each key is below `keyCount`. */
async function sortedBy(
  keys: Int32Array,
  keyCount: number,
  order: Int32Array | undefined,
  reading: Reading,
): Promise<Int32Array> {
  const starts = allocateFor(reading, Int32Array, keyCount + 2);
  const sorted = allocateFor(reading, Int32Array, keys.length);
  const steps = countingSort(starts, {
    length: keys.length,
    count(counts, first, end) {
      for (let entry = first; entry < end; entry++) counts[keys[entry]]++;
    },
    place(next, first, end) {
      for (let index = first; index < end; index++) {
        const entry = order ? order[index] : index;
        sorted[next[keys[entry]]++] = entry;
      }
    },
  });
  for (const _ of steps) {
    await setImmediate();
    reading.signal?.throwIfAborted();
  }
  return sorted;
}

/** Entries of the same cell add up, and `onRepeat` is called for each. */
export async function compress(
  { row, col, data: values, count }: Entries,
  shape: Pick<SparseRows, "rows" | "cols" | "absent">,
  reading: Reading,
  onRepeat: (row: number, col: number) => void,
): Promise<SparseRows> {
  let isSorted = true;
  await inSteps(count - 1, reading, (first, end) => {
    for (let entry = first; isSorted && entry < end; entry++)
      isSorted = (row[entry + 1] - row[entry] || col[entry + 1] - col[entry]) >= 0;
  });
  const byColumn = isSorted
    ? undefined
    : await sortedBy(col.subarray(0, count), shape.cols, undefined, reading);
  const order = byColumn && (await sortedBy(row.subarray(0, count), shape.rows, byColumn, reading));

  const indptr = allocateFor(reading, Int32Array, shape.rows + 1);
  const indices = allocateFor(reading, Int32Array, count);
  const data = allocateFor<FloatArray>(
    reading,
    values.BYTES_PER_ELEMENT === 4 ? Float32Array : Float64Array,
    count,
  );
  let size = 0;
  await inSteps(count, reading, (first, end) => {
    for (let index = first; index < end; index++) {
      const entry = order ? order[index] : index;
      if (indptr[row[entry] + 1] > 0 && indices[size - 1] === col[entry]) {
        onRepeat(row[entry], col[entry]);
        data[size - 1] += values[entry];
      } else {
        indptr[row[entry] + 1]++;
        indices[size] = col[entry];
        data[size++] = values[entry];
      }
    }
  });
  await inSteps(shape.rows, reading, (first, end) => {
    for (let index = first; index < end; index++) indptr[index + 1] += indptr[index];
  });
  return {
    format: "csr",
    data: data.subarray(0, size),
    indices: indices.subarray(0, size),
    indptr,
    ...shape,
  };
}
