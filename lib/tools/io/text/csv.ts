import { setImmediate } from "node:timers/promises";
import { message, quote } from "../../../internal";
import { listInSteps } from "../sparse/entries";
import { lookAhead } from "../table/look-ahead";
import { suggest } from "../table/options";
import {
  badFile,
  EmptyTableError,
  isFullSample,
  type Reading,
  type RecordBatch,
  type Records,
} from "../table/table";
import { checkCellCount, type Dialect, detectDialect, isMergedRows, split } from "./dialect";
import { withoutEscape } from "./formulas";
import { findHeading, type TextRow } from "./header";
import { checkRecordLength, countOf, lengthOf } from "./text";

async function* textRows(
  blocks: AsyncIterable<string>,
  dialect: Dialect,
  reading: Reading,
): AsyncGenerator<TextRow[]> {
  const skipped = new Set(reading.options.skipLines);
  const padding = new RegExp(`[^\\S\\n${dialect.delimiter.trim() ? "" : dialect.delimiter}]`);
  let line = 1;
  // A row whose quote is still open, and the lines that have come since.
  let [open, unread] = ["", ""];
  const badQuote = (fault: string): Error =>
    badFile(
      reading,
      message`line ${line} has a quote that ${fault}. Inside a quoted cell, write a quote as "". If the file has \\" instead, \
use ${suggest("quotes", "backslash")}; if it quotes no cells, ${suggest("quotes", "none")}.`,
    );

  function takeRows(): TextRow[] {
    checkCellCount(open + unread, dialect, reading);
    const { data, errors, meta, text } = split(open, unread, dialect);
    const hasQuotes = text.includes('"');
    const hasEscapes = text.includes("'");
    const isPadded = hasQuotes || padding.test(text);
    const [firstLine, lines] = [line, hasQuotes && text.includes('""\n') ? text.split("\n") : undefined];
    const rows: TextRow[] = [];
    for (const [index, raw] of data.entries()) {
      if (errors[0]?.row === index) break;
      if (hasQuotes && isMergedRows(raw, dialect, reading))
        throw badQuote("may be a word, and not the start of a cell");
      const trimmed = isPadded ? raw.map((cell) => cell.trim()) : raw;
      const cells = hasEscapes ? trimmed.map(withoutEscape) : trimmed;
      const isQuotedGap = lines?.[line - firstLine] === '""';
      if (!skipped.has(line) && cells.some(Boolean)) rows.push({ cells, line });
      else if (!skipped.has(line) && (cells.length > 1 || isQuotedGap))
        rows.push({ cells: [], line, isQuotedGap });
      line += hasQuotes ? raw.reduce((sum, cell) => sum + countOf("\n", cell), 1) : 1;
    }
    if (errors.length > 0) throw badQuote("ends in the middle of a cell");
    [open, unread] = [text.slice(meta.cursor), ""];
    checkRecordLength(open.length, reading);
    return rows;
  }

  for await (const block of blocks) {
    if (open || block.trim()) unread += block;
    else line += countOf("\n", block);
    // An open row is parsed afresh only when it has doubled, so that the time stays linear.
    const rows = unread.length > open.length ? takeRows() : [];
    if (rows.length > 0) yield rows;
  }
  if (unread) yield takeRows();
  if (open) throw badQuote("is never closed");
}

/** With this many cells in a row, the sampled rows would stall the garbage collector. */
const WIDE = 1 << 15;

const plainCells =
  (rows: readonly TextRow[]): RecordBatch["cell"] =>
  (row, field) =>
    rows[row].cells[field];

/** Holds each row as one string, and not one for each cell. */
function packedCells(rows: readonly TextRow[]): RecordBatch["cell"] {
  const texts = rows.map(({ cells }) => cells.join(""));
  const starts = rows.map(({ cells }) => {
    const offsets = new Uint32Array(cells.length + 1);
    for (let field = 0; field < cells.length; field++)
      offsets[field + 1] = offsets[field] + cells[field].length;
    return offsets;
  });
  return (row, field) => texts[row].slice(starts[row][field], starts[row][field + 1]);
}

const hasCells = ({ cells }: TextRow): boolean => cells.length > 0;

export async function readDelimited(blocks: AsyncIterable<string>, reading: Reading): Promise<Records> {
  const text = await lookAhead(
    blocks,
    (head) => lengthOf(head) > 1 << 16 && countOf("\n", head.join(""), 2) > 1,
  );
  const dialect = await detectDialect(text.head.join(""), reading);
  const { delimiter } = dialect;
  const { head, all } = await lookAhead(textRows(text.all, dialect, reading), (groups) => {
    const [rows, cols] = [groups.flat().length, groups.at(-1)?.at(-1)?.cells.length ?? 0];
    return (
      isFullSample(rows, cols) ||
      (cols >= WIDE && groups.flat().filter(({ cells }) => cells.length >= WIDE).length > 3)
    );
  });
  const sample = head.flat().filter(hasCells).slice(0, 1000);
  if (sample.length === 0) throw new EmptyTableError(reading, "the file is empty.");
  await setImmediate();
  const { names, width, length, possibleTitle, declaredRows } = findHeading(sample, delimiter, reading);
  const lastHeadingLine = sample[length - 1]?.line ?? 0;

  function checkWidth({ cells, line }: TextRow): void {
    if (cells.length === width || (cells.length > width && !cells.slice(width).some(Boolean))) return;
    throw badFile(
      reading,
      message`line ${line} has ${cells.length} cell${cells.length === 1 ? "" : "s"}, but the table has ${width}: \
${quote(cells.join(delimiter))}. Mend it, or leave it out with ${suggest("skipLines", line)}; \
if cells are not separated by ${quote(delimiter)}, use ${suggest("delimiter", delimiter === ";" ? "," : ";")} or the like.`,
    );
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    // Rows of bare separators might be rows whose every value is missing, so they are reported.
    const keepsEmptyRows = reading.options.missing?.includes("");
    let [count, emptyRows] = [0, 0];
    let firstEmptyLine = 0;
    for await (const group of all) {
      const below = group
        .filter(({ line }) => line > lastHeadingLine)
        .map((row) =>
          (row.isQuotedGap ? width === 1 : keepsEmptyRows && !hasCells(row))
            ? { ...row, cells: new Array(width).fill("") }
            : row,
        );
      const rows = below.filter(hasCells);
      emptyRows += below.length - rows.length;
      firstEmptyLine ||= below.find((row) => !hasCells(row))?.line ?? 0;
      rows.forEach(checkWidth);
      count += rows.length;
      const cell = (width < WIDE ? plainCells : packedCells)(rows);
      yield { rows: rows.length, cell, lines: rows.map(({ line }) => line) };
    }
    if (declaredRows !== undefined && count !== declaredRows)
      reading.notify(`it has ${count} rows, though its first line counts ${declaredRows}.`);
    if (emptyRows > 0) {
      const more = emptyRows > 1 ? ` and ${emptyRows - 1} more` : "";
      reading.notify(
        message`left out line ${firstEmptyLine}${more}, where every cell is empty. To read such a row as missing values, use ${suggest("missing", "")}.`,
      );
    }
  }

  const fields = await listInSteps(width, reading, (column) => ({ name: names?.[column] ?? "" }));
  return { fields, named: names !== undefined, delimiter, possibleTitle, batches: batches() };
}
