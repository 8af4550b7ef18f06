import { addon, type NativeDevices } from "../native/addon";
import { type Build, loadedBuild } from "../native/load";
import { usableCpus } from "../native/resources";

export interface Devices extends NativeDevices {
  build: Build;
  cpu: NativeDevices["cpu"] & { threads: number };
}

/**
 * What this machine offers. Never throws. The first call times the CPU, and loads CUDA where there is a
 * driver. `timeCard` also opens card 0 and times it, which can take seconds.
 */
export function devices(options?: { timeCard?: boolean }): Devices {
  const threads = usableCpus();
  try {
    const { kind, reason } = loadedBuild();
    const { cpu, cuda, rates } = addon().describeDevices(
      threads,
      options?.timeCard === true ? "card" : "cpu",
    );
    return { build: { kind, reason }, cpu: { ...cpu, threads }, cuda, rates };
  } catch (error) {
    const cpu = { blas: "none", kernel: "none", simd: "none", threads };
    const { message: reason } = error as Error;
    return { build: { kind: "none", reason }, cpu, cuda: { available: false, reason, cards: [] }, rates: {} };
  }
}
