// Carries out one job on a worker.
import { Call, type Steps } from "../call";
import { PcaError } from "../errors";
import { type EstimatorRecipe, internalsOf } from "../estimator";
import { IncrementalPCA } from "../incremental-pca";
import { LogisticPCA } from "../logistic-pca";
import { PCA } from "../pca";
import { startingParameters } from "./logistic-start";
import type { WorkerSettings } from "./options";
import { PARAMETERS, type Plan, type Receipt, toBytes, toDoubles, VERSION, type Work } from "./protocol";
import { ShardReader } from "./shard-reader";
import { addTallies, fitShard, mergeFits, type State, tallyShard } from "./states";
import type { Store } from "./store";

const CLASSES = { pca: PCA, incremental: IncrementalPCA, logistic: LogisticPCA };

interface Context {
  call: Call;
  plan: Plan;
  recipe: EstimatorRecipe;
  reader: ShardReader;
  store: Store;
}

/** One at a time, so that only one is held as bytes. */
function* fetched(store: Store, fields: string[]): Generator<Promise<Buffer>> {
  for (const field of fields) yield store.read(field);
}

function* stateOf(work: Work, { call, plan, recipe, reader, store }: Context): Steps<State> {
  const isLogistic = plan.kind === "logistic";
  switch (work.step) {
    case "describe":
      return { bytes: Buffer.from(JSON.stringify(yield* reader.describe(work.shards))), rows: 0 };
    case "start":
      return { bytes: toBytes(yield* startingParameters(call, recipe, plan, reader, work.shards)), rows: 0 };
    case "merge": {
      const parts = fetched(store, work.parts);
      return yield* isLogistic ? addTallies(call, parts) : mergeFits(call, recipe, parts);
    }
    case "shard": {
      if (!isLogistic) return yield* reader.read(work.shard, (input) => fitShard(call, recipe, plan, input));
      const parameters = toDoubles(yield* call.waitFor(store.read(PARAMETERS)));
      return yield* reader.read(work.shard, (input) => tallyShard(call, recipe, plan, input, parameters));
    }
  }
}

export async function runJob(
  id: string,
  work: Work,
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
  const estimator = new CLASSES[plan.kind]({
    ...plan.options,
    device: settings.device,
    threads: settings.threads,
  });
  try {
    const call = new Call(false, { signal });
    const reader = new ShardReader(call, signal, settings, plan);
    const { recipe } = internalsOf(estimator);
    const { bytes, rows } = await call.run(stateOf(work, { call, plan, recipe, reader, store }));
    await store.write(id, bytes);
    return { rows, notices: reader.notices };
  } finally {
    estimator.dispose();
  }
}
