// A fit in which each shard is read once, into a model, and the models are merged.
import {
  type Call,
  type Configuration,
  type FitRequest,
  type FitSpec,
  fitModel,
  type Model,
  type ModelSchema,
  mergeModels,
  modelFromBytes,
  modelToBytes,
  type OnePassSharding,
  type Steps,
} from "../../internal";
import type { Cluster } from "./cluster";
import { withRowsMeasured } from "./measure";
import { EMPTY_SUMMARY, noRows, type ShardSummary } from "./protocol";
import type { ShardWorker, WorkerContext } from "./shard-worker";
import { checkStateSize } from "./store";

function* summarise(call: Call, schema: Configuration, made: Model | undefined): Steps<ShardSummary> {
  using model = made;
  return model
    ? { bytes: yield* modelToBytes(call, schema, model), rows: model.nSamplesSeen }
    : EMPTY_SUMMARY;
}

/** The model of all the rows in these summaries, or nothing if they have none. */
function* merge(
  call: Call,
  into: Configuration,
  from: ModelSchema,
  summaries: Iterable<Promise<Buffer> | Buffer>,
): Steps<Model | undefined> {
  const models: Model[] = [];
  try {
    for (const summary of summaries) {
      const bytes = yield* call.waitFor(summary);
      // An abort does not cut this wait short, so that the model is not left unreleased.
      if (bytes.length > 0) yield modelFromBytes(from, bytes).then((model) => models.push(model));
    }
    if (models.length === 0) return undefined;
    return Object.assign(yield* mergeModels(call, into, models), { meaning: models[0].meaning });
  } finally {
    for (const model of models) model[Symbol.dispose]();
  }
}

export function onePassWorker(
  { call, configuration, reader }: WorkerContext,
  { forShards, stateBytes }: OnePassSharding,
): ShardWorker {
  const partial = { ...configuration, ...forShards };
  // A few megabytes of sparse rows can have a state of gigabytes, which would be refused only once it was made.
  function plan(request: FitRequest): FitSpec {
    if (request.isSparse) checkStateSize(stateBytes(request.cols));
    return partial.plan(request);
  }
  const fitter = reader.forShard({ ...partial, plan });
  return {
    summarise: (shard) =>
      reader.read(shard, function* (source) {
        return yield* summarise(call, partial, yield* fitModel(call, fitter, source, true));
      }),
    *merge(parts) {
      return yield* summarise(call, partial, yield* merge(call, partial, partial, parts));
    },
  };
}

export function* fitInOnePass(cluster: Cluster, { forShards }: OnePassSharding): Steps<Model> {
  const { call, configuration } = cluster;
  let done = 0;
  const summary = yield* cluster.overShards((_, rows) => {
    done += rows;
    return { done, unit: "rows" };
  });
  using model = yield* merge(call, configuration, { ...configuration, ...forShards }, [summary]);
  if (!model) throw noRows();
  configuration.checkRows(model.nSamplesSeen, model.cols);
  return model.isFitted && model.has("limits.ofUnlikeShards")
    ? yield* withRowsMeasured(cluster, model)
    : model.share();
}
