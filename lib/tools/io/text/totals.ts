import { message } from "../../../internal";
import { suggest } from "../table/options";
import { type Chunk, locate, type Reading } from "../table/table";

const TOTAL = /^(grand |sub)?(totals?|sum|summe|gesamt|gesamtergebnis|totaal|totale|mean|average):?$/i;

/** Leaves out a spreadsheet's last row if it is labelled as a total and adds up. Reports a row that may be a total. */
export async function* withoutTotals(chunks: AsyncIterable<Chunk>, reading: Reading): AsyncGenerator<Chunk> {
  let last: Chunk | undefined;
  let sums: Float64Array | undefined;
  let count = 0;
  for await (const chunk of chunks) {
    if (last) yield last;
    last = chunk;
    const { data, rows, cols } = chunk.matrix;
    sums ??= new Float64Array(cols);
    count += rows;
    for (let start = 0; start < data.length; start += cols) {
      for (let column = 0; column < cols; column++) sums[column] += data[start + column] || 0;
    }
  }
  if (!last?.lines || !sums) return;

  const { data, cols } = last.matrix;
  const row = last.matrix.rows - 1;
  const cells = Array.from(data.subarray(row * cols));
  const isCalledTotal = last.labels.some((column) => TOTAL.test(column[row]));
  // The sums include this row. The margin allows for cells that were rounded when saved.
  const addsUp =
    cells.some(Boolean) &&
    cells.every(
      (cell, column) =>
        Number.isNaN(cell) || Math.abs(sums[column] - 2 * cell) <= 1e-3 * Math.abs(cell) + 1e-9,
    );
  const place = locate(last, row);
  if (isCalledTotal && addsUp) {
    reading.notify(`left out ${place}, which holds the totals of the rows above.`);
    const labels = last.labels.map((column) => column.slice(0, row));
    if (row > 0) yield { ...last, labels, matrix: { data: data.subarray(0, row * cols), rows: row, cols } };
    return;
  }
  if (isCalledTotal || (addsUp && count > 3)) {
    const skip = suggest("skipLines", last.lines[row]);
    reading.notify(
      message`${place} looks like a summary of the rows above, and is read as data. To leave it out, use ${skip}.`,
    );
  }
  yield last;
}
