import { spawnSync } from "node:child_process";
import { built, describeStandIn } from "./built";

const CASES_FOR_EVERY_BACKEND = 62;

function runOperations(device: string, threads: number, settings: NodeJS.ProcessEnv) {
  const { status, stdout, stderr } = spawnSync(built.operations, [device, String(threads)], {
    env: { ...process.env, ...settings },
    encoding: "utf8",
  });
  const [heading, ...cases] = stdout.trimEnd().split("\n");
  const failures = cases.filter((line) => !line.startsWith("ok "));
  expect({ status, failures, stderr }).toEqual({ status: 0, failures: [], stderr: "" });
  expect(cases.length).toBeGreaterThanOrEqual(CASES_FOR_EVERY_BACKEND);
  return heading;
}

describe("every operation equals plain loops", () => {
  const levels = ["baseline", "avx2", "avx512"];

  test.each([
    ["baseline", 3],
    ["avx2", 1],
    ["avx512", 2],
  ])("on the CPU, with SIMD up to %s and %i threads", (level, threads) => {
    const allowed = levels.slice(0, levels.indexOf(level) + 1).map((name) => `device ${name}`);
    expect(allowed).toContain(runOperations("cpu", threads, { PCA_NATIVE_SIMD: level }));
  });

  describeStandIn("on the CUDA stand-in", () => {
    test.each([
      ["a large card", 4e9, 1],
      ["a card so small that every transfer is cut up", 32e6, 3],
    ])("as %s", (_, bytes, threads) => {
      const settings = {
        PCA_NATIVE_CUDA_PATH: built.standIn,
        PCA_STAND_IN_MEMORY: String(bytes),
      };
      expect(runOperations("cuda", threads, settings)).toBe("device Host stand-in, not a GPU");
    });

    // Plans follow the number of processors, and these have the fewest and the most.
    test.each(["T4", "H100"])("with the plans of the %s", (model) => {
      const settings = { PCA_NATIVE_CUDA_PATH: built.standIn, PCA_STAND_IN_MODEL: model };
      expect(runOperations("cuda", 1, settings)).toBe("device Host stand-in, not a GPU");
    });
  });
});
