// How a delimited file separates and quotes its cells.
import { setImmediate } from "node:timers/promises";
import { type ParseResult, Parser } from "papaparse";
import { message } from "../../../internal";
import { cellClassifier } from "../table/cells";
import { checkColumnCount, LIMITS } from "../table/limits";
import { type Quotes, suggest } from "../table/options";
import type { Reading } from "../table/table";
import { VECTOR, VECTOR_IN_LINE } from "../table/vector-text";
import { namesTriplets } from "./header";

export interface Dialect {
  delimiter: string;
  quotes: Quotes;
}

/** In order of preference, where two read a file equally well. */
const DELIMITERS = ["\t", ";", "|", ",", " "];
const DOUBLE_COLONS = /^[^\s;|,:]+(::[^\s;|,:]*)+$/;
const SAMPLE_LENGTH = 1 << 16;

/** Patterns for a separator, and for a quoted cell. */
function patternsOf({ delimiter, quotes }: Dialect): { gap: string; quoted: string } {
  const escaped = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`.repeat(delimiter.length);
  const gap = delimiter === " " ? "[ \\t]" : escaped;
  return { gap, quoted: quotes === "none" ? "(?!)" : '"[^"]*(?:""[^"]*)*"?' };
}

/** Rewrites what the parser would misread: padding before a quote or between spaced cells, and a vector without quotes. */
function normalize(lines: string, dialect: Dialect): string {
  const { delimiter, quotes } = dialect;
  const { gap, quoted } = patternsOf(dialect);
  let text = lines;
  if (delimiter === " ") {
    const pattern = new RegExp(
      `(?<![^ \\t\\n])(${quoted})|^[ \\t]+|(?<![ \\t])[ \\t]+$|([ \\t]{2,}|\\t)`,
      "gm",
    );
    text = text.replace(pattern, (_, cell, spaces) => cell ?? (spaces ? " " : ""));
  } else if (text.includes(' "')) text = text.replace(new RegExp(`(?<=^|${gap}) *(${quoted})`, "gm"), "$1");
  const hasBareBracket = (text.includes("[") || text.includes("{")) && /[[{](?<!".)/.test(text);
  if (!", ".includes(delimiter) || quotes === "none" || !hasBareBracket) return text;
  const pattern = new RegExp(`(?<=^|${gap})(?:${quoted}| ?(${VECTOR_IN_LINE})(?= *(?:$|${gap})))`, "gm");
  return text.replace(pattern, (all, vector) => (vector ? `"${vector}"` : all));
}

/** Checks the number of cells in long lines before they are split. */
export function checkCellCount(text: string, dialect: Dialect, reading: Reading): void {
  if (text.length <= LIMITS.columns) return;
  const { gap, quoted } = patternsOf(dialect);
  const marks = new RegExp(
    `(?<=^|${gap}) ?${quoted}|\\n|${gap}${dialect.delimiter === " " ? "+" : ""}`,
    "gm",
  );
  for (let cells = 1; marks.test(text); ) {
    const last = text[marks.lastIndex - 1];
    if (last === "\n") cells = 1;
    else if (last !== '"') checkColumnCount(++cells, reading);
  }
}

/** Splits whole lines into rows. From `meta.cursor` on, `text` is a row whose quote is still open, to pass as `open` next. */
export function split(
  open: string,
  lines: string,
  dialect: Dialect,
): ParseResult<string[]> & { text: string } {
  const doubled =
    dialect.quotes === "backslash"
      ? lines.replace(/\\["\\]/g, (pair) => (pair[1] === '"' ? '""' : pair))
      : lines;
  const text = normalize(open + doubled, dialect);
  const fastMode = dialect.quotes === "none" || undefined;
  return {
    ...new Parser({ delimiter: dialect.delimiter, newline: "\n", fastMode }).parse(text, 0, true),
    text,
  };
}

/** The first lines, with a number for each vector, whose commas would mislead, and without the middle of a long line. */
function sampleOf(head: string): string {
  const lines = head
    .slice(0, head.indexOf("\n", 1 << 20) + 1 || undefined)
    .replace(/\n\n+/g, "\n")
    .replace(new RegExp(VECTOR, "g"), "0");
  let sample = "";
  for (const [index, line] of lines.slice(0, -1).split("\n", SAMPLE_LENGTH).entries()) {
    if (sample.length > SAMPLE_LENGTH && index > 1) break;
    const [start, end] = [line.slice(0, SAMPLE_LENGTH / 2), line.slice(-SAMPLE_LENGTH / 2)];
    const closing = (): string => ((start + end).split('"').length % 2 ? "" : '"');
    sample += `${line.length > SAMPLE_LENGTH ? start + closing() + end : line}\n`;
  }
  return sample;
}

/** The usual quotes, unless they fail and another kind gives rows of one length. */
function detectQuotes(sample: string, delimiter: string): Quotes {
  if (!sample.includes('"')) return "doubled";
  const isRegular = (quotes: Quotes): boolean => {
    const { data, errors, meta, text } = split("", sample, { delimiter, quotes });
    const widths = data.slice(1).flatMap((cells) => (cells.some(Boolean) ? cells.length : []));
    return errors.length === 0 && meta.cursor === text.length && new Set(widths).size <= 1;
  };
  // Word vectors and Postgres's text format quote nothing.
  // Two words that are just a quote mark would merge the rows between them into one cell.
  const mayBeBare = " \t".includes(delimiter) && isRegular("none");
  if (mayBeBare && /^"[ \t][-\d][^"]*$/m.test(sample)) return "none";
  if (isRegular("doubled")) return "doubled";
  if (sample.includes('\\"') && isRegular("backslash")) return "backslash";
  return mayBeBare ? "none" : "doubled";
}

/** Whether a row's first cell looks like several rows, merged because two words were just a quote mark. */
export function isMergedRows(
  [first]: readonly string[],
  { delimiter }: Dialect,
  { options }: Reading,
): boolean {
  return !options.quotes && first[0] === delimiter && /^[ \t]-?\d[^\n]*\n/.test(first);
}

/** The delimiter under which the most text parses as values. */
async function detectDelimiter(sample: string, reading: Reading): Promise<string> {
  const declared = /^"?sep=(.)"?\n/i.exec(sample);
  if (declared) return declared[1];
  // As in MovieLens. It must be the only choice, since IPv6 addresses and C++ names have it too.
  if (sample.split("\n", 20).every((line) => !line || DOUBLE_COLONS.test(line)) && sample.includes("::"))
    return "::";
  const kindOf = cellClassifier(reading.options);
  const scoreOf = (delimiter: string): number => {
    const quotes = reading.options.quotes ?? detectQuotes(sample, delimiter);
    const rows = split("", sample, { delimiter, quotes }).data.filter((cells) =>
      cells.some((cell) => cell.trim()),
    );
    // A long table's column names reveal the delimiter, even if its ids contain the other candidates.
    if (rows.slice(0, 100).some((cells) => namesTriplets(cells, reading))) return Infinity;
    // Only the later rows count, since a title need not use the delimiter.
    const tabular = rows.slice(rows.length >> 1).filter((cells) => cells.length > 1);
    const values = tabular.flatMap((cells) =>
      cells.filter((cell) => kindOf(cell.trim()) !== "word").join(""),
    );
    const score = values.join("").replace(/\W/g, "").length;
    // Spaces also occur inside labels, so they must score clearly higher.
    return delimiter === " " ? 0.6 * score : score + (tabular.length > 0 ? 0.5 : 0);
  };
  const scores: number[] = [];
  for (const delimiter of DELIMITERS) scores.push(await setImmediate(scoreOf(delimiter)));
  return DELIMITERS[scores.indexOf(Math.max(...scores))];
}

export async function detectDialect(head: string, reading: Reading): Promise<Dialect> {
  const sample = sampleOf(head);
  const { delimiter = await detectDelimiter(sample, reading), quotes = detectQuotes(sample, delimiter) } =
    reading.options;
  if (quotes !== "doubled" && !reading.options.quotes) {
    const taken =
      quotes === "none" ? "quote marks for ordinary characters" : '\\" for a quote mark inside a cell';
    reading.notify(message`took ${taken}. If that is wrong, use ${suggest("quotes", "doubled")}.`);
  }
  return { delimiter, quotes };
}
