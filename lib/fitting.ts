// An update, from a source to a new model.
import type { Call, Steps } from "./call";
import type { CommonOptions } from "./common-options";
import { startJob } from "./device";
import { Feeder } from "./feeder";
import type { Job } from "./job";
import { Model } from "./model";
import type { Settings } from "./native";
import { type Input, Pass } from "./source";
import { invalidInput, type Table } from "./table";

/** What is known of an update once its first rows have come. */
export interface FitRequest {
  cols: number;
  /** Unknown for a stream. */
  rows?: number;
  /** Whether the source can be read again. */
  reopens: boolean;
  /** Whether this is a partialFit or a merge. */
  partial: boolean;
}

export interface FitPlan {
  settings: Settings;
  flopsPerRow: number;
  /** Whether each of the source's items is one slice. */
  slicePerItem?: boolean;
  /** See FeedPlan. */
  shortestTail?: number;
  /** Set when progress counts iterations instead of rows. */
  maxIterations?: number;
}

/** What differs between estimators in an update. */
export interface Recipe {
  readonly options: CommonOptions;
  /** Throws if the options do not suit the data. */
  plan(request: FitRequest): FitPlan;
  /** Throws if a fit from scratch cannot be made from data of this shape. */
  checkRows(rows: number, cols: number): void;
}

function checkColumns(
  { rows, cols }: Table,
  names: readonly string[] | undefined,
  prior: Model | undefined,
): void {
  if (cols === 0) throw invalidInput(`The data is ${rows} × 0, but needs at least 1 column.`);
  if (prior && prior.cols !== cols) {
    throw invalidInput(`The batch is ${rows} × ${cols}, but the model was fitted on ${prior.cols} columns.`);
  }
  if (names && names.length !== cols) {
    throw invalidInput(`The data has ${cols} columns, but featureNames has ${names.length} names.`);
  }
}

class Update {
  #rows: number | undefined;

  constructor(
    private readonly call: Call,
    private readonly options: CommonOptions,
    private readonly input: Input,
    private readonly job: Job,
    private readonly plan: FitPlan,
    private readonly cols: number,
  ) {}

  /** `first` was taken from `pass` already. */
  *feed(pass: Pass, first: Table | undefined): Steps<void> {
    const { call, input, plan, cols } = this;
    const total = input.table && { total: input.table.rows };
    const reportsRows = this.#rows === undefined && plan.maxIterations === undefined;
    const inPlace = call.blocking || !this.options.copy || input.isPrivate === true;
    const feeder = new Feeder(this.job, call, {
      cols,
      inPlace,
      shortestTail: plan.shortestTail,
      onRows: reportsRows ? (done) => call.report({ done, ...total, unit: "rows" }) : undefined,
    });
    if (first && first.cols !== cols) throw this.#changed(`${cols} columns`, `${first.cols}`);
    for (let table = first; table; table = yield* pass.next()) {
      if (plan.slicePerItem) {
        yield* feeder.sendRows(table, 0, table.rows, false);
        // A source may refill its buffer once it is asked for the next item.
        if (inPlace) yield* this.job.drain();
      } else if (input.table) yield* feeder.sendMatrix(table);
      else yield* feeder.append(table);
    }
    this.#rows ??= pass.rows;
    if (pass.rows !== this.#rows) throw this.#changed(`${this.#rows} rows`, `${pass.rows}`);
    yield* feeder.endStream();
  }

  *iterate(): Steps<void> {
    const { call, plan } = this;
    for (let reported = 0; ; ) {
      const { next, iterations } = yield* this.job.advance();
      if (iterations > reported && plan.maxIterations !== undefined) {
        call.report({ done: iterations, total: plan.maxIterations, unit: "iterations" });
      }
      reported = iterations;
      if (next === "finished") return;
      if (next === "iteration") continue;
      const pass = new Pass(this.input, call, this.options.featureNames);
      try {
        yield* this.feed(pass, yield* pass.next());
      } finally {
        pass.close();
      }
    }
  }

  #changed(before: string, now: string): Error {
    return invalidInput(
      `The source gave ${before} on its first pass and ${now} on a later one. ` +
        "The function must open the same data afresh each time.",
    );
  }
}

/** Fits from scratch, or with `partial` goes on from `prior`. A partial fit of an empty stream gives nothing. */
export function* fitModel(...request: Parameters<typeof fitState>): Steps<Model | undefined> {
  const state = yield* fitState(...request);
  return state && new Model(state.snapshot, state.device);
}

/** The same, for a task whose result need not be a whole model. */
export function* fitState(
  call: Call,
  recipe: Recipe,
  input: Input,
  partial: boolean,
  prior?: Model,
): Steps<Pick<Model, "snapshot" | "device"> | undefined> {
  const { options } = recipe;
  const names = options.featureNames;
  const pass = new Pass(input, call, names);
  let job: Job | undefined;
  try {
    const first = yield* pass.next();
    if (!first) {
      if (partial && !input.table) return undefined;
      throw invalidInput(`The data has 0 rows, but needs at least ${partial ? 1 : 2}.`);
    }
    checkColumns(first, names, prior);
    const shape = { cols: first.cols, rows: input.table?.rows };
    const plan = recipe.plan({ ...shape, reopens: input.reopens, partial });
    if (!partial && input.table) recipe.checkRows(first.rows, first.cols);
    job = yield* startJob(call, options, { ...shape, ...plan, models: prior ? [prior.snapshot] : [], names });
    const update = new Update(call, options, input, job, plan, first.cols);
    yield* update.feed(pass, first);
    if (!partial) recipe.checkRows(pass.rows, first.cols);
    yield* update.iterate();
    return { snapshot: yield* job.finish(), device: job.device };
  } finally {
    pass.close();
    if (job) yield* job.close(true);
  }
}

/** The model of all the rows that `models` have seen. `settings` add to the recipe's own. */
export function* mergeModels(call: Call, recipe: Recipe, models: Model[], settings?: Settings): Steps<Model> {
  const { cols } = models[0];
  const plan = recipe.plan({ cols, rows: 0, reopens: false, partial: true });
  const job = yield* startJob(call, recipe.options, {
    cols,
    rows: 0,
    flopsPerRow: plan.flopsPerRow,
    settings: { ...plan.settings, ...settings },
    models: models.map((model) => model.snapshot),
  });
  try {
    yield* job.advance();
    return new Model(yield* job.finish(), job.device);
  } finally {
    yield* job.close(true);
  }
}
