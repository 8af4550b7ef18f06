import {
  type Absent,
  areCategories,
  type Categories,
  type Message,
  message,
  option,
  usageError,
} from "../../../internal";

export type Quotes = "doubled" | "backslash" | "none";

export const VECTOR_TYPES = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  uint8: Uint8Array,
};
export type VectorType = keyof typeof VECTOR_TYPES;

export interface ReadOptions {
  /** Columns to keep as text, even if they hold numbers. */
  labels?: readonly string[];
  /** Columns to read as numbers, even if they look like ids or labels. */
  features?: readonly string[];
  /** The only columns to read as numbers or categories, in this order; `"a..b"` is the run from a to b. All others are labels. */
  columns?: readonly string[];
  /** More words that mean a missing value. */
  missing?: readonly string[];
  /** The character between cells, or `"::"`; `" "` stands for any run of spaces and tabs. */
  delimiter?: string;
  /** How a quote mark inside a quoted cell is written: `""` or `\"`. With `"none"`, no cell is quoted. */
  quotes?: Quotes;
  /** The decimal mark. The other one then groups thousands. */
  decimal?: "." | ",";
  /** Whether the table's first row names its columns. */
  header?: boolean;
  /** Lines of a text file to leave out, counted from 1. */
  skipLines?: readonly number[];
  /** The encoding of a text file, as `TextDecoder` names it. UTF-8 by default. */
  encoding?: string;
  /**
   * Reads a long table, with a line for each cell, as a sparse matrix. These are the columns that hold the row's id,
   * the column's id and the value, by name or by position from 1. Without a value, each line counts as 1.
   */
  triplets?: readonly [row: string | number, column: string | number, value?: string | number];
  /** What a cell is that a sparse file has no entry for. `"zero"` by default. */
  absent?: Absent;
  /** The index of a libsvm file's first column. By default 0 if the file has that index, and otherwise 1. */
  firstIndex?: 0 | 1;
  /**
   * Columns to read as categories, with a feature for each level: their names, `true` for every text column of at most 30
   * levels, or a model's `categories`.
   */
  categories?: readonly string[] | boolean | Categories;
  /** The file's columns are the table's rows. The file is held whole. */
  transpose?: boolean;
  /** The type of the numbers in a vector that is stored as bytes or as base64. */
  vectorType?: VectorType;
  /** Called for each line or column that was left out. By default, a process warning. */
  onNotice?: (message: string) => void;
}

export const warnOfNotice = (message: string): void => process.emitWarning(message, "PcaNotice");

type Rule = [accepts: (value: unknown) => boolean, expected: string];

const strings: Rule = [
  (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
  "an array of strings",
];

function isEncoding(value: unknown): boolean {
  try {
    return Boolean(new TextDecoder(value as string));
  } catch {
    return false;
  }
}

function isTriplet(value: unknown): boolean {
  if (!Array.isArray(value) || value.length > 3) return false;
  const given = value[2] == null ? [value[0], value[1]] : value;
  return given.every((column) => typeof column === "string" || (Number.isInteger(column) && column > 0));
}

const rules: Record<keyof ReadOptions, Rule> = {
  labels: strings,
  features: strings,
  columns: strings,
  missing: strings,
  delimiter: [(value) => typeof value === "string" && /^([^"\r\n]|::)$/.test(value), 'one character or "::"'],
  quotes: [
    (value) => ["doubled", "backslash", "none"].includes(value as string),
    '"doubled", "backslash" or "none"',
  ],
  decimal: [(value) => value === "." || value === ",", '"." or ","'],
  header: [(value) => typeof value === "boolean", "true or false"],
  skipLines: [
    (value) => Array.isArray(value) && value.every((line) => Number.isInteger(line) && line > 0),
    "a list of line numbers, counted from 1",
  ],
  encoding: [isEncoding, 'an encoding such as "windows-1252" or "utf-16le"'],
  triplets: [
    isTriplet,
    "the columns of the row, the column and perhaps the value, by name or by position from 1",
  ],
  absent: [(value) => value === "zero" || value === "missing", '"zero" or "missing"'],
  firstIndex: [(value) => value === 0 || value === 1, "0 or 1"],
  categories: [
    (value) => typeof value === "boolean" || strings[0](value) || areCategories(value),
    "an array of names, true, or a model's categories",
  ],
  transpose: [(value) => typeof value === "boolean", "true or false"],
  vectorType: [
    (value) => Object.hasOwn(VECTOR_TYPES, value as string),
    '"float32", "float64", "int8" or "uint8"',
  ],
  onNotice: [(value) => typeof value === "function", "a function"],
};

export function checkReadOptions(options: ReadOptions): void {
  if (typeof options !== "object" || options === null)
    throw usageError(`Expected an object of options, but found ${options}.`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name))
      throw usageError(`Unknown option "${name}". The options are ${Object.keys(rules).join(", ")}.`);
    const [accepts, expected] = rules[name as keyof ReadOptions];
    if (value !== undefined && !accepts(value))
      throw usageError(
        message`${option(name)} must be ${expected}, but is ${String(JSON.stringify(value))}.`,
      );
  }
}

/** Names an option in a message, with a value to try. For a list, `value` is its one item. */
export function suggest(name: keyof ReadOptions, value: string | number | boolean): Message {
  const isList = rules[name] === strings || name === "skipLines" || name === "categories";
  return [{ option: name, value: isList ? [value] : value, inBraces: true }];
}
