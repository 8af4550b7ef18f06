// A process's memory, from /proc. Node's maxRSS will not do: it starts from the size of the parent process.
import { readFileSync } from "node:fs";

export const statusOf = (pid: number | undefined): string => readFileSync(`/proc/${pid}/status`, "utf8");

/** The resident size now or at its peak, where the kernel reports it. */
export function residentBytes(status: string, field: "VmRSS" | "VmHWM"): number | undefined {
  const kibibytes = new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(status)?.[1];
  return kibibytes === undefined ? undefined : Number(kibibytes) * 1024;
}

export const peakMegabytes = (status: string): number => (residentBytes(status, "VmHWM") ?? Number.NaN) / 1e6;
