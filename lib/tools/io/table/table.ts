import {
  type Absent,
  type Categories,
  invalidInput,
  type Message,
  message,
  PcaError,
  type PcaErrorDetails,
  quote,
} from "../../../internal";
import type { ReadOptions } from "./options";
import type { Rows } from "./rows";

/** How many cells a reader yields at a time: 2 MB of doubles. */
const CHUNK_CELLS = 1 << 18;

export function rowsPerChunk(cols: number): number {
  return Math.max(1, Math.floor(CHUNK_CELLS / cols));
}

/** Whether these first rows are enough to classify the columns. */
export function isFullSample(rows: number, cols: number): boolean {
  return rows >= 1000 || (rows >= 20 && rows * cols >= 4 * CHUNK_CELLS);
}

/** What every reader needs to know during one pass over one file. */
export interface Reading {
  /** The file, as messages name it. */
  name: string;
  options: ReadOptions;
  notify(notice: Message): void;
  /** Whether the label columns are returned to the user. If so, no notice reports them as left out. */
  keepsLabels?: boolean;
  /** The features that the file must have: by name where both sides have names, or else by position. */
  expected?: {
    owner: string;
    count: number;
    names?: readonly string[];
    categories?: Categories;
    /** Whether they come from an earlier file of the same table. */
    isSameTable?: boolean;
    /** The earlier file's other columns, which are not reported again. */
    labelNames?: readonly string[];
  };
  /** Requested labels that the file may lack, as when partition folders supply them. Unlike `labels`, they may be found to be categories. */
  optionalLabels?: readonly string[];
  /** Keys that are columns even if no object has them. */
  optionalKeys?: readonly string[];
  /** When to leave out a column without values: if it is empty in the whole file, or already if it starts empty. */
  dropsEmpty?: "proven" | "presumed";
  /** The model's `absent`, used for a sparse file if the options give none. */
  usualAbsent?: Absent;
  /** The labels that will give features too, so that the file need have no numbers. `"any"` while they are looked for. */
  awaitsCategories?: readonly string[] | "any";
  /** Whether the rows are for a model that takes no missing cells. */
  refusesGaps?: boolean;
  /** Whether the file's rows will become the columns. */
  isTransposed?: boolean;
  signal?: AbortSignal;
}

/** Consecutive rows of a table. */
export interface Chunk {
  matrix: Rows;
  /** One array for each of the table's `labelNames`. */
  labels: string[][];
  /** How many of the table's rows come before these. */
  rowsBefore: number;
  /** The line on which each row starts, in a text file. */
  lines?: readonly number[];
}

/** Where a chunk's row stands in the file, for a message: "line 7" or "row 6". */
export function locate({ rowsBefore, lines }: Pick<Chunk, "rowsBefore" | "lines">, row: number): string {
  return lines ? `line ${lines[row]}` : `row ${rowsBefore + row + 1}`;
}

/** A cell of a sparse table, for a message. A long table's row spans several lines, so its id is given. */
export function locateSparse(
  { sparse, columns }: Pick<TableStream, "sparse" | "columns">,
  chunk: Omit<Chunk, "matrix">,
  row: number,
  column: number,
): string {
  const place = sparse === "long" ? `row ${quote(chunk.labels[0][row])}` : locate(chunk, row);
  return `${place}, column ${quote(columns[column])}`;
}

/** A matrix states its shape. A libsvm file has a line for each row, and a long table one for each entry. */
export type SparseForm = "matrix" | "libsvm" | "long";

export interface TableStream {
  columns: string[];
  labelNames: string[];
  /** False where the file names no columns, and default names are used. */
  named: boolean;
  /** The place in the file of each of `columns`, then of each label. */
  places: number[];
  /** What the option `columns` picks, in its order: features, and labels that await their levels. */
  picked?: string[];
  /** The labels that also have a column for each level. */
  categories?: Categories;
  sparse?: SparseForm;
  /** Of the whole matrix, where the file declares its shape. */
  leastBytes?: number;
  chunks: AsyncIterable<Chunk>;
}

export interface OpenTable extends TableStream {
  fractionRead(): number;
  /** Needed only if `chunks` is never iterated. */
  close(): Promise<void>;
}

/** A table that keeps no file open. */
export const alreadyHeld = (table: TableStream): OpenTable => ({
  ...table,
  fractionRead: () => 1,
  close: async () => {},
});

export interface Field {
  name: string;
  /** What a file with a schema declares. A list's type is that of its items. */
  type?: "number" | "float32" | "other";
  isIndex?: boolean;
  /** Set where every cell is known to be missing or a list of so many numbers. */
  listLength?: number;
  /** The members of a struct, whose cells are plain objects. */
  children?: Field[];
}

/** Rows as a format stores them: text, JSON values, or a columnar library's values. */
export interface RecordBatch {
  rows: number;
  cell(row: number, field: number): unknown;
  /** The line on which each row starts, in a text file. */
  lines?: readonly number[];
}

export interface Records {
  fields: Field[];
  named: boolean;
  /** Set for delimited text, where every cell is a string. */
  delimiter?: string;
  /** The header's line, if the row below it also looks like a header. */
  possibleTitle?: number;
  batches: AsyncIterable<RecordBatch>;
}

export interface Sampled extends Records {
  /** The first cells of a field: `sampleRows` of them, up to 1,000. */
  sample(field: number): readonly unknown[];
  sampleRows: number;
}

export function badFile({ name }: Reading, fault: Message, details?: PcaErrorDetails): PcaError {
  return invalidInput(message`${name}: ${fault}`, { ...details, file: name });
}

/** A table with no rows. In one file of a folder, that is allowed. */
export class EmptyTableError extends PcaError {
  constructor({ name }: Reading, fault = "the table has no rows of data.") {
    super("ERR_INVALID_INPUT", `${name}: ${fault}`, { file: name });
  }
}

export function defaultColumnName(index: number): string {
  return `column_${index + 1}`;
}
