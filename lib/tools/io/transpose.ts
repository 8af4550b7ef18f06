// A table whose rows are the file's columns.
import { message, quoteAll } from "../../internal";
import { GrowingEntries, inSteps, listInSteps } from "./sparse/entries";
import { sparseTable } from "./sparse/sparse-table";
import { collect } from "./table/collect";
import { giveUniqueNames } from "./table/names";
import { tableFromRecords } from "./table/records";
import { isSparse } from "./table/rows";
import {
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
  const columns = await listInSteps(matrix.rows, reading, (field) => ({
    name: names?.[field] ?? defaultColumnName(field),
    field,
  }));
  await giveUniqueNames(columns, reading);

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
    return sparseTable(
      { form, entries, rows: cols, columns: columns.map(({ name }) => name), named, ...labelled },
      reading,
    );
  }

  const type = data.BYTES_PER_ELEMENT === 4 ? "float32" : "number";
  const labelFields: Field[] = rows ? [{ name: rows.label, type: "other", isIndex: true }] : [];
  const fields = labelFields.concat(columns.map(({ name }) => ({ name, type })));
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
