// From the entries that a sparse format stores to a table: which columns it has, and what its rows are called.
import { message, option, quote, quoteAll, usageError } from "../../../internal";
import { expandRuns, nameFinder } from "../table/names";
import { suggest } from "../table/options";
import { type SparseRows, sliceRows } from "../table/rows";
import {
  badFile,
  type Chunk,
  defaultColumnName,
  EmptyTableError,
  locateSparse,
  type Reading,
  type SparseForm,
  type TableStream,
} from "../table/table";
import { checkShape, compress, type Entries, inSteps, listInSteps } from "./entries";
import { sortIds } from "./ids";

const CHUNK = { entries: 1 << 17, rows: 1 << 14 };

export interface SparseContents
  extends Pick<TableStream, "named" | "labelNames">,
    Pick<Chunk, "labels" | "lines"> {
  form: SparseForm;
  entries: Entries;
  rows: number;
  /** The name of each column that the entries count. */
  columns: string[];
}

/** The table of a format that stores only a matrix, without names. */
export async function matrixTable(
  entries: Entries,
  rows: number,
  cols: number,
  reading: Reading,
): Promise<TableStream> {
  checkShape(rows, cols, entries.count, reading);
  const columns = await listInSteps(cols, reading, defaultColumnName);
  return sparseTable(
    { form: "matrix", entries, rows, columns, named: false, labelNames: [], labels: [] },
    reading,
  );
}

async function placesOf(names: readonly string[], reading: Reading): Promise<Map<string, number>> {
  const places = new Map<string, number>();
  await inSteps(names.length, reading, (first, end) => {
    for (let place = first; place < end; place++) places.set(names[place], place);
  });
  return places;
}

function chooseColumns({ form, columns, named, labelNames }: SparseContents, reading: Reading): string[] {
  const { options } = reading;
  if (options.features?.length)
    throw usageError(message`${option("features")} is for dense tables, but ${reading.name} is sparse.`);
  const findLabel = nameFinder(labelNames.map((name) => ({ name })));
  const unknown = options.labels?.find((name) => !findLabel(name));
  if (unknown !== undefined) {
    const found = labelNames.length > 0 ? `only ${quoteAll(labelNames)}` : "none";
    throw badFile(reading, `${quote(unknown)} is not among this sparse file's labels. It has ${found}.`);
  }

  const expected = named ? reading.expected?.names : undefined;
  if (expected) return [...expected];
  const inOrder = (): string[] => (form === "long" ? sortIds(columns) : columns);
  return options.columns ? [...expandRuns(options.columns, inOrder, reading)] : inOrder();
}

/** Renumbers the entries for the chosen columns, and drops those of the others. */
async function keepColumns(contents: SparseContents, chosen: string[], reading: Reading): Promise<void> {
  const { form, entries, columns, named } = contents;
  const { row, col, data, count } = entries;
  const placeOf = await placesOf(chosen, reading);
  if (placeOf.size < chosen.length)
    throw badFile(reading, "a column of a sparse file cannot be asked for twice.");
  const isFound = new Uint8Array(chosen.length);
  const places = await listInSteps(columns.length, reading, (column) => {
    const place = placeOf.get(columns[column]) ?? -1;
    if (place >= 0) isFound[place] = 1;
    return place;
  });
  // A matrix has a width. The other forms name only the columns that they have entries for.
  const lacking = form === "matrix" ? isFound.indexOf(0) : -1;
  if (lacking >= 0)
    throw badFile(reading, `no column is named ${quote(chosen[lacking])}. It has ${quoteAll(columns)}.`);
  const leftOut = new Set<string>();
  let kept = 0;
  await inSteps(count, reading, (first, end) => {
    for (let entry = first; entry < end; entry++) {
      if (places[col[entry]] < 0) leftOut.add(columns[col[entry]]);
      else {
        row[kept] = row[entry];
        col[kept] = places[col[entry]];
        data[kept++] = data[entry];
      }
    }
  });
  entries.count = kept;

  if (leftOut.size === 0 || !named) return;
  const among = reading.expected?.names ? `${reading.expected.owner}'s features` : "the columns asked for";
  const names = quoteAll([...leftOut]);
  if (kept === 0 && reading.expected && reading.keepsLabels)
    throw badFile(reading, `none of its columns (${names}) is among ${among} (${quoteAll(chosen)}).`);
  reading.notify(
    `left out ${count - kept} of ${count} entries, whose columns are not among ${among}: ${names}.`,
  );
}

async function* chunksOf(
  matrix: SparseRows,
  { labels, lines }: Pick<Chunk, "labels" | "lines">,
): AsyncGenerator<Chunk> {
  const { rows, indptr } = matrix;
  for (let first = 0, end = 1; first < rows; first = end++) {
    while (end < rows && end - first < CHUNK.rows && indptr[end + 1] - indptr[first] <= CHUNK.entries) end++;
    // Nothing is read from a file here, so yield to the event loop.
    await new Promise(setImmediate);
    yield {
      matrix: sliceRows(matrix, first, end),
      labels: labels.map((column) => column.slice(first, end)),
      lines: lines?.slice(first, end),
      rowsBefore: first,
    };
  }
}

/** Its `chunks` can be iterated more than once. It consumes the entries. */
export async function sparseTable(contents: SparseContents, reading: Reading): Promise<TableStream> {
  const { form, rows, named, labelNames, labels, lines } = contents;
  const columns = chooseColumns(contents, reading);
  if (rows === 0) throw new EmptyTableError(reading);
  if (columns.length === 0) throw badFile(reading, "the table has no columns.");
  if (columns !== contents.columns) await keepColumns(contents, columns, reading);

  const absent = reading.options.absent ?? reading.usualAbsent;
  const places = await listInSteps(columns.length + labelNames.length, reading, (at) =>
    at < columns.length ? labelNames.length + at : at - columns.length,
  );
  const table = { columns, labelNames, named, places, sparse: form };
  let repeats = 0;
  let firstRepeat = "";
  const shape = { rows, cols: columns.length, ...(absent && { absent }) };
  const matrix = await compress(contents.entries, shape, reading, (row, column) => {
    if (repeats++ > 0) return;
    firstRepeat = locateSparse(table, { labels, lines, rowsBefore: 0 }, row, column);
    if (absent !== "missing") return;
    throw badFile(
      reading,
      message`${firstRepeat}: the cell has two entries, which cannot add up under ${suggest("absent", absent)}. Keep one.`,
      { row, column },
    );
  });
  if (repeats > 0) {
    if (!absent) matrix.hasSums = true;
    const more = repeats > 1 ? `, and ${repeats - 1} more repeats` : "";
    reading.notify(`added up the entries of the same cell: ${firstRepeat}${more}.`);
  }
  return { ...table, chunks: { [Symbol.asyncIterator]: chunksOf.bind(null, matrix, { labels, lines }) } };
}
