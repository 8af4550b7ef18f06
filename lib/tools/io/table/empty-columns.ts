// Columns without any value, which no model can learn from.
import { message, quote, quoteAll } from "../../../internal";
import { cellClassifier, cellText } from "./cells";
import type { Column } from "./column-kinds";
import type { ColumnPlan } from "./columns";
import { lookAhead } from "./look-ahead";
import { suggest } from "./options";
import { badFile, locate, type Reading, type RecordBatch } from "./table";

/** The most that is buffered while looking for a column's first value. */
const MAX_BUFFERED = { cells: 1 << 21, batches: 64 };

/** Makes labels of the empty columns where `reading.dropsEmpty` says so, and reports those that stay. */
export async function withoutEmptyColumns(
  plan: ColumnPlan,
  source: AsyncIterable<RecordBatch>,
  reading: Reading,
): Promise<{ plan: ColumnPlan; batches: AsyncIterable<RecordBatch> }> {
  const { dropsEmpty, expected, notify } = reading;
  const { features, labels, blanks } = plan;
  if (blanks.length === 0) return { plan, batches: source };
  const kindOf = cellClassifier(reading.options);
  function firstValue(batch: RecordBatch, { field }: Column): number {
    let row = 0;
    while (row < batch.rows && kindOf(cellText(batch.cell(row, field)).trim()) === "missing") row++;
    return row;
  }

  let [empty, cells, isWhole] = [blanks, 0, true];
  const { all } = await lookAhead(source, (head) => {
    const batch = head[head.length - 1];
    empty = empty.filter((column) => firstValue(batch, column) === batch.rows);
    cells += batch.rows * (features.length + labels.length);
    isWhole = empty.length > 0 && cells < MAX_BUFFERED.cells && head.length < MAX_BUFFERED.batches;
    return !isWhole;
  });
  const left = features.length - empty.length;
  const drops = expected ? left === expected.count : dropsEmpty === "presumed" || (dropsEmpty && isWhole);
  if (!drops || left === 0 || empty.length === 0) {
    const names = quoteAll(blanks.map(({ name }) => name));
    notify(
      message`the first rows have no values for ${names}. If that is no feature, use ${suggest("labels", blanks[0].name)}.`,
    );
    return { plan, batches: all };
  }
  const names = quoteAll(empty.map(({ name }) => name));
  notify(
    message`left out ${names}, with no value at all. To keep such a column, use ${suggest("features", empty[0].name)}.`,
  );

  async function* batches(): AsyncGenerator<RecordBatch> {
    let rowsBefore = 0;
    for await (const batch of all) {
      const late = empty.find((column) => firstValue(batch, column) < batch.rows);
      if (late) {
        throw badFile(
          reading,
          message`${locate({ rowsBefore, lines: batch.lines }, firstValue(batch, late))} has the first value of \
${quote(late.name)}, which was left out as empty. Use ${suggest("features", late.name)}, ${suggest("categories", late.name)} or ${suggest("labels", late.name)}.`,
        );
      }
      rowsBefore += batch.rows;
      yield batch;
    }
  }
  const dropped = new Set(empty.map(({ field }) => field));
  const kept = features.filter(({ field }) => !dropped.has(field));
  return { plan: { features: kept, labels: [...labels, ...empty], blanks: [] }, batches: batches() };
}
