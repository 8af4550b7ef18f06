// Label columns that also give features: a column of 0 and 1 for each of their levels.
import { type Categories, levelName, message, option, quote, quoteAll } from "../../internal";
import { normalizeId, sortIds } from "./sparse/ids";
import { cellClassifier } from "./table/cells";
import { checkColumnCount, overLimit } from "./table/limits";
import { nameFinder } from "./table/names";
import { type ReadOptions, suggest } from "./table/options";
import { badFile, type Chunk, locate, type Reading, rowsPerChunk, type TableStream } from "./table/table";
import { detached } from "./text/text";

/** Of a column that is taken for a category unasked, and of one that is named. */
const MOST_LEVELS = { unasked: 30, named: 1000 };

export const hasCategories = ({ options, expected }: Reading): boolean =>
  Boolean(expected ? expected.categories : options.categories);

/** Their levels, if a model, an earlier file or the option gives them. */
export function knownLevels({ options: { categories }, expected }: Reading): Categories | undefined {
  const isLevels = typeof categories === "object" && !Array.isArray(categories);
  return expected?.categories ?? (isLevels ? (categories as Categories) : undefined);
}

function namedCategories(reading: Reading): readonly string[] {
  const [known, { categories }] = [knownLevels(reading), reading.options];
  return known ? Object.keys(known) : Array.isArray(categories) ? categories : [];
}

/** How the file itself is read: with the categories as labels, beside however many numbers it has. */
export function beforeEncoding(reading: Reading): Reading {
  const { options, expected } = reading;
  const named = namedCategories(reading);
  const known = knownLevels(reading);
  const categoryOf = new Map(
    Object.entries(known ?? {}).flatMap(([name, levels]) =>
      levels.map((level) => [levelName(name, level), name]),
    ),
  );
  const names = expected?.names?.filter((name) => !categoryOf.has(name));
  return {
    ...reading,
    options: {
      ...options,
      categories: undefined,
      labels: [...(options.labels ?? []), ...named],
      columns: options.columns?.map((name) => categoryOf.get(name) ?? name),
    },
    expected: expected && {
      ...expected,
      categories: undefined,
      names,
      count: names?.length ?? expected.count,
    },
    awaitsCategories: !known && options.categories === true ? "any" : named,
    // A name without levels may be a typo, so some object must have it.
    optionalKeys: known && named,
  };
}

/** Gives a cell's level, or undefined if it is missing. A `listed` level never is. */
export function levelReader(
  options: ReadOptions,
  listed: readonly string[] = [],
): (cell: string) => string | undefined {
  const kindOf = cellClassifier(options);
  const spelling = (text: string): string => normalizeId(text.trim());
  const known = new Map([
    ...listed.map((level) => [spelling(level), level] as const),
    ...listed.map((level) => [level, level] as const),
  ]);
  // None is Python's gap too, but taking an answer for a gap would let `impute` overwrite it.
  const isNone = (word: string): boolean => /^none$/i.test(word.trim());
  const keepsNone = !options.missing?.some(isNone);
  return (cell) => {
    if (known.has(cell)) return known.get(cell);
    const level = spelling(cell);
    const isGap =
      [cell.trim(), level].some((text) => kindOf(text) === "missing") && !(keepsNone && isNone(level));
    return known.get(level) ?? (isGap ? undefined : level);
  };
}

/** The levels in these tables, which were opened `beforeEncoding`. A level may first come in the last row. */
export async function findLevels(
  tables: Iterable<TableStream> | AsyncIterable<TableStream>,
  reading: Reading,
): Promise<Categories> {
  const { options } = reading;
  const [levelOf, kindOf, named] = [levelReader(options), cellClassifier(options), namedCategories(reading)];
  const most = named.length > 0 ? MOST_LEVELS.named : MOST_LEVELS.unasked;
  const found = new Map<string, Set<string>>();
  let rows = 0;
  for await (const table of tables) {
    const columns = table.labelNames.map((name, place) => ({ name, place }));
    const pick = (names: readonly string[]) => names.flatMap((name) => nameFinder(columns)(name) ?? []);
    const kept = pick(options.labels ?? []);
    const allowed = table.picked ? [...new Set(pick(table.picked))] : columns;
    const candidates =
      options.categories === true ? allowed.filter((column) => !kept.includes(column)) : pick(named);
    for await (const { matrix, labels } of table.chunks) {
      reading.signal?.throwIfAborted();
      rows += matrix.rows;
      for (const { name, place } of candidates) {
        const levels = found.get(name) ?? new Set();
        found.set(name, levels);
        for (const cell of levels.size > most ? [] : new Set(labels[place])) {
          const level = levelOf(cell);
          if (level !== undefined && !levels.has(level)) levels.add(detached(level));
        }
        if (levels.size > most && named.length > 0)
          throw overLimit(
            reading,
            `${quote(name)} has over ${most} levels, the most that a category may have.`,
          );
      }
    }
  }
  const isWord = (level: string): boolean => ["word", "boolean"].includes(kindOf(level));
  const isCategory = (levels: string[]): boolean =>
    levels.length > 1 && levels.length <= most && levels.length < rows;
  const all = [...found]
    .map(([name, levels]): [string, string[]] => [name, sortIds([...levels])])
    .filter(([, levels]) => named.length > 0 || levels.some(isWord));
  const chosen = all.filter(([, levels]) => (named.length > 0 ? levels.length > 0 : isCategory(levels)));
  const others = all.filter((each) => !chosen.includes(each)).map(([name]) => name);
  if (others.length > 0)
    reading.notify(
      `not taken for categories: ${quoteAll(others)}. One found unasked has 2 to ${MOST_LEVELS.unasked} words that repeat.`,
    );
  for (const [name, levels] of chosen) {
    const words = levels.filter(isWord);
    if (named.length === 0 && levels.some((level) => kindOf(level) === "number"))
      reading.notify(
        message`${quote(name)} holds both numbers and words, and is a category. If ${quote(words[0])} means a missing value, \
use ${suggest("missing", words[0].slice(0, 60))}.`,
      );
    const folded = levels.map((level) =>
      level
        .normalize("NFKC")
        .toLowerCase()
        .replace(/\s|\.$/g, ""),
    );
    const twins = levels.filter((_, at) => folded.indexOf(folded[at]) !== folded.lastIndexOf(folded[at]));
    if (twins.length > 0)
      reading.notify(
        `${quote(name)} has levels that differ only in case or spaces or the like, and are kept apart: ${quoteAll(twins)}.`,
      );
  }
  return Object.fromEntries(chosen);
}

/** The table with each category's columns in the expected order, or that of `columns`, or else where the category stands. It keeps its labels. */
export function withLevelColumns<Table extends TableStream>(
  table: Table,
  categories: Categories,
  reading: Reading,
): Table {
  if (table.sparse)
    throw badFile(reading, message`it is sparse, and ${option("categories")} is for dense tables.`);
  const findLabel = nameFinder(table.labelNames.map((name, label) => ({ name, label })));
  const groups = Object.entries(categories).map(([name, levels]) => ({
    name,
    levels,
    label: findLabel(name)?.label ?? -1,
  }));
  // The numbers were matched to the expected ones already, and may be spelt otherwise.
  const numberNames = beforeEncoding(reading).expected?.names ?? table.columns;
  const sources = [
    ...numberNames.map((name, column) => ({
      name,
      from: table.columns[column],
      place: table.places[column],
    })),
    ...groups.flatMap(({ name, levels, label }) =>
      levels.map((level) => ({
        name: levelName(name, level),
        from: table.labelNames[label],
        place: table.places[table.columns.length + label],
      })),
    ),
  ];
  const placeOf = new Map(sources.map(({ name, place }) => [name, place]));
  if (placeOf.size < sources.length)
    throw badFile(reading, "a level's column has the name of another. Rename that one.");
  if (sources.length === 0)
    throw badFile(
      reading,
      message`found no column of numbers, and no category. Name some with ${option("categories")}.`,
    );
  checkColumnCount(sources.length, reading);
  const ranks = new Map(table.picked?.map((name, rank) => [name, rank]));
  // A vector's item has its vector's rank. A category that `columns` leaves out comes last.
  const rankOf = ({ from, place }: (typeof sources)[number]): number =>
    table.picked ? (ranks.get(from) ?? ranks.get(from.replace(/_\d+$/, "")) ?? table.picked.length) : place;
  const columns = [
    ...(reading.expected?.names ?? sources.sort((a, b) => rankOf(a) - rankOf(b)).map(({ name }) => name)),
  ];
  const columnOf = new Map(columns.map((name, column) => [name, column]));
  const numberColumns = numberNames.map((name) => columnOf.get(name) as number);
  const encoders = groups.map(({ name, levels, label }) => ({
    name,
    label,
    levelOf: levelReader(reading.options, levels),
    columns: new Map(levels.map((level) => [level, columnOf.get(levelName(name, level)) as number])),
  }));
  const [cols, unseen, gaps] = [columns.length, new Set<string>(), new Set<string>()];
  const askedGaps = reading.options.missing?.map((word) => word.trim().toLowerCase());

  /** NA may be Namibia. Each word is reported once, as a survey may have it in every column. */
  function reportGap(name: string, word: string): void {
    if (!word || gaps.size === gaps.add(word).size || askedGaps?.includes(word.toLowerCase())) return;
    reading.notify(
      `${quote(word)} is read as missing in categories, first in ${quote(name)}. If it is a level, spell it otherwise.`,
    );
  }

  function reportUnseen(chunk: Chunk, row: number, name: string, level: string): void {
    const fault = `${quote(name)} has the level ${quote(level)}, which ${reading.expected?.owner ?? "the model"} lacks`;
    if (reading.refusesGaps)
      throw badFile(
        reading,
        message`${locate(chunk, row)}: ${fault}. Refit with it, or make it a gap with ${suggest("missing", level)}.`,
      );
    if (unseen.size < 20 && unseen.size < unseen.add(fault).size)
      reading.notify(`${fault}, so it is read as missing.`);
  }

  function encode(chunk: Chunk, first: number, rows: number): Chunk {
    const data = new Float64Array(rows * cols);
    for (let row = first, at = 0; row < first + rows; row++, at += cols) {
      for (const [from, to] of numberColumns.entries())
        data[at + to] = chunk.matrix.data[row * numberColumns.length + from];
      for (const { name, label, levelOf, columns } of encoders) {
        const level = levelOf(chunk.labels[label][row]);
        const column = level === undefined ? undefined : columns.get(level);
        if (level === undefined) reportGap(name, chunk.labels[label][row].trim());
        else if (column === undefined) reportUnseen(chunk, row, name, level);
        if (column !== undefined) data[at + column] = 1;
        else for (const each of columns.values()) data[at + each] = Number.NaN;
      }
    }
    return {
      matrix: { data, rows, cols },
      labels: chunk.labels.map((column) => column.slice(first, first + rows)),
      rowsBefore: chunk.rowsBefore + first,
      lines: chunk.lines?.slice(first, first + rows),
    };
  }

  async function* chunks(): AsyncGenerator<Chunk> {
    const step = rowsPerChunk(cols);
    for await (const chunk of table.chunks) {
      for (let first = 0; first < chunk.matrix.rows; first += step) {
        yield encode(chunk, first, Math.min(step, chunk.matrix.rows - first));
        await new Promise(setImmediate);
      }
    }
  }
  const places = [
    ...columns.map((name) => placeOf.get(name) as number),
    ...table.places.slice(table.columns.length),
  ];
  return { ...table, columns, places, categories, named: true, leastBytes: undefined, chunks: chunks() };
}
