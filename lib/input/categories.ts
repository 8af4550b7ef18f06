// Categories, each of which is a column of 0 and 1 for each of its levels.

/** Each category's levels, by its name. */
export type Categories = Readonly<Record<string, readonly string[]>>;

export const levelName = (category: string, level: string): string => `${category}=${level}`;

export const areCategories = (value: unknown): value is Categories =>
  typeof value === "object" &&
  value !== null &&
  !Array.isArray(value) &&
  Object.values(value).every(
    (levels) => Array.isArray(levels) && levels.every((level) => typeof level === "string"),
  );

/** A copy of those that have all their levels among the names, if any has. */
export function categoriesAmong(
  given: unknown,
  names: readonly string[] | undefined,
): Categories | undefined {
  if (!names || !areCategories(given)) return undefined;
  const present = new Set(names);
  const whole = Object.entries(given).filter(([name, levels]) =>
    levels.every((level) => present.has(levelName(name, level))),
  );
  const copies = whole.map(([name, levels]) => [name, Object.freeze([...levels])]);
  return whole.length > 0 ? Object.freeze(Object.fromEntries(copies)) : undefined;
}

/** For each column, the number of its category from 1, or 0. */
export function categoryOf(
  names: readonly string[] | undefined,
  categories: Categories | undefined,
): Float64Array | null {
  if (!names || !categories) return null;
  const numbers = new Map(
    Object.entries(categories).flatMap(([name, levels], index) =>
      levels.map((level) => [levelName(name, level), index + 1] as const),
    ),
  );
  return Float64Array.from(names, (name) => numbers.get(name) ?? 0);
}
