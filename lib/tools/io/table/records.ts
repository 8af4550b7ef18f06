import { setImmediate as nextTurn } from "node:timers/promises";
import { type FloatArray, type Message, message, quote } from "../../../internal";
import { tableFromTriplets } from "../sparse/triplets";
import { cellText, isList } from "./cells";
import { type ColumnPlan, inColumnSteps, planColumns } from "./columns";
import { withoutEmptyColumns } from "./empty-columns";
import { lookAhead } from "./look-ahead";
import { NumberReader } from "./numbers";
import { suggest } from "./options";
import {
  badFile,
  type Chunk,
  EmptyTableError,
  isFullSample,
  locate,
  type Reading,
  type RecordBatch,
  type Records,
  rowsPerChunk,
  type Sampled,
  type TableStream,
} from "./table";
import { withRowPerVector } from "./vector-batches";
import { withVectors } from "./vectors";

function firstCells(batches: readonly RecordBatch[], field: number): unknown[] {
  const cells: unknown[] = [];
  for (const batch of batches) {
    for (let row = 0; row < batch.rows && cells.length < 1000; row++) cells.push(batch.cell(row, field));
  }
  return cells;
}

/** Whether a whole number has leading zeros. Most cells fail the two cheap tests. */
function isPadded(text: string): boolean {
  return text.length > 1 && text.charCodeAt(0) <= 48 && /^\s*0\d+\s*$/.test(text);
}

/** Columns of the matrix that come from one field: a number, or all `items` of a list in their order. */
interface Run {
  field: number;
  column: number;
  items?: number;
}

/** Undefined if only some items of a list are wanted. */
function runsOf({ features }: ColumnPlan): Run[] | undefined {
  const runs: Run[] = [];
  for (let column = 0; column < features.length; column += features[column].listLength ?? 1) {
    const { field, listLength: items } = features[column];
    for (let item = 0; item < (items ?? 0); item++) {
      if (features[column + item]?.field !== field || features[column + item].item !== item) return undefined;
    }
    runs.push({ field, column, items });
  }
  return runs;
}

/** Fills the matrix a field at a time. False at the first cell that is text, or does not fit. */
function copyNumbers(
  batch: RecordBatch,
  start: number,
  runs: Run[],
  matrix: { data: FloatArray; rows: number; cols: number },
): boolean {
  const { data, rows, cols } = matrix;
  for (const { field, column, items } of runs) {
    for (let row = 0, at = column; row < rows; row++, at += cols) {
      const cell = batch.cell(start + row, field);
      if (cell === null || cell === undefined) data.fill(NaN, at, at + (items ?? 1));
      else if (items === undefined) {
        if (typeof cell === "string" || typeof cell === "object") return false;
        data[at] = Number(cell);
      } else if (!isList(cell) || cell.length !== items) return false;
      else if (Array.isArray(cell) ? cell.every(isNumber) : isNumber(cell[0]))
        data.set(cell as ArrayLike<number>, at);
      else return false;
    }
  }
  return true;
}

const isNumber = (cell: unknown): boolean => typeof cell === "number";

async function* toChunks(
  records: Records,
  plan: ColumnPlan,
  numbers: NumberReader,
  reading: Reading,
): AsyncGenerator<Chunk> {
  const cols = plan.features.length;
  const isSingle = plan.features.every(({ field }) => records.fields[field].type === "float32");
  const step = rowsPerChunk(cols + plan.labels.length);
  // Numbers that are stored as such are copied as they are, unless some of them mean a missing value.
  const isVerbatim = !records.delimiter && !reading.options.missing?.length;
  const runs = isVerbatim ? runsOf(plan) : undefined;

  function convert(batch: RecordBatch, start: number, rowsBefore: number): Chunk {
    const rows = Math.min(step, batch.rows - start);
    const lines = batch.lines?.slice(start, start + rows);
    const data = new (isSingle ? Float32Array : Float64Array)(rows * cols);

    const isCopied = runs !== undefined && copyNumbers(batch, start, runs, { data, rows, cols });
    for (let row = 0; row < rows && !isCopied; row++) {
      let stored: unknown;
      let storedField = -1;
      for (let column = 0; column < cols; column++) {
        const { name, field, item, listLength, isBinary, mayHoldIds } = plan.features[column];
        if (field !== storedField) stored = batch.cell(start + row, field);
        storedField = field;
        let cell = stored;
        let fault: Message | undefined;
        if (item !== undefined && stored !== null && stored !== undefined) {
          if (isList(stored) && stored.length === listLength) cell = stored[item];
          else {
            const found = isList(stored) ? `${stored.length} values` : quote(cellText(stored));
            fault = `found ${found}, but the first list has ${listLength}.`;
          }
        }
        if (mayHoldIds && isPadded(cell as string)) {
          fault = message`${quote(cellText(cell))} looks like an id. To keep the column as text, use ${suggest("labels", name)}; \
to read it as numbers, ${suggest("features", name)}.`;
        }
        const value = fault ? undefined : numbers.read(cell, isBinary);
        if (value === undefined) {
          const owner = item === undefined ? name : records.fields[field].name;
          fault ??= numbers.explain(cell, owner, lines?.[row]);
          if (rowsBefore + row === 0 && records.possibleTitle) {
            const line = records.possibleTitle;
            fault = message`${fault} If it is the header, and line ${line} a title, use ${suggest("skipLines", line)}.`;
          }
          const place = `${locate({ rowsBefore, lines }, row)}, column ${field + 1} (${quote(owner)})`;
          throw badFile(reading, message`${place}: ${fault}`, { row: rowsBefore + row, column });
        }
        data[row * cols + column] = value;
      }
    }

    const labels = plan.labels.map(({ field }) =>
      Array.from({ length: rows }, (_, row) => {
        const text = cellText(batch.cell(start + row, field));
        return records.delimiter ? text.trim() : text;
      }),
    );
    return { matrix: { data, rows, cols }, labels, rowsBefore, lines };
  }

  let rowsBefore = 0;
  for await (const batch of records.batches) {
    for (let start = 0; start < batch.rows; start += step) {
      yield convert(batch, start, rowsBefore + start);
      // One batch may hold many chunks with no I/O between them, so yield to the event loop.
      if (start + step < batch.rows) await nextTurn();
    }
    rowsBefore += batch.rows;
  }
}

/** The same records, with a sample of their first rows. */
async function sampled(records: Records, reading: Reading): Promise<Sampled> {
  const rowsIn = (batches: RecordBatch[]): number => batches.reduce((sum, { rows }) => sum + rows, 0);
  const { head, all } = await lookAhead(records.batches, (batches) =>
    isFullSample(rowsIn(batches), records.fields.length),
  );
  if (rowsIn(head) === 0) throw new EmptyTableError(reading);
  return { ...records, batches: all, sampleRows: rowsIn(head), sample: (field) => firstCells(head, field) };
}

async function numbersOf(records: Sampled, fields: number[], reading: Reading): Promise<NumberReader> {
  const numbers = new NumberReader(reading, records.delimiter === ";");
  await inColumnSteps(records.delimiter ? fields.length : 0, records.sampleRows, reading, (index) =>
    numbers.learnFrom(() => records.sample(fields[index])),
  );
  return numbers;
}

/** Sorts a format's fields into features and labels, by its first rows, and converts all its rows. */
export async function tableFromRecords(stored: Records, reading: Reading): Promise<TableStream> {
  let records = await sampled(stored, reading);
  if (reading.options.triplets)
    return tableFromTriplets(records, (fields) => numbersOf(records, fields, reading), reading);
  const replies = withRowPerVector(records, reading);
  if (replies) records = await sampled(replies, reading);
  const unpacked = await withVectors(records, reading);
  if (unpacked) records = await sampled(unpacked, reading);

  const { plan, batches } = await withoutEmptyColumns(
    await planColumns(records, reading),
    records.batches,
    reading,
  );
  await nextTurn();
  const scalars = plan.features.filter(({ item }) => item === undefined).map(({ field }) => field);
  const numbers = await numbersOf(records, scalars, reading);
  await nextTurn();
  return {
    columns: plan.features.map(({ name }) => name),
    labelNames: plan.labels.map(({ name }) => name),
    named: records.named,
    picked: plan.picked,
    places: [...plan.features, ...plan.labels].map(({ field }) => field),
    chunks: toChunks({ ...records, batches }, plan, numbers, reading),
  };
}
