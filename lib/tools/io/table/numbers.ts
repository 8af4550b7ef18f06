import { type Message, message, quote } from "../../../internal";
import {
  type CellKind,
  cellClassifier,
  cellText,
  type DecimalMark,
  isScalarObject,
  parseBoolean,
  parseEitherWay,
  parseNumber,
  unambiguousMark,
} from "./cells";
import { suggest } from "./options";
import type { Reading } from "./table";

const PLAIN_NUMBERS = { ".": /^-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?$/, ",": /^-?\d+(?:,\d+)?(?:[eE][-+]?\d+)?$/ };
const MARK_NAMES = { ".": "decimal points", ",": "decimal commas" };

/**
 * The usual cell, such as "-12.5", several times faster than Number() reads it. Up to 15 digits and their
 * power of ten are both exact, so the quotient is correctly rounded.
 */
function parseShort(text: string, markCode: number): number | undefined {
  const start = text.charCodeAt(0) === 45 ? 1 : 0;
  if (text.length === start || text.length > start + 15) return undefined;
  let digits = 0;
  let divisor = 0;
  for (let index = start; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= 48 && code <= 57) {
      digits = 10 * digits + (code - 48);
      divisor *= 10;
    } else if (code === markCode && divisor === 0 && index < text.length - 1) divisor = 1;
    else return undefined;
  }
  return (start ? -digits : digits) / (divisor || 1);
}

/** Turns one file's cells into numbers. The whole file must use one decimal mark. */
export class NumberReader {
  private decimal: DecimalMark | undefined;
  private readonly kindOf: (text: string) => CellKind;
  private readonly missingNumbers: Set<number | undefined>;

  constructor(
    private readonly reading: Reading,
    /** Locales that separate cells with semicolons also read 1.234 as a whole number. */
    private readonly hasSemicolons: boolean,
  ) {
    this.decimal = reading.options.decimal;
    this.kindOf = cellClassifier(reading.options);
    this.missingNumbers = new Set(reading.options.missing?.map(parseEitherWay));
    this.missingNumbers.delete(undefined);
  }

  /** Fixes the decimal mark at the first cell that is unambiguous. */
  learnFrom(sample: () => readonly unknown[]): void {
    for (const text of this.decimal ? [] : sample().map(cellText)) {
      if (/[.,]/.test(text)) this.decimal ??= unambiguousMark(text);
    }
  }

  /** The cell's number, NaN if it is missing, or undefined if it cannot be read without a guess. */
  read(cell: unknown, isBinary: boolean): number | undefined {
    const value = typeof cell === "number" ? cell : this.convert(cell, isBinary);
    return this.missingNumbers.size > 0 && this.missingNumbers.has(value) ? NaN : value;
  }

  /** Why `read` refused this cell, and which options would let it be read. Give `column` if it could be a label. */
  explain(cell: unknown, column: string | undefined, line: number | undefined): Message {
    const { options } = this.reading;
    const text = cellText(cell).trim();
    const asLabel = (use: string): Message =>
      column === undefined ? "" : message`; if the column is a label, ${use}${suggest("labels", column)}`;
    if (this.kindOf(text) !== "number") {
      const skip =
        line === undefined ? "" : message`; if the line is not data, ${suggest("skipLines", line)}`;
      const asCategory =
        column === undefined ? "" : message`; if a category, ${suggest("categories", column)}`;
      return message`found ${quote(text)} where a number was expected. If it means a missing value, use \
${suggest("missing", text.slice(0, 60))}${asLabel("")}${asCategory}${skip}.`;
    }
    const proven = unambiguousMark(text);
    if (proven && this.decimal) {
      const rule = options.decimal ? "was asked for" : "other cells have";
      return message`${quote(text)} is written with ${MARK_NAMES[proven]}, but ${rule} ${MARK_NAMES[this.decimal]}. \
Write all numbers one way and use ${suggest("decimal", this.decimal)} or ${suggest("decimal", proven)}${asLabel("use ")}.`;
    }
    const [withComma, withPoint] = [parseNumber(text, ","), parseNumber(text, ".")].map(String);
    const beside = this.decimal ? ` beside ${MARK_NAMES[this.decimal]}` : "";
    return message`${quote(text)} is ambiguous${beside}. It is ${withComma} with ${suggest("decimal", ",")} \
and ${withPoint} with ${suggest("decimal", ".")}.`;
  }

  private convert(cell: unknown, isBinary: boolean): number | undefined {
    if (typeof cell !== "string") {
      if (cell === null || cell === undefined) return NaN;
      if (isScalarObject(cell)) return this.convert(cellText(cell), isBinary);
      return typeof cell === "object" ? undefined : Number(cell);
    }
    const { decimal } = this;
    const short = parseShort(cell, decimal ? decimal.charCodeAt(0) : -1);
    if (short !== undefined) return short;
    if (decimal && PLAIN_NUMBERS[decimal].test(cell))
      return Number(decimal === "." ? cell : cell.replace(",", "."));
    const text = cell.trim();
    const kind = this.kindOf(text);
    if (kind === "number") return this.parse(text);
    if (kind === "missing") return NaN;
    return isBinary ? parseBoolean(text) : undefined;
  }

  private parse(text: string): number | undefined {
    if (!/[.,]/.test(text)) return parseNumber(text, ".");
    const proven = unambiguousMark(text);
    if (!proven && !this.reading.options.decimal) {
      const mark = text.includes(".") ? "." : ",";
      if (mark === "." && !this.hasSemicolons) this.decimal ??= ".";
      if (mark !== this.decimal) return undefined;
    }
    this.decimal ??= proven;
    return parseNumber(text, this.decimal as DecimalMark);
  }
}
