// The share of held-out rows of real tables that `diagnose` marks at an alpha of 0.01.
// Usage: npx tsx bench/monitoring.ts
import type { Diagnosis, MatrixLike } from "../lib";
import { main } from "../scripts/toolchain/run";
import { type Dense, matrixOf, uniforms, withMissing } from "./data/synthetic";
import { packagedTable, testTable } from "./data/tables";
import { table } from "./harness/markdown";
import { loadPackage } from "./locations";

const { IncrementalPCA, PCA, ProbabilisticPCA, toRows } = loadPackage();
type Model = InstanceType<typeof PCA | typeof IncrementalPCA | typeof ProbabilisticPCA>;

interface Trial {
  label: string;
  X: Dense;
  create(): Model;
  form?(X: Dense): MatrixLike;
  /** The share of the held-out cells that are missing. */
  gaps?: number;
}

const FOLDS = 5;

function sparseForm(X: Dense): MatrixLike {
  const places = [...X.data.keys()].filter((at) => X.data[at] !== 0);
  const [row, col] = [places.map((at) => Math.floor(at / X.cols)), places.map((at) => at % X.cols)];
  return { format: "coo", rows: X.rows, cols: X.cols, row, col, data: places.map((at) => X.data[at]) };
}

/** Who rated which of the films. */
function clicks(): Dense {
  const ratings = toRows(packagedTable("movielens"));
  const films = new Map([...new Set(ratings.map(([, film]) => film))].map((film, j) => [film, j]));
  const X = matrixOf(671, films.size, () => 0);
  for (const [user, film] of ratings) X.data[(user - 1) * X.cols + (films.get(film) ?? 0)] = 1;
  return X;
}

function trials(): Trial[] {
  const scaled = (): Model => new PCA({ nComponents: 0.95, scale: true });
  const few = (): Model => new PCA({ nComponents: 10 });
  const satellite = packagedTable("satellite");
  return [
    { label: "Satellite, `PCA`", X: satellite, create: scaled },
    { label: "Satellite, `PCA`, 10% gaps", X: satellite, create: scaled, gaps: 0.1 },
    {
      label: "Satellite, `IncrementalPCA`",
      X: satellite,
      create: () => new IncrementalPCA({ nComponents: 10 }),
    },
    {
      label: "Satellite, `ProbabilisticPCA`, 10% gaps",
      X: satellite,
      create: () => new ProbabilisticPCA(),
      gaps: 0.1,
    },
    { label: "Letters, `PCA`", X: packagedTable("letters"), create: scaled },
    { label: "Shuttle, `PCA`", X: packagedTable("shuttle"), create: scaled },
    { label: "Vehicles, `PCA`", X: packagedTable("vehicles"), create: scaled },
    { label: "Digits, `PCA`", X: testTable("digits"), create: few },
    {
      label: "Personality, `ProbabilisticPCA`",
      X: packagedTable("personality"),
      create: () => new ProbabilisticPCA(),
    },
    { label: "DNA, sparse `PCA`", X: packagedTable("dna"), create: few, form: sparseForm },
    { label: "MovieLens clicks, sparse `PCA`", X: clicks(), create: few, form: sparseForm },
    { label: "Gene expression, `PCA`", X: packagedTable("genes"), create: few },
  ];
}

function marked({ t2, q, flagged, t2Limit, qLimit }: Diagnosis): number[] {
  return [t2.filter((x) => x > t2Limit), q.filter((x) => x > qLimit), flagged.filter(Boolean)].map(
    ({ length }) => length,
  );
}

async function measure({ label, X, create, form = (rows) => rows, gaps = 0 }: Trial): Promise<string[]> {
  const draw = uniforms(1);
  const order = Array.from({ length: X.rows }, (_, row) => [draw(), row]).sort(([a], [b]) => a - b);
  const counts = [0, 0, 0, 0, 0, 0];
  for (let fold = 0; fold < FOLDS; fold++) {
    const [shown, heldOut] = [false, true].map((isHeld) => {
      const rows = order.filter((_, at) => (at % FOLDS === fold) === isHeld);
      return matrixOf(rows.length, X.cols, (row, column) => X.data[rows[row][1] * X.cols + column]);
    });
    const model = await create().fit(form(shown));
    const fresh = form(withMissing(heldOut, gaps, fold + 2));
    const found = [await model.diagnose(fresh), await model.diagnose(fresh, { limits: "gaussian" })];
    for (const [at, count] of found.flatMap(marked).entries()) counts[at] += count;
  }
  const shares = counts.map((count) => `${((100 * count) / X.rows).toFixed(1)}%`);
  return [
    label,
    `${X.rows.toLocaleString("en")} × ${X.cols.toLocaleString("en")}`,
    ...shares.slice(0, 3),
    shares.slice(3).join(", "),
  ];
}

main(async () => {
  const rows: string[][] = [];
  for (const trial of trials()) rows.push(await measure(trial));
  console.log(
    table(["Table and model", "Size", "T²", "Q", "`flagged`", 'The same by `limits: "gaussian"`'], rows),
  );
});
