// What a column holds, judged by its name and its first cells.
import { type CellKind, cellText, isDecoratedNumber, isList, parseEitherWay } from "./cells";
import type { Field, Sampled } from "./table";

export interface Layout extends Sampled {
  /** How many fields at the left have no name, as the levels of pandas' index have none. */
  indexLevels: number;
  kindOf(text: string): CellKind;
}

export interface Column extends Field {
  field: number;
  holds: "values" | "ids" | "text" | "lists" | "nothing";
  /** Whether yes and no may stand for 1 and 0. */
  isBinary: boolean;
  countsRows?: boolean;
  /** Only whole numbers so far. A later "007" would show that they are ids. */
  mayHoldIds?: boolean;
  /** A word that, if it means a missing value, makes this label a feature. */
  marker?: string;
  isBlank?: boolean;
  /** Its first cells are answers that are not all numbers, such as 0, 1, 2 and "3+". */
  hasMixedAnswers?: boolean;
}

const INDEX_NAME = /^(id|unnamed: ?0(\.\d+)?|__index_level_\d+__|row[ _.]?names?)$/i;
const CLASS_NAME = /^(label|class|target)$/i;
const ID_NAME = /[ _.-](id|Id|ID)$|^(id|Id|ID)[ _.-]|[a-z](Id|ID)$/;
const COUNTER_NAME = /^(index|idx|level_0|row|nr\.?|no\.?|#)$/i;

export function looksLikeLabelName(name: string): boolean {
  const isCommon = /^(name|sample|country|date)$/i.test(name);
  return isCommon || [INDEX_NAME, CLASS_NAME, ID_NAME].some((pattern) => pattern.test(name));
}

/** Whether a column of numbers holds ids or classes rather than measurements. */
function holdsIds(name: string, texts: readonly string[]): boolean {
  if (INDEX_NAME.test(name)) return true;
  if (!texts.every((text) => /^-?\d+(\.0)?$/.test(text))) return false;
  if (CLASS_NAME.test(name) || texts.some((text) => /^0\d/.test(text))) return true;
  if (ID_NAME.test(name)) return texts.some((text) => Number(text) > 1);
  return COUNTER_NAME.test(name) && new Set(texts).size === texts.length;
}

/** PLINK's .raw files have these columns before the genotypes. */
const PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"];

const isPedigree = ({ fields }: Layout, index: number): boolean =>
  index < PEDIGREE.length && PEDIGREE.every((name, place) => fields[place]?.name.replace(/^#/, "") === name);

export function classifyColumn(layout: Layout, index: number): Column {
  const field = layout.fields[index];
  const column = { name: field.name, type: field.type, field: index, isBinary: true };
  if (field.listLength) return { ...column, holds: "lists", listLength: field.listLength };
  const cells = layout.sample(index);
  const list = cells.find(isList);
  if (list) {
    const isNumeric = Array.from(list).every((item) => typeof item !== "string" && !(item instanceof Object));
    const holds = field.type !== "other" && isNumeric && list.length > 0 ? "lists" : "text";
    return { ...column, holds, listLength: list.length };
  }

  const texts = cells.map((cell) => cellText(cell).trim());
  const kinds = texts.map(layout.kindOf);
  const [numbers, booleans, words] = ["number", "boolean", "word"].map((kind) =>
    texts.filter((_, row) => kinds[row] === kind),
  );
  const values = numbers.length + booleans.length;
  column.isBinary = numbers.every((text) => [0, 1].includes(parseEitherWay(text) as number));

  if (field.isIndex || isPedigree(layout, index)) return { ...column, holds: "ids" };
  if (values + words.length === 0) {
    if (field.name === "" && layout.named && texts.every((text) => text === ""))
      return { ...column, holds: "nothing" };
    return {
      ...column,
      holds: field.type === "other" || INDEX_NAME.test(field.name) ? "text" : "values",
      isBlank: true,
    };
  }
  // In a format with a number type, a column of strings is text, even if they are all digits.
  const isDeclaredText =
    !layout.delimiter &&
    booleans.length === 0 &&
    (field.type ? field.type === "other" : cells.every((cell) => typeof cell === "string" || cell === null));
  if (isDeclaredText) return { ...column, holds: "text" };

  const countsRows =
    numbers.length >= 20 && numbers.every((text, row) => Number(text) === Number(numbers[0]) + row);
  const isUnnamedIndex =
    field.name === "" && (index < layout.indexLevels || (countsRows && /^[01]$/.test(numbers[0])));
  // Whole numbers of 17 digits or more are ids: a double would round them.
  const isTooLong =
    cells.every((cell) => typeof cell !== "number") && numbers.every((text) => /^\d{17,}$/.test(text));
  if (
    booleans.length === 0 &&
    numbers.length > 0 &&
    (isUnnamedIndex || isTooLong || holdsIds(field.name, numbers))
  ) {
    return { ...column, holds: "ids" };
  }
  // Yes and no are two of several answers.
  const answers = new Set(words.filter((word) => /\p{L}/u.test(word)));
  if (numbers.length === 0 && booleans.length > 0 && answers.size > 1 && 10 * words.length >= values)
    return { ...column, holds: "text" };
  // A few words among numbers are typos or missing-value markers, reported when read. Many make a label.
  const amounts = words.filter(isDecoratedNumber).length;
  const hasMarkers = values > 0 && new Set(words).size <= 2;
  const hasMissingMarkers =
    hasMarkers && (new Set(numbers).size > 2 || words.every((word) => /^\p{P}+$/u.test(word)));
  const isText =
    (values + amounts < words.length - amounts && !hasMissingMarkers) ||
    (CLASS_NAME.test(field.name) && numbers.length === 0);
  if (isText) return { ...column, holds: "text", marker: hasMarkers ? words[0] : undefined };
  const mayHoldIds = Boolean(layout.delimiter) && numbers.every((text) => /^\d+$/.test(text));
  const hasMixedAnswers =
    (words.length > 0 || (booleans.length > 0 && !column.isBinary)) &&
    numbers.every((text) => Number.isInteger(parseEitherWay(text)));
  return Object.assign(column, { holds: "values" as const, countsRows, mayHoldIds, hasMixedAnswers });
}
