import { madeUpName, quote, type Reading } from "./table";

export function giveUniqueNames(columns: { name: string; field: number }[], reading: Reading): void {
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
