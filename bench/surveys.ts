// Mixed tables and rotation beside R: FactoMineR's FAMD, missMDA's imputation, and varimax.
// Usage: npx tsx bench/surveys.ts
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Matrix } from "../lib";
import type { Table } from "../lib/tools/io";
import { surveyRscript } from "../scripts/toolchain/environments";
import { main, projectRoot, run } from "../scripts/toolchain/run";
import { table } from "./harness/markdown";
import { loadPackage, loadReaders } from "./locations";

const { PCA, ProbabilisticPCA, toRows } = loadPackage();
const SEEDS = [1, 2, 3, 4, 5];
const CATEGORIES = { penguins: ["species", "island", "sex"], chile: ["region", "sex", "education", "vote"] };
type Read = (name: string, categories?: string[]) => Promise<Table>;

const mean = (values: number[]): number => values.reduce((a, b) => a + b, 0) / values.length;
const columnOf = (matrix: Matrix, j: number): number[] => toRows(matrix).map((row) => row[j]);

function standardised(values: number[]): { scores: number[]; deviation: number } {
  const centre = mean(values);
  const deviation = Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
  return { scores: values.map((value) => (value - centre) / deviation), deviation };
}

function correlation(a: number[], b: number[]): number {
  const { scores } = standardised(b);
  return Math.abs(mean(standardised(a).scores.map((score, i) => score * scores[i])));
}

/** The share of hidden categories that are wrong, and the numbers' RMS error in standard deviations. */
function errorsOf(filled: Matrix, gappy: Table, whole: Table): number[] {
  const [guesses, shown, truth] = [filled, gappy, whole].map((matrix) => toRows(matrix));
  const groups = Object.keys(whole.categories ?? {}).map((name) =>
    [...whole.columns.keys()].filter((j) => whole.columns[j].startsWith(`${name}=`)),
  );
  const hidden = (j: number): number[] => [...shown.keys()].filter((i) => Number.isNaN(shown[i][j]));
  const wrong = groups.flatMap((group) =>
    hidden(group[0]).map(
      (i) => 1 - truth[i][group.reduce((a, b) => (guesses[i][b] > guesses[i][a] ? b : a))],
    ),
  );
  const squares = [...whole.columns.keys()]
    .filter((j) => !groups.flat().includes(j))
    .flatMap((j) => {
      const { deviation } = standardised(columnOf(whole, j));
      return hidden(j).map((i) => ((guesses[i][j] - truth[i][j]) / deviation) ** 2);
    });
  return [mean(wrong), Math.sqrt(mean(squares))];
}

async function mixedTable(name: string, categories: string[], read: Read): Promise<string[]> {
  const whole = await read(name, categories);
  const [ours, theirs] = [
    await new PCA({ nComponents: 5, scale: true }).fitTransform(whole),
    await read(`${name}-famd`),
  ];
  const least = Math.min(...[0, 1, 2, 3, 4].map((j) => correlation(columnOf(ours, j), columnOf(theirs, j))));
  async function errors(fill: (gappy: Table, seed: number) => Promise<Matrix>): Promise<number[]> {
    const runs: number[][] = [];
    for (const seed of SEEDS) {
      const gappy = await read(`${name}-gaps${seed}`, categories);
      runs.push(errorsOf(await fill(gappy, seed), gappy, whole));
    }
    return [0, 1].map((kind) => mean(runs.map((each) => each[kind])));
  }
  const own = await errors(async (gappy) =>
    (await new ProbabilisticPCA({ scale: true }).fit(gappy)).impute(gappy),
  );
  const peers = await Promise.all(
    [2, 3, 4, 5, 6].map((k) => errors((_, seed) => read(`${name}-missmda${seed}-${k}`, categories))),
  );
  const best = [0, 1].map((kind) => Math.min(...peers.map((each) => each[kind])));
  return [
    name,
    least.toFixed(6),
    ...[own[0], best[0]].map((share) => `${(100 * share).toFixed(1)}%`),
    own[1].toFixed(3),
    best[1].toFixed(3),
  ];
}

async function rotation(read: Read): Promise<string> {
  const { loadings } = await new PCA({ nComponents: 5, scale: true, rotation: "varimax" }).fit(
    await read("personality"),
  );
  const [ours, theirs] = [loadings, await read("personality-varimax")].map((matrix) =>
    [0, 1, 2, 3, 4].map((j) => columnOf(matrix, j)),
  );
  const gap = (a: number[], b: number[], sign: number): number =>
    Math.max(...a.map((x, i) => Math.abs(x - sign * b[i])));
  const worst = Math.max(
    ...ours.map((a) => Math.min(...theirs.flatMap((b) => [gap(a, b, 1), gap(a, b, -1)]))),
  );
  const homes = toRows(loadings)
    .map((row) => row.map(Math.abs))
    .map((sizes) => sizes.indexOf(Math.max(...sizes)));
  const together = homes.filter((home, item) => home === homes[item - (item % 5)]).length;
  return `varimax differs from R's by ${worst.toExponential(0)}; ${together} of 25 items load most on their trait's axis, of ${new Set(homes).size}.`;
}

main(async () => {
  const folder = mkdtempSync(join(tmpdir(), "pca-native-surveys-"));
  const read: Read = (name, categories) =>
    loadReaders().readTable(join(folder, `${name}.csv`), { categories, onNotice() {} });
  try {
    run(surveyRscript(), [
      join(__dirname, "peers", "surveys.R"),
      folder,
      join(projectRoot, "test", "data", "penguins.csv"),
    ]);
    const lines: string[][] = [];
    for (const [name, categories] of Object.entries(CATEGORIES))
      lines.push(await mixedTable(name, categories, read));
    console.log(
      table(
        ["Data", "Least correlation with FAMD", "Categories wrong", "missMDA", "Error in numbers", "missMDA"],
        lines,
      ),
    );
    console.log(await rotation(read));
  } finally {
    rmSync(folder, { recursive: true });
  }
});
