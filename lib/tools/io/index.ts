/// <reference types="node" preserve="true" />
import { fileURLToPath } from "node:url";
import { type Categories, invalidInput, type Matrix, type Message, render } from "../../internal";
import { beforeEncoding, findLevels, hasCategories, knownLevels, withLevelColumns } from "./categories";
import { recordsOf } from "./objects";
import { checkOptionsApply, openTable } from "./open";
import { collect, repeatable } from "./table/collect";
import { checkReadOptions, type ReadOptions, warnOfNotice } from "./table/options";
import { tableFromRecords } from "./table/records";
import type { SparseRows } from "./table/rows";
import { alreadyHeld, type OpenTable, type Reading } from "./table/table";
import { beforeTransposing, transposed } from "./transpose";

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

/** A source for `fit` and `transformStream` that streams the file, and opens it afresh for each pass. */
export function read(
  path: string | URL,
  options: ReadOptions = {},
): () => AsyncIterable<Table | SparseTable> {
  const reading = prepare(path, options);
  return async function* pass() {
    const { chunks, columns, labelNames, categories } = await openTable(reading.name, reading);
    // Later passes need not look for the levels again.
    if (categories) reading.options = { ...reading.options, categories };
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
  const advice = "Convert fewer at a time.";
  async function open(how: Reading): Promise<OpenTable> {
    if (hasCategories(how)) {
      const table = await repeatable(await open(beforeEncoding(how)), how, advice);
      return withLevelColumns(table, knownLevels(how) ?? (await findLevels([table], how)), how);
    }
    if (how.options.transpose) return alreadyHeld(await transposed(await open(beforeTransposing(how)), how));
    return alreadyHeld(checkOptionsApply(await tableFromRecords(await recordsOf(records, how), how), how));
  }
  return whole(await open(reading), reading, advice);
}
