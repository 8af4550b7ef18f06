import { parseEitherWay } from "../io/table/cells";
import type { RowSample } from "./sample";

export interface Group {
  name: string;
  colour: string;
  rows: number[];
  /** Whether its rows share one value, and are not a range or the leftovers. */
  isCategory?: boolean;
}

export interface Grouping {
  /** The label column that makes the groups, if any does. */
  label?: string;
  groups: Group[];
}

const CATEGORIES =
  "#2f6fd0 #dd4438 #2a9d58 #f09a1a #8d55c9 #17b0c4 #e063b0 #8a5a36 #9db020 #33415c #f4a58a #8fb8f0".split(
    " ",
  );
const RAMP = ["#f2b134", "#74b85a", "#23998c", "#33639f", "#4b2a7b"];
const MAX_NAMED_ROWS = 60;
const NEUTRAL = "#a3aab5";
const byName = new Intl.Collator("en", { numeric: true }).compare;

function rowsByValue(values: readonly string[]): Map<string, number[]> {
  const rows = new Map<string, number[]>();
  for (const [row, value] of values.entries()) {
    const name = value.normalize();
    if (!rows.get(name)?.push(row)) rows.set(name, [row]);
  }
  return rows;
}

/** The commonest values have a colour each, and the rest share one. */
function byCategory(values: readonly string[]): Group[] {
  const rows = rowsByValue(values);
  const blank = rows.get("") ?? [];
  rows.delete("");
  const ranked = [...rows].sort((a, b) => b[1].length - a[1].length || byName(a[0], b[0]));
  const others = ranked.splice(CATEGORIES.length);
  return [
    ...ranked
      .sort((a, b) => byName(a[0], b[0]))
      .map(([name, rows], index) => ({ name, rows, colour: CATEGORIES[index], isCategory: true })),
    { name: `${others.length} more`, rows: others.flatMap(([, rows]) => rows), colour: NEUTRAL },
    { name: "(empty)", rows: blank, colour: "#cdd2d9" },
  ].filter(({ rows }) => rows.length > 0);
}

function rounded(value = 0): number {
  return Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

/** Fifths of a label that is a quantity; undefined for any other. */
function byQuantile(values: readonly string[]): Group[] | undefined {
  const numbers = values.map(parseEitherWay);
  if (numbers.some((number, row) => number === undefined && values[row] !== "")) return undefined;
  const all = [...values.keys()];
  const order = all
    .filter((row) => values[row] !== "")
    .sort((a, b) => Number(numbers[a]) - Number(numbers[b]));
  const limits = RAMP.map((_, part) =>
    Number(numbers[order[Math.ceil(((part + 1) * order.length) / RAMP.length) - 1]]),
  );
  return [
    ...RAMP.map((colour, part) => {
      const rows = order.filter((row) => limits.findIndex((limit) => Number(numbers[row]) <= limit) === part);
      return {
        name: `${rounded(numbers[rows[0]])} to ${rounded(numbers[rows[rows.length - 1]])}`,
        colour,
        rows,
      };
    }),
    { name: "(empty)", rows: all.filter((row) => values[row] === ""), colour: NEUTRAL },
  ].filter(({ rows }) => rows.length > 0);
}

/** Colours by `colourBy`, or else by the first label that forms groups, trying those that the user named before the others. */
export function groupRows(sample: RowSample, preferred: readonly string[], colourBy?: string): Grouping {
  const { rows } = sample.matrix;
  const candidates = [...new Set([...preferred, ...sample.labelNames])].map((label) => {
    const values = sample.labels[sample.labelNames.indexOf(label)];
    return { label, values, distinct: rowsByValue(values).size, isNamed: preferred.includes(label) };
  });
  const varied = candidates.filter(({ distinct }) => distinct > 1);
  const repeating = varied.filter(({ distinct }) => distinct <= rows / 2);
  const chosen =
    candidates.find(({ label }) => label === colourBy) ??
    repeating.find(({ isNamed }) => isNamed) ??
    varied.find(
      ({ isNamed, values }) => isNamed && values.some((value) => /[.,]/.test(value)) && byQuantile(values),
    ) ??
    repeating.find(({ distinct }) => distinct <= CATEGORIES.length) ??
    repeating[0] ??
    varied.find(({ distinct }) => distinct <= CATEGORIES.length);
  if (!chosen) {
    return {
      groups: [{ name: "", colour: CATEGORIES[0], rows: Array.from({ length: rows }, (_, row) => row) }],
    };
  }
  const { label, values, distinct } = chosen;
  return { label, groups: (distinct > CATEGORIES.length && byQuantile(values)) || byCategory(values) };
}

/** Of a small table, the label that tells its rows apart. Words come before numbers, and fractions name nothing. */
export function rowNamesOf({ labels }: RowSample): readonly string[] | undefined {
  const telling = labels.filter(
    (values) => values.length <= MAX_NAMED_ROWS && new Set(values).size > 0.8 * values.length,
  );
  return (
    telling.find((values) => values.some((value) => value !== "" && parseEitherWay(value) === undefined)) ??
    telling.find((values) => values.every((value) => /^\d*$/.test(value)))
  );
}
