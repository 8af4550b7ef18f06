/// <reference types="node" preserve="true" />
import { stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { type Categories, invalidInput, type Matrix, type Message, render } from "../../internal";
import { recordsOf } from "./objects";
import { checkOptionsApply, openTable } from "./open";
import { collect } from "./table/collect";
import { checkReadOptions, type ReadOptions, warnOfNotice } from "./table/options";
import { tableFromRecords } from "./table/records";
import type { SparseRows } from "./table/rows";
import { alreadyHeld, type OpenTable, type Reading } from "./table/table";

export type { ReadOptions };

/** A whole file, or some of its rows: its numeric columns as a matrix, and the others as text. */
export interface Table extends Matrix {
  /** The names of the matrix's columns. */
  columns: string[];
  /** Each other column, by name, with one string for each row. */
  labels: Record<string, string[]>;
  /** The levels of each label that is also a category, whose columns are called `name=level`. */
  categories?: Categories;
}

/** What a sparse file gives: `data` holds only its entries. Tell it from a dense one by `"format" in table`. */
export interface SparseTable extends Table, SparseRows {}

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

/** Changes when the file does. A folder has none, as its own time does not follow its files'. */
async function versionOf(path: string): Promise<string | undefined> {
  const status = await stat(path, { bigint: true }).catch(() => undefined);
  return status?.isFile() ? `${status.ino} ${status.size} ${status.ctimeNs}` : undefined;
}

/** A source for `fit` and `transformStream` that streams the file, and opens it afresh for each pass. */
export function read(
  path: string | URL,
  options: ReadOptions = {},
): () => AsyncIterable<Table | SparseTable> {
  const reading = prepare(path, options);
  // A later pass over the same bytes need not look for the levels again.
  let last: { version?: string; categories?: Categories } = {};
  return async function* pass() {
    const version = options.categories ? await versionOf(reading.name) : undefined;
    const known = version && version === last.version ? last.categories : options.categories;
    const { chunks, columns, labelNames, categories } = await openTable(reading.name, {
      ...reading,
      options: { ...options, categories: known },
    });
    last = { version, categories };
    for await (const { matrix, labels } of chunks) {
      const byName = labelNames.map((name, index) => [name, labels[index]]);
      yield { ...matrix, columns, labels: Object.fromEntries(byName), ...(categories && { categories }) };
    }
  };
}

async function whole(table: OpenTable, reading: Reading, advice: string): Promise<Table | SparseTable> {
  const { matrix, labels } = await collect(table, reading, advice);
  const byName = table.labelNames.map((name, index) => [name, labels[index]]);
  const { columns, categories } = table;
  return { ...matrix, columns, labels: Object.fromEntries(byName), ...(categories && { categories }) };
}

/** Reads a whole file or folder into memory. */
export async function readTable(path: string | URL, options: ReadOptions = {}): Promise<Table | SparseTable> {
  const reading = prepare(path, options);
  return whole(
    await openTable(reading.name, reading),
    reading,
    `Stream ${reading.name} with read() instead.`,
  );
}

/** The table of an array of objects, whose properties become features and labels as a file's columns do. */
export async function toTable(
  records: readonly object[],
  options: ReadOptions = {},
): Promise<Table | SparseTable> {
  const reading = prepare("the records", options);
  const open = async (how: Reading): Promise<OpenTable> =>
    alreadyHeld(checkOptionsApply(await tableFromRecords(await recordsOf(records, how), how), how));
  return whole(await openTable(open, reading), reading, "Convert fewer at a time.");
}
