// Applies a finished model to rows.
import { types } from "node:util";
import { invalidInput, show } from "../errors";
import type { CommonOptions } from "../input/common-options";
import { EntryList } from "../input/entry-list";
import type { FloatArray, Matrix } from "../input/matrix";
import { isFloatArray, type MatrixView, sparsityOf, viewMatrix, viewRow } from "../input/matrix-view";
import type { ColumnMeaning } from "../input/view";
import { addon } from "../native/addon";
import type { Entries } from "../native/arrays";
import { allocateFloats } from "../native/resources";
import type { CommonMethod } from "../native/tasks";
import type { Call, Steps } from "./call";
import { feederFor } from "./entry-feeder";
import type { FeedPlan } from "./feeder";
import type { ModelState } from "./model-state";
import { type ApplyPlan, Reader } from "./reader";
import { startJob, threadsFor } from "./start-job";

/** Chooses the task for each method that applies a model. */
export interface Applier<Method extends string> {
  readonly options: CommonOptions;
  planApply(method: Method | CommonMethod, k: number, d: number): ApplyPlan;
}

const ROWS_BETWEEN_YIELDS = 1 << 16;

function* isAllFloat32(call: Call, matrix: MatrixView): Steps<boolean> {
  for (let first = 0; ; ) {
    const count = Math.min(ROWS_BETWEEN_YIELDS, matrix.rows - first);
    if (!matrix.hasFloat32Rows(first, count)) return false;
    first += count;
    if (first === matrix.rows) return true;
    yield* call.yieldToEventLoop();
  }
}

/** One of each width, for these rows. */
export function* allocateResults(call: Call, matrix: MatrixView, widths: number[]): Steps<Matrix[]> {
  const { rows } = matrix;
  const isFloat32 = yield* isAllFloat32(call, matrix);
  return widths.map((cols) => {
    const data = allocateFloats(isFloat32, rows * cols, "Pass fewer rows at a time.");
    if (rows > 0) addon().prepareResult(data);
    return { data, rows, cols };
  });
}

function readerOf<Method extends string>(
  { options, planApply }: Applier<Method>,
  model: ModelState,
  method: Method | CommonMethod,
): Reader {
  let reader = model.readers.get(method);
  if (!reader) {
    reader = new Reader(model.snapshot, options, planApply(method, model.shapes.components.rows, model.cols));
    model.readers.set(method, reader);
  }
  return reader;
}

/** Scores have no named columns. */
const meaningOfInput = (model: ModelState, method: string): ColumnMeaning =>
  method === "inverseTransform" ? {} : model.meaning;

/** The input of a method that applies a model. */
export function viewInput(model: ModelState, method: string, X: unknown): MatrixView {
  return viewMatrix(X, { firstRow: 0, ...meaningOfInput(model, method) });
}

export function* applyModel<Method extends string>(
  call: Call,
  applier: Applier<Method>,
  model: ModelState,
  method: Method | CommonMethod,
  input: () => MatrixView,
  rowsBefore = 0,
): Steps<Matrix[]> {
  const { options } = applier;
  const { names } = meaningOfInput(model, method);
  const matrix = input();
  const { rows } = matrix;
  const reader = readerOf(applier, model, method);
  const { cols, outputCols } = reader;
  // An empty list of rows has no width of its own.
  if (matrix.cols !== cols && (rows > 0 || matrix.cols > 0)) {
    const has = method === "inverseTransform" ? `has ${cols} components` : `was fitted on ${cols} columns`;
    throw invalidInput(`The input is ${rows} × ${matrix.cols}, but the model ${has}.`);
  }
  const results = yield* allocateResults(call, matrix, outputCols);
  if (rows === 0) return results;

  const sparse = sparsityOf(matrix);
  const job = reader.isQuick(rows, sparse)
    ? undefined
    : yield* startJob(call, options, {
        ...reader.planFor(sparse),
        cols,
        rows,
        sparse,
        models: [model.snapshot],
        names,
      });
  try {
    const plan: FeedPlan = {
      cols,
      rowsBefore,
      inPlace: !job || call.blocking || !options.copy,
      threads: threadsFor(options),
      outputs: (first, count) =>
        results.map(({ data, cols }) =>
          count === rows ? data : data.subarray(first * cols, (first + count) * cols),
        ),
      onRows: (done) => call.report({ done, total: rows, unit: "rows" }),
    };
    const feeder = feederFor(job ?? reader.takerFor(call, names, sparse), call, plan, sparse?.absent);
    yield* feeder.sendMatrix(matrix);
    yield* feeder.finish();
    return results;
  } finally {
    if (job) yield* job.close(false);
  }
}

/** One row, on this thread. */
export function transformRow(
  applier: Applier<never>,
  model: ModelState,
  row: unknown,
  out?: FloatArray,
): FloatArray {
  const { names } = model.meaning;
  const reader = readerOf(applier, model, "transform");
  const [k] = reader.outputCols;
  const view =
    isFloatArray(row) && row.length === reader.cols ? undefined : checkedRow(row, reader.cols, model.meaning);
  if (out !== undefined && !(isFloatArray(out) && out.length === k)) {
    throw invalidInput(`out must be a Float64Array or Float32Array of length ${k}, but is ${show(out)}.`);
  }
  const isFloat32 = view ? view.hasFloat32Rows(0, 1) : types.isFloat32Array(row);
  const scores = out ?? (isFloat32 ? new Float32Array(k) : new Float64Array(k));
  reader.apply(view ? copyOfRow(view) : (row as FloatArray), 1, 0, [scores], names, view && sparsityOf(view));
  return scores;
}

function checkedRow(row: unknown, cols: number, meaning: ColumnMeaning): MatrixView {
  const view = viewRow(row, cols, { firstRow: 0, ...meaning });
  if (view?.rows === 1 && view.cols === cols) return view;
  const found = view?.rows === 1 ? `has ${view.cols} values` : `is ${show(row)}`;
  throw invalidInput(`The row ${found}, but the model takes a flat row of ${cols}.`);
}

function copyOfRow(view: MatrixView): FloatArray | Entries {
  const { cols, sparse } = view;
  if (sparse) return new EntryList(cols, sparse.absent).addAll(view).take();
  const cells = view.hasFloat32Rows(0, 1) ? new Float32Array(cols) : new Float64Array(cols);
  view.copyTo(cells, 0, 1);
  return cells;
}
