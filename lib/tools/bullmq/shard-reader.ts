// One job's access to shards, as files or through the user's loader.

import {
  type Call,
  type ColumnMeaning,
  type DataSource,
  type Fitter,
  familyOf,
  invalidInput,
  type MatrixView,
  PcaError,
  SourcePass,
  type Steps,
  show,
} from "../../internal";
import { levelsIn } from "../io/open";
import { CELL_RULES } from "../io/table/cell-rule";
import { openForModel } from "../io/table/checked";
import { allowingMissing, MissingHandler } from "../io/table/gaps";
import type { Rows } from "../io/table/rows";
import { type Chunk, EmptyTableError, type OpenTable, type Reading } from "../io/table/table";
import type { Notice } from "./notices";
import type { Shard, WorkerSettings } from "./options";
import { type ClusterPlan, type Columns, noRows, ownerOf, shardName } from "./protocol";
import { fileUnder, partsUnder } from "./root";

export class ShardReader {
  readonly notices: Notice[] = [];
  readonly missingHandler: MissingHandler | undefined;
  #levels: Columns["categories"];
  /** Of the last file that was opened. */
  #described: Pick<Columns, "names" | "sparse" | "categories"> = {};

  constructor(
    private readonly call: Call,
    private readonly signal: AbortSignal,
    private readonly from: Pick<WorkerSettings, "root" | "loader">,
    readonly plan: ClusterPlan,
  ) {
    if (plan.gaps && plan.gaps.action !== "measure") this.missingHandler = new MissingHandler(plan.gaps);
  }

  /** Whatever goes wrong in `use` is told under the shard's name. */
  *read<Result>(shard: Shard, use: (input: DataSource) => Steps<Result>): Steps<Result> {
    const { root } = this.from;
    const open = (): unknown => (root ? this.#matrices(root, shard) : this.#load(shard));
    try {
      const { kind, options, columns, usualAbsent } = this.plan;
      const { asksForAbsent } = familyOf(kind).configure(options);
      return yield* use({
        reopens: false,
        open,
        asksForAbsent,
        meaning: { names: columns?.names, categories: columns?.categories, absent: usualAbsent },
      });
    } catch (error) {
      const name = `${shardName(shard)}: `;
      if (!(error instanceof PcaError)) {
        const message = `${name}cannot load it: ${(error as Error)?.message ?? show(error)}`;
        throw invalidInput(message, { cause: error });
      }
      throw error.file === shardName(shard) ? error : new PcaError(error.code, [name, ...error.parts], error);
    }
  }

  checkWidth(cols: number): void {
    const { columns } = this.plan;
    if (!columns || cols === columns.count) return;
    throw invalidInput(`it has ${cols} columns, but ${ownerOf(columns)} has ${columns.count}.`);
  }

  /** Makes `fitter` one for a shard, whose width is checked against the fit's. `read` matches the names. */
  forShard<Whole extends Fitter>(fitter: Whole): Whole {
    return {
      ...fitter,
      plan: ({ cols, isSparse }) => {
        this.checkWidth(cols);
        return fitter.plan({ cols, isSparse, reopens: false, partial: false });
      },
    };
  }

  /** Reads a shard from its start, for as long as `wantsMore` says so. */
  peek(
    shard: Shard,
    wantsMore: (matrix: MatrixView, meaning: ColumnMeaning, given: unknown) => boolean,
  ): Steps<void> {
    const { call } = this;
    return this.read(shard, function* (input) {
      const pass = new SourcePass(input, call);
      try {
        for (let item = yield* pass.nextItem(); item; item = yield* pass.nextItem()) {
          if (item.matrix.rows > 0 && !wantsMore(item.matrix, pass.meaning, item.given)) return;
          yield* call.yieldToEventLoop();
        }
      } finally {
        pass.close();
      }
    });
  }

  /** Hands each chunk of a file to `take`. A loader's shard is no file, and gives nothing. */
  scan(shard: Shard, take: (chunk: Chunk) => void): Steps<OpenTable | undefined> {
    const { root } = this.from;
    const readAll = async (): Promise<OpenTable | undefined> => {
      if (!root) return this.#checkLoaderServes();
      const table = await this.#openFile(root, shard);
      for await (const chunk of table?.chunks ?? []) take(chunk);
      return table;
    };
    return this.read(shard, () => this.call.waitFor(readAll()));
  }

  /** With each folder replaced by its parts. */
  *list(shards: Shard[]): Steps<Shard[]> {
    const { root } = this.from;
    if (!root) return shards;
    const listed: Shard[][] = [];
    for (const shard of shards) {
      const parts = yield* this.read(shard, () =>
        this.call.waitFor(partsUnder(root, shard, this.#readingOf(shard))),
      );
      listed.push(parts ?? [shard]);
    }
    return listed.flat();
  }

  /** The columns of the first shard that has rows. */
  *describe(shards: Shard[]): Steps<Columns> {
    let columns: Columns | undefined;
    yield* this.#findLevels(shards);
    for (const shard of shards) {
      yield* this.peek(shard, ({ cols }, { names, absent, categories }) => {
        if (cols === 0) throw invalidInput("it has 0 columns, but needs at least 1.");
        columns = { count: cols, names, absent, categories, ...this.#described, from: shard };
        return false;
      });
      if (columns) return columns;
    }
    throw noRows();
  }

  /** Every shard must have the same columns, so one worker reads them all for their levels. */
  *#findLevels(shards: Shard[]): Steps<void> {
    const [{ root }, { readOptions, columns }] = [this.from, this.plan];
    if (!root || !readOptions.categories || columns) return;
    const names = new Map<string, string>();
    for (const shard of shards)
      names.set(yield* this.read(shard, () => this.call.waitFor(fileUnder(root, shard))), shardName(shard));
    const reading = { ...this.#readingOf(shards[0]), signal: this.signal };
    this.#levels = yield* this.call.waitFor(
      levelsIn([...names.keys()], reading, (path) => names.get(path) ?? path),
    );
  }

  #checkLoaderServes(): undefined {
    if (this.plan.gaps)
      throw invalidInput("--on-missing needs workers that read files, but this one has a loader.");
  }

  async #load(shard: Shard): Promise<unknown> {
    this.#checkLoaderServes();
    const source = await this.from.loader?.(shard, { signal: this.signal });
    return typeof source === "function" ? source() : source;
  }

  #readingOf(shard: Shard): Reading {
    const { columns, readOptions, usualAbsent } = this.plan;
    const name = shardName(shard);
    return {
      name,
      options: { ...readOptions, categories: columns?.categories ?? this.#levels ?? readOptions.categories },
      usualAbsent,
      notify: (remark) => void this.notices.push({ shard: name, remark }),
      expected:
        columns && columns.from !== shard
          ? { ...columns, owner: ownerOf(columns), isSameTable: columns.from !== undefined }
          : undefined,
    };
  }

  /** Nothing, if it is a folder's part with no rows. */
  async #openFile(root: string, shard: Shard): Promise<OpenTable | undefined> {
    const { kind, gaps, hasParts } = this.plan;
    const cells = CELL_RULES[kind];
    const request = { ...this.#readingOf(shard), cells: gaps ? allowingMissing(cells) : cells };
    try {
      const table = await openForModel(await fileUnder(root, shard), request, this.signal);
      this.#described = {
        names: table.named ? table.columns : undefined,
        sparse: table.sparse,
        categories: table.categories,
      };
      return table;
    } catch (error) {
      if (hasParts && error instanceof EmptyTableError) return undefined;
      throw error;
    }
  }

  async *#matrices(root: string, shard: Shard): AsyncGenerator<Rows> {
    for await (const chunk of (await this.#openFile(root, shard))?.chunks ?? []) {
      const { matrix } = this.missingHandler?.apply(chunk) ?? chunk;
      if (matrix.rows > 0) yield matrix;
    }
  }
}
