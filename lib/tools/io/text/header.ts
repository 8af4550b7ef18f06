import { type Message, message, quote } from "../../../internal";
import { type CellKind, cellClassifier, parseEitherWay } from "../table/cells";
import { looksLikeLabelName } from "../table/column-kinds";
import { nameFinder } from "../table/names";
import { suggest } from "../table/options";
import { badFile, type Reading } from "../table/table";
import { isVectorText } from "../table/vector-text";
import { parseIndex } from "../table/words";

export interface TextRow {
  /** Trimmed. None in a row whose every cell is empty. */
  cells: string[];
  line: number;
  /** Whether the line is `""`, as pandas writes a missing value in a table of one column. */
  isQuotedGap?: boolean;
}

export interface Heading {
  /** One for each column, "" where the header has none. Undefined if there is no header. */
  names: string[] | undefined;
  width: number;
  /** How many rows come before the data. */
  length: number;
  /** The header's line, if the next row is words as well. */
  possibleTitle?: number;
  /** The number of rows that a word2vec count line declares. */
  declaredRows?: number;
}

/** How far down a title, or notes on the export, may push the header. */
const MAX_PREAMBLE = 100;
/** Header detection looks at no more than this many columns of values, and this many names. */
const MAX_CHECKED_COLUMNS = 256;
const MAX_CHECKED_NAMES = 4096;

const count = <Item>(items: readonly Item[], test: (item: Item) => unknown): number =>
  items.filter(test).length;

const countFilled = (names: readonly string[]): number => count(names.slice(0, MAX_CHECKED_NAMES), Boolean);

/** The usual number of cells, without the empty columns that trailing separators make. */
function tableWidth(rows: readonly TextRow[]): number {
  const frequency = new Map<number, number>();
  let usual = 0;
  for (const { cells } of rows) {
    frequency.set(cells.length, (frequency.get(cells.length) ?? 0) + 1);
    if ((frequency.get(cells.length) ?? 0) >= (frequency.get(usual) ?? 0)) usual = cells.length;
  }
  while (usual > 1 && rows.every(({ cells }) => !cells[usual - 1])) usual--;
  return usual;
}

/** Finds where the table starts among a text file's first rows, and whether its first row is a header. */
class HeadingFinder {
  private readonly width: number;
  private readonly kindOf: (text: string) => CellKind;
  /** Rows that are certainly data. The first rows are compared with them. */
  private readonly body: string[][];
  private readonly valueColumns: number[] = [];

  constructor(
    private readonly rows: readonly TextRow[],
    private readonly delimiter: string,
    private readonly reading: Reading,
  ) {
    const kindOf = cellClassifier(reading.options);
    this.kindOf = (text) => (/[\]})]/.test(text.slice(-12)) && isVectorText(text) ? "number" : kindOf(text));
    const withValues = rows.filter(({ cells }) => this.hasValues(cells));
    const usual = tableWidth(withValues.length > 0 ? withValues : rows);
    // A last column that only the header fills is still a column.
    const longest = withValues.at(-1)?.cells.length ?? 0;
    const named = rows.slice(0, MAX_PREAMBLE).find(({ cells }) => cells.length <= longest && cells[usual]);
    this.width = named && !this.hasValues(named.cells) ? named.cells.findLastIndex(Boolean) + 1 : usual;

    const complete = withValues.map(({ cells }) => cells).filter((cells) => cells.length >= this.width);
    this.body = complete.slice(complete.length > 1 ? 1 : 0).slice(-200);
    for (let column = 0; column < this.width && this.valueColumns.length < MAX_CHECKED_COLUMNS; column++) {
      const kinds = this.body.map((cells) => this.kindOf(cells[column]));
      const values = count(kinds, (kind) => kind === "number" || kind === "boolean");
      if (values > 0 && values >= count(kinds, (kind) => kind === "word")) this.valueColumns.push(column);
    }
  }

  find(): Heading {
    const { rows, width, reading } = this;
    const named = hasModelsNames(rows[0], reading)
      ? 0
      : rows.findIndex((row) => namesTriplets(row.cells, reading) && this.namesIn(row));
    const start = named >= 0 ? named : this.firstRowOfTable();
    const first = rows[start];
    const hasHeader =
      reading.options.header ?? (named >= 0 || this.looksLikeNames(first) || this.isNumberedHeader(first));
    const above = rows[start - 1];
    if (!hasHeader && above && !isComment(above) && count(above.cells, Boolean) > 1) {
      const filled = count(above.cells, Boolean);
      throw badFile(
        reading,
        message`line ${above.line} has ${filled} cells with text, but the rows below it have ${width} columns. If it is the \
header, give each column a name; if it is a title, use ${suggest("skipLines", above.line)}.`,
      );
    }
    if (!hasHeader && above?.cells.length === 1 && this.mayBeDecimalCommas()) {
      throw badFile(
        reading,
        message`line ${first.line}, column 1: ${quote(first.cells.join(","))} may be one number or two. For one column of \
decimal commas, use ${suggest("delimiter", ";")}; for two columns, ${suggest("delimiter", ",")}.`,
      );
    }
    if (start > 0 && !/^sep=/i.test(above.cells[0])) {
      const lines = start === 1 ? `line ${above.line}` : `lines ${rows[0].line} to ${above.line}`;
      reading.notify(
        `left out ${lines}, above the table: ${quote(rows[0].cells.filter(Boolean).join(" "))}.`,
      );
    }
    if (!hasHeader) return { names: undefined, width, length: start };
    const possibleTitle = rows[start + 1] && this.looksLikeNames(rows[start + 1]) ? first.line : undefined;
    return { names: this.namesIn(first), width, length: start + 1, possibleTitle };
  }

  /** One column of decimal commas under its name looks like two columns under a title. */
  private mayBeDecimalCommas(): boolean {
    const isGuessed = this.delimiter === "," && this.reading.options.delimiter === undefined;
    return isGuessed && this.body.every((cells) => /^-?\d+,\d+$/.test(cells.join(",")));
  }

  private firstRowOfTable(): number {
    const top = this.rows.slice(0, MAX_PREAMBLE);
    const full = top.findIndex((row, index) => {
      const names = this.namesIn(row);
      if (!names || this.valueColumns.some((column) => column > 0 && !names[column])) return false;
      if (countFilled(names) < Math.min(2, this.width - 1)) return false;
      return !this.isTitleAbove(row, top[index + 1]);
    });
    if (full >= 0 && (this.looksLikeNames(top[full]) || this.reading.options.header)) return full;

    const data = top.findIndex((row) => !isComment(row) && this.isData(row));
    if (data < 0) return Math.max(full, 0);
    return data > 0 && this.looksLikeNames(top[data - 1]) ? data - 1 : data;
  }

  /** Whether a row that fills every column is still a title, because a header or comment follows it. */
  private isTitleAbove(row: TextRow, next: TextRow | undefined): boolean {
    if (!next) return false;
    const hasWord = this.valueColumns.some((column) => this.kindOf(row.cells[column] ?? "") === "word");
    const isSetApart = hasWord && (next.line > row.line + 1 || !this.looksLikeNames(row));
    const isDoubtful = isSetApart || isComment(row) || row.cells.length < this.width || this.width === 1;
    return isDoubtful && (isComment(next) || this.looksLikeNames(next));
  }

  /** The row's cells, lined up with the columns, if it has one for each. */
  private namesIn({ cells }: TextRow): string[] | undefined {
    const { width } = this;
    // NumPy puts "# " before its header.
    const names = cells.slice(cells[0] === "#" && cells.length > width ? 1 : 0);
    names[0] = names[0].replace(/^# /, "");
    if (names.length === width) return names;
    if (names.length > width) return names.slice(width).some(Boolean) ? undefined : names.slice(0, width);
    // R's write.table gives its row names no header cell.
    const rowNames = this.body.map((row) => row[0]);
    // One name could be a title, unless it is the one that R gives a vector, or the rows are counted.
    const isOneColumn =
      names[0] === "x" ||
      (rowNames.length > 1 && rowNames.every((name, row) => name === String(Number(rowNames[0]) + row)));
    const hasRowNames =
      names.length === width - 1 &&
      (names.length > 1 || (isOneColumn && !this.mayBeDecimalCommas())) &&
      new Set(rowNames).size === rowNames.length &&
      rowNames.every((name) => /^\d+$/.test(name) || this.kindOf(name) === "word");
    return hasRowNames && !isComment({ cells, line: 0 }) ? ["", ...names] : undefined;
  }

  /** Whether most columns of values have a word here. "y" and "n" are names above a column that never has them. */
  private looksLikeNames(row: TextRow): boolean {
    const names = this.namesIn(row);
    if (!names) return false;
    if (this.valueColumns.length === 0) return true;
    // A header may leave a few columns unnamed, and a title leaves most.
    const isMostlyFilled = 2 * countFilled(names) > Math.min(names.length, MAX_CHECKED_NAMES);
    // pandas leaves every level of its index unnamed.
    const first = names.findIndex(Boolean);
    const isIndex =
      first > 0 &&
      !names.includes("", first) &&
      this.body.every((cells) => !/\d[.,]\d/.test(cells.slice(0, first).join(" ")));
    const kinds = this.valueColumns
      .filter((column) => names[column] || (column > 0 && !isMostlyFilled && !isIndex))
      .map((column) => {
        const isAlike = (cell: string): boolean =>
          this.kindOf(cell) === "boolean" && (cell.length === 1) === (names[column].length === 1);
        const isName = isAlike(names[column]) && !this.body.some((cells) => isAlike(cells[column]));
        return isName ? "word" : this.kindOf(names[column]);
      });
    return 2 * count(kinds, (kind) => kind === "word") > kinds.length;
  }

  private isValue(cell = ""): boolean {
    const kind = this.kindOf(cell);
    return kind === "number" || kind === "boolean";
  }

  private hasValues(cells: readonly string[]): boolean {
    for (let column = 0, words = 0; column < cells.length && words < MAX_CHECKED_NAMES; column++) {
      if (this.isValue(cells[column])) return true;
      if (this.kindOf(cells[column]) === "word") words++;
    }
    return false;
  }

  private isData({ cells }: TextRow): boolean {
    if (cells.length < this.width) return 2 * count(cells, (cell) => this.isValue(cell)) > cells.length;
    return this.valueColumns.some((column) => cells[column] && this.kindOf(cells[column]) !== "word");
  }

  /** Years, wavelengths and pandas' default names are numbers, and so look like data. */
  private isNumberedHeader({ cells, line }: TextRow): boolean {
    const { body, reading } = this;
    const numbered = this.valueColumns.filter(
      (column) =>
        this.kindOf(cells[column] ?? "") === "number" && parseEitherWay(cells[column]) !== undefined,
    );
    const numbers = numbered.map((column) => parseEitherWay(cells[column]) as number);
    const steps = numbers.slice(1).map((number, index) => number - numbers[index]);
    const isOrdered = steps.every((step) => step > 0) || steps.every((step) => step < 0);
    if (this.rows.length < 2 || numbers.length < 2 || !isOrdered) return false;

    const countsFromZero = numbered.every((column, index) => cells[column] === String(index));
    const isCornerNamed =
      numbered[0] > 0 && (cells[0] === "" ? body.every((row) => row[0]) : looksLikeLabelName(cells[0]));
    const isUnlikeBody = numbered.every((column, index) => {
      const below = body.map((row) => parseEitherWay(row[column])).filter((value) => value !== undefined);
      const [low, high] = [Math.min(...below), Math.max(...below)];
      const margin = 2 * (high - low);
      return below.length >= 2 && (numbers[index] > high + margin || numbers[index] < low - margin);
    });
    const isAboveFractions = numbered.every((column) => body.some((row) => /[.,]/.test(row[column])));
    const isAboveBits =
      numbers.length > 2 && body.every((row) => numbered.every((column) => !(Number(row[column]) > 1)));
    if (isCornerNamed) return true;
    if (countsFromZero && (isAboveFractions || isAboveBits)) {
      reading.notify(
        message`took line ${line} (0, 1, ...) for the header. If it is data, use ${suggest("header", false)}.`,
      );
      return true;
    }
    if (isUnlikeBody && (numbers.length > 2 || numbered[0] > 0)) {
      throw badFile(
        reading,
        message`line ${line} holds numbers unlike those below it, such as ${quote(cells[numbered[0]])} in column \
${numbered[0] + 1}. If they name the columns, use ${suggest("header", true)}; if they are data, \
${suggest("header", false)}.`,
      );
    }
    if (numbers.length > 2 || numbered[0] > 0) {
      reading.notify(
        message`took line ${line} for data. If it names the columns, use ${suggest("header", true)}.`,
      );
    }
    return false;
  }
}

function isComment({ cells }: TextRow): boolean {
  return /^#( |$)/.test(cells[0]);
}

/** A model's features may be called by numbers, as a long table's are. Two could be a row's values by chance. */
function hasModelsNames({ cells }: TextRow, { expected, options }: Reading): boolean {
  if (!expected?.names || expected.names.length < 3 || options.header === false) return false;
  const present = new Set(cells);
  return expected.names.every((name) => present.has(name));
}

/** Qualtrics puts each question's text under its name, and then its id. */
function checkNoQualtricsRows(rows: readonly TextRow[], reading: Reading): void {
  const last = rows
    .slice(0, 3)
    .findIndex(({ cells }) => cells.every((cell) => cell.startsWith('{"ImportId"')));
  if (last < 1) return;
  const lines = rows.slice(1, last + 1).map(({ line }) => line);
  const skip: Message = [{ option: "skipLines", value: lines, inBraces: true }];
  throw badFile(
    reading,
    message`line ${lines.join(" and line ")}: Qualtrics' extra header rows are not data. Leave them out with ${skip}.`,
  );
}

/** Whether a row has all the names that `triplets` gives. Numbers may be positions, and prove nothing. */
export function namesTriplets(cells: readonly string[], { options }: Reading): boolean {
  const names = (options.triplets ?? []).filter(
    (name) => name != null && Number.isNaN(Number(name)),
  ) as string[];
  if (names.length === 0 || cells.length < 2 || options.header === false) return false;
  return names.every(nameFinder(cells.map((name) => ({ name }))));
}

export function findHeading(rows: readonly TextRow[], delimiter: string, reading: Reading): Heading {
  checkNoQualtricsRows(rows, reading);
  // word2vec and fastText begin with the numbers of words and of dimensions.
  const [words, dimensions] = rows[0].cells.length === 2 ? rows[0].cells.map(parseIndex) : [];
  const width = rows[1]?.cells.length;
  const isCountLine = delimiter === " " && words > 0 && dimensions > 1 && width === dimensions + 1;
  if (!isCountLine || reading.options.header) return new HeadingFinder(rows, delimiter, reading).find();
  reading.notify(`left out line ${rows[0].line}, which counts ${words} rows of ${dimensions} values.`);
  return { names: undefined, width, length: 1, declaredRows: words };
}
