// The latent models on ratings and clicks: MovieLens with a fifth hidden, and how a fit's time grows with the columns.
// Usage: npx tsx bench/recommending.ts
import type { Recommendations } from "../lib";
import type { CooMatrix } from "../lib/input/matrix";
import { main } from "../scripts/toolchain/run";
import { scattered } from "./data/sparse";
import { uniforms } from "./data/synthetic";
import { packagedTable } from "./data/tables";
import { table } from "./harness/markdown";
import { loadPackage } from "./locations";
import { now } from "./workers/timing";

const { LogisticPCA, PCA, ProbabilisticPCA, toRows } = loadPackage();
const options = { nComponents: 16, device: "cpu" } as const;

/** Row, column and rating. */
type Rating = number[];

/** A hidden rating of a film that nobody is seen to rate is left out. */
function movieLens(): { shown: CooMatrix; hidden: Rating[] } {
  const draw = uniforms(1);
  const [shown, hidden]: Rating[][] = [[], []];
  for (const rating of toRows(packagedTable("movielens"))) (draw() < 0.2 ? hidden : shown).push(rating);
  const [users, films] = [0, 1].map(
    (at) => new Map([...new Set(shown.map((each) => each[at]))].map((id, i) => [id, i])),
  );
  const placed = (ratings: Rating[]): Rating[] =>
    ratings.map(([user, film, value]) => [users.get(user) ?? -1, films.get(film) ?? -1, value]);
  const [row, col, data] = [0, 1, 2].map((at) => placed(shown).map((each) => each[at]));
  return {
    shown: { format: "coo", rows: users.size, cols: films.size, row, col, data },
    hidden: placed(hidden).filter(([user, film]) => user >= 0 && film >= 0),
  };
}

const mean = (values: number[]): number => values.reduce((a, b) => a + b) / values.length;

/** The share of a user's hidden films among the ten recommended, as a mean over the users. */
function recall({ indices }: Recommendations, hidden: Rating[]): string {
  const hits = new Map<number, number[]>();
  for (const [user, film] of hidden) {
    const isFound = indices.data.subarray(10 * user, 10 * user + 10).includes(film);
    hits.set(user, [...(hits.get(user) ?? []), Number(isFound)]);
  }
  return mean([...hits.values()].map(mean)).toFixed(3);
}

async function timed<Result>(run: () => Promise<Result>): Promise<[Result, string]> {
  const start = now();
  const result = await run();
  return [result, (now() - start).toFixed(1)];
}

async function onMovieLens(): Promise<string> {
  const { shown, hidden } = movieLens();
  const [ratings, clicks] = [
    { ...shown, absent: "missing" },
    { ...shown, data: undefined, absent: "zero" },
  ] as const;
  const rows: string[][] = [];
  for (const [label, model] of [
    ["Clicks, `LogisticPCA`, k 16", new LogisticPCA(options)],
    ["Clicks, truncated SVD: `PCA` with `center: false`, k 16", new PCA({ ...options, center: false })],
  ] as const) {
    const [, seconds] = await timed<unknown>(() => model.fit(clicks));
    rows.push([label, seconds, recall(await model.recommend(clicks), hidden), ""]);
  }
  const [model, seconds] = await timed(() => new ProbabilisticPCA({ device: "cpu" }).fit(ratings));
  const { data, cols } = await model.impute(ratings);
  const error = Math.sqrt(mean(hidden.map(([user, film, value]) => (data[user * cols + film] - value) ** 2)));
  rows.push([
    "Ratings, `ProbabilisticPCA`",
    seconds,
    recall(await model.recommend(ratings), hidden),
    error.toFixed(3),
  ]);
  return table(["MovieLens", "Fit, s", "Recall@10", "RMSE"], rows);
}

async function onWideTables(): Promise<string> {
  const rows: string[][] = [];
  for (const cols of [5000, 50_000]) {
    const X = scattered({ rows: 20_000, cols, share: 40 / cols, values: "ones" }, 1);
    const [model, seconds] = await timed(() => new LogisticPCA(options).fit(X));
    const peak = Math.round(process.resourceUsage().maxRSS / 1000);
    rows.push([`20,000 × ${cols.toLocaleString("en")}`, seconds, String(model.nIter), String(peak)]);
  }
  return table(["`LogisticPCA`, k 16, 40 ones in a row", "Fit, s", "Iterations", "Peak MB so far"], rows);
}

main(async () => {
  console.log(`${await onMovieLens()}\n\n${await onWideTables()}`);
});
