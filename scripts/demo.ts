import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { devices, IncrementalPCA, LogisticPCA, PCA, ProbabilisticPCA } from "../lib";
import { createProgram } from "../lib/tools/cli/program";
import { loadDataset, loadHeldOutVotes } from "./datasets";
import { main, projectRoot } from "./toolchain/run";

const DIGIT_COMPONENTS = 16;
const HIDDEN_SHARE = 0.3;

function sum(values: Iterable<number>): number {
  return [...values].reduce((total, value) => total + value, 0);
}

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

function print(label: string, value: string): void {
  console.log(`  ${label.padEnd(24)}${value}`);
}

async function printTimedFit(startFit: () => Promise<{ device: string }>): Promise<void> {
  const start = performance.now();
  const { device } = await startFit();
  print("fitted in", `${(performance.now() - start).toFixed(1)} ms on ${device}`);
}

function showDevices(): void {
  const { cpu, cuda } = devices();
  console.log("Devices");
  print("cpu", `${cpu.threads} threads, ${cpu.simd} kernels, ${cpu.blas}`);
  print("cuda", cuda.available ? "available" : `not available. ${cuda.reason}`);
}

async function compressDigits(name: string, model: IncrementalPCA | PCA): Promise<void> {
  const { matrix } = loadDataset("digits");
  console.log(
    `\n${name}: ${matrix.rows} digits, from ${matrix.cols} pixels to ${DIGIT_COMPONENTS} components`,
  );
  await printTimedFit(() => model.fit(matrix));
  const meanSquaredError = sum(await model.reconstructionError(matrix)) / matrix.data.length;
  print("variance explained", percent(sum(model.explainedVarianceRatio)));
  print("reconstruction error", `${Math.sqrt(meanSquaredError).toFixed(3)} RMS, on pixels from 0 to 16`);
}

async function predictVotes(): Promise<void> {
  const { matrix, hiddenCells, logLoss } = loadHeldOutVotes();
  const model = new LogisticPCA();
  console.log(
    `\nLogisticPCA: ${matrix.cols} votes by ${matrix.rows} members of Congress, ${hiddenCells} cells hidden`,
  );
  await printTimedFit(() => model.fit(matrix));
  print("iterations", `${model.nIter}, ${model.converged ? "converged" : "not converged"}`);
  print(
    "deviance explained",
    `${percent(sum(model.explainedDevianceRatio))} by ${model.nComponents} components`,
  );
  print(
    "held-out log-loss",
    `${logLoss(await model.predictProba(matrix)).toFixed(3)} (a coin scores ${Math.LN2.toFixed(3)})`,
  );
}

async function fillDigits(): Promise<void> {
  const { matrix } = loadDataset("digits");
  // Steps of the golden ratio scatter the gaps evenly over rows and columns.
  const isHidden = (cell: number): boolean => (cell * 0.618034) % 1 < HIDDEN_SHARE;
  const gappy = { ...matrix, data: matrix.data.map((pixel, cell) => (isHidden(cell) ? Number.NaN : pixel)) };
  const hidden = [...matrix.data.keys()].filter(isHidden);
  const errorOf = (guess: (cell: number) => number): string =>
    Math.sqrt(sum(hidden.map((cell) => (guess(cell) - matrix.data[cell]) ** 2)) / hidden.length).toFixed(3);

  const model = new ProbabilisticPCA({ maxComponents: DIGIT_COMPONENTS });
  console.log(`\nProbabilisticPCA: the same digits, with ${percent(HIDDEN_SHARE)} of their pixels missing`);
  await printTimedFit(() => model.fit(gappy));
  const filled = await model.impute(gappy);
  print(
    "variance explained",
    `${percent(sum(model.explainedVarianceRatio))} by ${model.nComponents} components`,
  );
  print(
    "error in the gaps",
    `${errorOf((cell) => filled.data[cell])} RMS (each pixel's mean scores ${errorOf((cell) => model.mean[cell % matrix.cols])})`,
  );
}

async function writeReport(dataset: string, flags: string[]): Promise<void> {
  const table = join(projectRoot, "test", "data", `${dataset}.csv`);
  const report = join("out", `${dataset}.html`);
  const args = ["fit", table, ...flags, "--report", join(projectRoot, report), "--quiet"];
  mkdirSync(join(projectRoot, "out"), { recursive: true });
  await createProgram(new AbortController().signal).parseAsync(args, { from: "user" });
  print(dataset, report);
}

main(async () => {
  showDevices();
  await compressDigits(
    "IncrementalPCA",
    new IncrementalPCA({ nComponents: DIGIT_COMPONENTS, batchSize: 256 }),
  );
  await compressDigits("PCA", new PCA({ nComponents: DIGIT_COMPONENTS }));
  await fillDigits();
  await predictVotes();
  console.log("\nReports, to open in a browser");
  await writeReport("digits", ["--label", "digit", "-k", String(DIGIT_COMPONENTS)]);
  await writeReport("votes", ["--label", "party", "--model", "logistic"]);
  await writeReport("penguins", [
    "--all-categories",
    "--label",
    "year",
    "--model",
    "probabilistic",
    "--scale",
    "--color",
    "species",
  ]);
});
