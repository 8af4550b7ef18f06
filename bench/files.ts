// Reading files: time beside pyarrow, peak memory, the longest stall of the event loop, and growth with the columns.
// Usage: npx tsx bench/files.ts [--genotypes | --csv]
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { columnarPython } from "../scripts/toolchain/environments";
import { main } from "../scripts/toolchain/run";
import { peakMegabytes } from "./harness/resident-memory";
import { fileWriter, loadPackage, loadReaders, outputDirectory } from "./locations";

const TARGETS = { ratio: 4, csv: 3, megabytes: 500, stall: 50, growth: 15 };
const RUNS = 3;

/** Run by plain Node, so that its memory is the reader's alone. */
const READER = `
const { read } = require(process.argv[1]);
const delays = require("node:perf_hooks").monitorEventLoopDelay({ resolution: 1 });
const { setTimeout: wait } = require("node:timers/promises");
(async () => {
  delays.enable();
  await wait(5);
  const start = performance.now();
  let cells = 0;
  for await (const { rows, cols } of read(process.argv[2], { onNotice() {} })()) cells += rows * cols;
  const seconds = (performance.now() - start) / 1000;
  await wait(5);
  const status = require("node:fs").readFileSync("/proc/self/status", "utf8");
  console.log(JSON.stringify({ cells, seconds, stall: delays.max / 1e6, status }));
})();`;

interface Measure {
  seconds: number;
  stall: number;
  megabytes: number;
}

const python = (...args: (string | number)[]): string =>
  execFileSync(columnarPython(), ["-B", fileWriter, ...args.map(String)], { encoding: "utf8" });

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Medians over fresh processes. */
function measure(path: string, cells: number, runs: number): Measure {
  const results = Array.from({ length: runs }, () => {
    const args = ["-e", READER, join(__dirname, "..", "dist", "tools", "io"), path];
    const result = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
    if (result.cells !== cells) throw new Error(`${path} gave ${result.cells} cells, not ${cells}.`);
    return { ...result, megabytes: peakMegabytes(result.status) };
  });
  const of = (key: keyof Measure): number => median(results.map((result) => result[key]));
  return { seconds: of("seconds"), stall: of("stall"), megabytes: of("megabytes") };
}

/** Marks a figure that misses its target, and fails the run. */
function held(value: number, target: number | undefined, digits = 0): string {
  if (target === undefined || value <= target) return value.toFixed(digits);
  process.exitCode = 1;
  return `**${value.toFixed(digits)}**`;
}

const printRow = (...cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);
const shape = (rows: number, cols: number): string =>
  `${rows.toLocaleString("en")} × ${cols.toLocaleString("en")}`;

function compareWithPyarrow(folder: string): void {
  console.log(
    "| File | MB | Seconds | pyarrow, whole | Ratio | pyarrow, warm, in batches | Ratio | Peak MB | Longest stall, ms |\n|---|---|---|---|---|---|---|---|---|",
  );
  const cases: [kind: string, format: string, rows: number, cols: number][] = [
    ["embeddings", "parquet", 20_000, 768],
    ["embeddings", "parquet", 100_000, 768],
    ["embeddings", "arrow", 20_000, 768],
  ];
  if (process.argv.includes("--genotypes")) cases.push(["genotypes", "parquet", 20_000, 30_000]);
  for (const [kind, format, rows, cols] of cases) {
    const path = join(folder, `${kind}.${format}`);
    const isWide = kind === "genotypes";
    python(kind, path, rows, ...(isWide ? [cols] : []));
    const runs = isWide ? 1 : RUNS;
    const { seconds, stall, megabytes } = measure(path, rows * cols, runs);
    const times = Array.from({ length: runs }, () => python("time", path).split("\n").map(Number));
    const peers = [0, 1].map((way) => median(times.map((time) => time[way])));
    const targets = !isWide && format === "parquet" ? TARGETS : undefined;
    printRow(
      `${kind}.${format}, ${shape(rows, cols)}`,
      (statSync(path).size / 1e6).toFixed(0),
      seconds.toFixed(2),
      ...peers.flatMap((peer) => [peer.toFixed(2), held(seconds / peer, targets?.ratio, 1)]),
      held(megabytes, targets?.megabytes),
      held(stall, TARGETS.stall),
    );
  }
}

function compareWidths(folder: string): void {
  console.log(
    "\n| 25 rows of | 10,000 columns, s | 100,000 columns, s | Ratio | Longest stall, ms |\n|---|---|---|---|---|",
  );
  for (const format of ["csv", "jsonl", "parquet"]) {
    const path = join(folder, `wide.${format}`);
    const [narrow, wide] = [10_000, 100_000].map((cols) => {
      python("table", path, 25, cols);
      return measure(path, 25 * cols, RUNS);
    });
    printRow(
      format,
      narrow.seconds.toFixed(2),
      wide.seconds.toFixed(2),
      held(wide.seconds / narrow.seconds, TARGETS.growth, 1),
      held(wide.stall, format === "csv" ? TARGETS.stall : undefined),
    );
  }
}

async function compareWithPandas(folder: string): Promise<void> {
  const [path, rows, cols] = [join(folder, "long.csv"), 200_000, 100];
  python("table", path, rows, cols);
  const [{ PCA }, { read }] = [loadPackage(), loadReaders()];
  const model = await new PCA({ nComponents: 8 }).fit(read(path));
  const start = performance.now();
  for await (const _ of model.transformStream(read(path)));
  const [seconds, peer] = [
    (performance.now() - start) / 1000,
    Math.min(...python("time", path).trim().split("\n").map(Number)),
  ];
  console.log(
    "\n| CSV through transformStream | MB | Seconds | pandas' read_csv | Ratio |\n|---|---|---|---|---|",
  );
  printRow(
    shape(rows, cols),
    (statSync(path).size / 1e6).toFixed(0),
    seconds.toFixed(2),
    peer.toFixed(2),
    held(seconds / peer, TARGETS.csv, 1),
  );
}

main(async () => {
  // Not the system's temporary folder, which may itself be memory.
  mkdirSync(outputDirectory, { recursive: true });
  const folder = mkdtempSync(join(outputDirectory, "files-"));
  try {
    await compareWithPandas(folder);
    if (process.argv.includes("--csv")) return;
    compareWithPyarrow(folder);
    compareWidths(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
