// An update, from a source to a new model.
import { invalidInput } from "../errors";
import type { CommonOptions } from "../input/common-options";
import type { Matrix } from "../input/matrix";
import { type MatrixView, sparsityOf } from "../input/matrix-view";
import type { DataSource } from "../input/source";
import type { ColumnMeaning } from "../input/view";
import { readTensor, type Snapshot } from "../native/addon";
import type { Effort, Sparsity } from "../native/cuda-cost";
import type { FitSpec } from "../native/tasks";
import type { Call, Steps } from "./call";
import { feederFor } from "./entry-feeder";
import type { Job } from "./job";
import type { Layout } from "./layout";
import { ModelState } from "./model-state";
import { SourcePass } from "./source-pass";
import { countStream, startJob, threadsFor } from "./start-job";

/** What is known of an update once its first rows have come. */
export interface FitRequest {
  cols: number;
  /** Unknown for a stream. */
  rows?: number;
  /** Of the source's first item. */
  firstRows?: number;
  sparse?: Sparsity;
  /** Whether the source can be read again. */
  reopens: boolean;
  /** Whether this is a partialFit or a merge. */
  partial: boolean;
}

export interface FitPlan extends Effort {
  spec: FitSpec;
  /** Whether each of the source's items is one slice. */
  slicePerItem?: boolean;
  /** See FeedPlan. */
  shortestTail?: number;
  /** Set when progress counts iterations instead of rows. */
  maxIterations?: number;
}

/** Chooses the task for an update. */
export interface Fitter {
  readonly options: CommonOptions;
  /** Throws if the options do not suit the data. */
  plan(request: FitRequest): FitPlan;
  /** Throws if a fit from scratch cannot be made from so few rows. */
  checkRows(rows: number, cols: number): void;
}

function checkColumns({ rows, cols }: MatrixView, names?: readonly string[], prior?: ModelState): void {
  if (cols === 0) throw invalidInput(`The data is ${rows} × 0, but needs at least 1 column.`);
  if (prior && prior.cols !== cols) {
    throw invalidInput(`The batch is ${rows} × ${cols}, but the model was fitted on ${prior.cols} columns.`);
  }
  if (names && names.length !== cols) {
    throw invalidInput(`The data has ${cols} columns, but featureNames has ${names.length} names.`);
  }
}

function sourceChanged(before: string, now: number): Error {
  return invalidInput(
    `The source gave ${before} on its first pass and ${now} on a later one. ` +
      "The function must open the same data afresh each time.",
  );
}

/** Advances a job. Gives true once it is finished, and false if it needs another pass. */
function* iterate(call: Call, job: Job, total: number | undefined): Steps<boolean> {
  for (;;) {
    const before = job.iterations;
    const next = yield* job.advance();
    const done = job.iterations;
    if (done > before && total !== undefined) call.report({ done, total, unit: "iterations" });
    if (next !== "iteration") return next === "finished";
  }
}

/** Work on a fit's result, while its job still has the rows on a card. */
type WithKeptRows = (job: Job, result: Snapshot) => Steps<void>;

function* finish(job: Job, withKeptRows?: WithKeptRows): Steps<Snapshot> {
  const result = withKeptRows && (yield* job.resultIfKept());
  if (!result) return yield* job.finish();
  try {
    yield* withKeptRows(job, result);
    return result;
  } catch (error) {
    result.release();
    throw error;
  }
}

/**
 * A partial fit goes on from `prior` and takes any number of rows. Of an empty stream it gives nothing.
 * `withKeptRows` runs only if the fit was on a card that had room for them.
 */
export function* runFit(
  call: Call,
  fitter: Fitter,
  input: DataSource,
  partial: boolean,
  prior?: ModelState,
  withKeptRows?: WithKeptRows,
): Steps<Pick<ModelState, "snapshot" | "device" | "meaning"> | undefined> {
  const { options } = fitter;
  let pass = new SourcePass(input, call);
  let job: Job | undefined;
  try {
    let matrix = yield* pass.next();
    if (!matrix) {
      if (partial && !input.matrix) return undefined;
      throw invalidInput(`The data has 0 rows, but needs at least ${partial ? 1 : 2}.`);
    }
    const { names } = pass.meaning;
    checkColumns(matrix, names, prior);
    const { cols } = matrix;
    const shape = { cols, rows: input.matrix?.rows, sparse: sparsityOf(matrix) };
    const plan = fitter.plan({ ...shape, firstRows: matrix.rows, reopens: input.reopens, partial });
    if (!partial && input.matrix) fitter.checkRows(matrix.rows, cols);
    const size = { ...shape, ...plan, likelyRows: input.items && input.items * matrix.rows };
    job = yield* startJob(call, options, { ...size, models: prior ? [prior.snapshot] : [], names });

    const keepsRows = job.device === "cuda" && withKeptRows !== undefined && !shape.sparse;
    if (keepsRows) job.keepRows();
    // Rows need one copy to reach a card. Made here, it lets an item go ahead, and rows be kept, at no cost.
    const needsInbox = keepsRows || (job.device === "cuda" && !input.matrix);
    const inPlace = !needsInbox && (call.blocking || !options.copy || input.release !== undefined);
    const total = input.matrix && { total: input.matrix.rows };
    const reportRows = (done: number): void => call.report({ done, ...total, unit: "rows" });
    for (let rowsOfFirstPass: number | undefined; ; ) {
      const onRows =
        rowsOfFirstPass === undefined && plan.maxIterations === undefined ? reportRows : undefined;
      const feeder = feederFor(
        job,
        call,
        { cols, inPlace, threads: threadsFor(options), shortestTail: plan.shortestTail, onRows },
        shape.sparse?.absent,
      );
      for (; matrix; matrix = yield* pass.next()) {
        job.noteMovement();
        if (plan.slicePerItem) yield* feeder.sendItem(matrix);
        else yield* input.matrix ? feeder.sendMatrix(matrix) : feeder.append(matrix);
      }
      rowsOfFirstPass ??= pass.rows;
      if (pass.rows !== rowsOfFirstPass) throw sourceChanged(`${rowsOfFirstPass} rows`, pass.rows);
      yield* feeder.finish();
      if (!partial) fitter.checkRows(pass.rows, cols);
      if (yield* iterate(call, job, plan.maxIterations)) break;
      pass = new SourcePass(input, call, pass.meaning);
      matrix = yield* pass.next();
      if (matrix && matrix.cols !== cols) throw sourceChanged(`${cols} columns`, matrix.cols);
    }
    if (!input.matrix && job.device === "cpu") countStream(options, { ...plan, ...shape, rows: pass.rows });
    input.release?.();
    return {
      snapshot: yield* finish(job, keepsRows ? withKeptRows : undefined),
      device: job.device,
      meaning: pass.meaning,
    };
  } finally {
    pass.close();
    if (job) yield* job.close(true);
  }
}

/** The caller releases the model. */
export function* fitModel(
  call: Call,
  fitter: Fitter & Layout,
  input: DataSource,
  partial: boolean,
  prior?: ModelState,
): Steps<ModelState | undefined> {
  const result = yield* runFit(call, fitter, input, partial, prior);
  return result && new ModelState(result.snapshot, result.device, fitter, result.meaning);
}

/** Copies of the named tensors of a task's result, which is released at once. */
export function* fitTensors(
  call: Call,
  fitter: Fitter,
  input: DataSource,
  names: string[],
  partial = false,
): Steps<Matrix<Float64Array>[]> {
  const result = yield* runFit(call, fitter, input, partial);
  try {
    return result ? names.map((name) => readTensor(result.snapshot, name)) : [];
  } finally {
    result?.snapshot.release();
  }
}

/** The model of all the rows that `models` have seen. */
export function* mergeModels(
  call: Call,
  fitter: Fitter & Layout,
  models: ModelState[],
  meaning?: ColumnMeaning,
): Steps<ModelState> {
  const { cols } = models[0];
  const plan = fitter.plan({ cols, rows: 0, reopens: false, partial: true });
  const snapshots = models.map((model) => model.snapshot);
  const job = yield* startJob(call, fitter.options, { ...plan, cols, rows: 0, models: snapshots });
  try {
    yield* job.advance();
    return new ModelState(yield* job.finish(), job.device, fitter, meaning);
  } finally {
    yield* job.close(true);
  }
}
