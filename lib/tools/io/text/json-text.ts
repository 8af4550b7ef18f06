// Cuts JSON text into rows and parses them, within the limits.
import { checkColumnCount, LIMITS, overLimit } from "../table/limits";
import type { Reading } from "../table/table";
import { countOf } from "./text";

export interface RowText {
  text: string;
  line: number;
}

/** The matches of `pattern` outside strings. A pattern for a whole string would overflow the stack on a long one. */
function* marksIn(text: string, pattern: string): Generator<RegExpExecArray> {
  const [marks, inString] = [new RegExp(`"|${pattern}`, "g"), /\\.|"|$/g];
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    if (mark[0] !== '"') yield mark;
    else {
      inString.lastIndex = marks.lastIndex;
      while (inString.exec(text)?.[0].length === 2);
      marks.lastIndex = inString.lastIndex;
    }
  }
}

function checkSize({ text, line }: RowText, reading: Reading): void {
  const mayBeWide = text.length > LIMITS.columns && countOf(",", text, LIMITS.columns) >= LIMITS.columns;
  if (!mayBeWide && countOf("[", text, LIMITS.nesting) + countOf("{", text, LIMITS.nesting) <= LIMITS.nesting)
    return;
  let [depth, values] = [0, 1];
  for (const [mark] of marksIn(text, mayBeWide ? "[[\\]{},]" : "[[\\]{}]")) {
    if (mark === ",") checkColumnCount(++values, reading);
    else depth += "[{".includes(mark) ? 1 : -1;
    if (depth > LIMITS.nesting)
      throw overLimit(reading, `line ${line} is nested more than ${LIMITS.nesting} deep.`);
  }
}

/** Python writes NaN and Infinity bare, and an id of 16 digits or more would be rounded: all become strings. */
function quoteBareWords(text: string): string {
  if (!/NaN|Infinity|[^\d.]\d{16}/.test(text)) return text;
  let [quoted, end] = ["", 0];
  for (const mark of marksIn(text, "(?<![\\w.+-])(?:NaN|-?Infinity|-?\\d{16}\\d*)(?![\\d.eE])")) {
    quoted += `${text.slice(end, mark.index)}"${mark[0]}"`;
    end = mark.index + mark[0].length;
  }
  return quoted + text.slice(end);
}

/** Undefined if the text is not JSON. */
export function parseRow(row: RowText, reading: Reading): unknown {
  checkSize(row, reading);
  try {
    return JSON.parse(quoteBareWords(row.text));
  } catch {
    return undefined;
  }
}

export async function* lineRows(blocks: AsyncIterable<string>, reading: Reading): AsyncGenerator<RowText[]> {
  const skipped = new Set(reading.options.skipLines);
  let line = 0;
  for await (const block of blocks) {
    if (!block.trim()) line += countOf("\n", block);
    else {
      const rows = block
        .slice(0, -1)
        .split("\n")
        .map((text) => ({ text, line: ++line }));
      yield rows.filter((row) => row.text.trim() && !skipped.has(row.line));
    }
  }
}
