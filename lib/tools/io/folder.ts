// A folder of files as one table, with the first one's columns.
import { join } from "node:path";
import { quoteAll } from "../../internal";
import { type Part, partitionOf, partsOf } from "./parts";
import { joinTables, mayGainColumns } from "./sparse/join";
import { nameFinder } from "./table/names";
import {
  badFile,
  type Chunk,
  EmptyTableError,
  type OpenTable,
  type Reading,
  type TableStream,
} from "./table/table";

export type OpenFile = (path: string, reading: Reading) => Promise<OpenTable>;

/** Gives each of a table's chunks the labels of these names, which are empty where it lacks one. */
export function labelsNamed(
  names: readonly string[],
  table: TableStream,
  constants?: ReadonlyMap<string, string>,
): (chunk: Chunk) => string[][] {
  const find = nameFinder(table.labelNames.map((name, place) => ({ name, place })));
  const places = names.map((name) => find(name)?.place ?? -1);
  return ({ matrix, labels }) =>
    places.map(
      (place, index) => labels[place] ?? Array(matrix.rows).fill(constants?.get(names[index]) ?? ""),
    );
}

export async function openFolder(folder: string, given: Reading, openFile: OpenFile): Promise<OpenTable> {
  const parts = await partsOf(folder, given);
  const keys = [...new Set(parts.flatMap((part) => [...partitionOf(part).keys()]))];
  const labels = given.options.labels?.filter((name) => !keys.includes(name));
  const optionalLabels = keys.filter((key) => given.options.labels?.includes(key));
  const reading: Reading = {
    ...given,
    options: { ...given.options, labels },
    optionalLabels: [...(given.optionalLabels ?? []), ...optionalLabels],
  };
  let current: { table: OpenTable; part: Part; index: number } | undefined;

  async function openNext(): Promise<typeof current> {
    for (let index = (current?.index ?? -1) + 1; index < parts.length; index++) {
      const { names } = parts[index];
      try {
        const table = await openFile(join(folder, ...names), {
          ...reading,
          name: join(reading.name, ...names),
        });
        current = { table, part: parts[index], index };
        return current;
      } catch (error) {
        if (!(error instanceof EmptyTableError)) throw error;
      }
    }
    return undefined;
  }

  const first = (await openNext())?.table;
  if (!first) throw new EmptyTableError(reading, "the folder's files have no rows of data.");
  const { columns, named, sparse } = first;
  // A row of a long table may have lines in many partitions, so it gets only the partition labels that were asked for.
  const added = (sparse === "long" ? optionalLabels : keys).filter(
    (key) => !first.labelNames.includes(key) && !columns.includes(key),
  );
  const unasked = added.filter((key) => !optionalLabels.includes(key));
  if (unasked.length > 0)
    reading.notify(`the columns in the folders' names are labels, not features: ${quoteAll(unasked)}.`);
  const labelNames = [...first.labelNames, ...added];

  /** Of the table that was opened last. */
  function withAllLabels(table: TableStream): TableStream {
    const labelsOf = labelsNamed(labelNames, table, current && partitionOf(current.part));
    async function* chunks(): AsyncGenerator<Chunk> {
      for await (const chunk of table.chunks) yield { ...chunk, labels: labelsOf(chunk) };
    }
    return { ...table, labelNames, chunks: chunks() };
  }
  async function* others(): AsyncGenerator<TableStream> {
    for (let next = await openNext(); next; next = await openNext()) {
      if (next.table.sparse !== sparse || next.table.named !== named) {
        await next.table.close();
        throw badFile(
          reading,
          `${join(...next.part.names)} is not laid out as the first file is. Do all have a header, or none?`,
        );
      }
      yield withAllLabels(next.table);
    }
  }
  const head = withAllLabels(first);
  const close = async (): Promise<void> => current?.table.close();
  if (mayGainColumns(first)) {
    const joined = await joinTables(head, others(), reading).finally(close);
    return { ...joined, fractionRead: () => 1, close };
  }

  const names = named ? columns : undefined;
  reading.expected = {
    ...(given.expected ?? { owner: "the first file", count: columns.length, names, isSameTable: true }),
    labelNames,
  };
  // With no rows below it, a header of numbers would be mistaken for data.
  if (named) reading.options = { ...reading.options, header: true };
  async function* chunks(): AsyncGenerator<Chunk> {
    yield* head.chunks;
    for await (const other of others()) yield* other.chunks;
  }
  const last = first.places.reduce((most, place) => Math.max(most, place), 0);
  return {
    ...head,
    places: [...first.places, ...added.map((_, index) => last + 1 + index)],
    chunks: chunks(),
    fractionRead: () => (current ? (current.index + current.table.fractionRead()) / parts.length : 0),
    close,
  };
}
