// The option `rotation`, which every estimator has.
import type { Call, Steps } from "../engine/call";
import { derive } from "../engine/job";
import type { Model } from "../engine/model";
import { oneOf, optional } from "../input/option-rules";
import type { Configuration } from "./family";

export interface RotationOption {
  /** Turns the scores so that each column loads on few of them, and gives them unit variance. */
  rotation?: "varimax";
}

export const rotationRule = optional(oneOf("varimax"));

/** An update's model, rotated if its options say so. It takes over `model`. */
export function* rotated(
  call: Call,
  model: Model | undefined,
  { options }: Configuration,
): Steps<Model | undefined> {
  if (!model || !(options as RotationOption).rotation) return model;
  using plain = model;
  const { device, meaning } = plain;
  return Object.assign(yield* derive(call, options, { task: "rotate" }, [plain]), { device, meaning });
}
