import type { Call, Configuration, Steps } from "../../internal";
import type { Shard } from "./options";
import { type ShardSummary, toDoubles } from "./protocol";
import type { ShardReader } from "./shard-reader";
import type { Store } from "./store";

/** What one job on a worker has to work with. */
export interface WorkerContext {
  call: Call;
  configuration: Configuration;
  reader: ShardReader;
  store: Store;
}

/** A worker's side of one way to shard a fit. */
export interface ShardWorker {
  /** Gives the first pass's request, where passes have one. */
  start?(shards: Shard[]): Steps<Buffer>;
  summarise(shard: Shard): Steps<ShardSummary>;
  merge(parts: Iterable<Promise<Buffer>>): Steps<ShardSummary>;
}

/** Of summaries that add up. An empty one has no rows. */
export function* sumOf(call: Call, parts: Iterable<Promise<Buffer>>): Steps<Float64Array> {
  let sum: Float64Array = new Float64Array(0);
  for (const part of parts) {
    const values = toDoubles(yield* call.waitFor(part));
    if (sum.length === 0) sum = values;
    else for (let i = 0; i < values.length; i++) sum[i] += values[i];
  }
  return sum;
}
