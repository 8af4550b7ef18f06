// Cuts matrices into the slices that a job takes, copying where native code may not read the caller's memory.
// One buffer is filled while the other is in use.
import { message, option } from "../errors";
import type { FloatArray } from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import type { Slice } from "../native/addon";
import { type CellType, commonType } from "../native/arrays";
import type { Call, Steps } from "./call";
import { Inbox } from "./inbox";
import { Job } from "./job";
import { type Expected, FloatBuffers, type SliceBuffers } from "./staging";

/** Each slice that a card reads in place starts with an upload that nothing overlaps, so these are long. */
const BORROWED_CARD_SLICE_BYTES = 1 << 30;
const ADVICE = message`Lower ${option("batchSize")}, or pass smaller batches.`;

export type SliceTaker = Pick<Job, "device" | "blockRows" | "push" | "drain">;

export interface FeedPlan {
  cols: number;
  /** Whether native code may read the matrices themselves. */
  inPlace: boolean;
  /** For the copy. */
  threads: number;
  /** A tail of fewer rows stays with the slice before it. */
  shortestTail?: number;
  /** How many rows of a longer stream came first, for messages. */
  rowsBefore?: number;
  /** Where the results for these rows go. */
  outputs?: (first: number, count: number) => FloatArray[];
  onRows?: (done: number) => void;
}

export class Feeder {
  readonly #buffers: SliceBuffers;
  readonly #mostRows: number;
  /** A stream is held in its own type until an item needs more. */
  #streamType: CellType | undefined;
  #pushed = 0;

  constructor(
    private readonly job: SliceTaker,
    private readonly call: Call,
    private readonly plan: FeedPlan,
  ) {
    this.#buffers =
      job instanceof Job && job.device === "cuda"
        ? new Inbox(job, call, plan.cols, plan.threads)
        : new FloatBuffers(call, plan.cols, plan.threads);
    // A call that fails never comes to finish().
    if (job instanceof Job && job.device === "cpu") job.afterLastStep = () => this.#buffers.release();
    this.#mostRows = this.#buffers.sliceRows;
  }

  /** The whole pass, from one matrix. */
  *sendMatrix(matrix: MatrixView): Steps<void> {
    const isLentToCard = this.job.device === "cuda" && this.plan.inPlace && matrix.borrow(0, 0);
    const most = isLentToCard ? BORROWED_CARD_SLICE_BYTES / (8 * this.plan.cols) : this.#mostRows;
    const expected = {
      rows: Math.min(matrix.rows, this.#longestSlice),
      slices: matrix.rows < this.job.blockRows + this.#tailRows ? 1 : 2,
    };
    for (let first = 0; first < matrix.rows; ) {
      const left = matrix.rows - first;
      const rows = this.#sliceRows(most);
      const count = left < rows + this.#tailRows ? left : rows;
      yield* this.#sendRows(matrix, first, count, count === left, expected);
      first += count;
    }
  }

  /** One of a source's items, as one slice. */
  *sendItem(matrix: MatrixView): Steps<void> {
    yield* this.#sendRows(matrix, 0, matrix.rows, false);
    // A source may refill its buffer once it is asked for the next item.
    if (this.plan.inPlace) yield* this.job.drain();
  }

  *#sendRows(
    matrix: MatrixView,
    first: number,
    count: number,
    last: boolean,
    expected?: Expected,
  ): Steps<void> {
    const view = this.plan.inPlace ? matrix.borrow(first, count) : undefined;
    if (view) return yield* this.#push(view, count, last, true);
    const type = matrix.cellType(first, count);
    if (!this.#buffers.holds(count, type)) yield* this.#buffers.reserve(count, type, ADVICE, expected);
    yield* this.#copy(matrix, first, count);
    yield* this.#pushBuffered(count, last);
  }

  /** Part of a stream, whose slices do not depend on where its matrices end. */
  *append(matrix: MatrixView): Steps<void> {
    const buffers = this.#buffers;
    for (let first = 0; first < matrix.rows; ) {
      const sliceRows = this.#sliceRows(this.#mostRows);
      const capacity = sliceRows + this.#tailRows;
      const count = Math.min(matrix.rows - first, capacity - buffers.rows);
      const given = matrix.cellType(first, count);
      const type = commonType(this.#streamType ?? given, given);
      this.#streamType = type;
      if (!buffers.holds(buffers.rows + count, type)) {
        // Growing costs a copy, so only the first buffer does it by steps.
        const rows = this.#pushed > 0 ? capacity : 2 * buffers.rows + count;
        yield* buffers.reserve(Math.min(capacity, rows), type, ADVICE, {
          rows: this.#longestSlice,
          slices: 2,
        });
      }
      yield* this.#copy(matrix, first, count);
      first += count;
      if (buffers.rows === capacity) yield* this.#pushBuffered(sliceRows, false);
    }
  }

  /** Sends what is left of a stream, and waits until the job is done with every slice. */
  *finish(): Steps<void> {
    if (this.#buffers.rows > 0) yield* this.#pushBuffered(this.#buffers.rows, true);
    yield* this.job.drain();
    this.#buffers.release();
  }

  get #tailRows(): number {
    return this.plan.shortestTail ?? 1;
  }

  get #longestSlice(): number {
    return this.#inBlocks(this.#mostRows) + this.#tailRows;
  }

  /** Slices start at one block and double, so that work, progress and errors come early. */
  #sliceRows(most: number): number {
    return this.#inBlocks(Math.min(most, this.#pushed));
  }

  #inBlocks(rows: number): number {
    return Math.max(1, Math.floor(rows / this.job.blockRows)) * this.job.blockRows;
  }

  *#copy(matrix: MatrixView, first: number, count: number): Steps<void> {
    const step = Math.ceil(matrix.cellsPerCopy / this.plan.cols);
    for (let done = 0; done < count; done += step) {
      this.#buffers.add(matrix, first + done, Math.min(step, count - done));
      yield* this.call.yieldToEventLoop();
    }
  }

  *#pushBuffered(count: number, last: boolean): Steps<void> {
    yield* this.#push(this.#buffers.slice(count), count, last, false);
    yield* this.#buffers.goOnAfter(count, ADVICE);
  }

  *#push(data: Slice["data"], rows: number, last: boolean, isBorrowed: boolean): Steps<void> {
    const firstRow = this.#pushed;
    const outputs = this.plan.outputs?.(firstRow, rows) ?? [];
    yield* this.job.push(
      { data, rows, firstRow: firstRow + (this.plan.rowsBefore ?? 0), last, outputs },
      isBorrowed,
      () => this.plan.onRows?.(firstRow + rows),
    );
    this.#pushed += rows;
  }
}
