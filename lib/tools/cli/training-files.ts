import { statSync } from "node:fs";
import {
  type Categories,
  invalidInput,
  levelName,
  type Message,
  requireMemory,
  usageError,
} from "../../internal";
import { labelsNamed } from "../io/folder";
import { isReopenable, levelsIn } from "../io/open";
import { joinTables, mayGainColumns } from "../io/sparse/join";
import {
  ColumnMeans,
  describeHandled,
  type LabelledRows,
  MissingHandler,
  type MissingStrategy,
  type OnMissing,
} from "../io/table/gaps";
import { columnOf, type Rows } from "../io/table/rows";
import type { OpenTable } from "../io/table/table";
import { count } from "../report/format";
import type { RowSample } from "../report/sample";
import { displayName, openChecked, type TableRequest } from "./inputs";

const KINDS = {
  dense: "a dense table",
  matrix: "a sparse matrix",
  libsvm: "a libsvm file",
  long: "a long table",
};

/** 1 for each column, but 0 for a category's levels after its first. */
function cellWeights({ columns, categories = {} }: OpenTable): Uint8Array {
  const later = new Set(
    Object.entries(categories).flatMap(([name, levels]) =>
      levels.slice(1).map((level) => levelName(name, level)),
    ),
  );
  return Uint8Array.from(columns, (name) => Number(!later.has(name)));
}

function countMissing(matrix: Rows, weights: Uint8Array): number {
  const { data } = matrix;
  let missing = 0;
  for (let at = 0; at < data.length; at++)
    if (Number.isNaN(data[at])) missing += weights[columnOf(matrix, at)];
  return missing;
}

/** Removes each item from the array as it yields it. */
function* drained<Item>(items: Item[]): Generator<Item> {
  while (items.length > 0) yield items.shift() as Item;
}

async function checkSameKind(table: OpenTable, path: string, first: OpenTable): Promise<OpenTable> {
  if (table.sparse === first.sparse) return table;
  await table.close();
  const [kind, firstKind] = [table, first].map(({ sparse }) => KINDS[sparse ?? "dense"]);
  throw invalidInput(
    `${displayName(path)}: it is ${kind}, but the first file is ${firstKind}. Convert one of them.`,
  );
}

/** Reads all the files, since any of them may add columns. */
async function openJoined(
  first: OpenTable,
  paths: readonly string[],
  request: TableRequest,
): Promise<OpenTable> {
  async function* others(): AsyncGenerator<OpenTable> {
    for (const path of paths.slice(1)) yield checkSameKind(await openChecked(path, request), path, first);
  }
  const name = `${displayName(paths[0])} and the other files`;
  const notify = (notice: Message): void => request.terminal.notify(notice, name);
  try {
    const joined = await joinTables(first, others(), { ...request, name, notify });
    return { ...joined, fractionRead: () => 1, close: async () => {} };
  } finally {
    await first.close();
  }
}

/** The options, with the levels of all the files. A lone pipe finds its own. */
async function withLevels(
  paths: readonly string[],
  request: TableRequest,
  hasPipe: boolean,
): Promise<TableRequest["options"]> {
  const { options, optionalLabels, expected, terminal, signal } = request;
  if (!options.categories || expected) return options;
  if (hasPipe) {
    if (paths.length === 1) return options;
    throw usageError(
      "categories' levels are found in a pass of their own, which a pipe among other files does not allow.",
    );
  }
  const reading = {
    name: paths[0],
    options,
    optionalLabels,
    signal,
    notify: (notice: Message) => terminal.notify(notice),
  };
  return { ...options, categories: await levelsIn(paths, reading, (path) => path) };
}

/** The files of one fit, read as one table with the expected features, or else the first file's, or all files' if they are joined. */
export class TrainingFiles {
  /** In the pass that filled the sample, before any were dropped or filled. A category counts once. */
  missingCells = 0;
  private isFirstUnread = true;
  private strategy: MissingStrategy | undefined;
  /** A pipe's rows, kept between computing their means and fitting. */
  private held: LabelledRows[] | undefined;

  private constructor(
    private readonly paths: readonly string[],
    private readonly request: TableRequest,
    readonly first: OpenTable,
    /** Whether `first` holds the rows of all the files, and gives them any number of times. */
    private readonly isJoined: boolean,
    private readonly hasPipe: boolean,
  ) {}

  static async open(paths: readonly string[], asked: TableRequest): Promise<TrainingFiles> {
    // Another file may have values for a column that the first leaves empty.
    const isOneFile = paths.length === 1 && !statSync(paths[0], { throwIfNoEntry: false })?.isDirectory();
    const hasPipe = paths.includes("-") || (await Promise.all(paths.map(isReopenable))).includes(false);
    const request: TableRequest = {
      ...asked,
      options: await withLevels(paths, asked, hasPipe),
      dropsEmpty: isOneFile ? "proven" : undefined,
    };
    const first = await openChecked(paths[0], request);
    if (paths.length === 1 || !mayGainColumns(first))
      return new TrainingFiles(paths, request, first, false, hasPipe);
    return new TrainingFiles([paths[0]], request, await openJoined(first, paths, request), true, hasPipe);
  }

  get featureNames(): readonly string[] | undefined {
    return this.request.expected?.names ?? (this.first.named ? this.first.columns : undefined);
  }

  /** False if a pipe is among them. */
  get canReopen(): boolean {
    return this.isJoined || !this.hasPipe;
  }

  /** Drops or fills missing cells in every later pass. The request's cell rule must allow them. */
  async handleMissing(onMissing: OnMissing): Promise<void> {
    this.strategy = onMissing === "drop" ? { action: "drop" } : await this.measureMeans();
  }

  /** Reads every row once, and offers each to `sample`. */
  async *pass(
    sample?: RowSample,
    status = "",
  ): AsyncGenerator<Rows & { columns?: readonly string[]; categories?: Categories }> {
    const missingHandler = this.strategy && new MissingHandler(this.strategy);
    const weights = sample && cellWeights(this.first);
    let [kept, missing] = [0, 0];
    for await (const chunk of this.held ? drained(this.held) : this.chunks(status)) {
      if (weights) missing += countMissing(chunk.matrix, weights);
      const rows = missingHandler?.apply(chunk) ?? chunk;
      sample?.add(rows);
      kept += rows.matrix.rows;
      if (rows.matrix.rows > 0)
        yield { ...rows.matrix, columns: this.featureNames, categories: this.first.categories };
    }
    if (sample) this.missingCells = missing;
    if (!missingHandler) return;
    this.request.terminal.notify(describeHandled(missingHandler));
    if (kept === 0)
      throw invalidInput("that leaves 0 rows. Use --model probabilistic, or --on-missing mean.");
  }

  private async measureMeans(): Promise<MissingStrategy> {
    const { columns } = this.first;
    const means = ColumnMeans.ofNoRows(columns.length);
    this.held = this.canReopen ? undefined : [];
    for await (const chunk of this.chunks("column means, ")) {
      means.addRows(chunk.matrix);
      if (!this.held) continue;
      requireMemory(chunk.matrix.data.byteLength, "--on-missing mean holds the rows of a pipe. Name a file.");
      this.held.push(chunk);
    }
    return means.strategy(columns);
  }

  /** With the first file's labels. */
  private async *chunks(status: string): AsyncGenerator<LabelledRows> {
    const { paths, request, first } = this;
    const expected = {
      owner: "the first file",
      count: first.columns.length,
      names: this.featureNames,
      categories: first.categories,
      isSameTable: !request.expected,
    };
    let rows = 0;
    for (const [index, path] of paths.entries()) {
      const table =
        this.isFirstUnread || this.isJoined
          ? first
          : await (index > 0 ? openChecked(path, { ...request, expected }) : openChecked(path, request));
      await checkSameKind(table, path, first);
      this.isFirstUnread = false;
      const labelsOf = labelsNamed(first.labelNames, table);
      for await (const chunk of table.chunks) {
        rows += chunk.matrix.rows;
        request.terminal.progress(
          (index + table.fractionRead()) / paths.length,
          `${status}${count(rows)} rows`,
        );
        yield { matrix: chunk.matrix, labels: labelsOf(chunk) };
      }
    }
  }
}
