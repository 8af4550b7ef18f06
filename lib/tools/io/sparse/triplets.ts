// A long table, with one line for each cell: user, item, rating.
import { type Message, message, option, quote, quoteAll, usageError } from "../../../internal";
import { cellText } from "../table/cells";
import { giveUniqueNames, nameFinder } from "../table/names";
import type { NumberReader } from "../table/numbers";
import { suggest } from "../table/options";
import {
  badFile,
  locate,
  type Reading,
  type RecordBatch,
  type Records,
  type TableStream,
} from "../table/table";
import { detached } from "../text/text";
import { GrowingEntries, inSteps } from "./entries";
import { Ids } from "./ids";
import { sparseTable } from "./sparse-table";

interface NamedField {
  name: string;
  field: number;
}

/** The fields of the row's id, the column's id and the value; and the fields that are the rows' labels. */
async function findFields(
  records: Records,
  reading: Reading,
): Promise<{ triplet: NamedField[]; extras: NamedField[] }> {
  const { triplets = [], labels = [] } = reading.options;
  const fields = records.fields.map(({ name }, field) => ({ name, field }));
  await giveUniqueNames(fields, reading);
  const findName = nameFinder(fields);
  const find = (wanted: string | number): NamedField => {
    const found = (typeof wanted === "string" && findName(wanted)) || fields[Number(wanted) - 1];
    if (found) return found;
    const has = `It has ${quoteAll(fields.map(({ name }) => name))}, whose positions count from 1.`;
    throw badFile(reading, `no column is named ${quote(String(wanted))}. ${has}`);
  };
  const triplet = triplets.flatMap((wanted) => (wanted == null ? [] : find(wanted)));
  const optional = reading.optionalLabels?.flatMap((name) => findName(name) ?? []) ?? [];
  const extras = [...new Set([...labels.map(find), ...optional])].filter((label) => label !== triplet[0]);
  const twice = [...triplet, ...extras].find((field, index, all) => all.indexOf(field) < index);
  if (twice)
    throw usageError(message`${quote(twice.name)} has two roles in ${option("triplets")} and the labels.`);

  const isByPosition = triplets.every((wanted) => typeof wanted !== "string" || !findName(wanted));
  // If every cell is text, a header looks like any other line.
  if (
    records.delimiter &&
    records.named &&
    isByPosition &&
    !triplet[2] &&
    reading.options.header === undefined
  ) {
    const names = quoteAll(triplet.map(({ name }) => name));
    reading.notify(message`took ${names} for the header. If they are data, use ${suggest("header", false)}.`);
  }
  return { triplet, extras };
}

/** `numbersOf` gives a reader for the cells of some fields. */
export async function tableFromTriplets(
  records: Records,
  numbersOf: (fields: number[]) => Promise<NumberReader>,
  reading: Reading,
): Promise<TableStream> {
  const { expected } = reading;
  if (expected && !expected.names)
    throw badFile(
      reading,
      `the features of ${expected.owner} have no names, so its ids cannot be matched to them.`,
    );
  const { triplet, extras } = await findFields(records, reading);
  const [rowField, columnField, valueField] = triplet;
  const numbers = await numbersOf(valueField ? [valueField.field] : []);
  const [rowIds, columnIds, entries] = [new Ids(), new Ids(), new GrowingEntries(reading)];
  const extraLabels = extras.map((): string[] => []);
  let rowsBefore = 0;

  function refusal({ lines }: RecordBatch, at: number, { name, field }: NamedField, fault: Message): Error {
    return badFile(
      reading,
      message`${locate({ rowsBefore, lines }, at)}, column ${field + 1} (${quote(name)}): ${fault}`,
    );
  }
  const skipping = ({ lines }: RecordBatch, at: number): Message =>
    lines ? message` If the line is not data, use ${suggest("skipLines", lines[at])}.` : "";

  function idOf(batch: RecordBatch, at: number, from: NamedField): string {
    const cell = batch.cell(at, from.field);
    const id = cellText(cell).trim();
    if (id && !Number.isNaN(cell)) return id;
    throw refusal(batch, at, from, message`the id is missing.${skipping(batch, at)}`);
  }

  function valueAt(batch: RecordBatch, at: number): number {
    const cell = batch.cell(at, valueField.field);
    const value = numbers.read(cell, true);
    if (value !== undefined) return value;
    throw refusal(batch, at, valueField, numbers.explain(cell, undefined, batch.lines?.[at]));
  }

  function add(batch: RecordBatch, at: number): void {
    const rowId = idOf(batch, at, rowField);
    const columnId = idOf(batch, at, columnField);
    if (rowId === rowField.name && columnId === columnField.name)
      throw refusal(batch, at, rowField, message`the header is repeated.${skipping(batch, at)}`);
    const row = rowIds.numberOf(rowId);
    entries.add(row, columnIds.numberOf(columnId), valueField ? valueAt(batch, at) : 1);
    for (let index = 0; index < extras.length; index++) {
      const label = cellText(batch.cell(at, extras[index].field)).trim();
      const earlier = extraLabels[index][row];
      if (!earlier) extraLabels[index][row] = detached(label);
      else if (label && label !== earlier) {
        const fault = `found ${quote(label)}, but ${quote(rowId)} had ${quote(earlier)}. A row has one such label.`;
        throw refusal(batch, at, extras[index], fault);
      }
    }
  }

  for await (const batch of records.batches) {
    await inSteps(batch.rows, reading, (first, end) => {
      for (let at = first; at < end; at++) add(batch, at);
    });
    rowsBefore += batch.rows;
  }
  await rowIds.notifyOfLookalikes(rowField.name, reading);
  await columnIds.notifyOfLookalikes(columnField.name, reading);
  const labels = {
    labelNames: [rowField, ...extras].map(({ name }) => name),
    labels: [rowIds.names, ...extraLabels],
  };
  return sparseTable(
    { form: "long", entries, rows: rowIds.names.length, columns: columnIds.names, named: true, ...labels },
    reading,
  );
}
