// The pass that --on-missing mean makes ahead of a fit on a cluster.
import type { Steps } from "../../internal";
import { ColumnMeans, type MissingStrategy } from "../io/table/gaps";
import type { Cluster } from "./cluster";
import { type Columns, toBytes, toDoubles } from "./protocol";
import type { ShardWorker, WorkerContext } from "./shard-worker";

export function columnMeansWorker({ call, reader }: WorkerContext): ShardWorker {
  const cols = reader.plan.columns?.count ?? 0;
  const means = ColumnMeans.ofNoRows(cols);
  return {
    *summarise(shard) {
      let rows = 0;
      yield* reader.scan(shard, ({ matrix }) => {
        reader.checkWidth(matrix.cols);
        means.addRows(matrix);
        rows += matrix.rows;
      });
      return { bytes: toBytes(means.state), rows };
    },
    *merge(parts) {
      for (const part of parts) means.merge(new ColumnMeans(toDoubles(yield* call.waitFor(part))));
      return { bytes: toBytes(means.state), rows: 0 };
    },
  };
}

export function* measureMeans(cluster: Cluster, { names }: Columns): Steps<MissingStrategy> {
  let done = 0;
  const bytes = yield* cluster.overShards((_, rows) => {
    done += rows;
    return { done, unit: "rows" };
  });
  return new ColumnMeans(toDoubles(bytes)).strategy(names);
}
