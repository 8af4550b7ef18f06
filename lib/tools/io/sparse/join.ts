// Several long tables or libsvm files as one table. Each names only the columns that it has entries for.

import { quote } from "../../../internal";
import type { SparseRows } from "../table/rows";
import { badFile, type Reading, type TableStream } from "../table/table";
import { GrowingEntries } from "./entries";
import { Ids, sortIds } from "./ids";
import { sparseTable } from "./sparse-table";

/** Whether another file of the same table may have more columns. */
export const mayGainColumns = ({ sparse }: Pick<TableStream, "sparse">): boolean =>
  sparse === "long" || sparse === "libsvm";

/** It has every column of any of them, and the first one's labels. Rows of long tables are joined by their ids. */
export async function joinTables(
  first: TableStream,
  others: AsyncIterable<TableStream>,
  reading: Reading,
): Promise<TableStream> {
  const { sparse: form = "matrix", labelNames } = first;
  const [rowIds, columnIds, entries] = [new Ids(), new Ids(), new GrowingEntries(reading)];
  const labels = labelNames.map((): string[] => []);

  async function add(table: TableStream): Promise<void> {
    const columnNumbers = table.columns.map((name) => columnIds.numberOf(name));
    for await (const chunk of table.chunks) {
      const { rows, indptr, indices, data } = chunk.matrix as SparseRows;
      for (let at = 0; at < rows; at++) {
        const row = form === "long" ? rowIds.numberOf(chunk.labels[0][at]) : labels[0].length;
        for (const [index, column] of labels.entries()) {
          const label = chunk.labels[index]?.[at] ?? "";
          column[row] ||= label;
          if (label && label !== column[row]) {
            throw badFile(
              reading,
              `the row ${quote(labels[0][row])} has both ${quote(column[row])} and ${quote(label)} as its ${quote(labelNames[index])}.`,
            );
          }
        }
        for (let entry = indptr[at]; entry < indptr[at + 1]; entry++)
          entries.add(row, columnNumbers[indices[entry]], data[entry]);
      }
    }
  }
  await add(first);
  for await (const table of others) await add(table);

  const columns = reading.options.columns ?? sortIds(columnIds.names);
  return sparseTable(
    { form, entries, rows: labels[0].length, columns: columnIds.names, named: true, labelNames, labels },
    { ...reading, options: { absent: reading.options.absent, columns } },
  );
}
