// A fit's source, read as one matrix after another.
import { invalidInput, message, option, type PcaError, show } from "../errors";
import { categoriesAmong } from "../input/categories";
import { realNames } from "../input/columns";
import { isMatrixLike, type MatrixView, viewItem } from "../input/matrix-view";
import type { DataSource } from "../input/source";
import type { ColumnMeaning } from "../input/view";
import type { Call, Steps } from "./call";

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

function refuseAsync(pending: unknown): PcaError {
  // Nothing will await it, and an unhandled rejection would end the process.
  Promise.resolve(pending).catch(() => {});
  return invalidInput("A …Sync call cannot wait for an async source. Use the method that returns a promise.");
}

/** One pass. Its matrices that have rows all have the same columns. */
export class SourcePass {
  rows = 0;
  cols: number | undefined;
  #iterator: Iterator<unknown> | AsyncIterator<unknown> | undefined;
  #ended = false;
  #hasEntries = false;
  /** Those of the last item, if they were no real names. */
  #unnamed: unknown;

  constructor(
    private readonly input: DataSource,
    /** The one that pulls the next item. */
    public call: Call,
    /** Gains what the items say. */
    public meaning: ColumnMeaning = input.meaning,
  ) {}

  /** The next matrix that has rows. */
  *next(): Steps<MatrixView | undefined> {
    for (;;) {
      const item = yield* this.nextItem();
      if (!item || item.matrix.rows > 0) return item?.matrix;
      yield* this.call.yieldToEventLoop();
    }
  }

  *nextItem(): Steps<{ given: unknown; matrix: MatrixView } | undefined> {
    this.#iterator ??= yield* this.#open();
    if (this.#ended) return undefined;
    // An iterator that throws has closed itself.
    this.#ended = true;
    const pulled = this.#iterator.next();
    this.#ended = false;
    if (this.call.blocking && isThenable(pulled)) throw refuseAsync(pulled);
    const step = (isThenable(pulled) ? yield* this.call.waitFor(pulled) : pulled) as IteratorResult<unknown>;
    this.#ended = step.done === true;
    if (this.#ended) return undefined;
    const matrix = this.input.matrix ?? viewItem(step.value, { firstRow: this.rows, ...this.meaning });
    if (matrix.rows > 0) this.#learn(step.value as object, matrix);
    return { given: step.value, matrix: matrix.rows > 0 ? this.#admit(matrix) : matrix };
  }

  /** Lets a source that was not read to its end release what it holds. */
  close(): void {
    if (this.#ended) return;
    this.#ended = true;
    // Not awaited: a stalled generator would not answer. The error that ended the pass is the one to report.
    (async () => this.#iterator?.return?.())().catch(() => {});
  }

  #learn(
    { columns, absent, categories }: { columns?: unknown; absent?: unknown; categories?: unknown },
    { cols, sparse }: MatrixView,
  ): void {
    if (!this.meaning.names && columns !== this.#unnamed) {
      this.meaning = { ...this.meaning, names: realNames(columns, cols) };
      this.#unnamed = columns;
    }
    if (categories && !this.meaning.categories && this.rows === 0)
      this.meaning = { ...this.meaning, categories: categoriesAmong(categories, this.meaning.names) };
    if (!sparse || this.#hasEntries) return;
    if (this.input.asksForAbsent && absent === undefined && !this.meaning.absent) {
      throw invalidInput(
        message`Say what a cell with no entry is: ${option("absent", "missing")} if it is unknown, as a film that was not \
rated is, or ${option("absent", "zero")} if it is a 0, as a word that a text lacks is.`,
      );
    }
    this.#hasEntries = true;
    this.meaning = { ...this.meaning, absent: sparse.absent };
  }

  #admit(matrix: MatrixView): MatrixView {
    this.cols ??= matrix.cols;
    if (matrix.cols !== this.cols) {
      throw invalidInput(
        `The ${matrix.rows} × ${matrix.cols} batch at row ${this.rows} has ${matrix.cols} columns, but the rows before it have ${this.cols}.`,
        { row: this.rows },
      );
    }
    this.rows += matrix.rows;
    return matrix;
  }

  *#open(): Steps<Iterator<unknown> | AsyncIterator<unknown>> {
    let opened = this.input.open();
    if (isThenable(opened) && !this.call.blocking) opened = yield* this.call.waitFor(opened);
    if (
      isThenable(opened) ||
      (this.call.blocking && Symbol.asyncIterator in Object(opened) && !(Symbol.iterator in Object(opened)))
    ) {
      throw refuseAsync(opened);
    }
    const stream = Object(opened);
    if (stream.readableObjectMode === false) {
      throw invalidInput(
        'The source is a stream of bytes, not of rows. To fit a file, pass read(path) from "pca-native/io".',
      );
    }
    if (!this.input.matrix && isMatrixLike(opened)) {
      if (typeof opened !== "object" || opened === null) {
        throw invalidInput(
          `The source function must return an iterable of rows or matrices, but gave ${show(opened)}.`,
        );
      }
      return [opened][Symbol.iterator]();
    }
    const open = (this.call.blocking ? undefined : stream[Symbol.asyncIterator]) ?? stream[Symbol.iterator];
    return open.call(stream);
  }
}
