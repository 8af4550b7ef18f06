// A fit's source, read as one table after another.
import { EventEmitter } from "node:events";
import type { Call, Steps } from "./call";
import { PcaError, show } from "./errors";
import { allocate } from "./resources";
import { denseTable, invalidInput, isMatrixLike, itemTable, type Table, toTable } from "./table";

export interface Input {
  /** Set when the source is one matrix. */
  readonly table?: Table;
  /** Whether `table` is a copy that the caller cannot reach. */
  readonly isPrivate?: boolean;
  /** Whether there can be a second pass. */
  readonly reopens: boolean;
  open(): unknown;
}

export function tableInput(table: Table, isPrivate = false): Input {
  return { table, isPrivate, reopens: true, open: () => [table] };
}

export function toInput(source: unknown, names?: readonly string[]): Input {
  if (typeof source === "function") return { reopens: true, open: () => source() };
  if (isMatrixLike(source)) return tableInput(toTable(source, { firstRow: 0, names }));
  // A stream that fails while its update waits its turn would end the process. Reading it rethrows the error.
  if (source instanceof EventEmitter) source.once("error", () => {});
  return { reopens: false, open: () => source };
}

/** With a matrix copied now, so that the caller may refill it at once. */
export function detached(input: Input): Input {
  const { table } = input;
  if (!table) return input;
  const advice = "Pass smaller batches, or set copy: false.";
  const data = allocate<Float64Array | Float32Array>(
    table.hasFloat32Rows(0, table.rows) ? Float32Array : Float64Array,
    table.rows * table.cols,
    advice,
  );
  table.copyTo(data, 0, table.rows);
  return tableInput(denseTable(data, table.rows, table.cols), true);
}

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** One pass. Its tables all have rows, and the same columns. */
export class Pass {
  rows = 0;
  cols: number | undefined;
  #iterator: Iterator<unknown> | AsyncIterator<unknown> | undefined;
  #ended = false;

  constructor(
    private readonly input: Input,
    private readonly call: Call,
    private readonly names?: readonly string[],
  ) {}

  *next(): Steps<Table | undefined> {
    this.#iterator ??= yield* this.#open();
    while (!this.#ended) {
      // An iterator that throws has closed itself.
      this.#ended = true;
      const pulled = this.#iterator.next();
      this.#ended = false;
      const step = (
        isThenable(pulled) ? yield* this.call.waitFor(pulled) : pulled
      ) as IteratorResult<unknown>;
      this.#ended = step.done === true;
      if (this.#ended) break;
      const table = this.input.table ?? itemTable(step.value, { firstRow: this.rows, names: this.names });
      if (table.rows > 0) return this.#admit(table);
      yield* this.call.breathe();
    }
    return undefined;
  }

  /** Lets a source that was not read to its end release what it holds. */
  close(): void {
    if (this.#ended) return;
    this.#ended = true;
    // Not awaited: a stalled generator would not answer. The error that ended the pass is the one to report.
    (async () => this.#iterator?.return?.())().catch(() => {});
  }

  #admit(table: Table): Table {
    this.cols ??= table.cols;
    if (table.cols !== this.cols) {
      throw new PcaError(
        "ERR_INVALID_INPUT",
        `The ${table.rows} × ${table.cols} batch at row ${this.rows} has ${table.cols} columns, but the rows before it have ${this.cols}.`,
        { row: this.rows },
      );
    }
    this.rows += table.rows;
    return table;
  }

  *#open(): Steps<Iterator<unknown> | AsyncIterator<unknown>> {
    let opened = this.input.open();
    if (isThenable(opened) && !this.call.blocking) opened = yield* this.call.waitFor(opened);
    if (
      isThenable(opened) ||
      (this.call.blocking && Symbol.asyncIterator in Object(opened) && !(Symbol.iterator in Object(opened)))
    ) {
      throw invalidInput(
        "A …Sync call cannot wait for an async source. Use the method that returns a promise.",
      );
    }
    const stream = Object(opened);
    if (stream.readableObjectMode === false) {
      throw invalidInput(
        'The source is a stream of bytes, not of rows. To fit a file, pass read(path) from "pca-native/io".',
      );
    }
    if (!this.input.table && isMatrixLike(opened)) {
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
