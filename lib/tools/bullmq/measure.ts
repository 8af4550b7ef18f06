// The pass that follows a one-pass fit of unlike shards: diagnose's limits need their rows measured by the whole model.
import {
  derive,
  type Fitter,
  fitModel,
  type Model,
  modelFromBytes,
  modelToBytes,
  type Steps,
} from "../../internal";
import type { Cluster } from "./cluster";
import { EMPTY_SUMMARY, PASS_REQUEST, toBytes, toDoubles } from "./protocol";
import { type ShardWorker, sumOf, type WorkerContext } from "./shard-worker";

export function measuringWorker({ call, configuration, reader, store }: WorkerContext): ShardWorker {
  const plan: Fitter["plan"] = (request) => {
    const fit = configuration.plan(request);
    return { task: "measure", batchSize: fit.task === "incremental" ? fit.batchSize : null };
  };
  return {
    *summarise(shard) {
      const bytes = yield* call.waitFor(store.read(PASS_REQUEST));
      // An abort does not cut this wait short, so that the model is not left unreleased.
      using model = (yield modelFromBytes(configuration, bytes)) as Model;
      using measured = yield* reader.read(shard, (source) =>
        fitModel(call, reader.forShard({ ...configuration, plan }), source, true, model),
      );
      return measured ? { bytes: toBytes(measured.attribute("limits.fitted").data), rows: 0 } : EMPTY_SUMMARY;
    },
    *merge(parts) {
      return { bytes: toBytes(yield* sumOf(call, parts)), rows: 0 };
    },
  };
}

export function* withRowsMeasured(cluster: Cluster, model: Model): Steps<Model> {
  const { call, configuration } = cluster;
  const request = yield* modelToBytes(call, configuration, model);
  const summary = toDoubles(yield* cluster.measure(request, { done: model.nSamplesSeen, unit: "rows" }));
  const measured = yield* derive(call, configuration.options, { task: "measured", summary }, [model]);
  return Object.assign(measured, { device: model.device, meaning: model.meaning });
}
