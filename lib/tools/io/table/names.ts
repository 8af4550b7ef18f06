import { quote } from "../../../internal";
import { inSteps } from "../sparse/entries";
import { badFile, defaultColumnName, type Reading } from "./table";

export async function giveUniqueNames(
  columns: { name: string; field: number }[],
  reading: Reading,
): Promise<void> {
  const owners = new Map<string, object>();
  const lastCopy = new Map<string, number>();
  let repeats = 0;
  const forEach = (visit: (column: (typeof columns)[number]) => void): Promise<void> =>
    inSteps(columns.length, reading, (first, end) => columns.slice(first, end).forEach(visit), 1 << 13);
  await forEach((column) => owners.has(column.name) || owners.set(column.name, column));
  await forEach((column) => {
    if (column.name && owners.get(column.name) === column) return;
    const base = column.name || defaultColumnName(column.field);
    let [name, copy] = [base, lastCopy.get(base) ?? 1];
    while (owners.has(name)) name = `${base}_${++copy}`;
    if (copy > 1) lastCopy.set(base, copy);
    if (column.name && ++repeats <= 20)
      reading.notify(
        `column ${column.field + 1} repeats the name ${quote(base)}, and is called ${quote(name)}.`,
      );
    column.name = name;
    owners.set(name, column);
  });
  if (repeats > 20) reading.notify(`${repeats - 20} more columns repeat a name, and are numbered likewise.`);
}

export const foldName = (name: string): string =>
  name
    .trim()
    .normalize()
    .toLowerCase()
    .replace(/[\s_.-]+/g, " ");

/** Finds a name exactly or, if the match is unique, ignoring case and word separators. */
export function nameFinder<Item extends { name: string }>(
  items: readonly Item[],
): (name: string) => Item | undefined {
  // The indexes are built lazily: they are slow for a wide table, and seldom needed.
  let exact: Map<string, Item> | undefined;
  let folded: Map<string, Item | undefined> | undefined;
  return (name) => {
    exact ??= items.reduce((index, item) => index.set(item.name, item), new Map<string, Item>());
    if (exact.has(name)) return exact.get(name);
    folded ??= items.reduce((index, item) => {
      const key = foldName(item.name);
      return index.set(key, index.has(key) ? undefined : item);
    }, new Map<string, Item | undefined>());
    return folded.get(foldName(name));
  };
}

/** The `optionalKeys` that no object has. A struct's part or a partition's key is no key of an object. */
export function lackingKeys(
  keys: readonly string[],
  { optionalKeys = [], optionalLabels }: Reading,
): string[] {
  const find = nameFinder(keys.map((name) => ({ name })));
  return optionalKeys.filter(
    (name) =>
      !find(name) && !optionalLabels?.includes(name) && !keys.some((key) => name.startsWith(`${key}.`)),
  );
}

/** Replaces each "a..b" by the names from a to b, unless a column is really called so. */
export function expandRuns(
  chosen: readonly string[],
  listNames: () => readonly string[],
  reading: Reading,
): readonly string[] {
  if (!chosen.some((name) => name.includes(".."))) return chosen;
  const names = listNames();
  const find = nameFinder(names.map((name, place) => ({ name, place })));
  return chosen.flatMap((run) => {
    if (find(run)?.name === run) return run;
    let lacking: string | undefined;
    for (let dots = run.indexOf("..", 1); dots > 0; dots = run.indexOf("..", dots + 1)) {
      const [first, last] = [find(run.slice(0, dots)), find(run.slice(dots + 2))];
      if (first || last) lacking = first ? run.slice(dots + 2) : run.slice(0, dots);
      if (!first || !last) continue;
      if (first.place <= last.place) return names.slice(first.place, last.place + 1);
      throw badFile(
        reading,
        `${quote(run)} runs backwards: ${quote(last.name)} comes before ${quote(first.name)}.`,
      );
    }
    if (lacking === undefined || find(run)) return run;
    throw badFile(reading, `no column is named ${quote(lacking)}, an end of the run ${quote(run)}.`);
  });
}
