import { setTimeout as sleep } from "node:timers/promises";
import type { CsrMatrix, Matrix } from "../../lib/input/matrix";
import type { Answer, Job, PreparedJob } from "../harness/protocol";
import type { Package } from "../locations";
import { now, timed } from "./timing";

type Model = InstanceType<Package["PCA"]>;
type Scores = Matrix["data"];

export function sliceRows({ data, cols }: Matrix, start: number, rows: number): Matrix {
  return { data: data.subarray(start * cols, (start + rows) * cols), rows, cols };
}

const rowOf = (X: Matrix, row: number): Scores => sliceRows(X, row, 1).data;

/** The scores that were found for some rows, and those that plain loops give. */
function sampleScores(model: Model, X: Matrix, stride: number, found: (row: number) => Scores): Answer {
  const { mean, components } = model;
  const answer: Answer = { scores: [], plainScores: [] };
  for (let row = 0; row < X.rows; row += stride) {
    answer.scores.push(...found(row));
    for (let j = 0; j < components.rows; j++) {
      let sum = 0;
      for (let col = 0; col < X.cols; col++)
        sum += (X.data[row * X.cols + col] - mean[col]) * components.data[j * X.cols + col];
      answer.plainScores.push(sum);
    }
  }
  return answer;
}

/** The time of one call: of the whole matrix for `transform`, and otherwise of a row. */
export function projection(
  model: Model,
  X: Matrix,
  { task, fitRows, stride }: Job & { task: "transform" | "transformRow" | "transformEach" },
): PreparedJob {
  model.fitSync(sliceRows(X, 0, fitRows));
  const rowsPerCall = task === "transform" ? X.rows : 1;
  const inputs = Array.from({ length: X.rows / rowsPerCall }, (_, call) => sliceRows(X, call, rowsPerCall));
  let outputs: Scores[] = [];
  const found = (row: number): Scores =>
    task === "transform"
      ? rowOf({ data: outputs[0], rows: X.rows, cols: model.components.rows }, row)
      : outputs[row];
  return {
    async run() {
      outputs = [];
      // As in the peers, the last run's scores are freed before the clock starts. Small calls go without,
      // as a forced collection also throws away their optimised code.
      if (task === "transform") globalThis.gc?.();
      const start = now();
      for (const input of inputs)
        outputs.push(
          task === "transformRow" ? model.transformRow(input.data) : (await model.transform(input)).data,
        );
      return (now() - start) / inputs.length;
    },
    answer: () => sampleScores(model, X, stride, found),
  };
}

export function reconstruction(
  model: Model,
  X: Matrix,
  { fitRows, stride }: Job & { task: "inverseTransform" },
): PreparedJob {
  const scores = model.fitSync(sliceRows(X, 0, fitRows)).transformSync(X);
  return timed(
    () => model.inverseTransform(scores),
    ({ data }) => ({ cells: Array.from({ length: data.length / stride }, (_, i) => data[i * stride]) }),
  );
}

/** Fits on all the rows, and answers with the scores alone. */
export function sparseProjection(model: Model, X: CsrMatrix, stride: number): PreparedJob {
  model.fitSync(X);
  return timed(
    () => model.transform(X),
    (found) => {
      const scores: number[] = [];
      for (let row = 0; row < X.rows; row += stride) scores.push(...rowOf(found, row));
      return { scores };
    },
  );
}

/** The stall is the longest wait of a 1 ms timer, and includes the loop that starts the calls. */
export function pendingTransforms(
  model: Model,
  X: Matrix,
  { fitRows, calls, rowsPerCall }: Job & { task: "pending" },
): PreparedJob {
  model.fitSync(sliceRows(X, 0, fitRows));
  const inputs = Array.from({ length: calls }, (_, call) => sliceRows(X, call * rowsPerCall, rowsPerCall));
  let outputs: Matrix[] = [];
  let stall = 0;
  return {
    async run() {
      const start = now();
      let isOver = false;
      const all = Promise.all(inputs.map((input) => model.transform(input)));
      const settle = () => {
        isOver = true;
      };
      all.then(settle, settle);
      for (let last = start; !isOver; last = now()) {
        await sleep(1);
        stall = Math.max(stall, now() - last);
      }
      outputs = await all;
      return now() - start;
    },
    answer: () => ({
      ...sampleScores(model, X, 7 * rowsPerCall, (row) => rowOf(outputs[row / rowsPerCall], 0)),
      stall: [stall],
    }),
  };
}
