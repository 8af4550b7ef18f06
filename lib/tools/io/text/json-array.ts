// The items of one JSON array, which may be a single line of any length.
import { setImmediate } from "node:timers/promises";
import { JSONParser, TokenType } from "@streamparser/json";
import { checkColumnCount, LIMITS, overLimit } from "../table/limits";
import { badFile, type Reading } from "../table/table";
import { checkRecordLength } from "./text";

export interface JsonItem {
  value: unknown;
  line: number;
}

export const startsArrayOfObjects = (head: Buffer, { options }: Reading): boolean =>
  /^\s*\[\s*\{\s*["}]/.test(new TextDecoder(options.encoding).decode(head));

/** A line's end; or, after its punctuation, Python's bare NaN or Infinity, or an id that a double would round. */
const BREAKS = /(?=\n)|(?=[:,[]\s*(?:NaN|-?Infinity|-?\d{16,}(?![\d.eE])))/;
const BARE_WORD = /^(\s*)(NaN|-?Infinity|-?\d{16,}(?![\d.eE]))/;

/** Each piece but the last ends before a comma, so that none cuts a number. */
async function* atCommas(texts: AsyncIterable<string>, reading: Reading): AsyncGenerator<string> {
  let rest = "";
  for await (const text of texts) {
    for (let start = 0; start < text.length; start += 1 << 16) {
      const slice = text.slice(start, start + (1 << 16));
      const cut = slice.lastIndexOf(",");
      if (cut >= 0) yield rest + slice.slice(0, cut);
      rest = cut >= 0 ? slice.slice(cut) : rest + slice;
      checkRecordLength(rest.length, reading);
    }
  }
  yield rest;
}

export async function* arrayItems(
  texts: AsyncIterable<string>,
  reading: Reading,
): AsyncGenerator<JsonItem[]> {
  const skipped = new Set(reading.options.skipLines);
  const parser = new JSONParser({ paths: ["$.*"], keepStack: false, stringBufferSize: 1 << 16 });
  let items: JsonItem[] = [];
  let [line, firstLine, depth, values, length, tokens] = [1, 1, 0, 0, 0, 0];
  parser.onToken = ({ token }) => {
    tokens++;
    if (depth === 1 && token !== TokenType.COMMA) [firstLine, values, length] = [line, 1, 0];
    if (token === TokenType.COMMA && depth > 1) values++;
    else if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if (depth > LIMITS.nesting)
      throw overLimit(reading, `line ${line} is nested more than ${LIMITS.nesting} deep.`);
  };
  parser.onValue = ({ value }) => {
    checkColumnCount(values, reading);
    if (!skipped.has(firstLine)) items.push({ value, line: firstLine });
  };
  let hasEnded = false;
  parser.onEnd = () => {
    hasEnded = true;
  };
  parser.onError = (cause) => {
    if (cause.name === "PcaError") throw cause;
    const fault = hasEnded ? "more follows the JSON array" : `the JSON array is damaged: ${cause.message}`;
    throw badFile(reading, `line ${line}: ${fault}.`, { cause });
  };

  // Whether a value may come next, which it cannot within a string. Only there does punctuation give no token.
  let isBetweenValues = false;
  for await (const text of atCommas(texts, reading)) {
    for (const piece of text.split(BREAKS)) {
      if (piece[0] === "\n") line++;
      else {
        const before = tokens;
        parser.write(piece.slice(0, 1));
        isBetweenValues = tokens > before;
      }
      const rest = piece.slice(piece[0] === "\n" ? 0 : 1);
      parser.write(isBetweenValues || piece[0] === "\n" ? rest.replace(BARE_WORD, '$1"$2"') : rest);
    }
    length += text.length;
    checkRecordLength(length, reading);
    checkColumnCount(values, reading);
    if (items.length > 0) yield items;
    items = [];
    await setImmediate();
    reading.signal?.throwIfAborted();
  }
  if (depth > 0) throw badFile(reading, "the JSON array is cut short.");
}
