import { checkColumnCount, LIMITS, overLimit } from "../table/limits";
import type { Reading } from "../table/table";

const MAX_LINE_SIZE = `${LIMITS.lineBytes >> 20} MB`;

export function checkRecordLength(length: number, reading: Reading): void {
  if (length <= LIMITS.lineBytes) return;
  const advice = "Check that this is a table with one row on each line, and that every quote is closed.";
  throw overLimit(reading, `a row is longer than ${MAX_LINE_SIZE}. ${advice}`);
}

/** How often a character occurs. Counting stops past `most`. */
export function countOf(character: string, text: string, most = Infinity): number {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0 && count <= most; at = text.indexOf(character, at + 1))
    count++;
  return count;
}

export const lengthOf = (blocks: readonly string[]): number =>
  blocks.reduce((sum, { length }) => sum + length, 0);

/** A copy, since a long part of a block keeps the whole block alive. V8 copies a short one anyway. */
export const detached = (text: string): string => (text.length < 13 ? text : Buffer.from(text).toString());

export async function* decoded(bytes: AsyncIterable<Buffer>, { options }: Reading): AsyncGenerator<string> {
  const decoder = new TextDecoder(options.encoding, { fatal: true });
  for await (const block of bytes) yield decoder.decode(block, { stream: true });
  yield decoder.decode();
}

/** Decodes bytes into blocks of whole lines, each line ended by "\n". */
export async function* textBlocks(bytes: AsyncIterable<Buffer>, reading: Reading): AsyncGenerator<string> {
  const withLineFeeds = (text: string): string => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text);
  let unfinished = "";
  let blank = 0;
  // Counted in the unfinished line. NaN once a quote or a list means that they no longer show its width.
  let commas = 0;
  for await (const text of decoded(bytes, reading)) {
    blank = text.trim() ? 0 : blank + text.length;
    if (blank > LIMITS.lineBytes)
      throw overLimit(reading, `it has more than ${MAX_LINE_SIZE} of blank lines in a row.`);
    // A "\r" at the very end may be half of a "\r\n".
    const end = Math.max(text.lastIndexOf("\n"), text.slice(0, -1).lastIndexOf("\r")) + 1;
    if (end > 0) {
      const lines = withLineFeeds(unfinished + text.slice(0, end));
      // Readers skip a block of blank lines at once.
      const cut = lines.indexOf("\n", lines.trimEnd().length) + 1;
      yield* [lines.slice(0, cut), lines.slice(cut)].filter(Boolean);
      [unfinished, commas] = ["", 0];
    } else commas += /["\]]/.test(text) ? Number.NaN : countOf(",", text);
    checkColumnCount(commas || 0, reading);
    unfinished += text.slice(end);
    checkRecordLength(unfinished.length, reading);
  }
  if (unfinished) yield withLineFeeds(`${unfinished}\n`);
}
