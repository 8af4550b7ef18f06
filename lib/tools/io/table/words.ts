// Lines of numbers separated by spaces, as in Matrix Market and libsvm files.
import { cellClassifier, parseEitherWay } from "./cells";
import type { Reading } from "./table";

/** Calls `take` with each line that has words before its comment. Resolves to the number of lines. */
export async function forEachLine(
  blocks: AsyncIterable<string>,
  commentMark: string,
  { options, signal }: Reading,
  take: (words: string[], line: number) => void,
): Promise<number> {
  const skipped = new Set(options.skipLines);
  const mark = commentMark.charCodeAt(0);
  let line = 0;
  for await (const block of blocks) {
    signal?.throwIfAborted();
    let words: string[] = [];
    // Several times faster than splitting each line by a pattern.
    for (let index = 0, start = 0; index < block.length; index++) {
      const code = block.charCodeAt(index);
      if (code > 32 && code !== mark) continue;
      if (index > start) words.push(block.slice(start, index));
      if (code === mark) index = block.indexOf("\n", index);
      start = index + 1;
      if (code !== 10 && code !== mark) continue;
      if (!skipped.has(++line) && words.length > 0) take(words, line);
      words = [];
    }
  }
  return line;
}

/** NaN unless the word is all digits. */
export function parseIndex(word: string): number {
  let index = word ? 0 : Number.NaN;
  for (let at = 0; at < word.length; at++) {
    const digit = word.charCodeAt(at) - 48;
    index = digit >= 0 && digit <= 9 ? 10 * index + digit : Number.NaN;
  }
  return index;
}

/** Fortran writes D for E, and no letter before an exponent of three digits. */
const FORTRAN_EXPONENT = /(?<=[\d.])([dq]|(?=[-+]\d{3}$))/i;

/** Reads a number as C or Fortran writes it. It gives NaN for a missing value, and undefined for anything else. */
export function realReader({ options }: Reading): (word: string) => number | undefined {
  const kindOf = cellClassifier(options);
  const missingNumbers = options.missing?.map(parseEitherWay);
  return (word) => {
    let value = word ? Number(word) : Number.NaN;
    if (Number.isNaN(value)) {
      if (!word) return undefined;
      if (kindOf(word.replace(/^[-+](?=nan)/i, "")) === "missing") return Number.NaN;
      value = Number(word.replace(FORTRAN_EXPONENT, "e").replace(/inf(inity)?$/i, "Infinity"));
      if (Number.isNaN(value)) return undefined;
    }
    return missingNumbers?.includes(value) ? Number.NaN : value;
  };
}
