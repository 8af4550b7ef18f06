/// <reference types="node" preserve="true" />
import { fileURLToPath } from "node:url";
import { getHeapStatistics } from "node:v8";
import { invalidInput, type Matrix, type Message, render } from "../../internal";
import { openTable } from "./open";
import { overLimit, requireToHold } from "./table/limits";
import { checkReadOptions, type ReadOptions, warnOfNotice } from "./table/options";
import { type SparseRows, stacked } from "./table/rows";
import type { Chunk, Reading } from "./table/table";

export type { ReadOptions };

/** A whole file, or some of its rows: its numeric columns as a matrix, and the others as text. */
export interface Table extends Matrix {
  /** The names of the matrix's columns. */
  columns: string[];
  /** Each other column, by name, with one string for each row. */
  labels: Record<string, string[]>;
}

/** What a sparse file gives: `data` holds only its entries. Tell it from a dense one by `"format" in table`. */
export interface SparseTable extends Table, SparseRows {}

/** V8's bytes for a string and its slots in two arrays, not counting its characters. */
const LABEL_OVERHEAD = 40;

function prepare(path: string | URL, options: ReadOptions): Reading {
  checkReadOptions(options);
  if (typeof path !== "string" && path?.protocol !== "file:") {
    throw invalidInput(`Expected a path or a file: URL, but found ${path}.`);
  }
  const name = typeof path === "string" ? path : fileURLToPath(path);
  const { onNotice = warnOfNotice } = options;
  // Every pass over the file gives the same notices.
  const said = new Set<string>();
  const notify = (notice: Message): void => {
    const text = `${name}: ${render(notice)}`;
    if (!said.has(text)) onNotice(text);
    said.add(text);
  };
  return { name, options, notify };
}

/** A source for `fit` and `transformStream` that streams the file, and opens it afresh for each pass. */
export function read(
  path: string | URL,
  options: ReadOptions = {},
): () => AsyncIterable<Table | SparseTable> {
  const reading = prepare(path, options);
  return async function* pass() {
    const { chunks, columns, labelNames } = await openTable(reading.name, reading);
    for await (const { matrix, labels } of chunks) {
      const byName = labelNames.map((name, index) => [name, labels[index]]);
      yield { ...matrix, columns, labels: Object.fromEntries(byName) };
    }
  };
}

/** Reads a whole file or folder into memory. */
export async function readTable(path: string | URL, options: ReadOptions = {}): Promise<Table | SparseTable> {
  const reading = prepare(path, options);
  const {
    columns,
    labelNames,
    leastBytes = 0,
    chunks: stream,
    close,
  } = await openTable(reading.name, reading);
  const advice = `Stream ${reading.name} with read() instead.`;
  const chunks: Chunk[] = [];
  try {
    requireToHold(leastBytes, true, advice);
    let [bytes, labelBytes] = [0, 0];
    for await (const chunk of stream) {
      bytes += chunk.matrix.data.byteLength;
      requireToHold(bytes, false, advice);
      for (const column of chunk.labels)
        for (const text of column) labelBytes += LABEL_OVERHEAD + text.length;
      // V8 ends the process when its heap is full.
      if (labelBytes > getHeapStatistics().heap_size_limit / 2)
        throw overLimit(reading, `its labels would fill half of Node's heap. ${advice}`);
      chunks.push(chunk);
    }
  } finally {
    await close();
  }

  const labels = labelNames.map((name, index) => [name, chunks.flatMap((chunk) => chunk.labels[index])]);
  return { ...stacked(chunks.map(({ matrix }) => matrix)), columns, labels: Object.fromEntries(labels) };
}
