// Applies a finished model to rows.
import { types } from "node:util";
import type { Call, Steps } from "./call";
import type { CommonOptions } from "./common-options";
import { jobSettings, startJob } from "./device";
import { show } from "./errors";
import { Feeder } from "./feeder";
import type { FloatArray, Matrix } from "./matrix";
import type { Model } from "./model";
import { addon, type Settings, toError, unwrap } from "./native";
import { allocate } from "./resources";
import { copyRow, invalidInput, isFloatArray, isRow, type Table } from "./table";

export interface ReadPlan {
  settings: Settings;
  /** Whether the input is scores rather than data. */
  takesScores: boolean;
  outputCols: number[];
  flopsPerRow: number;
}

const ROWS_BETWEEN_BREATHS = 1 << 16;

function* isAllFloat32(call: Call, table: Table): Steps<boolean> {
  for (let first = 0; ; ) {
    const count = Math.min(ROWS_BETWEEN_BREATHS, table.rows - first);
    if (!table.hasFloat32Rows(first, count)) return false;
    first += count;
    if (first === table.rows) return true;
    yield* call.breathe();
  }
}

export function* readModel(
  call: Call,
  options: CommonOptions,
  model: Model,
  plan: ReadPlan,
  table: Table,
): Steps<Matrix[]> {
  const { rows } = table;
  const cols = plan.takesScores ? model.shapes.components.rows : model.cols;
  // An empty list of rows has no width of its own.
  if (table.cols !== cols && (rows > 0 || table.cols > 0)) {
    const has = plan.takesScores ? `has ${cols} components` : `was fitted on ${cols} columns`;
    throw invalidInput(`The input is ${rows} × ${table.cols}, but the model ${has}.`);
  }
  const Type = (yield* isAllFloat32(call, table)) ? Float32Array : Float64Array;
  const results = plan.outputCols.map((width) => ({
    data: allocate<FloatArray>(Type, rows * width, "Pass fewer rows at a time."),
    rows,
    cols: width,
  }));
  if (rows === 0) return results;
  for (const { data } of results) addon().prepareResult(data);

  const names = plan.takesScores ? undefined : options.featureNames;
  const job = yield* startJob(call, options, { ...plan, cols, rows, models: [model.snapshot], names });
  try {
    const feeder = new Feeder(job, call, {
      cols,
      inPlace: call.blocking || !options.copy,
      outputs: (first, count) =>
        results.map((out) => out.data.subarray(first * out.cols, (first + count) * out.cols)),
      onRows: (done) => call.report({ done, total: rows, unit: "rows" }),
    });
    yield* feeder.sendMatrix(table);
    yield* job.drain();
    return results;
  } finally {
    yield* job.close(false);
  }
}

/** One row, on this thread, through a job that the model keeps. */
export function readRow(
  options: CommonOptions,
  model: Model,
  plan: () => ReadPlan,
  row: unknown,
  out: FloatArray | undefined,
): FloatArray {
  const { cols, snapshot } = model;
  const k = model.shapes.components.rows;
  if (!isRow(row) || row.length !== cols) {
    const found = isRow(row) ? `has ${row.length} values` : `is ${show(row)}`;
    throw invalidInput(`The row ${found}, but the model takes a flat row of ${cols}.`);
  }
  if (out !== undefined && !(isFloatArray(out) && out.length === k)) {
    throw invalidInput(`out must be a Float64Array or Float32Array of length ${k}, but is ${show(out)}.`);
  }
  if (!model.mapsRows) {
    unwrap(
      snapshot.prepareRows({ ...jobSettings(options, { cols, rows: 1 }), ...plan().settings, threads: 1 }),
    );
    model.mapsRows = true;
  }
  const cells = isFloatArray(row) ? row : new Float64Array(cols);
  if (cells !== row) copyRow(row, cells, 0, { firstRow: 0, names: options.featureNames }, 0);
  const scores = out ?? (types.isFloat32Array(row) ? new Float32Array(k) : new Float64Array(k));
  const outcome = snapshot.mapRow(cells, scores);
  if (outcome) throw toError(outcome.failure, options.featureNames);
  return scores;
}
