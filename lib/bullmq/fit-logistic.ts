// LogisticPCA's EM, with each pass as one flow and the M-step on this machine.
import type { Steps } from "../call";
import { startJob } from "../device";
import { type LogisticOptions, startSettings, totalsLength } from "../logistic-recipe";
import { Model } from "../model";
import { invalidInput } from "../table";
import type { Coordinator } from "./coordinator";
import type { Shard } from "./options";
import { type Columns, noRows, shardName, toBytes, toDoubles } from "./protocol";
import { rowsIn } from "./states";

function* firstParameters(coordinator: Coordinator, cols: number): Steps<Float64Array> {
  const { init, nComponents } = coordinator.recipe.options as LogisticOptions;
  const { givenStart } = startSettings(init, nComponents, cols);
  return (givenStart as Float64Array | undefined) ?? toDoubles(yield* coordinator.onOneWorker("start"));
}

/** Throws when a shard's length changes between passes. */
function lengthWatcher(): (shard: Shard, rows: number) => void {
  const lengths = new Map<Shard, number>();
  return (shard, rows) => {
    const before = lengths.get(shard) ?? rows;
    lengths.set(shard, rows);
    if (rows === before) return;
    throw invalidInput(
      `${shardName(shard)}: it gave ${before} rows on one pass and ${rows} on the next. It must stay the same during the fit.`,
    );
  };
}

export function* fitLogistic(coordinator: Coordinator, { count: dataCols }: Columns): Steps<Model> {
  const { call, recipe } = coordinator;
  const options = recipe.options as LogisticOptions;
  const parameters = yield* firstParameters(coordinator, dataCols);
  const { settings } = recipe.plan({ cols: dataCols, reopens: true, partial: false });
  const job = yield* startJob(call, options, {
    settings: { ...settings, task: "logisticCoordinator", init: "svd", parameters, dataCols },
    cols: totalsLength(options.nComponents, dataCols),
    rows: 1,
    flopsPerRow: 0,
    models: [],
  });
  try {
    const checkLength = lengthWatcher();
    const assess = new Float64Array(1);
    for (let done = 0; ; ) {
      const bytes = yield* coordinator.overShards({
        parameters: toBytes(parameters),
        assess: assess[0] === 1,
        progressAfter(shard, rows) {
          checkLength(shard, rows);
          return { done, total: options.maxIter, unit: "iterations" };
        },
      });
      const data = toDoubles(bytes);
      if (data.length === 0) throw noRows();
      recipe.checkRows(rowsIn(data), dataCols);
      yield* job.push(
        { data, rows: 1, firstRow: 0, last: true, outputs: [parameters, assess] },
        false,
        () => {},
      );
      const { next, iterations } = yield* job.advance();
      if (next === "finished") return new Model(yield* job.finish(), job.device);
      done = iterations;
    }
  } finally {
    yield* job.close(true);
  }
}
