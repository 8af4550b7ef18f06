import type { FloatArray } from "../../../internal";
import { tableFromRecords } from "./records";
import {
  type Chunk,
  defaultColumnName,
  type Field,
  type Reading,
  type RecordBatch,
  type TableStream,
} from "./table";

/** The table of a dense format that stores only numbers. Each block is whole rows. */
export async function unnamedTable(
  blocks: AsyncIterable<FloatArray>,
  cols: number,
  type: Field["type"],
  reading: Reading,
): Promise<TableStream> {
  const columns = Array.from({ length: cols }, (_, column) => defaultColumnName(column));

  async function* chunks(): AsyncGenerator<Chunk> {
    let rowsBefore = 0;
    for await (const data of blocks) {
      const rows = data.length / cols;
      yield { matrix: { data, rows, cols }, labels: [], rowsBefore };
      rowsBefore += rows;
    }
  }
  async function* batches(): AsyncGenerator<RecordBatch> {
    for await (const data of blocks)
      yield { rows: data.length / cols, cell: (row, field) => data[row * cols + field] };
  }

  const { labels, columns: chosen, missing, triplets } = reading.options;
  if (!labels?.length && !reading.optionalLabels?.length && !chosen && !missing?.length && !triplets)
    return { columns, labelNames: [], named: false, places: [...columns.keys()], chunks: chunks() };
  const fields = columns.map((name) => ({ name, type }));
  return tableFromRecords({ fields, named: false, batches: batches() }, reading);
}
