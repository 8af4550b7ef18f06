// Lines up Parquet's columns, whose pages end at different rows, and in lists even within one.
import { setImmediate } from "node:timers/promises";
import type { ColumnMetaData, DecodedArray, SchemaTree } from "hyparquet" with {
  "resolution-mode": "import",
};
import type { Reading, RecordBatch } from "../table/table";
import { checkListLength } from "./columnar-limits";
import { definedLevel, NO_LEVELS, type Page, type PageSource, pagesOf } from "./parquet-pages";

/** Of all columns together, since cells with nulls or nesting are built on the heap. */
const BATCH_VALUES = 1 << 21;
const BATCH_ROWS = 1 << 14;

const part = <Data extends DecodedArray>(data: Data, start: number, end?: number): Data =>
  (Array.isArray(data) ? data.slice(start, end) : data.subarray(start, end)) as Data;

function joined<Data extends DecodedArray>(a: Data, b: Data): Data {
  if (a.length === 0 || b.length === 0) return a.length === 0 ? b : a;
  if (Array.isArray(a)) return a.concat(b) as Data;
  if (Buffer.isBuffer(a)) return Buffer.concat([a, b as Buffer]) as DecodedArray as Data;
  const both = new (a.constructor as Uint8ArrayConstructor)(a.length + b.length);
  both.set(a as Uint8Array);
  both.set(b as Uint8Array, a.length);
  return both as Data;
}

function countOf(level: number, levels: Uint8Array): number {
  let count = 0;
  for (let index = 0; index < levels.length; index++) if (levels[index] === level) count++;
  return count;
}

/** One stored column, and the current position in its page. */
class Leaf {
  private page: Page = { values: [], definitionLevels: NO_LEVELS, repetitionLevels: NO_LEVELS };
  private level = 0;
  private value = 0;
  /** The levels before this one belong to whole rows. */
  private whole = 0;
  private readonly defined: number;

  constructor(
    readonly path: SchemaTree[],
    private readonly pages: AsyncIterator<Page>,
  ) {
    this.defined = definedLevel(path);
  }

  get isEmpty(): boolean {
    return this.level === this.whole;
  }

  /** Reads on until it has a whole row, or the column ends. */
  async refill(reading: Reading): Promise<void> {
    for (let isLast = false; this.isEmpty && !isLast; ) {
      const { values, definitionLevels, repetitionLevels } = this.page;
      checkListLength(repetitionLevels.length - this.level, reading);
      const { value: next, done } = await this.pages.next();
      isLast = done === true;
      this.page = {
        values: joined(part(values, this.value), next?.values ?? []),
        definitionLevels: joined(part(definitionLevels, this.level), next?.definitionLevels ?? NO_LEVELS),
        repetitionLevels: joined(part(repetitionLevels, this.level), next?.repetitionLevels ?? NO_LEVELS),
      };
      [this.level, this.value] = [0, 0];
      // A row starts at each repetition level 0, and the last one may go on in the next page.
      const starts = this.page.repetitionLevels;
      if (starts[0] > 0) throw new Error("a page is damaged");
      const levels = this.page.definitionLevels.length || this.page.values.length;
      this.whole = isLast || starts.length === 0 ? levels : starts.lastIndexOf(0);
    }
  }

  /** The number of whole rows in about this many values. */
  rowsWithin(values: number, reading: Reading): number {
    if (this.page.repetitionLevels.length === 0) return Math.min(values, this.whole - this.level);
    let [rows, level] = [0, this.level];
    for (; level < Math.min(this.whole, this.level + values); rows++) {
      const start = level;
      level = this.rowAfter(start);
      checkListLength(level - start, reading);
    }
    return rows;
  }

  take(rows: number): Page {
    const { level, value, page } = this;
    if (page.repetitionLevels.length === 0) this.level += rows;
    else for (let row = 0; row < rows; row++) this.level = this.rowAfter(this.level);
    const cut = (levels: Uint8Array) => (levels.length > 0 ? levels.subarray(level, this.level) : levels);
    const definitionLevels = cut(page.definitionLevels);
    const hasNulls = page.values.length < page.definitionLevels.length;
    this.value += hasNulls ? countOf(this.defined, definitionLevels) : this.level - level;
    return {
      values: part(page.values, value, this.value),
      definitionLevels,
      repetitionLevels: cut(page.repetitionLevels),
    };
  }

  private rowAfter(level: number): number {
    const next = this.page.repetitionLevels.indexOf(0, level + 1);
    return next < 0 ? this.whole : next;
  }
}

function cellsOf(leaves: Leaf[], rows: number, { decoders }: PageSource): ArrayLike<unknown> {
  const pages = leaves.map((leaf) => leaf.take(rows));
  const [{ path }, { values, definitionLevels, repetitionLevels }] = [leaves[0], pages[0]];
  const isFull = leaves.length === 1 && values.length >= definitionLevels.length;
  if (isFull && path.length === 1 && repetitionLevels.length === 0) return values;
  // The usual embedding, a list without nulls, is a view of its page.
  if (isFull && path.length === 3 && path[0].element.converted_type === "LIST") {
    let end = 0;
    return Array.from({ length: rows }, (_, row) => {
      const start = end;
      end = row < rows - 1 ? repetitionLevels.indexOf(0, start + 1) : values.length;
      return part(values, start, end);
    });
  }
  const byPath = new Map(
    pages.map((page, index) => [
      leaves[index].path.at(-1)?.path.join(".") ?? "",
      { ...page, data: [page.values], skipped: 0 },
    ]),
  );
  return decoders.assembleColumn(path[0], byPath, decoders.parsers, 0, rows);
}

const pathsOf = (node: SchemaTree): SchemaTree[][] =>
  node.children.length === 0 ? [[node]] : node.children.flatMap(pathsOf).map((path) => [node, ...path]);

/** The rows of one row group, whose `chunks` are in the order of the schema's leaves. */
export async function* batchesOf(
  schema: SchemaTree,
  chunks: (ColumnMetaData | undefined)[],
  rowCount: number,
  source: PageSource,
  reading: Reading,
): AsyncGenerator<RecordBatch> {
  let index = 0;
  const columns = schema.children.map((node) =>
    pathsOf(node).map((path) => {
      const chunk = chunks[index++];
      if (chunk?.path_in_schema[0] !== node.element.name)
        throw new Error("its columns differ from its schema");
      return new Leaf(path, pagesOf(chunk, path, source));
    }),
  );
  const leaves = columns.flat();
  for (let left = rowCount; left > 0; ) {
    // A page may hold any number of rows in a few bytes.
    await setImmediate();
    reading.signal?.throwIfAborted();
    let rows = Math.min(left, BATCH_ROWS);
    for (const leaf of leaves) {
      if (leaf.isEmpty) await leaf.refill(reading);
      rows = Math.min(rows, leaf.rowsWithin(Math.ceil(BATCH_VALUES / leaves.length), reading));
    }
    left -= rows;
    if (rows === 0) throw new Error("a column has too few values");
    const cells = columns.map((column) => cellsOf(column, rows, source));
    yield { rows, cell: (row, field) => cells[field][row] };
  }
  for (const leaf of rowCount > 0 ? leaves : []) {
    await leaf.refill(reading);
    if (!leaf.isEmpty) throw new Error("a column has too many values");
  }
}
