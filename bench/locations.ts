// Every path that the benchmark needs. A bundle of run.ts works as `<root>/bench/run.js`, with the Python
// files in `<root>/bench/peers/` and the built package in `<root>/dist/`.
import { createRequire } from "node:module";
import { join } from "node:path";

export type Package = typeof import("../lib");

/** The built package, which is what users run. */
export function loadPackage(): Package {
  return createRequire(__filename)(join(__dirname, "..", "dist"));
}

export function loadReaders(): typeof import("../lib/tools/io") {
  return createRequire(__filename)(join(__dirname, "..", "dist", "tools", "io"));
}

/** Set in a child process to the library that it serves. */
export const workerVariable = "PCA_NATIVE_BENCH_WORKER";

/** Node workers run this very program again, so that a bundle is one file. */
export const nodeWorkerArguments: string[] = [...process.execArgv, "--expose-gc", process.argv[1]];

export const pythonWorker: string = join(__dirname, "peers", "worker.py");

export const rWorker: string = join(__dirname, "peers", "worker.R");

export const rTables: string = join(__dirname, "peers", "tables.R");

export const embeddingWriter: string = join(__dirname, "peers", "embeddings.py");

export const testDataDirectory: string = join(__dirname, "..", "test", "data");

export const outputDirectory: string = join(__dirname, "..", "out");

export const fileWriter: string = join(__dirname, "peers", "table_files.py");
