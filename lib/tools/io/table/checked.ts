// Checks a table against the model that it is for, so that an error can name the file and the line.

import type { Readable } from "node:stream";
import { levelName, message, quote, usageError } from "../../../internal";
import { openTable } from "../open";
import { allowsCell, type CellRule } from "./cell-rule";
import { type ReadOptions, suggest } from "./options";
import { columnOf, rowOf } from "./rows";
import { badFile, type Chunk, locate, locateSparse, type OpenTable, type Reading } from "./table";

export interface ModelRequirements {
  /** The cell values that the model accepts. */
  cells: CellRule;
}

export function checkAbsent(
  { absent }: ReadOptions,
  { name, allowsMissing }: { name: string; allowsMissing: boolean },
): void {
  if (absent !== "missing" || allowsMissing) return;
  throw usageError(
    message`${name} takes no missing cells, so ${suggest("absent", absent)} is not for it. Use ProbabilisticPCA \
(--model probabilistic) or, for binary data, LogisticPCA (--model logistic).`,
  );
}

/** The estimators make these checks too, but know nothing of files and lines. */
function checkCells(chunk: Chunk, table: OpenTable, cells: CellRule, reading: Reading): void {
  const { data } = chunk.matrix;
  let cell = 0;
  while (cell < data.length && allowsCell(cells, data[cell])) cell++;
  if (cell === data.length) return;

  const [row, column] = [rowOf(chunk.matrix, cell), columnOf(chunk.matrix, cell)];
  if (table.sparse)
    throw badFile(reading, message`${locateSparse(table, chunk, row, column)}: ${cells.problem(data[cell])}`);
  const [category] =
    Object.entries(table.categories ?? {}).find(([name, levels]) =>
      levels.some((level) => levelName(name, level) === table.columns[column]),
    ) ?? [];
  const name = category ?? table.columns[column];
  const caveat = category === undefined ? "" : ", and do not name it as a category";
  const place = `${locate(chunk, row)}, column ${table.places[column] + 1} (${quote(name)})`;
  const advice = reading.expected?.names
    ? ""
    : message` To leave the column out, use ${suggest("labels", name)}${caveat}.`;
  throw badFile(reading, message`${place}: ${cells.problem(data[cell])}${advice}`);
}

/** Opens a table whose every cell suits the model. */
export function openForModel(
  from: string | Readable,
  { cells, ...how }: Reading & ModelRequirements,
  signal: AbortSignal,
): Promise<OpenTable> {
  async function* checkedChunks(table: OpenTable, reading: Reading): AsyncGenerator<Chunk> {
    for await (const chunk of table.chunks) {
      signal.throwIfAborted();
      checkCells(chunk, table, cells, reading);
      yield chunk;
    }
  }
  // A model that refuses missing cells cannot use a column that starts with them either.
  const dropsEmpty = cells.allowsMissing ? how.dropsEmpty : "presumed";
  return openTable(
    from,
    { ...how, dropsEmpty, signal, refusesGaps: !cells.allowsMissing },
    (table, reading) => ({
      ...table,
      chunks: checkedChunks(table, reading),
    }),
  );
}
