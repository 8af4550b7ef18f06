// A fit, and then the scores of its own rows.
import type { Matrix } from "../input/matrix";
import type { MatrixView } from "../input/matrix-view";
import type { DataSource } from "../input/source";
import { addon, type Snapshot, unwrap } from "../native/addon";
import { type Applier, allocateResults, applyModel } from "./apply";
import type { Call, Steps } from "./call";
import { type Fitter, runFit } from "./fit";
import type { Job } from "./job";
import type { Layout } from "./layout";
import { ModelState } from "./model-state";

export function* transformFittedRows(
  call: Call,
  applier: Applier<never>,
  model: ModelState,
  matrix: MatrixView,
): Steps<Matrix> {
  // Progress has reached its total with the fit.
  call.onProgress = undefined;
  return (yield* applyModel(call, applier, model, "transform", () => matrix))[0];
}

/** The caller releases the model. */
export function* fitAndTransform(
  call: Call,
  estimator: Fitter & Layout & Applier<never>,
  input: DataSource,
): Steps<{ model: ModelState; scores: Matrix }> {
  const matrix = input.matrix as MatrixView;
  let scores: Matrix | undefined;
  function* transformKeptRows(job: Job, snapshot: Snapshot): Steps<void> {
    const { spec } = estimator.planApply("transform", snapshot.shapes().components.rows, matrix.cols);
    [scores] = yield* allocateResults(call, matrix, unwrap(addon().applyWidths(spec, snapshot)).outputCols);
    yield* job.transformKeptRows(spec, snapshot, scores);
  }

  const fitted = yield* runFit(call, estimator, input, false, undefined, transformKeptRows);
  const { snapshot, device, meaning } = fitted as NonNullable<typeof fitted>;
  const model = new ModelState(snapshot, device, estimator, meaning);
  try {
    scores ??= yield* transformFittedRows(call, estimator, model, matrix);
    return { model: model.retain(), scores };
  } finally {
    model.release();
  }
}
