// Chooses between the native build and the WebAssembly one.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PcaError } from "../errors";
import { BUNDLER_ADVICE, packageRoot } from "../package-root";
import type { Addon } from "./interface";
import { freeMemory } from "./resources";
import { wasmAddon } from "./wasm";

/** Which build runs, and why. */
export interface Build {
  kind: "native" | "wasm" | "none";
  reason: string;
}

const platform = `${process.platform}-${process.arch}`;
const firstLineOf = (error: unknown): string =>
  String((error as Error).message)
    .split("\n")[0]
    .trim();

function remedy(): string {
  const script = join(packageRoot, "dist", "build-from-source.js");
  if (!existsSync(script)) return `${BUNDLER_ADVICE}.`;
  if (process.platform !== "linux") return "Install it again, from its published tarball.";
  return `Build one from source with:\n  node '${script.replaceAll("'", "'\\''")}'`;
}

function shouldHaveNativeBinary(): boolean {
  if (!["linux-x64", "linux-arm64"].includes(platform)) return false;
  // Required here, so that a normal start does not load it.
  const { familySync, GLIBC }: typeof import("detect-libc") = require("detect-libc");
  return familySync() === GLIBC;
}

function loadWasm(reason: string, nativeFailure?: unknown): Build & { addon: Addon } {
  const script = join(packageRoot, "dist", "wasm", "pca_native.js");
  try {
    // Not `require`, which a bundler would rewrite.
    return { kind: "wasm", reason, addon: wasmAddon(createRequire(script)(script)) };
  } catch (cause) {
    throw new PcaError(
      "ERR_NATIVE_MISSING",
      `${reason} Its WebAssembly build does not load (${firstLineOf(cause)}). ${remedy()}`,
      {
        cause: nativeFailure ?? cause,
      },
    );
  }
}

function load(): Build & { addon: Addon } {
  if (process.env.PCA_NATIVE_WASM === "1") return loadWasm("PCA_NATIVE_WASM is 1.");
  try {
    return {
      kind: "native",
      reason: `A binary loads on ${platform}.`,
      addon: require("node-gyp-build")(packageRoot),
    };
  } catch (cause) {
    const build = loadWasm(
      `pca-native has no binary that loads on ${platform} (${firstLineOf(cause)}).`,
      cause,
    );
    if (shouldHaveNativeBinary()) {
      process.emitWarning(
        `${build.reason} It runs as WebAssembly, which is slower and has no CUDA. ${remedy()}`,
        {
          type: "PcaWarning",
          code: "PCA_WASM_FALLBACK",
        },
      );
    }
    return build;
  }
}

let loaded: (Build & { addon: Addon }) | undefined;

export function loadedBuild(): Build & { addon: Addon } {
  if (!loaded) {
    loaded = load();
    loaded.addon.readMemoryWith(() => freeMemory({ afresh: true }));
  }
  return loaded;
}
