// The plugins that nvcc builds, with NVIDIA's own libraries. These are gigabytes to fetch, so only CI runs this.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { cudaPathWith } from "../../bench/gpu-check/libraries";
import { buildCudaPlugin } from "../../scripts/cuda/plugin";
import { pinnedToolkit } from "../../scripts/cuda/toolkit";
import { peerPython } from "../../scripts/toolchain/environments";
import { runScenario, scratch, standInAs } from "./child";

const applies = process.env.PCA_TEST_THOROUGH && !existsSync("/proc/driver/nvidia");

(applies ? describe : describe.skip).each([13, 12] as const)(
  "CUDA %i's real plugin, with no driver",
  (major) => {
    function pluginWith(otherFiles: string[]) {
      const plugin = buildCudaPlugin(major);
      const folder = standInAs(otherFiles);
      symlinkSync(plugin, join(folder, basename(plugin)));
      return folder;
    }

    function choose(otherFiles: string[]) {
      const folder = pluginWith(otherFiles);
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

    test("gets as far with the libraries in a Python's wheels, which the check of a card looks for", () => {
      const [site, { libraries }] = [mkdtempSync(join(scratch, "site [packages]-")), pinnedToolkit(major)];
      for (const name of readdirSync(libraries)) {
        const wheel = /^lib(cublas|cusolver|cusparse|nvJitLink)(Lt)?\.so\.\d+$/.exec(name)?.[1].toLowerCase();
        if (!wheel) continue;
        const folder = join(site, "nvidia", major === 13 ? "cu13" : wheel, "lib");
        mkdirSync(folder, { recursive: true });
        symlinkSync(join(libraries, name), join(folder, name));
      }
      const env = { PYTHONPATH: site, PCA_NATIVE_CUDA_PATH: pluginWith(["libcuda.so.1"]) };
      const settings = { PCA_NATIVE_CUDA_PATH: cudaPathWith(peerPython(), env) };
      expect(runScenario("choice", settings)).toMatchObject(refusal("CUDA error 35"));
    }, 600_000);
  },
);
