// LogisticPCA's first parameters, from a sample that one worker draws.
import type { Call, Steps } from "../call";
import type { EstimatorRecipe } from "../estimator";
import { fitModel } from "../fitting";
import { type LogisticOptions, logisticRecipe } from "../logistic-recipe";
import type { Model } from "../model";
import { tableInput } from "../source";
import { denseTable, type Table } from "../table";
import type { Shard } from "./options";
import { type Columns, noRows, type Plan } from "./protocol";
import type { ShardReader } from "./shard-reader";
import { checkWidth } from "./states";

const SAMPLE_CELLS = 1 << 21;
/** The sample is spread over this many shards, in case they are sorted; over more if those are short. */
const SAMPLED_SHARDS = 16;

function* sample(reader: ShardReader, plan: Plan, shards: Shard[], leastRows: number): Steps<Table> {
  const cols = (plan.columns as Columns).count;
  const wanted = Math.max(Math.floor(SAMPLE_CELLS / cols), 2 * leastRows);
  const stride = Math.ceil(shards.length / SAMPLED_SHARDS);
  const share = Math.max(Math.ceil(wanted / Math.ceil(shards.length / stride)), leastRows);
  const cells = new Float64Array(wanted * cols);
  let rows = 0;
  for (let offset = 0; offset < stride; offset++) {
    for (let index = offset; index < shards.length && rows < wanted; index += stride) {
      const end = Math.min(rows + share, wanted);
      yield* reader.peek(shards[index], (table) => {
        checkWidth(table.cols, plan);
        const count = Math.min(table.rows, end - rows);
        table.copyTo(cells.subarray(rows * cols), 0, count);
        rows += count;
        return rows < end;
      });
    }
  }
  if (rows === 0) throw noRows();
  // A bad cell is left for the first pass, which knows its shard and row.
  const valid = cells.subarray(0, rows * cols).map((cell) => (cell >= 0 && cell <= 1 ? cell : Number.NaN));
  return denseTable(valid, rows, cols);
}

/** The weights, then the bias. */
export function* startingParameters(
  call: Call,
  { options, leastRows }: EstimatorRecipe,
  plan: Plan,
  reader: ShardReader,
  shards: Shard[],
): Steps<Float64Array> {
  const rows = yield* sample(reader, plan, shards, leastRows);
  // More iterations would overfit the sample of a wide table.
  const oneStep = logisticRecipe({ ...(options as LogisticOptions), maxIter: 1 });
  const model = (yield* fitModel(call, oneStep, tableInput(rows, true), false)) as Model;
  const parameters = Float64Array.from([...model.tensor("components").data, ...model.tensor("bias").data]);
  model.release();
  return parameters;
}
