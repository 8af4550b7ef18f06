import { addAbortSignal } from "node:stream";
import { type OpenTable, openTable } from "../io/open";
import type { ReadOptions } from "../io/options";
import { badFile, type Chunk, quote, quoteAll, type Reading } from "../io/table";
import type { Model } from "../report";
import { spellAsFlag } from "./flags";
import type { Terminal } from "./terminal";

export interface TableRequest {
  options: ReadOptions;
  terminal: Terminal;
  signal: AbortSignal;
  /** The model that the cells are for. */
  kind: Model["kind"];
  keepsLabels?: boolean;
  /** The features that the file must have: by name where both sides have names, or else by position. */
  expected?: { owner: string; count: number; names: readonly string[] | undefined };
}

export function displayName(path: string): string {
  return path === "-" ? "standard input" : path;
}

/** The estimators make these checks too, but know nothing of files and lines. */
function checkCells(
  { matrix, locate }: Chunk,
  table: OpenTable,
  kind: Model["kind"],
  reading: Reading,
): void {
  const { data, cols } = matrix;
  let cell = 0;
  if (kind === "logistic") while (cell < data.length && !(data[cell] < 0 || data[cell] > 1)) cell++;
  else while (cell < data.length && Number.isFinite(data[cell])) cell++;
  if (cell === data.length) return;

  const name = table.columns[cell % cols];
  const place = `${locate(Math.floor(cell / cols))}, column ${table.places[cell % cols] + 1} (${quote(name)})`;
  const fault =
    kind === "logistic"
      ? `found ${data[cell]}, but the logistic model takes values from 0 to 1, or yes and no.`
      : Number.isNaN(data[cell])
        ? "the value is missing, and only --model logistic, for binary data, allows that. Fill it in or remove the row."
        : `found ${data[cell]}, but values must be finite.`;
  const remedy = reading.expected ? "" : ` To leave the column out, use ${spellAsFlag("labels", name)}.`;
  throw badFile(reading, `${place}: ${fault}${remedy}`);
}

/** Opens a file, or standard input for "-", as a table whose every cell suits the model. */
export async function openChecked(path: string, request: TableRequest): Promise<OpenTable> {
  const { options, terminal, signal, kind, keepsLabels, expected } = request;
  const name = displayName(path);
  const notify = (message: string): void => terminal.notify(`${name}: ${message}`);
  const reading = { name, options, spell: spellAsFlag, notify, keepsLabels, expected: expected?.names };
  const table = await openTable(path === "-" ? addAbortSignal(signal, process.stdin) : path, reading);
  if (expected && table.columns.length !== expected.count) {
    await table.close();
    throw badFile(
      reading,
      `${expected.owner} has ${expected.count} features, but this file has ${table.columns.length}: ` +
        `${quoteAll(table.columns)}. Without names on both sides they are matched by position; --label leaves one out.`,
    );
  }

  async function* chunks(): AsyncGenerator<Chunk> {
    for await (const chunk of table.chunks) {
      signal.throwIfAborted();
      checkCells(chunk, table, kind, reading);
      yield chunk;
    }
  }
  return { ...table, chunks: chunks() };
}
