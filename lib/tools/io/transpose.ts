// A table whose rows are the file's columns.
import { type Matrix, message, quote, quoteAll } from "../../internal";
import { checkShape, checkSizes, GrowingEntries, inSteps, listInSteps } from "./sparse/entries";
import { sparseTable } from "./sparse/sparse-table";
import { collect } from "./table/collect";
import { checkColumnCount } from "./table/limits";
import { giveUniqueNames, nameFinder } from "./table/names";
import { suggest } from "./table/options";
import { tableFromRecords } from "./table/records";
import { isSparse, type Rows } from "./table/rows";
import {
  badFile,
  defaultColumnName,
  type Field,
  type OpenTable,
  type Reading,
  type RecordBatch,
  rowsPerChunk,
  type TableStream,
} from "./table/table";

export interface Margins {
  /** One for each of the file's rows. */
  columns?: string[];
  /** One for each of its columns, and what to call them. */
  rows?: { label: string; names: string[] };
}

/** How the file itself is read: what is said of the table's columns applies only afterwards. */
export const beforeTransposing = (reading: Reading): Reading => ({
  ...reading,
  options: { ...reading.options, transpose: undefined, columns: undefined },
  expected: undefined,
  dropsEmpty: undefined,
  isTransposed: true,
});

/** Refuses a first column that may be ids, such as genes' numbers. As a row they would outweigh all the others. */
function checkFirstColumn(
  { named, columns, places }: OpenTable,
  { data, rows, cols }: Matrix,
  reading: Reading,
): void {
  const [name] = columns;
  const isFirstField = named && places[0] === 0 && places[1] !== 0;
  if (!isFirstField || rows < 2 || reading.options.features?.some(nameFinder([{ name }]))) return;
  const ids = Array.from({ length: rows }, (_, row) => data[row * cols]).filter((id) => !Number.isNaN(id));
  if (ids.every((id) => id === 0) || !ids.every(Number.isInteger)) return;
  // Counts repeat. So may ids, but then the fractions beside them give them away.
  if (new Set(ids).size < ids.length && !data.some((value) => Math.abs(value % 1) > 0)) return;
  throw badFile(
    reading,
    message`the first column, ${quote(name)}, is ambiguous: its whole numbers may be ids. To name the columns by them, \
use ${suggest("labels", name)}; to read them as a row, ${suggest("features", name)}.`,
  );
}

/** Before any name is made, since a sparse file's rows cost it nothing. */
function checkWidth(matrix: Rows, reading: Reading): void {
  if (isSparse(matrix)) {
    checkSizes({ columns: matrix.rows }, reading, "transposed, it");
    checkShape(matrix.cols, matrix.rows, matrix.data.length, reading);
  } else checkColumnCount(matrix.rows, reading);
}

async function uniqueNames(names: readonly string[], reading: Reading): Promise<string[]> {
  const columns = await listInSteps(names.length, reading, (field) => ({ name: names[field], field }));
  await giveUniqueNames(columns, reading);
  return columns.map(({ name }) => name);
}

/** Unless `margins` has them, the file's first label names the columns, and its header the rows. */
export async function transposed(
  file: OpenTable,
  given: Reading,
  margins: Margins = {},
): Promise<TableStream> {
  const { matrix, labels } = await collect(
    file,
    given,
    "A transposed file is held whole. Save it the other way round.",
  );
  checkWidth(matrix, given);
  if (!isSparse(matrix)) checkFirstColumn(file, matrix, given);
  const { columns: chosen, absent } = given.options;
  const reading = { ...given, options: { columns: chosen, absent }, optionalLabels: undefined };
  if (file.labelNames.length > 1)
    reading.notify(
      message`left out ${quoteAll(file.labelNames.slice(1))}, as only the first label names the columns.`,
    );
  const {
    columns: names = labels[0],
    rows = file.named ? { label: "name", names: file.columns } : undefined,
  } = margins;
  const named = names !== undefined;
  const columns = await (named
    ? uniqueNames(names, reading)
    : listInSteps(matrix.rows, reading, defaultColumnName));

  const { data, cols } = matrix;
  if (isSparse(matrix)) {
    const entries = new GrowingEntries(reading);
    let row = 0;
    await inSteps(data.length, reading, (first, end) => {
      for (let entry = first; entry < end; entry++) {
        while (matrix.indptr[row + 1] <= entry) row++;
        entries.add(matrix.indices[entry], row, data[entry]);
      }
    });
    const labelled = { labelNames: rows ? [rows.label] : [], labels: rows ? [rows.names] : [] };
    const form = file.sparse === "long" ? "long" : "matrix";
    return sparseTable({ form, entries, rows: cols, columns, named, ...labelled }, reading);
  }

  const type = data.BYTES_PER_ELEMENT === 4 ? "float32" : "number";
  const labelFields: Field[] = rows ? [{ name: rows.label, type: "other", isIndex: true }] : [];
  const fields = labelFields.concat(columns.map((name) => ({ name, type })));
  async function* batches(): AsyncGenerator<RecordBatch> {
    const step = rowsPerChunk(fields.length);
    for (let first = 0; first < cols; first += step) {
      await new Promise(setImmediate);
      yield {
        rows: Math.min(step, cols - first),
        cell: (row, field) =>
          field < labelFields.length
            ? rows?.names[first + row]
            : data[(field - labelFields.length) * cols + first + row],
      };
    }
  }
  return tableFromRecords({ fields, named, batches: batches() }, reading);
}
