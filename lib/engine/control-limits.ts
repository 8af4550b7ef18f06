// The limits that `diagnose` gives beside each row's statistics.
import { PcaError } from "../errors";
import type { Call, Steps } from "./call";
import { derive } from "./job";
import type { Model } from "./model";

interface ControlLimits {
  alpha: number;
  t2Limit: number;
  qLimit: number;
  moments: Float64Array | null;
}

const latest = new WeakMap<Model, ControlLimits>();

/** Only the first call on a model may take long. */
export function* controlLimits(
  call: Call,
  model: Model,
  center: boolean,
  alpha: number,
): Steps<ControlLimits> {
  const known = latest.get(model);
  if (known?.alpha === alpha) return known;
  const spec = { task: "limits", center, alpha, moments: known?.moments ?? null } as const;
  using found = yield* derive(call, model.configuration.options, spec, [model]);
  const moments = found.has("residualMoments") ? found.attribute("residualMoments").data : null;
  const limits = { alpha, t2Limit: found.scalar("t2Limit"), qLimit: found.scalar("qLimit"), moments };
  if (!Number.isFinite(limits.t2Limit + limits.qLimit))
    throw new PcaError(
      "ERR_NUMERICAL",
      "The limits are too large for double precision. Scale the data down.",
    );
  latest.set(model, limits);
  return limits;
}
