// EM on a cluster: the workers make each pass over the shards, and the fit's own machine makes the M-steps.
import {
  type FitSpec,
  type Fitter,
  fitTensors,
  invalidInput,
  Job,
  type Model,
  type MultiPassSharding,
  type Steps,
} from "../../internal";
import type { Cluster } from "./cluster";
import type { Shard } from "./options";
import {
  type Columns,
  EMPTY_SUMMARY,
  noRows,
  PASS_REQUEST,
  type ShardSummary,
  shardName,
  toBytes,
  toDoubles,
} from "./protocol";
import { type ShardWorker, sumOf, type WorkerContext } from "./shard-worker";
import { sampleRows } from "./start-sample";

/** The last of a pass's statistics is the number of rows. */
const rowsIn = (statistics: Float64Array): number => statistics.at(-1) ?? 0;
const summaryOf = (statistics: Float64Array): ShardSummary => ({
  bytes: toBytes(statistics),
  rows: rowsIn(statistics),
});

export function multiPassWorker(
  { call, configuration, reader, store }: WorkerContext,
  sharding: MultiPassSharding,
): ShardWorker {
  return {
    *start(shards) {
      const cols = (reader.plan.columns as Columns).count;
      const settings = sharding.settings(cols);
      // The start has no more components than its sample has rows.
      const mostComponents = settings.nComponents === null ? Math.min(settings.maxComponents, cols) : 0;
      const sample = yield* sampleRows(reader, shards, Math.max(configuration.leastRows, mostComponents));
      const plan = (): FitSpec => ({ task: "latentStart", ...settings });
      const [request] = yield* fitTensors(call, { ...configuration, plan }, sample, ["request"]);
      return toBytes(request.data);
    },
    *summarise(shard) {
      const request = toDoubles(yield* call.waitFor(store.read(PASS_REQUEST)));
      const fitter = reader.forShard({
        ...configuration,
        plan: ({ cols }): FitSpec => ({ task: "latentPass", request, ...sharding.settings(cols) }),
      } satisfies Fitter);
      const [statistics] = yield* reader.read(shard, (source) =>
        fitTensors(call, fitter, source, ["statistics"], true),
      );
      return statistics ? summaryOf(statistics.data) : EMPTY_SUMMARY;
    },
    *merge(parts) {
      return summaryOf(yield* sumOf(call, parts));
    },
  };
}

export function* fitInPasses(cluster: Cluster, sharding: MultiPassSharding, columns: Columns): Steps<Model> {
  const cols = columns.count;
  const { call, configuration } = cluster;
  const settings = sharding.settings(cols);
  const hasStart = "init" in settings && settings.init === "given";
  let given = hasStart ? undefined : toDoubles(yield* cluster.onOneWorker("start"));
  const spec = { task: "latentCoordinator", ...settings } as const;
  return yield* Job.with(
    call,
    configuration.options,
    { spec, cols, meaning: columns },
    function* (coordinator) {
      const lengths = new Map<Shard, number>();
      for (;;) {
        const { iterations, request } = yield* coordinator.advance(given);
        if (!request) return yield* coordinator.finish();
        const bytes = yield* cluster.overShards((shard, rows) => {
          const before = lengths.get(shard) ?? rows;
          if (rows !== before) {
            throw invalidInput(
              `${shardName(shard)}: it gave ${before} rows on one pass and ${rows} on the next. It must stay the same during the fit.`,
            );
          }
          lengths.set(shard, rows);
          return { done: iterations, total: settings.maxIter, unit: "iterations" };
        }, toBytes(request));
        given = toDoubles(bytes);
        if (given.length === 0) throw noRows();
        configuration.checkRows(rowsIn(given), cols);
      }
    },
  );
}
