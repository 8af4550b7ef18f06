import { setImmediate } from "node:timers/promises";
import { areOneVector, message, quote, quoteAll, usageError } from "../../../internal";
import { inSteps } from "../sparse/entries";
import { cellClassifier } from "./cells";
import { type Column, classifyColumn } from "./column-kinds";
import { checkColumnCount } from "./limits";
import { expandRuns, giveUniqueNames, nameFinder } from "./names";
import { suggest } from "./options";
import { badFile, type Reading, type Sampled } from "./table";

/** One column of the matrix, and where it comes from. */
interface Feature extends Pick<Column, "name" | "field" | "listLength" | "isBinary" | "mayHoldIds"> {
  /** Its place in a list column, whose lists all have `listLength` items. */
  item?: number;
}

export interface ColumnPlan {
  features: Feature[];
  labels: Column[];
  /** The features that no option names, and that have no value in the first rows. */
  blanks: Column[];
  picked?: string[];
}

/** Visits each column, in short steps, because a visit may examine the column's first cells. */
export function inColumnSteps(
  count: number,
  rows: number,
  reading: Reading,
  visit: (column: number) => void,
): Promise<void> {
  const step = (first: number, end: number): void => {
    for (let column = first; column < end; column++) visit(column);
  };
  return inSteps(count, reading, step, Math.ceil(2 ** 14 / (Math.min(rows, 1000) + 10)));
}

/** A list gives a feature for each item. Any other column gives one. */
async function featuresOf(columns: readonly Feature[], reading: Reading): Promise<Feature[]> {
  const isWhole = ({ item, listLength }: Feature): boolean => item === undefined && listLength !== undefined;
  checkColumnCount(
    columns.reduce((sum, column) => sum + (isWhole(column) ? (column.listLength ?? 1) : 1), 0),
    reading,
  );
  const features: Feature[] = [];
  for (const column of columns) {
    const { name, field, isBinary, listLength = 0 } = column;
    if (!isWhole(column)) features.push(column);
    else
      await inColumnSteps(listLength, 0, reading, (item) =>
        features.push({ name: `${name}_${item}`, item, field, listLength, isBinary }),
      );
  }
  return features;
}

/** Refuses a vector that is longer than expected, though its item names match. Only `columns` may select part of one. */
function checkVectorsAreWhole(
  features: readonly Feature[],
  lists: readonly Column[],
  reading: Reading,
): void {
  const taken = new Map(lists.map(({ field }) => [field, 0]));
  for (const { field } of features) taken.set(field, (taken.get(field) ?? 0) + 1);
  for (const { name, field, listLength = 0 } of lists) {
    const count = taken.get(field) ?? 0;
    if (count === 0 || count >= listLength) continue;
    const fault = `${quote(name)} has ${listLength} values, but ${reading.expected?.owner} has ${count} of them.`;
    const part = features.filter((feature) => feature.field === field).map((feature) => feature.name);
    throw badFile(
      reading,
      message`${fault} If these are vectors of the same kind, choose those with ${suggest("columns", `${part[0]}..${part.at(-1)}`)}.`,
    );
  }
}

/** A model of one vector takes a file's only vector of that length, whatever it is called there. */
function namesInFile(
  expected: readonly string[] | undefined,
  columns: readonly Column[],
  lists: readonly Column[],
): readonly string[] | undefined {
  if (lists.length !== 1 || lists[0].listLength !== expected?.length || !expected || !areOneVector(expected))
    return expected;
  return nameFinder(columns)(expected[0]) ? expected : [lists[0].name];
}

/** Decides which fields make up the matrix and which are labels. */
export async function planColumns(sampled: Sampled, reading: Reading): Promise<ColumnPlan> {
  const { options } = reading;
  const indexLevels = sampled.named
    ? Math.max(
        1,
        sampled.fields.findIndex(({ name }) => name),
      )
    : 0;
  const layout = { ...sampled, indexLevels, kindOf: cellClassifier(options) };
  const columns: Column[] = [];
  await inColumnSteps(layout.fields.length, layout.sampleRows, reading, (index) =>
    columns.push(classifyColumn(layout, index)),
  );
  await giveUniqueNames(columns, reading);
  await setImmediate();
  const findColumn = nameFinder(columns);
  const unknown = (name: string): never => {
    const names = quoteAll(columns.map((column) => column.name));
    throw badFile(reading, `no column is named ${quote(name)}. It has ${names}.`);
  };
  const [askedLabels, askedFeatures] = [options.labels, options.features].map(
    (names = []) => new Set(names.map((name) => findColumn(name) ?? unknown(name))),
  );
  for (const column of reading.optionalLabels?.map(findColumn) ?? []) if (column) askedLabels.add(column);

  let features: Feature[];
  let picked: string[] | undefined;
  const candidates = columns.filter((column) => !askedLabels.has(column));
  const lists = candidates.filter(({ holds }) => holds === "lists");
  const expected = layout.named ? namesInFile(reading.expected?.names, columns, lists) : undefined;
  const chosen = expected ?? options.columns;
  const { awaitsCategories = [] } = reading;
  const named = awaitsCategories === "any" ? [] : awaitsCategories;
  // Only a pass over all its cells shows whether a column is a category, so until then it is kept as text.
  const mayBeCategory = (column: Column): boolean | undefined =>
    !askedFeatures.has(column) && (column.holds === "text" || column.isBlank || column.hasMixedAnswers);
  const categories = new Set<Feature | undefined>(
    awaitsCategories === "any" && !expected ? candidates.filter(mayBeCategory) : named.map(findColumn),
  );
  if (chosen) {
    const items = await featuresOf(lists, reading);
    const findItem = nameFinder(items);
    const namesOf = (found: readonly Feature[]) => (): string[] => found.map(({ name }) => name);
    const names =
      expected ?? expandRuns(expandRuns(chosen, namesOf(columns), reading), namesOf(items), reading);
    const found: Feature[] = [];
    const order: string[] = [];
    await inColumnSteps(names.length, 0, reading, (index) => {
      const name = names[index];
      const column = findColumn(name) ?? findItem(name);
      // A category that the file lacks may be a partition's key.
      const isCategory = column ? categories.has(column) : named.includes(name);
      if (!isCategory) found.push(column ?? unknown(name));
      order.push(column?.name ?? name);
    });
    for (const column of found) column.mayHoldIds &&= false;
    features = await featuresOf(found, reading);
    if (!expected) picked = order;
    if (!options.columns) checkVectorsAreWhole(features, lists, reading);
  } else {
    if (lists.filter((list) => !askedFeatures.has(list)).length > 1) {
      const names = quoteAll(lists.map(({ name }) => name));
      throw badFile(
        reading,
        message`the columns ${names} all hold lists. Choose with ${suggest("columns", lists[0].name)}.`,
      );
    }
    const wanted = lists.length > 0 ? "lists" : "values";
    for (const column of askedFeatures) column.mayHoldIds = false;
    features = await featuresOf(
      candidates.filter(
        (column) => (column.holds === wanted && !categories.has(column)) || askedFeatures.has(column),
      ),
      reading,
    );
  }

  await setImmediate();
  const used = new Uint8Array(columns.length);
  for (const { field } of features) used[field] = 1;
  const both = [...askedLabels].find((column) => used[column.field] || askedFeatures.has(column));
  if (both) throw usageError(`${quote(both.name)} cannot be both a label and a feature.`);
  const labels = columns.filter(({ field }) => !used[field]);
  if (features.length === 0 && !reading.awaitsCategories) {
    throw badFile(
      reading,
      message`found no column of numbers among ${quoteAll(columns.map(({ name }) => name))}. Check the delimiter, \
read words as a category with ${suggest("categories", columns[0].name)}, or name a column to read as numbers, as in ${suggest("features", columns[columns.length - 1].name)}.`,
    );
  }

  await setImmediate();
  const unasked = columns.filter((column) => !askedLabels.has(column) && !askedFeatures.has(column));
  if (!chosen) notifyOfChoices(unasked, used, reading);
  else if (!options.columns && !reading.keepsLabels) {
    const known = new Set(reading.expected?.labelNames);
    const extra = unasked
      .filter(({ field, name }) => !used[field] && !known.has(name))
      .map(({ name }) => name);
    if (extra.length > 0)
      reading.notify(`left out ${quoteAll(extra)}, not among ${reading.expected?.owner}'s features.`);
  }
  await setImmediate();
  const blanks =
    chosen || lists.length > 0 ? [] : unasked.filter(({ field, isBlank }) => isBlank && used[field]);
  return { features, labels, blanks, picked };
}

function notifyOfChoices(columns: readonly Column[], used: Uint8Array, reading: Reading): void {
  const { notify } = reading;
  const setAside = columns.filter(({ field }) => !used[field]);
  const namesOf = (...kinds: Column["holds"][]): string[] =>
    setAside.filter(({ holds }) => kinds.includes(holds)).map(({ name }) => name);
  const [text, numeric] = [namesOf("text", "nothing"), namesOf("ids", "values")];
  const vector = columns.find(({ field, holds }) => holds === "lists" && used[field]);
  if (text.length > 0 && !(reading.keepsLabels && reading.expected)) {
    const advice = vector ? "" : message` To fit on one, use ${suggest("categories", text[0])}.`;
    notify(message`text columns are labels, not features: ${quoteAll(text)}.${advice}`);
  }
  if (numeric.length > 0) {
    const beside = vector ? `beside the vectors in ${quote(vector.name)}, ` : "";
    notify(
      message`${beside}taken for ids or labels, not features: ${quoteAll(numeric)}. To fit on one, use ${suggest("features", numeric[0])}.`,
    );
  }
  for (const { name, field, countsRows, marker } of columns) {
    if (marker !== undefined) {
      notify(
        message`${quote(name)} holds both values and words, and is a label. If ${quote(marker)} means a missing value, \
use ${suggest("missing", marker.slice(0, 60))}.`,
      );
    }
    if (countsRows && used[field]) {
      notify(
        message`${quote(name)} counts the rows, and is read as a feature. If it is an id, use ${suggest("labels", name)}.`,
      );
    }
  }
}
