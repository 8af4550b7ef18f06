// Chooses a device, and starts native work on it.
import { PcaError } from "../errors";
import type { CommonOptions } from "../input/common-options";
import { addon, type Snapshot } from "../native/addon";
import type { JobSize, Workload } from "../native/cuda-cost";
import { cardWarmth, noteCardUser, noteJobStarted, releaseCardUser } from "../native/cuda-users";
import { freeMemory, usableCpus } from "../native/resources";
import type { JobSettings, LatentSettings, TaskSpec } from "../native/tasks";
import { autoChoice, type Machine } from "./auto-choice";
import { Call, type Steps } from "./call";
import { Coordinator, Job } from "./job";
import { timeCard, timeCpu } from "./rates";

export interface JobRequest extends JobSize {
  spec: TaskSpec;
  models: Snapshot[];
  /** Column names, for messages. */
  names?: readonly string[];
}

export const threadsFor = (options: CommonOptions): number =>
  Math.min(options.threads ?? Infinity, usableCpus());

export function jobSettings(
  options: CommonOptions,
  { cols, rows, sparse }: Pick<JobSize, "cols" | "rows" | "sparse">,
  card: number | null,
): JobSettings {
  const threads = threadsFor(options);
  // A stream may grow right up to the limit.
  const memoryLimit = freeMemory({ afresh: rows === undefined });
  return {
    cols,
    rows: rows ?? null,
    absent: sparse?.absent ?? null,
    threads,
    precision: options.precision,
    memoryLimit,
    card,
  };
}

export const isDeviceError = (error: unknown): error is PcaError =>
  error instanceof PcaError && error.code.startsWith("ERR_DEVICE_");

/** What `device: "auto"` has learnt of the card in this process. */
const auto = { hasGivenUp: false, hasWarned: false };

/** A card that is only busy or full is tried again for the next job. */
function noteFallback({ code, message }: PcaError): void {
  auto.hasGivenUp ||= code === "ERR_DEVICE_UNAVAILABLE";
  // A machine without CUDA is no cause for a warning.
  if (auto.hasWarned || (cardWarmth() === "cold" && addon().describeCuda().cards.length === 0)) return;
  auto.hasWarned = true;
  process.emitWarning(`pca-native is using the CPU. ${message}`, { code });
}

const isChoosing = (options: CommonOptions): boolean => options.device === "auto" && !auto.hasGivenUp;

function workloadOf(options: CommonOptions, size: JobSize): Workload {
  return { ...size, precision: options.precision, threads: threadsFor(options) };
}

/** Timing the card makes `call` one of its users, so that the job finds the card warm. */
function machineFor(call: Call, threads: number): Machine {
  return {
    warmth: cardWarmth,
    timeCpu: () => timeCpu(call, threads, { needsDriver: true }),
    timeCard() {
      noteCardUser(call);
      return timeCard(call, threads);
    },
  };
}

/** Tells `device: "auto"` of a stream that the CPU has fitted, now that its length is known. */
export function countStream(options: CommonOptions, size: JobSize): void {
  if (isChoosing(options)) autoChoice.countCpuWork(workloadOf(options, size));
}

function* startOnDevice<Started extends Job | Coordinator>(
  call: Call,
  options: CommonOptions,
  size: JobSize,
  create: (settings: JobSettings) => Started,
): Steps<Started> {
  function* startOn(card: number | null): Steps<Started> {
    // A call that dispose() has ended must not make its estimator a user again.
    call.throwIfAborted();
    if (card !== null) noteCardUser(options);
    const handle = create(jobSettings(options, size, card));
    try {
      yield* handle.start();
    } catch (error) {
      yield* handle.close(true);
      throw error;
    }
    noteJobStarted(card);
    return handle;
  }

  const [device, card = 0] = options.device.split(":");
  if (device === "cuda") return yield* startOn(Number(card));
  if (isChoosing(options)) {
    const job = workloadOf(options, size);
    try {
      if (yield* autoChoice.takesCard(job, machineFor(call, job.threads))) return yield* startOn(0);
    } catch (error) {
      call.throwIfAborted();
      if (!isDeviceError(error)) throw error;
      noteFallback(error);
    } finally {
      releaseCardUser(call);
    }
  }
  return yield* startOn(null);
}

/** A started job on the device that the options and its size call for. The caller closes it. */
export function startJob(call: Call, options: CommonOptions, request: JobRequest): Steps<Job> {
  const { spec, models, names } = request;
  return startOnDevice(call, options, request, (settings) => {
    const native = new (addon().Job)({ ...settings, ...spec }, models);
    return new Job(call, native, settings.card, names);
  });
}

/** Its steps are too small for `device: "auto"` to take a card. The caller closes it. */
export function startCoordinator(
  call: Call,
  options: CommonOptions,
  cols: number,
  fit: LatentSettings,
): Steps<Coordinator> {
  return startOnDevice(call, options, { cols, flopsPerRow: 0 }, (settings) => {
    const native = new (addon().Coordinator)({ ...settings, ...fit }, []);
    return new Coordinator(call, native, settings.card);
  });
}

/** Throws unless the options' device opens. It runs in the background, as `devices()` would block while CUDA loads. */
export function openDevice(options: CommonOptions): Promise<void> {
  const call = new Call(false);
  const request: JobRequest = { spec: { task: "probe" }, cols: 1, rows: 0, flopsPerRow: 0, models: [] };
  function* probe(): Steps<void> {
    const job = yield* startJob(call, options, request);
    yield* job.close(true);
  }
  return call.run(probe());
}
