import {
  type AnyEstimator,
  type CallOptions,
  checkResumable,
  Estimator,
  FAMILIES,
  invalidInput,
  type Model,
  parseOptions,
  type Spelling,
  type Steps,
  show,
} from "../../internal";
import { checkAbsent } from "../io/table/checked";
import { describeHandled, type MissingStrategy, type OnMissing } from "../io/table/gaps";
import { Cluster } from "./cluster";
import { measureMeans } from "./column-means";
import { fitInPasses } from "./multi-pass";
import { fitInOnePass } from "./one-pass";
import { type DistributedOptions, fitRules, parseShards, type Shard } from "./options";
import type { Columns } from "./protocol";
import { RedisSession } from "./session";

/** What only the command line asks for. */
interface CommandLineOptions {
  /** Writes the options that notices name. */
  spell?: Spelling;
  onMissing?: OnMissing;
}

function* fitShards(
  cluster: Cluster,
  columns: Columns,
  onMissing: OnMissing | undefined,
  onNotice: (message: string) => void,
): Steps<Model> {
  const { configuration } = cluster;
  const { sharding } = configuration;
  // Options that do not suit the columns show here, not as the fault of a shard.
  configuration.plan({ cols: columns.count, reopens: true, partial: false });
  if (sharding.method === "multiPass") return yield* fitInPasses(cluster, sharding, columns);
  if (!onMissing) return yield* fitInOnePass(cluster, sharding);

  const strategy: MissingStrategy =
    onMissing === "drop" ? { action: "drop" } : yield* measureMeans(cluster, columns);
  cluster.handleMissing(strategy);
  try {
    return yield* fitInOnePass(cluster, sharding);
  } finally {
    // After a failure too, since dropped rows may be why too few are left.
    onNotice(describeHandled({ strategy, touched: cluster.touched }));
  }
}

export async function fitOnWorkers(
  estimator: Estimator,
  given: readonly Shard[],
  options: DistributedOptions,
  { spell, onMissing }: CommandLineOptions = {},
): Promise<void> {
  const shards = parseShards(given);
  const settings = { ...parseOptions("fitDistributed", fitRules, options), spell };
  const { signal, onProgress, onNotice, readOptions } = settings;
  const { notMergeable } = estimator.configuration;
  if (notMergeable) throw invalidInput(notMergeable);
  checkResumable(estimator.configuration);
  checkAbsent(readOptions, estimator.family);
  const reading = { readOptions, gaps: onMissing && ({ action: "measure" } as const) };
  await estimator.queueUpdate({ signal, onProgress } as CallOptions, (call, _, configuration, meaning) =>
    RedisSession.during(call, settings, function* (session) {
      const cluster = new Cluster(call, configuration, session, shards, reading);
      const columns = yield* cluster.agreeOnColumns(meaning);
      const model = yield* fitShards(cluster, columns, onMissing, onNotice);
      model.meaning = {
        names: columns.names && Object.freeze(columns.names),
        absent: columns.absent,
        categories: columns.categories,
      };
      return model;
    }),
  );
}

/** Like `estimator.fit` on the rows of all the shards, which workers read. Resolves to the estimator. */
export async function fitDistributed<Fitted extends AnyEstimator>(
  estimator: Fitted,
  shards: readonly Shard[],
  options: DistributedOptions,
): Promise<Fitted> {
  if (!(estimator instanceof Estimator)) {
    const names = FAMILIES.map(({ name }) => name);
    throw invalidInput(
      `fitDistributed takes a ${names.slice(0, -1).join(", ")} or ${names.at(-1)}, but got ${show(estimator)}.`,
    );
  }
  await fitOnWorkers(estimator, shards, options);
  return estimator;
}
