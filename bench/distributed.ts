// What a cluster costs: the same files fitted here, and by two worker processes that share this machine's CPUs.
// Usage: npx tsx bench/distributed.ts
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import type { Matrix } from "../lib";
import { npyHeader } from "../lib/tools/cli/writers";
import { startRedis } from "../scripts/toolchain/redis";
import { main, projectRoot } from "../scripts/toolchain/run";
import { batchesOf } from "./data/synthetic";
import { type DataSpec, readData, writeData } from "./harness/data";
import { table } from "./harness/markdown";
import { median } from "./harness/results";
import { loadPackage, outputDirectory } from "./locations";
import { now } from "./workers/timing";

const { IncrementalPCA, LogisticPCA, PCA } = loadPackage();
const fromPackage = createRequire(join(projectRoot, "package.json"));
const { fitDistributed }: typeof import("../lib/tools/bullmq") = fromPackage("pca-native/bullmq");
const { read }: typeof import("../lib/tools/io") = fromPackage("pca-native/io");
type Estimator = InstanceType<typeof PCA | typeof IncrementalPCA | typeof LogisticPCA>;

const WORKERS = 2;
const REPEATS = 3;

interface Work {
  label: string;
  data: DataSpec;
  shards: number;
  create(): Estimator;
  /** The most by which the two fits may differ. */
  tolerance: number;
}

const embeddings: DataSpec = { kind: "spectrum", rows: 262_144, cols: 768, precision: "float32" };
const works: Work[] = [
  ...[2, 8].map((shards) => ({
    label: "PCA, k 64",
    data: embeddings,
    shards,
    create: () => new PCA({ nComponents: 64, device: "cpu" }),
    tolerance: 1e-5,
  })),
  {
    label: "IncrementalPCA, k 64",
    data: embeddings,
    shards: 8,
    create: () => new IncrementalPCA({ nComponents: 64, device: "cpu" }),
    // Both are approximations, and they cut the rows differently.
    tolerance: 1e-2,
  },
  {
    label: "LogisticPCA, k 8",
    data: { kind: "binary", rows: 100_000, cols: 256, rank: 8, precision: "float32" },
    shards: 8,
    create: () => new LogisticPCA({ nComponents: 8, method: "tipping", device: "cpu" }),
    tolerance: 1e-3,
  },
  {
    label: "PCA, k 4",
    data: { kind: "spectrum", rows: 16_384, cols: 16, precision: "float32" },
    shards: 1024,
    create: () => new PCA({ nComponents: 4, device: "cpu" }),
    tolerance: 1e-5,
  },
];

function writeShards(folder: string, { data, shards }: Work): string[] {
  const X = readData(writeData(data, join(folder, "all"))) as Matrix<Float64Array>;
  return batchesOf(X, Math.ceil(X.rows / shards)).map(({ data: cells, rows, cols }, index) => {
    const path = join(folder, `${index}.npy`);
    const bytes = new Uint8Array(cells.buffer, cells.byteOffset, cells.byteLength);
    writeFileSync(path, Buffer.concat([npyHeader(`<f${cells.BYTES_PER_ELEMENT}`, rows, cols), bytes]));
    return path;
  });
}

async function startWorker(url: string, root: string): Promise<ChildProcess> {
  const threads = String(Math.max(1, Math.floor(availableParallelism() / WORKERS)));
  const program = join(projectRoot, "dist", "tools", "cli", "main.js");
  const flags = ["--redis", url, "--root", root, "--device", "cpu", "--threads", threads];
  const worker = spawn(process.execPath, [program, "worker", ...flags]);
  const [said] = await once(worker.stderr, "data");
  if (!String(said).includes("ready")) throw new Error(`A worker did not start: ${said}`);
  return worker;
}

/** In and out, since the server started. */
async function trafficBytes(redis: Redis): Promise<number> {
  const counts = (await redis.info("stats")).matchAll(/^total_net_(?:input|output)_bytes:(\d+)/gm);
  return [...counts].reduce((bytes, [, count]) => bytes + Number(count), 0);
}

function figuresOf(model: Estimator): number[] {
  if (model.kind === "logistic") return [...model.lowerBounds].slice(-1);
  if (model.kind === "pca") return [...model.singularValues];
  // Each shard keeps only k directions, so the last few components are not comparable one by one.
  return [model.explainedVarianceRatio.reduce((sum, share) => sum + share)];
}

function difference(a: Estimator, b: Estimator): number {
  const [found, expected] = [a, b].map(figuresOf);
  return Math.max(...expected.map((value, index) => Math.abs(found[index] / value - 1)));
}

async function measure(work: Work, paths: string[], redis: Redis): Promise<string[]> {
  async function* allShards(): AsyncGenerator<Matrix> {
    for (const path of paths) yield* read(path)();
  }
  const [local, distributed] = [work.create(), work.create()];
  const fits = [() => local.fit(allShards), () => fitDistributed(distributed, paths, { connection: redis })];
  const times: number[][] = [[], []];
  const before = await trafficBytes(redis);
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    for (const [side, train] of fits.entries()) {
      const start = now();
      await train();
      times[side].push(now() - start);
    }
  }
  const megabytes = ((await trafficBytes(redis)) - before) / REPEATS / 1e6;
  const error = difference(distributed, local);
  if (!(error <= work.tolerance)) throw new Error(`${work.label}: the two fits differ by ${error}.`);
  const [here, there] = times.map(median);
  const shape = `${work.data.rows.toLocaleString("en")} × ${work.data.cols}`;
  const iterations =
    local.kind === "logistic" && distributed.kind === "logistic"
      ? `, ${local.nIter} and ${distributed.nIter} iterations`
      : "";
  return [
    `${work.label}, ${shape}${iterations}`,
    String(paths.length),
    here.toFixed(2),
    there.toFixed(2),
    `${(there / here).toFixed(2)}×`,
    megabytes.toFixed(0),
    error.toExponential(0),
  ];
}

main(async () => {
  mkdirSync(outputDirectory, { recursive: true });
  const folder = mkdtempSync(join(outputDirectory, "distributed-"));
  const server = await startRedis();
  const redis = new Redis(server.url);
  const workers: ChildProcess[] = [];
  try {
    while (workers.length < WORKERS) workers.push(await startWorker(server.url, folder));
    const rows: string[][] = [];
    for (const work of works) rows.push(await measure(work, writeShards(folder, work), redis));
    const headings = ["Work", "Shards", "Local, s", "Cluster, s", "Ratio", "Through Redis, MB", "Difference"];
    console.log(table(headings, rows));
  } finally {
    for (const worker of workers) worker.kill();
    redis.disconnect();
    await server.stop();
    rmSync(folder, { recursive: true });
  }
});
