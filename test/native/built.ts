import { execFileSync } from "node:child_process";
import type { NativeTests } from "../../scripts/cuda/native-tests";
import { projectRoot } from "../../scripts/toolchain/run";

const script = "scripts/cuda/print-native-tests.ts";

/** Several test files ask at once, so they take turns. */
export const built: NativeTests = JSON.parse(
  execFileSync("flock", [script, process.execPath, "--import", "tsx", script], {
    cwd: projectRoot,
    encoding: "utf8",
  }),
);

/** The stand-in needs NVIDIA's headers, from a conda or a toolkit. */
export const describeStandIn = built.standIn ? describe : describe.skip;
