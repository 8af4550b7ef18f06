// The limits that `diagnose` gives beside each row's statistics.
import { PcaError } from "../errors";
import type { Call, Steps } from "./call";
import { derive } from "./job";
import type { Model } from "./model";

export interface LimitRequest {
  center: boolean;
  alpha: number;
  gaussian: boolean;
}

/** A few kilobytes each, which are freed with their model by garbage collection. */
const latest = new WeakMap<Model, LimitRequest & { found: Model }>();
/** An estimator's models share their configuration, so a loop of updates is told once. */
const warned = new WeakSet<object>();

/** Why limits may be wrong, by the names under which the task gives them. */
const DOUBTS = ["lacksRows", "hasUnlikeShards"] as const;
export type Doubt = (typeof DOUBTS)[number];

/** Those of T² and Q, and then the pair that sets `flagged`. Only the first call on a model may take long. */
export function* controlLimits(
  call: Call,
  model: Model,
  request: LimitRequest,
  onDoubt: (doubt: Doubt) => void,
): Steps<Float64Array> {
  const known = latest.get(model);
  if (known?.alpha === request.alpha && known.gaussian === request.gaussian)
    return known.found.attribute("limits").data;
  const models = known ? [model, known.found] : [model];
  const found = yield* derive(call, model.configuration.options, { task: "limits", ...request }, models);
  const { data } = found.attribute("limits");
  if (!data.every(Number.isFinite))
    throw new PcaError(
      "ERR_NUMERICAL",
      "The limits are too large for double precision. Scale the data down.",
    );
  const doubt = DOUBTS.find((name) => found.scalar(name));
  if (doubt && !warned.has(model.configuration)) {
    warned.add(model.configuration);
    onDoubt(doubt);
  }
  latest.set(model, { ...request, found });
  return data;
}
