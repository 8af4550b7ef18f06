import type { SpawnSyncOptions } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { projectRoot, run } from "../toolchain/run";

export interface CMakeBuild {
  /** The project's folder, from the root. */
  source: string;
  /** The build's folder, under out/. */
  name: string;
  settings: Record<string, string | boolean>;
  env: NodeJS.ProcessEnv;
}

/** Builds a CMake project other than the addon, compiling only what changed. Returns the build's folder. */
export function buildWithCMake({ source, name, settings, env }: CMakeBuild): string {
  const directory = join(projectRoot, "out", name);
  const definitions = Object.entries(settings).map(([key, value]) => `-D${key}=${value}`);
  const stamp = join(directory, "settings.json");
  const wanted = JSON.stringify([definitions, env.CXX]);
  // Make reports its progress on stdout, and the compiler's errors on stderr.
  const options: SpawnSyncOptions = { env, stdio: ["ignore", "ignore", "inherit"] };
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(directory, { recursive: true });
    run("cmake", ["-S", source, "-B", directory, ...definitions], options);
    writeFileSync(stamp, wanted);
  }
  run("cmake", ["--build", directory, "--parallel", String(availableParallelism())], options);
  return directory;
}
