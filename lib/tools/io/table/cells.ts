import { isAnyArrayBuffer } from "node:util/types";
import type { ReadOptions } from "./options";

export type DecimalMark = "." | ",";

// The last is Postgres's \N.
const MISSING = ["", "na", "n/a", "nan", "null", "none", "?", "<na>", "#n/a", "#nv", "\\n"];

// Spreadsheets translate TRUE and FALSE when they save.
const BOOLEANS = new Map([
  ...["yes", "y", "true", "wahr", "ja", "vrai", "oui"].map((word) => [word, 1] as const),
  ...["no", "n", "false", "falsch", "nein", "faux", "non"].map((word) => [word, 0] as const),
]);

function numberPattern(decimal: string, thousands: string): RegExp {
  const grouped = `[1-9]\\d{0,2}(?:[${thousands} '’\u00a0\u202f]\\d{3})+`;
  return new RegExp(`^[-+−]?(?:(?:\\d+|${grouped})(?:${decimal}\\d*)?|${decimal}\\d+)(?:e[-+]?\\d+)?$`, "i");
}

const NUMBERS = { ".": numberPattern("\\.", ","), ",": numberPattern(",(?=\\d)", ".") };
/** Longer than any double written in full. A far longer text would overflow a regular expression's stack. */
const LONGEST_VALUE = 2000;
const PLAIN_NUMBER = /^-?\d{1,30}(?:\.\d{1,30})?$/;
const INFINITY = /^[-+]?inf(inity)?$/i;
const DECORATED_NUMBER = /^[-+(]?\p{Sc}? ?[-+]?\p{Nd}[\p{Nd}.,．]*\s?[\p{Sc}%)-]?$/u;

/** The number that `text` is when written with this decimal mark, if it is one. */
export function parseNumber(text: string, decimal: DecimalMark): number | undefined {
  if (INFINITY.test(text)) return text[0] === "-" ? -Infinity : Infinity;
  if (!NUMBERS[decimal].test(text)) return undefined;
  const bare = text.replace("−", "-").replace(decimal === "." ? /[^-+\de.]/gi : /[^-+\de,]/gi, "");
  return Number(bare.replace(",", "."));
}

export function parseEitherWay(text: string): number | undefined {
  return parseNumber(text, ".") ?? parseNumber(text, ",");
}

/** The only decimal mark under which `text` is a number, if there is just one. */
export function unambiguousMark(text: string): DecimalMark | undefined {
  const withPoint = NUMBERS["."].test(text);
  if (withPoint === NUMBERS[","].test(text)) return undefined;
  return withPoint ? "." : ",";
}

/** Amounts such as "$5", "12%" and "(3.5)", which are neither numbers nor likely labels. */
export function isDecoratedNumber(text: string): boolean {
  return text.length <= LONGEST_VALUE && DECORATED_NUMBER.test(text) && !/^\d+\.\d+\.\d+/.test(text);
}

export function parseBoolean(text: string): number | undefined {
  return BOOLEANS.get(text.toLowerCase());
}

export type CellKind = "missing" | "number" | "boolean" | "word";

/** Classifies a trimmed cell, before the decimal mark is known. */
export function cellClassifier({ missing = [] }: ReadOptions): (text: string) => CellKind {
  const missingWords = new Set([...MISSING, ...missing.map((word) => word.trim().toLowerCase())]);
  return (text) => {
    if (missing.length === 0 && PLAIN_NUMBER.test(text)) return "number";
    if (text.length > LONGEST_VALUE) return "word";
    const lower = text.toLowerCase();
    if (missingWords.has(lower)) return "missing";
    if (NUMBERS["."].test(text) || NUMBERS[","].test(text) || INFINITY.test(text)) return "number";
    return BOOLEANS.has(lower) ? "boolean" : "word";
  };
}

/** A class that writes itself, such as an id or a decimal, is one value. Its properties are its own business. */
export function isScalarObject(cell: unknown): cell is { toJSON?(): unknown } {
  if (typeof cell !== "object" || cell === null || isList(cell)) return false;
  // Another realm has another Object.prototype, so it is found by its place at the chain's end.
  let [root, depth] = [cell, 0];
  for (; Object.getPrototypeOf(root); depth++) root = Object.getPrototypeOf(root);
  return depth > 1 && (typeof (cell as Date).toJSON === "function" || cell.toString !== root.toString);
}

function scalarText(cell: object): string | undefined {
  if (!isScalarObject(cell)) return undefined;
  const json = cell.toJSON?.();
  if (json !== undefined && typeof json !== "object") return String(json);
  // bson's Decimal128 is an object in JSON.
  const text = String(cell);
  return text.startsWith("[object ") ? undefined : text;
}

/** Any format's cell as text. */
export function cellText(cell: unknown): string {
  if (typeof cell === "string") return cell;
  if (cell === null || cell === undefined) return "";
  if (typeof cell !== "object") return String(cell);
  if ("toISOString" in cell) return (cell as Date).toJSON()?.replace("T00:00:00.000Z", "") ?? "";
  return (
    scalarText(cell) ??
    JSON.stringify(cell, (_, value) => {
      if (isAnyArrayBuffer(value)) return Array.from(new Uint8Array(value));
      if (typeof value === "bigint") return String(value);
      return isList(value) ? Array.from(value) : value;
    })
  );
}

export const isStruct = (cell: unknown): cell is Record<string, unknown> =>
  typeof cell === "object" && cell !== null && !isList(cell) && !isScalarObject(cell);

export function isList(cell: unknown): cell is ArrayLike<unknown> {
  return Array.isArray(cell) || ArrayBuffer.isView(cell);
}
