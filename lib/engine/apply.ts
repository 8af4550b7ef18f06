// Applies a finished model to rows.
import { types } from "node:util";
import { invalidInput, show } from "../errors";
import type { FloatArray, Matrix } from "../input/matrix";
import { isFloatArray, type MatrixView, viewMatrix, viewRow } from "../input/matrix-view";
import type { ColumnMeaning } from "../input/view";
import { addon, type Reader, toError, unwrap } from "../native/addon";
import { allocate, allocateFloats } from "../native/resources";
import type { ReadSettings } from "../native/tasks";
import type { Call, Steps } from "./call";
import { CODE_ARRAYS, type Codes, isCodes } from "./codes";
import { Job, jobSettings } from "./job";
import type { Model } from "./model";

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

/** A method, with what it takes beside its rows. */
export type Reading = string | ({ method: string } & ReadSettings);

const methodOf = (reading: Reading): string => (typeof reading === "string" ? reading : reading.method);
const specOf = ({ configuration }: Model, reading: Reading) => ({
  ...(typeof reading === "object" && reading),
  ...configuration.applySpec(methodOf(reading)),
});

function readerOf(model: Model, reading: Reading, isNarrow: boolean, sparse?: MatrixView["sparse"]): Reader {
  const readers = model.readers[sparse?.absent ?? (isNarrow ? "narrow" : "wide")];
  const key = typeof reading === "string" ? reading : JSON.stringify(reading);
  if (!readers[key]) {
    const { options } = model.configuration;
    const request = {
      spec: specOf(model, reading),
      cols: model.cols,
      rows: 1,
      first: { rows: 1, sparse },
      isNarrow,
      meaning: model.meaning,
    };
    readers[key] = unwrap(model.native.reader({ ...jobSettings(options, request, true), ...request.spec }));
  }
  return readers[key];
}

/** Scores have no named columns. */
const meaningOfInput = (model: Model, method: string): ColumnMeaning =>
  method === "inverseTransform" ? {} : model.meaning;

/** They pass through the engine as any result does, and get their own type at the API. */
const allocateCodes = (codes: Codes, length: number, advice: string): FloatArray =>
  allocate<unknown>(CODE_ARRAYS[codes], length, advice) as FloatArray;

/** The input of a method that applies a model. */
export function viewInput(model: Model, method: string, X: unknown): MatrixView {
  return viewMatrix(X, { firstRow: 0, ...meaningOfInput(model, method) });
}

export function* applyModel(
  call: Call,
  model: Model,
  reading: Reading,
  input: () => MatrixView,
  rowsBefore = 0,
): Steps<Matrix[]> {
  const [matrix, method] = [input(), methodOf(reading)];
  const { rows, sparse } = matrix;
  // Some results are columns' numbers, which float32 holds only so far.
  const isNarrow = model.cols <= 2 ** 24 && (yield* isAllFloat32(call, matrix));
  const { index, cols, outputCols, mostRows, mostEntries, sliceRows } = readerOf(
    model,
    reading,
    isNarrow,
    sparse,
  );
  // An empty list of rows has no width of its own.
  if (matrix.cols !== cols && (rows > 0 || matrix.cols > 0)) {
    const has = method === "inverseTransform" ? `has ${cols} components` : `was fitted on ${cols} columns`;
    throw invalidInput(`The input is ${rows} × ${matrix.cols}, but the model ${has}.`);
  }
  const results = outputCols.map((cols) => {
    const advice = "Pass fewer rows at a time.";
    const data = isCodes(method)
      ? allocateCodes(method, rows * cols, advice)
      : allocateFloats(isNarrow, rows * cols, advice);
    if (rows > 0) addon().prepareResult(data);
    return { data, rows, cols };
  });
  const outputs = (first: number, count: number): FloatArray[] =>
    results.map(({ data, cols }) =>
      count === rows ? data : data.subarray(first * cols, (first + count) * cols),
    );
  const onRows = (done: number): void => call.report({ done, total: rows, unit: "rows" });
  const meaning = meaningOfInput(model, method);

  if (rows <= mostRows && rows + (sparse?.entries ?? 0) <= mostEntries) {
    for (let first = 0; first < rows; ) {
      const run = matrix.run(first, Math.min(sliceRows, rows - first));
      const outcome = model.native.apply(index, rowsBefore + first, outputs(first, run.rows), ...run.cells);
      if (outcome) throw toError(outcome.failure, meaning.names);
      first += run.rows;
      onRows(first);
      yield* call.yieldToEventLoop();
    }
    return results;
  }
  const { options } = model.configuration;
  const inPlace = call.blocking || !options.copy;
  const request = {
    spec: specOf(model, reading),
    models: [model],
    cols,
    rows,
    first: matrix,
    isNarrow,
    meaning,
    rowsBefore,
    inPlace,
    outputs,
  };
  yield* Job.with(call, options, request, function* (job) {
    job.onRows = onRows;
    yield* job.write(matrix);
    yield* job.endPass();
  });
  return results;
}

/** One row, on this thread. */
export function transformRow(model: Model, row: unknown, out?: FloatArray, method = "transform"): FloatArray {
  const view = isFloatArray(row) && row.length === model.cols ? undefined : checkedRow(row, model);
  const isFloat32 = view ? view.hasFloat32Rows(0, 1) : types.isFloat32Array(row);
  const { index, outputCols } = readerOf(model, method, isFloat32, view?.sparse);
  const k = outputCols[0];
  if (out !== undefined && !(isFloatArray(out) && out.length === k)) {
    throw invalidInput(`out must be a Float64Array or Float32Array of length ${k}, but is ${show(out)}.`);
  }
  const scores = isCodes(method)
    ? allocateCodes(method, k, "")
    : (out ?? (isFloat32 ? new Float32Array(k) : new Float64Array(k)));
  const { native } = model;
  const outcome = view
    ? native.apply(index, 0, scores, ...view.run(0, 1).cells)
    : native.apply(index, 0, scores, row as FloatArray);
  if (outcome) throw toError(outcome.failure, model.meaning.names);
  return scores;
}

function checkedRow(row: unknown, { cols, meaning }: Model): MatrixView {
  const view = viewRow(row, cols, { firstRow: 0, ...meaning });
  if (view?.rows === 1 && view.cols === cols) return view;
  const found = view?.rows === 1 ? `has ${view.cols} values` : `is ${show(row)}`;
  throw invalidInput(`The row ${found}, but the model takes a flat row of ${cols}.`);
}
