import { PcaError } from "../errors";
import { cellClassifier, cellText, isDecoratedNumber, isList, parseEitherWay } from "./cells";
import { badFile, type Field, madeUpName, quote, quoteAll, type Reading } from "./table";

/** One column of the matrix, and where it comes from. */
export interface Feature {
  name: string;
  field: number;
  /** Its place in a list column, whose lists all have `listLength` items. */
  item?: number;
  listLength?: number;
  /** Whether yes and no may stand for 1 and 0. */
  isBinary: boolean;
}

export interface ColumnPlan {
  features: Feature[];
  labels: { name: string; field: number }[];
}

interface Column extends Field {
  field: number;
  holds: "values" | "ids" | "text" | "lists" | "nothing";
  isBinary: boolean;
  listLength?: number;
  countsRows?: boolean;
  isBlank?: boolean;
}

const INDEX_NAME = /^(id|unnamed: ?0|__index_level_\d+__|row[ _.]?names?)$/i;
const CLASS_NAME = /^(label|class|target)$/i;
const ID_NAME = /[ _.-](id|Id|ID)$|^(id|Id|ID)[ _.-]|[a-z](Id|ID)$/;
const COUNTER_NAME = /^(index|idx|row|nr\.?|no\.?|#)$/i;

export function looksLikeLabelName(name: string): boolean {
  const isCommon = /^(name|sample|country|date)$/i.test(name);
  return isCommon || [INDEX_NAME, CLASS_NAME, ID_NAME].some((pattern) => pattern.test(name));
}

/** Whether a column of numbers identifies rows or classes, and measures nothing. */
function holdsIds(name: string, isFirstUnnamed: boolean, texts: readonly string[]): boolean {
  if (INDEX_NAME.test(name) || isFirstUnnamed) return true;
  if (!texts.every((text) => /^-?\d+(\.0)?$/.test(text))) return false;
  if (CLASS_NAME.test(name) || texts.some((text) => /^0\d/.test(text))) return true;
  if (ID_NAME.test(name)) return texts.some((text) => Number(text) > 1);
  return COUNTER_NAME.test(name) && new Set(texts).size === texts.length;
}

function judge(
  field: Field,
  index: number,
  cells: readonly unknown[],
  layout: Layout,
  reading: Reading,
): Column {
  const column = { ...field, field: index, isBinary: true };
  const list = cells.find(isList);
  if (list) {
    const isNumeric = Array.from(list).every((item) => typeof item !== "string" && !(item instanceof Object));
    const holds = field.type !== "other" && isNumeric && list.length > 0 ? "lists" : "text";
    return { ...column, holds, listLength: list.length };
  }

  const kindOf = cellClassifier(reading.options);
  const texts = cells.map((cell) => cellText(cell).trim());
  const kinds = texts.map(kindOf);
  const [numbers, booleans, words] = ["number", "boolean", "word"].map((kind) =>
    texts.filter((_, row) => kinds[row] === kind),
  );
  const values = numbers.length + booleans.length;
  column.isBinary = numbers.every((text) => [0, 1].includes(parseEitherWay(text) as number));

  if (field.isIndex) return { ...column, holds: "ids" };
  if (values + words.length === 0) {
    if (field.name === "" && layout.named && texts.every((text) => text === ""))
      return { ...column, holds: "nothing" };
    return {
      ...column,
      holds: field.type === "other" || INDEX_NAME.test(field.name) ? "text" : "values",
      isBlank: true,
    };
  }
  // Where a format has numbers of its own, a column of strings is text, even of digits.
  const isDeclaredText =
    !layout.isText &&
    booleans.length === 0 &&
    (field.type === "other" || cells.every((cell) => typeof cell === "string" || cell === null));
  if (isDeclaredText) return { ...column, holds: "text" };

  const isFirstUnnamed = layout.named && index === 0 && field.name === "";
  if (booleans.length === 0 && numbers.length > 0 && holdsIds(field.name, isFirstUnnamed, numbers)) {
    return { ...column, holds: "ids" };
  }
  // Among values, a few words are mistakes or markers, and reading them says so. Many make a label.
  const amounts = words.filter(isDecoratedNumber).length;
  const isMarkedUp = new Set(words).size <= 2 && new Set(numbers).size > 2;
  const isText =
    (values + amounts < words.length - amounts && !isMarkedUp) ||
    (CLASS_NAME.test(field.name) && numbers.length === 0);
  const countsRows =
    numbers.length >= 20 && numbers.every((text, row) => Number(text) === Number(numbers[0]) + row);
  return { ...column, holds: isText ? "text" : "values", countsRows };
}

function giveUniqueNames(columns: Column[], reading: Reading): void {
  const given = new Set(columns.map(({ name }) => name));
  const taken = new Set<string>();
  for (const column of columns) {
    const base = column.name || madeUpName(column.field);
    let name = base;
    for (let copy = 2; taken.has(name) || (name !== column.name && given.has(name)); copy++)
      name = `${base}_${copy}`;
    if (column.name && name !== base) {
      reading.notify(
        `column ${column.field + 1} repeats the name ${quote(base)}, and is called ${quote(name)}.`,
      );
    }
    column.name = name;
    taken.add(name);
  }
}

/** Looks names up exactly or, where only one fits, whatever the case and the mark between words. */
export function nameFinder<Item extends { name: string }>(
  items: readonly Item[],
): (name: string) => Item | undefined {
  const fold = (name: string): string =>
    name
      .trim()
      .normalize()
      .toLowerCase()
      .replace(/[\s_.-]+/g, " ");
  const exact = new Map(items.map((item) => [item.name, item]));
  const folded = new Map<string, Item | undefined>();
  for (const item of items) folded.set(fold(item.name), folded.has(fold(item.name)) ? undefined : item);
  return (name) => exact.get(name) ?? folded.get(fold(name));
}

function featuresOf({ name, field, isBinary, listLength }: Column): Feature[] {
  if (listLength === undefined) return [{ name, field, isBinary }];
  return Array.from({ length: listLength }, (_, item) => ({
    name: `${name}_${item}`,
    field,
    item,
    listLength,
    isBinary,
  }));
}

export interface Layout {
  fields: readonly Field[];
  named: boolean;
  /** Whether every cell is a string, whatever it holds. */
  isText: boolean;
  /** The first cells of a field. */
  sample(field: number): readonly unknown[];
}

/** Decides which fields make up the matrix and which are labels. */
export function planColumns(layout: Layout, reading: Reading): ColumnPlan {
  const { options, spell } = reading;
  const columns = layout.fields.map((field, index) =>
    judge(field, index, layout.sample(index), layout, reading),
  );
  giveUniqueNames(columns, reading);
  const findColumn = nameFinder(columns);
  const unknown = (name: string): never => {
    const names = quoteAll(columns.map((column) => column.name));
    throw new PcaError(
      "ERR_INVALID_INPUT",
      `${reading.name}: no column is named ${quote(name)}. It has ${names}.`,
    );
  };
  const [askedLabels, askedFeatures] = [options.labels, options.features].map(
    (names = []) => new Set(names.map((name) => findColumn(name) ?? unknown(name))),
  );

  let features: Feature[];
  const candidates = columns.filter((column) => !askedLabels.has(column));
  const lists = candidates.filter(({ holds }) => holds === "lists");
  const expected = layout.named ? reading.expected : undefined;
  const chosen = expected ?? options.columns;
  if (chosen) {
    const findItem = nameFinder(lists.flatMap(featuresOf));
    features = chosen.flatMap((name) => {
      const column = findColumn(name);
      return column ? featuresOf(column) : (findItem(name) ?? unknown(name));
    });
  } else {
    if (lists.filter((list) => !askedFeatures.has(list)).length > 1) {
      const names = quoteAll(lists.map(({ name }) => name));
      throw badFile(
        reading,
        `the columns ${names} all hold lists. Choose with ${spell("columns", lists[0].name)}.`,
      );
    }
    const wanted = lists.length > 0 ? "lists" : "values";
    features = candidates
      .filter((column) => column.holds === wanted || askedFeatures.has(column))
      .flatMap(featuresOf);
  }

  const used = new Set(features.map(({ field }) => field));
  const both = [...askedLabels].find((column) => used.has(column.field) || askedFeatures.has(column));
  if (both)
    throw new PcaError("ERR_INVALID_OPTION", `${quote(both.name)} cannot be both a label and a feature.`);
  const labels = columns.filter(({ field }) => !used.has(field));
  if (features.length === 0) {
    throw badFile(
      reading,
      `found no column of numbers among ${quoteAll(columns.map(({ name }) => name))}. Check the delimiter, ` +
        `or name a column to read as numbers, as in ${spell("features", columns[columns.length - 1].name)}.`,
    );
  }

  const unasked = columns.filter((column) => !askedLabels.has(column) && !askedFeatures.has(column));
  if (!chosen) reportChoices(unasked, used, reading);
  else if (!options.columns && !reading.keepsLabels) {
    const extra = unasked.filter(({ field }) => !used.has(field)).map(({ name }) => name);
    if (extra.length > 0) reading.notify(`left out ${quoteAll(extra)}, not among the first file's features.`);
  }
  return { features, labels };
}

function reportChoices(columns: readonly Column[], used: ReadonlySet<number>, reading: Reading): void {
  const { notify, spell } = reading;
  const setAside = columns.filter(({ field }) => !used.has(field));
  const text = setAside
    .filter(({ holds }) => holds === "text" || holds === "nothing")
    .map(({ name }) => name);
  const numeric = setAside
    .filter(({ holds }) => holds === "ids" || holds === "values")
    .map(({ name }) => name);
  if (text.length > 0 && !reading.keepsLabels)
    notify(`text columns are labels, not features: ${quoteAll(text)}.`);
  if (numeric.length > 0) {
    notify(
      `taken for ids or labels, not features: ${quoteAll(numeric)}. To fit on one, use ${spell("features", numeric[0])}.`,
    );
  }
  const blank = columns.filter(({ field, isBlank }) => isBlank && used.has(field)).map(({ name }) => name);
  if (blank.length > 0) {
    notify(
      `the first rows have no values for ${quoteAll(blank)}. If that is no feature, use ${spell("labels", blank[0])}.`,
    );
  }
  for (const { name, field, countsRows } of columns) {
    if (countsRows && used.has(field)) {
      notify(
        `${quote(name)} counts the rows, and is read as a feature. If it is an id, use ${spell("labels", name)}.`,
      );
    }
  }
}
