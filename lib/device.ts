// Which device a job runs on.
import type { Call, Steps } from "./call";
import type { CommonOptions } from "./common-options";
import { Job } from "./job";
import { addon, type Settings, type Snapshot } from "./native";
import { freeMemory, usableCpus } from "./resources";

export interface Devices {
  cpu: { blas: string; kernel: string; simd: string; threads: number };
  cuda: { available: boolean; reason?: string; cards: { name: string }[] };
}

/** What this machine offers. Never throws. */
export function devices(): Devices {
  const threads = usableCpus();
  try {
    const cuda = { available: false, reason: "This build has no CUDA plugin.", cards: [] };
    return { cpu: { ...addon().describeCpu(), threads }, cuda };
  } catch (error) {
    const cpu = { blas: "none", kernel: "none", simd: "none", threads };
    return { cpu, cuda: { available: false, reason: (error as Error).message, cards: [] } };
  }
}

export interface Work {
  cols: number;
  /** Unknown for a stream. */
  rows?: number;
  /** Roughly, over the whole job. */
  flopsPerRow: number;
  settings: Settings;
  models: Snapshot[];
  /** Column names, for messages. */
  names?: readonly string[];
}

/** The settings that every native job takes. */
export function jobSettings(options: CommonOptions, { cols, rows }: Pick<Work, "cols" | "rows">): Settings {
  const threads = Math.min(options.threads ?? Infinity, usableCpus());
  return { cols, rows, threads, precision: options.precision, memoryLimit: freeMemory() };
}

/** A started job on the device that the options and the work call for. The caller closes it. */
export function* startJob(call: Call, options: CommonOptions, work: Work): Steps<Job> {
  const card = options.device.startsWith("cuda") ? Number(options.device.slice("cuda:".length)) : undefined;
  const job = new Job(
    call,
    { ...jobSettings(options, work), ...work.settings, card },
    work.models,
    work.names,
  );
  try {
    yield* job.start();
  } catch (error) {
    yield* job.close(true);
    throw error;
  }
  return job;
}
