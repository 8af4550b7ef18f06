// Carries out one job on a worker.
import { Call, familyOf, PcaError, releaseCardUser, type Steps } from "../../internal";
import { columnMeansWorker } from "./column-means";
import { measuringWorker } from "./measure";
import { multiPassWorker } from "./multi-pass";
import { onePassWorker } from "./one-pass";
import type { WorkerSettings } from "./options";
import { type Assignment, EMPTY_SUMMARY, type Receipt, type ShardSummary, VERSION } from "./protocol";
import { ShardReader } from "./shard-reader";
import type { ShardWorker, WorkerContext } from "./shard-worker";
import type { Store } from "./store";
import { surveyWorker } from "./survey";

/** One at a time, so that only one is held as bytes. */
function* fetched(store: Store, fields: string[]): Generator<Promise<Buffer>> {
  for (const field of fields) yield store.read(field);
}

function workerFor(context: WorkerContext): ShardWorker {
  if (context.reader.plan.isSurvey) return surveyWorker(context);
  if (context.reader.plan.isMeasuring) return measuringWorker(context);
  if (context.reader.plan.gaps?.action === "measure") return columnMeansWorker(context);
  const { sharding } = context.configuration;
  return sharding.method === "onePass"
    ? onePassWorker(context, sharding)
    : multiPassWorker(context, sharding);
}

function* carryOut(work: Assignment, context: WorkerContext): Steps<ShardSummary> {
  const worker = workerFor(context);
  switch (work.step) {
    case "list":
    case "describe":
      return { bytes: Buffer.from(JSON.stringify(yield* context.reader[work.step](work.shards))), rows: 0 };
    case "start":
      return worker.start ? { bytes: yield* worker.start(work.shards), rows: 0 } : EMPTY_SUMMARY;
    case "shard":
      return yield* worker.summarise(work.shard);
    case "merge":
      return yield* worker.merge(fetched(context.store, work.parts));
  }
}

export async function runJob(
  id: string,
  work: Assignment,
  store: Store,
  settings: WorkerSettings,
  signal: AbortSignal,
): Promise<Receipt> {
  const plan = await store.readPlan();
  if (plan.version !== VERSION) {
    throw new PcaError(
      "ERR_CLUSTER_FAILURE",
      `The fit runs pca-native ${plan.version}, but a worker runs ${VERSION}. Install the same version on all.`,
    );
  }
  const { device, threads } = settings;
  const configuration = familyOf(plan.kind).configure({ ...plan.options, device, threads });
  try {
    const call = new Call(false, { signal });
    const reader = new ShardReader(call, signal, settings, plan);
    const { bytes, rows } = await call.run(carryOut(work, { call, configuration, reader, store }));
    await store.write(id, bytes);
    return { rows, notices: reader.notices, touched: reader.missingHandler?.touched ?? 0 };
  } finally {
    releaseCardUser(configuration.options);
  }
}
