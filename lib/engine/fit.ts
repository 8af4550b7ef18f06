// An update, from a source to a new model.
import { invalidInput } from "../errors";
import type { CommonOptions } from "../input/common-options";
import type { Matrix } from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import type { DataSource } from "../input/source";
import type { FitSpec } from "../native/tasks";
import type { Call, Steps } from "./call";
import { Job } from "./job";
import type { Model } from "./model";
import { SourcePass } from "./source-pass";

/** What is known of an update once its first rows have come. */
export interface FitRequest {
  cols: number;
  /** Unknown for a stream. */
  rows?: number;
  isSparse?: boolean;
  /** Whether the source can be read again. */
  reopens: boolean;
  /** Whether this is a partialFit or a merge. */
  partial: boolean;
}

/** Chooses the task for an update. */
export interface Fitter {
  readonly options: CommonOptions;
  /** Throws if the options do not suit the data. */
  plan(request: FitRequest): FitSpec;
  /** Throws if a fit from scratch cannot be made from so few rows. */
  checkRows(rows: number, cols: number): void;
}

function checkColumns({ rows, cols }: MatrixView, names?: readonly string[], prior?: Model): void {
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
function* iterate(call: Call, job: Job, progress: { done: number }): Steps<boolean> {
  const total = job.started.mostIterations;
  for (;;) {
    const { next, iterations: done } = yield* job.advance();
    if (done > progress.done && total > 0) call.report({ done, total, unit: "iterations" });
    progress.done = done;
    if (next !== "iteration") return next === "finished";
  }
}

/** A partial fit goes on from `prior` and takes any number of rows. Of an empty stream it gives nothing. */
export function* fitModel(
  call: Call,
  fitter: Fitter,
  input: DataSource,
  partial: boolean,
  prior?: Model,
): Steps<Model | undefined> {
  let pass = new SourcePass(input, call);
  try {
    let matrix = yield* pass.next();
    if (!matrix) {
      if (partial && !input.matrix) return undefined;
      throw invalidInput(`The data has 0 rows, but needs at least ${partial ? 1 : 2}.`);
    }
    const [{ options }, { names }, { cols, sparse }, rows] = [
      fitter,
      pass.meaning,
      matrix,
      input.matrix?.rows,
    ];
    checkColumns(matrix, names, prior);
    const spec = fitter.plan({ cols, rows, isSparse: sparse !== undefined, reopens: input.reopens, partial });
    if (!partial && rows) fitter.checkRows(rows, cols);
    const inPlace = call.blocking || !options.copy || input.release !== undefined;
    const first = { rows: matrix.rows, sparse };
    const isNarrow = matrix.hasFloat32Rows(0, 1) || matrix.fitsFloat32();
    const [models, { items }] = [prior && [prior], input];
    const request = { spec, models, cols, rows, first, items, isNarrow, meaning: pass.meaning, inPlace };

    return yield* Job.with(call, options, request, function* (job) {
      const [total, progress] = [rows && { total: rows }, { done: 0 }];
      if (job.started.mostIterations === 0)
        job.onRows = (done) => call.report({ done, ...total, unit: "rows" });
      for (let rowsOfFirstPass: number | undefined; ; ) {
        for (; matrix; matrix = yield* pass.next()) yield* job.write(matrix);
        const isFirstPass = rowsOfFirstPass === undefined;
        rowsOfFirstPass ??= pass.rows;
        if (pass.rows !== rowsOfFirstPass) throw sourceChanged(`${rowsOfFirstPass} rows`, pass.rows);
        yield* job.endPass();
        job.onRows = undefined;
        if (!partial) fitter.checkRows(pass.rows, cols);
        // The start of a large fit takes as long as several iterations.
        if (job.started.mostIterations > 0 && isFirstPass)
          call.report({ done: 0, total: job.started.mostIterations, unit: "iterations" });
        if (yield* iterate(call, job, progress)) break;
        pass = new SourcePass(input, call, pass.meaning);
        matrix = yield* pass.next();
        if (matrix && matrix.cols !== cols) throw sourceChanged(`${cols} columns`, matrix.cols);
      }
      input.release?.();
      return Object.assign(yield* job.finish(), { meaning: pass.meaning });
    });
  } finally {
    pass.close();
  }
}

/** Copies of the named tensors of a task's result. */
export function* fitTensors(
  call: Call,
  fitter: Fitter,
  input: DataSource,
  names: string[],
  partial = false,
): Steps<Matrix<Float64Array>[]> {
  using result = yield* fitModel(call, fitter, input, partial);
  return result ? names.map((name) => result.attribute(name)) : [];
}

/** The model of all the rows that `models` have seen. */
export function mergeModels(
  call: Call,
  fitter: Fitter,
  models: Model[],
  meaning = models[0].meaning,
): Steps<Model> {
  const { cols } = models[0];
  const spec = fitter.plan({ cols, rows: 0, reopens: false, partial: true });
  return Job.with(call, fitter.options, { spec, models, cols, rows: 0, meaning }, function* (job) {
    yield* job.advance();
    return yield* job.finish();
  });
}
