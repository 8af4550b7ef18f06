// Builds the addon into build/Release. Only what changed is compiled again.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { includeCudaPlugin } from "./cuda/plugin";
import { addonEnvironment } from "./toolchain/compilers";
import { main, projectRoot, run } from "./toolchain/run";

const buildDirectory = join(projectRoot, "build");

/** CMake keeps its first compiler and options for good, so a change of them must clear its cache. */
function forgetOtherSettings(env: NodeJS.ProcessEnv): void {
  const settings = JSON.stringify([env.CXX, env.PCA_NATIVE_OPENBLAS_ROOT, env.PCA_NATIVE_WERROR]);
  const stamp = join(buildDirectory, "settings.json");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === settings) return;
  for (const name of ["CMakeCache.txt", "CMakeFiles"]) {
    rmSync(join(buildDirectory, name), { recursive: true, force: true });
  }
  mkdirSync(buildDirectory, { recursive: true });
  writeFileSync(stamp, settings);
}

main(() => {
  const env = addonEnvironment(projectRoot);
  forgetOtherSettings(env);
  const cmakeJs = require.resolve("cmake-js/bin/cmake-js");
  const jobs = String(availableParallelism());
  run(process.execPath, [cmakeJs, "build", "--log-level", "warn", "--parallel", jobs], { env });
  includeCudaPlugin(join(buildDirectory, "Release"));
});
