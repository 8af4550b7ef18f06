// Which device a job runs on.
import type { Call, Steps } from "./call";
import type { CommonOptions } from "./common-options";
import { gainsFromCard, type JobSize } from "./cuda-threshold";
import { noteCardUser } from "./cuda-users";
import { PcaError } from "./errors";
import { Job } from "./job";
import { addon, type CudaStatus, type Settings, type Snapshot } from "./native";
import { freeMemory, usableCpus } from "./resources";

export interface Devices {
  cpu: { blas: string; kernel: string; simd: string; threads: number };
  cuda: CudaStatus;
}

/** What this machine offers. Never throws. The first call loads CUDA, where there is a driver. */
export function devices(): Devices {
  const threads = usableCpus();
  try {
    return { cpu: { ...addon().describeCpu(), threads }, cuda: addon().describeCuda() };
  } catch (error) {
    const cpu = { blas: "none", kernel: "none", simd: "none", threads };
    return { cpu, cuda: { available: false, reason: (error as Error).message, cards: [] } };
  }
}

export interface Work extends JobSize {
  settings: Settings;
  models: Snapshot[];
  /** Column names, for messages. */
  names?: readonly string[];
}

const threadsFor = (options: CommonOptions): number => Math.min(options.threads ?? Infinity, usableCpus());

/** The settings that every native job takes. */
export function jobSettings(options: CommonOptions, { cols, rows }: Pick<Work, "cols" | "rows">): Settings {
  const threads = threadsFor(options);
  // A stream may grow right up to the limit.
  const memoryLimit = freeMemory({ afresh: rows === undefined });
  return { cols, rows, threads, precision: options.precision, memoryLimit };
}

/** With no card, on the CPU. */
function* startOn(card: number | undefined, call: Call, options: CommonOptions, work: Work): Steps<Job> {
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
  if (card !== undefined) noteCardUser(options);
  return job;
}

const auto = { hasUsedCard: false, hasGivenUp: false, hasWarned: false };

/** Undefined if the card cannot be used. One that is only busy or full is tried again for the next job. */
function* tryCard(call: Call, options: CommonOptions, work: Work): Steps<Job | undefined> {
  try {
    const job = yield* startOn(0, call, options, work);
    auto.hasUsedCard = true;
    return job;
  } catch (error) {
    call.throwIfAborted();
    if (!(error instanceof PcaError && error.code.startsWith("ERR_DEVICE_"))) throw error;
    auto.hasGivenUp ||= error.code === "ERR_DEVICE_UNAVAILABLE";
    // A machine without CUDA is no cause for a warning.
    if (!auto.hasWarned && (auto.hasUsedCard || addon().describeCuda().cards.length > 0)) {
      auto.hasWarned = true;
      process.emitWarning(`pca-native is using the CPU. ${error.message}`, { code: error.code });
    }
    return undefined;
  }
}

/** A started job on the device that the options and the work call for. The caller closes it. */
export function* startJob(call: Call, options: CommonOptions, work: Work): Steps<Job> {
  const [device, card = 0] = options.device.split(":");
  if (device === "cuda") return yield* startOn(Number(card), call, options, work);
  const wantsCard = device === "auto" && !auto.hasGivenUp && gainsFromCard(work, threadsFor(options));
  const job = wantsCard ? yield* tryCard(call, options, work) : undefined;
  return job ?? (yield* startOn(undefined, call, options, work));
}
