// Buffers for copies of the input. They are reused, as fresh pages cost more than the copy that fills them.
import type { Message } from "../errors";
import type { FloatArray } from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import { addon, type Slice } from "../native/addon";
import { type CellType, fitsFloat32 } from "../native/arrays";
import { allocateFloats, discard } from "../native/resources";
import type { Call, Steps } from "./call";

/** The length of the longest slice to come, and their number. */
export interface Expected {
  rows: number;
  slices: number;
}

/** Two buffers for slices: one is filled while a job reads the other. */
export interface SliceBuffers {
  /** In the one that is being filled. */
  readonly rows: number;
  /** How many a slice should have at most, unless the job's block is longer. */
  readonly sliceRows: number;
  holds(rows: number, type: CellType): boolean;
  /** Keeps the rows that it has. */
  reserve(rows: number, type: CellType, advice: Message, expected?: Expected): Steps<void>;
  add(matrix: MatrixView, first: number, count: number): void;
  /** Its first rows, to be pushed. */
  slice(count: number): Slice["data"];
  /** After that push. The rows that are left start the next slice. */
  goOnAfter(count: number, advice: Message): Steps<void>;
  /** Only once no native step reads them. */
  release(): void;
}

/** Cells moved from one buffer to another between two chances for the event loop to turn. */
export const MOVED_CELLS = 1 << 17;
/** A slice stays in the last cache between its copy and its use. */
const SLICE_BYTES = 4 << 20;
const NO_BUFFER = new Float64Array(0);
const HUGE_PAGE_BYTES = 2 << 20;
const MOST_IDLE = { count: 16, bytes: 32 << 20 };
/** The latest last. */
const idle: ArrayBufferLike[] = [];

/** At least `length` values, of any content. */
export function takeBuffer(isFloat32: boolean, length: number, advice: Message): FloatArray {
  const Type = isFloat32 ? Float32Array : Float64Array;
  const at = idle.findLastIndex(({ byteLength }) => byteLength >= length * Type.BYTES_PER_ELEMENT);
  if (at < 0) {
    const fresh = allocateFloats(isFloat32, length, advice);
    if (fresh.byteLength > HUGE_PAGE_BYTES) addon().prepareResult(fresh);
    return fresh;
  }
  const buffer = idle.splice(at, 1)[0] as ArrayBuffer;
  return new Type(buffer, 0, Math.floor(buffer.byteLength / Type.BYTES_PER_ELEMENT));
}

/** Only once no native step reads it. */
export function returnBuffer({ buffer, length }: FloatArray): void {
  if (length === 0) return;
  if (buffer.byteLength > MOST_IDLE.bytes) {
    discard({ buffer });
    return;
  }
  idle.push(buffer);
  let bytes = idle.reduce((sum, { byteLength }) => sum + byteLength, 0);
  while (idle.length > MOST_IDLE.count || bytes > MOST_IDLE.bytes) {
    const oldest = idle.shift() as ArrayBufferLike;
    bytes -= oldest.byteLength;
    discard({ buffer: oldest });
  }
}

/** For the CPU, which reads float32 and float64. */
export class FloatBuffers implements SliceBuffers {
  rows = 0;
  readonly sliceRows: number;
  #buffer: FloatArray = NO_BUFFER;
  #spare: FloatArray = NO_BUFFER;

  constructor(
    private readonly call: Call,
    private readonly cols: number,
    private readonly threads: number,
  ) {
    this.sliceRows = SLICE_BYTES / (8 * cols);
  }

  holds(rows: number, type: CellType): boolean {
    const { length, BYTES_PER_ELEMENT } = this.#buffer;
    return length >= rows * this.cols && BYTES_PER_ELEMENT === (fitsFloat32(type) ? 4 : 8);
  }

  *reserve(rows: number, type: CellType, advice: Message): Steps<void> {
    const outgrown = this.#buffer;
    this.#buffer = takeBuffer(fitsFloat32(type), rows * this.cols, advice);
    try {
      yield* this.#startWith(outgrown.subarray(0, this.rows * this.cols));
    } finally {
      returnBuffer(outgrown);
    }
  }

  add(matrix: MatrixView, first: number, count: number): void {
    matrix.copyTo(this.#buffer.subarray(this.rows * this.cols), first, count, this.threads);
    this.rows += count;
  }

  slice(count: number): FloatArray {
    return this.#buffer.subarray(0, count * this.cols);
  }

  *goOnAfter(count: number, advice: Message): Steps<void> {
    const sent = this.#buffer;
    const tail = this.rows - count;
    this.rows = 0;
    if (!this.call.blocking) [this.#buffer, this.#spare] = [this.#spare, sent];
    if (tail === 0) return;
    const type = sent.BYTES_PER_ELEMENT === 4 ? "float32" : "float64";
    if (!this.holds(tail, type)) yield* this.reserve(tail, type, advice);
    yield* this.#startWith(sent.subarray(count * this.cols, (count + tail) * this.cols));
    this.rows = tail;
  }

  release(): void {
    returnBuffer(this.#spare);
    returnBuffer(this.#buffer);
    this.#buffer = this.#spare = NO_BUFFER;
  }

  *#startWith(cells: FloatArray): Steps<void> {
    for (let done = 0; done < cells.length; done += MOVED_CELLS) {
      this.#buffer.set(cells.subarray(done, done + MOVED_CELLS), done);
      yield* this.call.yieldToEventLoop();
    }
  }
}
