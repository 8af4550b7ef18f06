// The plugins that nvcc builds, with NVIDIA's own libraries. These are gigabytes to fetch, so only CI runs this.
import { existsSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { buildCudaPlugin } from "../../scripts/cuda/plugin";
import { pinnedToolkit } from "../../scripts/cuda/toolkit";
import { runScenario, standInAs } from "./child";

const applies = process.env.PCA_TEST_THOROUGH && !existsSync("/proc/driver/nvidia");

(applies ? describe : describe.skip).each([13, 12] as const)(
  "CUDA %i's real plugin, with no driver",
  (major) => {
    function choose(otherFiles: string[]) {
      const plugin = buildCudaPlugin(major);
      const folder = standInAs(otherFiles);
      symlinkSync(plugin, join(folder, basename(plugin)));
      const CONDA_PREFIX = dirname(dirname(pinnedToolkit(major).nvcc));
      return runScenario("choice", { PCA_NATIVE_CUDA_PATH: folder, CONDA_PREFIX });
    }

    const refusal = (reason: string) => ({
      failure: { code: "ERR_DEVICE_UNAVAILABLE", message: expect.stringContaining(reason) },
      available: false,
      auto: ["cpu", "cpu"],
      warnings: [],
    });

    test('refuses "cuda", and leaves "auto" to the CPU', () => {
      expect(choose([])).toMatchObject(refusal("no NVIDIA driver"));
    }, 600_000);

    test("opens, with all its symbols, if the loader is told of a driver, and passes on CUDA's own error", () => {
      expect(choose(["libcuda.so.1"])).toMatchObject(refusal("CUDA error 35"));
    });
  },
);
