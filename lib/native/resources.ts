// The CPUs and memory that this process may use, inside a container too.
import { readFileSync } from "node:fs";
import { availableParallelism, freemem, totalmem } from "node:os";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { type Message, message, PcaError } from "../errors";
import type { FloatArray } from "./arrays";

/** Empty if the system has no such file. */
function systemFile(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The folders of this process's cgroup and its ancestors, in the hierarchy that has the controller. */
function cgroups(controller: "cpu" | "memory"): { isV1: boolean; folders: string[] } {
  const groups = systemFile("/proc/self/cgroup");
  const v1 = new RegExp(`^\\d+:(?:\\w+,)*${controller}(?:,\\w+)*:(.*)$`, "m").exec(groups);
  const names = ((v1 ?? /^0::(.*)$/m.exec(groups))?.[1] ?? "").replace(/\/$/, "").split("/");
  const root = v1 ? `/sys/fs/cgroup/${controller}` : "/sys/fs/cgroup";
  return { isV1: v1 !== null, folders: names.map((_, depth) => root + names.slice(0, depth + 1).join("/")) };
}

/** The lowest of any group, which `availableParallelism` can miss. */
function cpuQuota(): number {
  const { isV1, folders } = cgroups("cpu");
  const quotas = folders.map((folder) => {
    const [quota, period] = isV1
      ? ["quota", "period"].map((name) => systemFile(`${folder}/cpu.cfs_${name}_us`))
      : systemFile(`${folder}/cpu.max`).split(" ");
    // A group without a quota has "max" under v2, and -1 under v1.
    return Number(quota) > 0 ? Math.ceil(Number(quota) / Number(period)) || Infinity : Infinity;
  });
  return Math.min(...quotas);
}

let cpus: number | undefined;

export function usableCpus(): number {
  cpus ??= Math.min(availableParallelism(), process.platform === "linux" ? cpuQuota() : Infinity);
  return cpus;
}

/**
 * The least that any group has left under its hard limit. `process.constrainedMemory` would not do: it misses
 * the ancestors, and reports soft limits too, past which nothing is killed.
 */
function leftInCgroups(): number {
  const { isV1, folders } = cgroups("memory");
  const left = folders.map((folder) => {
    // Under v1 the statistics also give the limits of ancestors that a container cannot see.
    const v1Statistics = isV1 ? systemFile(`${folder}/memory.stat`) : "";
    const limits = [
      systemFile(`${folder}/memory.${isV1 ? "limit_in_bytes" : "max"}`),
      /^hierarchical_memory_limit (\d+)$/m.exec(v1Statistics)?.[1],
    ];
    // A group without a limit has "max" under v2, and about 2⁶³ under v1.
    const limit = Math.min(...limits.map((text) => Number(text) || Infinity));
    if (limit > Number.MAX_SAFE_INTEGER) return Infinity;
    // The group's own count of use includes the page cache, which gives way when asked.
    const statistics = isV1 ? v1Statistics : systemFile(`${folder}/memory.stat`);
    const counts = statistics.matchAll(isV1 ? /^total_(?:rss|shmem) (\d+)$/gm : /^(?:anon|shmem) (\d+)$/gm);
    const held = [...counts].reduce((bytes, [, count]) => bytes + Number(count), 0);
    return limit - (held || process.memoryUsage.rss());
  });
  return Math.min(...left);
}

/** Asking the system takes longer than a small call does, so an answer serves for this long. */
const MEMORY_READING_MS = 100;
let reading = { bytes: 0, taken: 0, at: -Infinity };

/** Left over for what no estimate counts: the allocators' rounding and idle blocks, and uncollected buffers. */
const HEADROOM = { share: 0.1, bytes: 128 << 20 };

const lessHeadroom = (free: number): number =>
  Math.floor(Math.max(0, free / 3, (1 - HEADROOM.share) * free - HEADROOM.bytes));

function availableMemory(): number {
  // macOS and Windows page other programs out to make room, and macOS counts none of its caches as free.
  if (process.platform !== "linux") return totalmem() - process.memoryUsage.rss();
  return Math.min(freemem(), leftInCgroups());
}

function readMemory(): void {
  reading = { bytes: lessHeadroom(availableMemory()), taken: 0, at: performance.now() };
}

export function freeMemory({ afresh = false } = {}): number {
  if (afresh || performance.now() - reading.at > MEMORY_READING_MS) readMemory();
  return reading.bytes;
}

const refusal = (bytes: number, why: string, advice: Message, cause?: unknown): PcaError =>
  new PcaError(
    "ERR_LIMIT_EXCEEDED",
    message`This job needs ${bytes} bytes of memory, but ${why}. ${advice}`,
    { cause },
  );

export function requireMemory(bytes: number, advice: Message): void {
  // A burst of calls must not all pass on one reading.
  if (2 * bytes > freeMemory() || 2 * reading.taken > reading.bytes) readMemory();
  if (bytes > reading.bytes) throw refusal(bytes, `only ${reading.bytes} are free`, advice);
  reading.taken += bytes;
}

function guarded<Data>(bytes: number, advice: Message, make: () => Data): Data {
  requireMemory(bytes, advice);
  try {
    return make();
  } catch (cause) {
    throw refusal(bytes, "no array of that size can be made", advice, cause);
  }
}

/** A new array, unless filling it would get the process killed. */
export function allocate<Data>(
  Type: { new (length: number): Data; BYTES_PER_ELEMENT: number },
  length: number,
  advice: Message,
): Data {
  return guarded(length * Type.BYTES_PER_ELEMENT, advice, () => new Type(length));
}

/** Between these sizes, memory may be reused by the allocator, which would have to clear it. */
const UNCLEARED_BYTES = { least: 1 << 14, most: 1 << 26 };

/** Its values are arbitrary, so fill it wholly before anyone sees it. */
export function allocateFloats(isFloat32: boolean, length: number, advice: Message): FloatArray {
  const Type = isFloat32 ? Float32Array : Float64Array;
  const bytes = length * Type.BYTES_PER_ELEMENT;
  if (bytes < UNCLEARED_BYTES.least || bytes > UNCLEARED_BYTES.most)
    return allocate<FloatArray>(Type, length, advice);
  return new Type(guarded(bytes, advice, () => Buffer.allocUnsafeSlow(bytes)).buffer);
}

/** The collector copes with smaller arrays, but lets several large ones pile up before it runs. */
const LEAST_DISCARDED_BYTES = 1 << 20;
let closedPort: MessagePort | undefined;

/** Frees the buffers under these arrays now. Nothing may use them again, least of all a native step. */
export function discard(...arrays: { buffer: ArrayBufferLike }[]): void {
  for (const { buffer } of arrays) {
    if (buffer.byteLength < LEAST_DISCARDED_BYTES) continue;
    if (!closedPort) {
      closedPort = new MessageChannel().port1;
      closedPort.close();
    }
    // A message that has nowhere to go is dropped, with what it took. Node 20 has no ArrayBuffer's transfer().
    closedPort.postMessage(null, [buffer as ArrayBuffer]);
  }
}
