// The CPUs and memory that this process may use, inside a container too.
import { readFileSync } from "node:fs";
import { availableParallelism, freemem } from "node:os";
import { PcaError } from "./errors";

/** A container's CPU quota, which Node 20 does not count in `availableParallelism`. */
function cpuQuota(): number {
  try {
    const [quota, period] = readFileSync("/sys/fs/cgroup/cpu.max", "utf8").split(" ").map(Number);
    return Math.ceil(quota / period) || Infinity;
  } catch {
    return Infinity;
  }
}

let cpus: number | undefined;

export function usableCpus(): number {
  cpus ??= Math.min(availableParallelism(), cpuQuota());
  return cpus;
}

/** Asking the system takes longer than a small call does, so an answer serves for this long. */
const MEMORY_READING_MS = 100;
let reading = { bytes: 0, at: -Infinity };

export function freeMemory(): number {
  if (performance.now() - reading.at > MEMORY_READING_MS) {
    // A container's own count of use includes the page cache, which gives way when asked.
    const withinLimit = (process.constrainedMemory() || Infinity) - process.memoryUsage.rss();
    reading = { bytes: Math.max(0, Math.min(freemem(), withinLimit)), at: performance.now() };
  }
  return reading.bytes;
}

const refusal = (bytes: number, why: string, advice: string, cause?: unknown): PcaError =>
  new PcaError("ERR_LIMIT_EXCEEDED", `This job needs ${bytes} bytes of memory, but ${why}. ${advice}`, {
    cause,
  });

export function requireMemory(bytes: number, advice: string): void {
  if (bytes > freeMemory()) throw refusal(bytes, `only ${freeMemory()} are free`, advice);
}

/** A new array, unless filling it would get the process killed. */
export function allocate<Data>(
  Type: { new (length: number): Data; BYTES_PER_ELEMENT: number },
  length: number,
  advice: string,
): Data {
  const bytes = length * Type.BYTES_PER_ELEMENT;
  requireMemory(bytes, advice);
  try {
    return new Type(length);
  } catch (cause) {
    throw refusal(bytes, "no array of that size can be made", advice, cause);
  }
}
