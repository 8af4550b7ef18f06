// The peak memory of `pca-native fit` on a .npy file far larger than it should hold.
// Usage: npx tsx bench/large-file.ts [GIGABYTES]
import { spawnSync } from "node:child_process";
import { closeSync, mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { npyHeader } from "../lib/tools/cli/writers";
import { main, projectRoot } from "../scripts/toolchain/run";
import { peakMegabytes } from "./harness/resident-memory";

const COLS = 256;
const BLOCK_ROWS = 4096;
const LIMIT_MEGABYTES = 300;
const PRINT_STATUS =
  'data:text/javascript,import fs from "node:fs";' +
  'process.on("exit",()=>console.log(fs.readFileSync("/proc/self/status","utf8")))';

function writeNoise(path: string, blocks: number, order: "True" | "False"): void {
  const file = openSync(path, "w");
  const header = npyHeader("<f8", blocks * BLOCK_ROWS, COLS).toString("latin1");
  writeFileSync(file, header.replace("False", order.padEnd(5)), "latin1");
  const block = new Float64Array(BLOCK_ROWS * COLS);
  for (let written = 0; written < blocks; written++) {
    for (let cell = 0; cell < block.length; cell++) block[cell] = Math.random() * (1 + (cell % COLS));
    writeFileSync(file, block);
  }
  closeSync(file);
}

function measureFit(args: string[]): { seconds: number; megabytes: number } {
  const program = join(projectRoot, "dist", "tools", "cli", "main.js");
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["--import", PRINT_STATUS, program, "fit", ...args],
    { encoding: "utf8" },
  );
  if (status !== 0) throw new Error(stderr);
  return { seconds: (performance.now() - start) / 1000, megabytes: peakMegabytes(stdout) };
}

main(() => {
  const blocks = Math.ceil((Number(process.argv[2] ?? 2) * 2 ** 30) / (8 * BLOCK_ROWS * COLS));
  // Not the system's temporary folder, which may itself be memory.
  mkdirSync(join(projectRoot, "out"), { recursive: true });
  const folder = mkdtempSync(join(projectRoot, "out", "large-file-"));
  const [file, model, report] = ["rows.npy", "model", "report.html"].map((name) => join(folder, name));
  try {
    console.log(`${blocks * BLOCK_ROWS} × ${COLS} float64, 16 components, with a report\n`);
    console.log("| Order | Model | Seconds | Peak memory, MB |\n|---|---|---|---|");
    for (const [name, order] of [
      ["C", "False"],
      ["Fortran", "True"],
    ] as const) {
      writeNoise(file, blocks, order);
      for (const kind of ["pca", "incremental"]) {
        const { seconds, megabytes } = measureFit([
          file,
          "--model",
          kind,
          "-k",
          "16",
          "-o",
          model,
          "--report",
          report,
        ]);
        console.log(`| ${name} | ${kind} | ${seconds.toFixed(1)} | ${megabytes.toFixed(0)} |`);
        if (!(megabytes < LIMIT_MEGABYTES)) process.exitCode = 1;
      }
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
});
