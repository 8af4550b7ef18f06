// Work that takes no rows, and makes a model state from others.

import type { CommonOptions } from "../input/common-options";
import type { Snapshot } from "../native/addon";
import type { DeriveSpec } from "../native/tasks";
import type { Call, Steps } from "./call";
import { startJob } from "./start-job";

/** What a model's options make of its scores. */
export interface ScoreTerms {
  whiten: boolean;
  scale: boolean;
  center: boolean;
  normalize: boolean;
  /** Whether they are in the units of logits. */
  ofBinaryCells: boolean;
}

export interface Deriver {
  readonly options: CommonOptions;
  readonly scores: ScoreTerms;
}

/** Always on the CPU, where the states are. The caller releases the result. */
export function* derive(
  call: Call,
  { options }: Deriver,
  spec: DeriveSpec,
  models: Snapshot[],
  cols = 1,
): Steps<Snapshot> {
  const job = yield* startJob(
    call,
    { ...options, device: "cpu" },
    { spec, models, cols, rows: 0, flopsPerRow: 0 },
  );
  try {
    return yield* job.finish();
  } finally {
    yield* job.close(true);
  }
}
