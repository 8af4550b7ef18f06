// Matches the columns that a matrix names to a model's features.
import { invalidInput, quoteAll, show } from "../errors";
import { type Categories, levelName } from "./categories";
import type { ColumnMeaning } from "./view";

type Names = readonly unknown[];

interface Known {
  /** Each feature's place. Of a repeated name, the last. */
  places: Map<unknown, number>;
  /** The latest match, with a copy of its names, which the caller may change. */
  last?: { columns: Names; cols: number; match: Int32Array | undefined };
}

/** Hashing a wide table's names takes too long to repeat for each item of a stream. Features never change. */
const known = new WeakMap<Names, Known>();

const fold = (name: unknown): unknown => (typeof name === "string" ? name.trim().toLowerCase() : name);

/** Not so the `column_N` that a file without names is given. */
const areReal = (names: Names): names is readonly string[] =>
  names.every((name) => typeof name === "string") && !names.every((name) => /^(column_\d+)?$/.test(name));

/** Whether they are the items of one vector, in order: `embedding_0`, `embedding_1` and so on. */
export function areOneVector(names: Names): boolean {
  const stem = /^(.+_)0$/s.exec(String(names[0]))?.[1];
  return stem !== undefined && names.every((name, j) => name === stem + j);
}

/** A copy of a matrix's `columns`, if they are worth remembering. */
export function realNames(columns: unknown, cols: number): readonly string[] | undefined {
  const areNames = Array.isArray(columns) && columns.length === cols && areReal(columns);
  return areNames ? Object.freeze([...columns]) : undefined;
}

function areEqual(these: Names, those: Names): boolean {
  if (these.length !== those.length) return false;
  for (let j = 0; j < these.length; j++) if (these[j] !== those[j]) return false;
  return true;
}

function knownOf(features: Names): Known {
  let entry = known.get(features);
  if (!entry) {
    entry = { places: new Map() };
    for (let j = 0; j < features.length; j++) entry.places.set(features[j], j);
    known.set(features, entry);
  }
  return entry;
}

/** For each feature, its column in the matrix, which is only to be read. Undefined where they go by position. */
export function matchColumns(
  columns: unknown,
  cols: number,
  { names: features, areChosen, categories }: ColumnMeaning,
  isSparse = false,
): Int32Array | undefined {
  // Some libraries' matrices have a count by this name.
  if (!features || !Array.isArray(columns) || areEqual(columns, features)) return undefined;
  const entry = knownOf(features);
  const { last } = entry;
  if (last?.cols === cols && areEqual(columns, last.columns)) return last.match;
  const isLonger = columns.length === cols && cols > features.length && columns[0] === features[0];
  if (isLonger && !areChosen && areOneVector(features) && areOneVector(columns)) {
    throw invalidInput(
      `The input's vectors have ${cols} values, but the model's have ${features.length}. ` +
        "To use only their first values, read them with { columns: model.featureNames }.",
    );
  }
  if (categories) checkLevels(columns, features, categories);
  const match = matchAfresh(columns, cols, features, isSparse);
  entry.last = { columns: columns.slice(), cols, match };
  return match;
}

/** Left out, the column of a new level would give its rows no level at all. */
function checkLevels(columns: Names, features: Names, categories: Categories): void {
  const isLevel = (name: unknown): boolean =>
    Object.keys(categories).some((category) => String(name).startsWith(levelName(category, "")));
  const [ours, theirs] = [new Set(features.filter(isLevel)), new Set(columns.filter(isLevel))];
  const odd = [...theirs].find((name) => !ours.has(name)) ?? [...ours].find((name) => !theirs.has(name));
  if (odd === undefined || !areReal(columns)) return;
  throw invalidInput(
    `Only the ${ours.has(odd) ? "model" : "input"} has the level ${show(odd)}. Read the table with { categories: model.categories }.`,
  );
}

/** Whether two models of one width have the same columns in the same order, as far as their names tell. */
export function areInSameOrder(ours: Names | undefined, theirs: Names | undefined): boolean {
  if (!ours || !theirs || areEqual(ours, theirs)) return true;
  if (areOneVector(ours) && areOneVector(theirs)) return true;
  return !(areReal(ours) && areReal(theirs)) && findMoved(theirs, ours) < 0;
}

/** For each of our columns, its place among theirs. Undefined unless they are the same names. */
export function findOrder(ours: Names, theirs: Names): Int32Array | undefined {
  const { found, repeated } = findFeatures(theirs, ours);
  return repeated === undefined && !found.includes(-1) ? found : undefined;
}

/** A feature whose name, in any case, is in another place among the columns; or -1. */
function findMoved(columns: Names, features: Names): number {
  const folded = columns.map(fold);
  const present = new Set(folded);
  return features.findIndex((name, j) => present.has(fold(name)) && folded[j] !== fold(name));
}

/** Each feature's column or -1, and a feature's name that either list has twice. */
function findFeatures(columns: Names, features: Names): { found: Int32Array; repeated: unknown } {
  const { places } = knownOf(features);
  const found = new Int32Array(features.length).fill(-1);
  let repeated: unknown;
  for (let column = 0; column < columns.length; column++) {
    const feature = places.get(columns[column]);
    if (feature === undefined) continue;
    if (found[feature] >= 0) repeated ??= columns[column];
    found[feature] = column;
  }
  if (places.size === features.length) return { found, repeated };
  return {
    found: found.map((_, j) => found[places.get(features[j]) as number]),
    repeated: features.find((name, j) => places.get(name) !== j),
  };
}

function matchAfresh(
  columns: Names,
  cols: number,
  features: Names,
  isSparse: boolean,
): Int32Array | undefined {
  const { found, repeated } = findFeatures(columns, features);
  const lacking = found.indexOf(-1);
  if (columns.length !== cols) {
    // Names of a wider table, say, which cannot be told from these columns. They can still show another order.
    const shared = found.filter((place) => place >= 0);
    if (shared.every((place, j) => j === 0 || place >= shared[j - 1])) return undefined;
    throw invalidInput(`The input has ${cols} columns, but its columns has ${columns.length} names.`);
  }
  if (lacking >= 0) {
    if (areInSameOrder(features, columns)) return undefined;
    // A sparse table names only the items that it has entries for.
    const remedy = isSparse ? "Read it with { columns: model.featureNames }" : "Rename its columns";
    throw invalidInput(
      `The input has no column ${show(features[lacking])}. It has ${quoteAll(columns.map(String))}, and the model ` +
        `${quoteAll(features.map(String))}. ${remedy} or, to match them by position, leave out its columns.`,
    );
  }
  if (repeated === undefined) return found;
  throw invalidInput(`Columns cannot be matched by name, as more than one is called ${show(repeated)}.`);
}
