import { message, quote } from "../../../internal";
import { suggest } from "../table/options";
import { badFile, type Reading, rowsPerChunk, type TableStream } from "../table/table";
import { unnamedTable } from "../table/unnamed";
import { forEachLine, parseIndex, realReader } from "../table/words";
import { allocateFor, checkSizes, GrowingEntries } from "./entries";
import { matrixTable } from "./sparse-table";

const BANNER = /^[\s"]*%+ *MatrixMarket(.*)/i;
const FIELDS = ["real", "double", "integer", "unsigned-integer", "pattern"];
/** What a cell is multiplied by on the other side of the diagonal. */
const MIRRORS = new Map([
  ["general", 0],
  ["symmetric", 1],
  ["hermitian", 1],
  ["skew-symmetric", -1],
]);

export const isMatrixMarket = (text: string): boolean => BANNER.test(text);

/** R writes 100000 as 1e+05. */
function parseWhole(word: string): number {
  const index = parseIndex(word);
  if (!Number.isNaN(index)) return index;
  return /^\d+(\.\d+)?e\+?\d+$/i.test(word) && Number.isInteger(Number(word)) ? Number(word) : Number.NaN;
}

interface Kind {
  isArray: boolean;
  isPattern: boolean;
  mirror: number;
}

type Fault = (line: number, fault: string) => Error;

/** Takes the lines that follow the sizes. */
interface Body {
  /** How many there must be. */
  lines: number;
  /** On each. The last is the value, if there is one. */
  words: number;
  add(words: string[], value: number, line: number): void;
  finish(): Promise<TableStream>;
}

function kindOf(text: string, reading: Reading): Kind {
  const banner = BANNER.exec(text);
  if (!banner)
    throw badFile(reading, 'a Matrix Market file starts with "%%MatrixMarket", but this does not.');
  const [object, layout, field, symmetry = "general"] = banner[1].trim().toLowerCase().split(/\s+/);
  if (field === "complex")
    throw badFile(reading, "its values are complex. Save their real parts or their magnitudes.");
  const [isArray, isPattern, mirror] = [layout === "array", field === "pattern", MIRRORS.get(symmetry)];
  const isKnown =
    object === "matrix" && (isArray ? !isPattern : layout === "coordinate") && FIELDS.includes(field);
  if (isKnown && mirror !== undefined) return { isArray, isPattern, mirror };
  throw badFile(
    reading,
    `its Matrix Market banner says ${quote(banner[1].trim())}. Expected "matrix"; coordinate or array; ` +
      "real, integer or pattern; and general, symmetric or skew-symmetric.",
  );
}

function coordinateBody([rows, cols, lines]: number[], kind: Kind, reading: Reading, at: Fault): Body {
  const { mirror } = kind;
  const entries = new GrowingEntries(reading);
  let side = 0;
  function indexOf(word: string, size: number, what: string, line: number): number {
    const index = parseWhole(word);
    if (index >= 1 && index <= size) return index - 1;
    throw at(line, `the ${what} is ${quote(word)}, but must be from 1 to ${size}.`);
  }
  return {
    lines,
    words: kind.isPattern ? 2 : 3,
    add(words, value, line) {
      const row = indexOf(words[0], rows, "row", line);
      const col = indexOf(words[1], cols, "column", line);
      entries.add(row, col, value);
      if (mirror < 0 && row === col && value !== 0)
        throw at(line, "a skew-symmetric matrix has nothing on its diagonal.");
      if (mirror === 0 || row === col) return;
      side ||= Math.sign(row - col);
      if (side !== Math.sign(row - col))
        throw at(
          line,
          'a symmetric file lists one triangle, but this has both. If it is whole, call it "general".',
        );
      entries.add(col, row, mirror * value || value);
    },
    finish: () => matrixTable(entries, rows, cols, reading),
  };
}

/** The values come column by column; of a symmetric matrix, only those of the lower triangle. */
function arrayBody([rows, cols]: number[], { mirror }: Kind, reading: Reading): Body {
  const topOf = (col: number): number => (mirror === 0 ? 0 : mirror > 0 ? col : col + 1);
  let cells: Float64Array | undefined;
  let [row, col] = [topOf(0), 0];
  async function* blocks(): AsyncGenerator<Float64Array> {
    const step = rowsPerChunk(cols) * cols;
    cells ??= new Float64Array(rows * cols);
    for (let start = 0; start < cells.length; start += step) yield cells.slice(start, start + step);
  }
  return {
    lines: mirror === 0 ? rows * cols : (rows * (rows + mirror)) / 2,
    words: 1,
    add(_, value) {
      cells ??= allocateFor(reading, Float64Array, rows * cols);
      cells[row * cols + col] = value;
      if (mirror !== 0) cells[col * cols + row] = mirror * value || value;
      if (++row === rows) row = topOf(++col);
    },
    finish: () => unnamedTable(blocks(), cols, "number", reading),
  };
}

/** `head` is the start of the text, and `bytes` its length, where that is known. */
export async function readMatrixMarket(
  { head, blocks, bytes }: { head: string; blocks: AsyncIterable<string>; bytes: number },
  reading: Reading,
): Promise<TableStream> {
  const kind = kindOf(head, reading);
  if (/^%metadata_json/m.test(head) && !reading.isTransposed) {
    reading.notify(
      message`Cell Ranger's rows are genes. For a row for each cell, name the file's folder, or use ${suggest("transpose", true)}.`,
    );
  }
  const at: Fault = (line, fault) => badFile(reading, `line ${line}: ${fault}`);
  const readReal = realReader(reading);
  let sizesLine = 0;

  function startBody(words: string[], line: number): Body {
    const sizes = words.map(parseWhole);
    const [rows, columns] = sizes;
    if (sizes.length !== (kind.isArray ? 2 : 3) || sizes.includes(Number.NaN) || rows * columns === 0) {
      const wanted = kind.isArray ? "rows and columns" : "rows, columns and entries";
      throw at(line, `expected the numbers of ${wanted}, but found ${quote(words.join(" "))}.`);
    }
    if (kind.mirror !== 0 && rows !== columns)
      throw at(line, `a symmetric matrix is square, but this is ${rows} × ${columns}.`);
    const body = (kind.isArray ? arrayBody : coordinateBody)(sizes, kind, reading, at);
    if (body.lines > bytes)
      throw at(line, `it promises ${body.lines} entries, but the file has only ${bytes} bytes.`);
    checkSizes({ rows, columns, entries: body.lines }, reading, `line ${line}`);
    sizesLine = line;
    return body;
  }

  let body: Body | undefined;
  let found = 0;
  const lastLine = await forEachLine(blocks, "%", reading, (words, line) => {
    if (!body) {
      body = startBody(words, line);
      return;
    }
    if (++found > body.lines)
      throw at(line, `there are more entries than the ${body.lines} of line ${sizesLine}.`);
    if (words.length !== body.words)
      throw at(
        line,
        `expected ${body.words} number${body.words > 1 ? "s" : ""}, but found ${quote(words.join(" "))}.`,
      );
    const value = kind.isPattern ? 1 : readReal(words[body.words - 1]);
    if (value === undefined)
      throw at(line, `found ${quote(words[body.words - 1])} where a number was expected.`);
    body.add(words, value, line);
  });
  if (body && found === body.lines) return body.finish();
  const lacking = body
    ? `after ${found} of the ${body.lines} entries of line ${sizesLine}`
    : "before its sizes";
  throw at(lastLine, `the file ends ${lacking}.`);
}
