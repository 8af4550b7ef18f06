// ProbabilisticPCA at its defaults, on tables that are far from its assumptions.
import fc from "fast-check";
import { expectClose, sum } from "../support/assertions";
import { batchesOf, factorData, mapCells, matrixOf, uniforms, withCell } from "../support/data";
import { newProbabilistic } from "../support/estimators";
import { columnMeans, holdOut } from "../support/held-out";

jest.spyOn(process, "emitWarning").mockImplementation(() => {});

const withColumn = (X, at, cell) =>
  mapCells(X, (x, row, column) => (column === at ? cell(row, (j) => X.data[row * X.cols + j]) : x));
const standard = (X) => {
  const deviation = Math.sqrt(sum(X.data.map((x) => x * x)) / X.data.length);
  return mapCells(X, (x) => x / deviation);
};
const asItIs = (X) => X;

// Each has a change to the table, and one to the cells that the fit is shown.
const kinds = [
  [
    "one wild cell",
    asItIs,
    (X) =>
      withCell(
        X,
        [7, 8, 9].find((row) => !Number.isNaN(X.data[row * X.cols + 5])),
        5,
        9999,
      ),
  ],
  ["log-normal columns", (X) => mapCells(standard(X), (x) => Math.exp(1.5 * x)), asItIs],
  ["a timestamp", (X) => withColumn(X, 0, (row) => 1.7e9 + 86_400 * row), asItIs],
  ["a duplicate column", (X) => withColumn(X, 3, (_, cell) => cell(0)), asItIs],
  ["a total", (X) => withColumn(X, 3, (_, cell) => cell(0) + cell(1) + cell(2)), asItIs],
  [
    "a column that starts late",
    asItIs,
    (X) => withColumn(X, 2, (row, cell) => (row < 0.7 * X.rows ? Number.NaN : cell(2))),
  ],
] as const;

describe.each([
  ["fit", (X) => newProbabilistic().fit(X)],
  ["partialFit", (X) => newProbabilistic().partialFit(batchesOf(X, 400))],
])("by %s", (_, fit) => {
  test.each(kinds)("with %s, hidden cells err by at most 1.1 times the means' error", (_, change, spoil) => {
    const shapes = fc.record({
      rows: fc.integer({ min: 500, max: 2500 }),
      cols: fc.integer({ min: 8, max: 16 }),
      seed: fc.nat(1000),
    });
    const property = fc.asyncProperty(shapes, async ({ rows, cols, seed }) => {
      const { shown, rmse } = holdOut(change(factorData(rows, cols, seed, 3, 1)));
      const X = spoil(shown);
      expect(rmse(await (await fit(X)).impute(X))).toBeLessThan(1.1 * rmse(columnMeans(shown)));
    });
    return fc.assert(property, { seed: 1, numRuns: 4 });
  });
});

test("a redundant column changes neither the noise nor the number of components", async () => {
  const X = factorData(400, 10, 1, 3, 1);
  const twin = matrixOf(400, 11, (row, column) => X.data[row * 10 + (column % 10)]);
  const [plain, model] = await Promise.all([X, twin].map((table) => newProbabilistic().fit(table)));
  expect(model.nComponents).toBe(plain.nComponents);
  expectClose([model.noiseVariance], [plain.noiseVariance], 0.01);
});

test("so it is for the levels of a sorted category, of which one is rare", async () => {
  const X = factorData(900, 6, 1, 2, 1);
  const levelOf = (row) => (row >= 500 && row < 504 ? 3 : Math.floor(row / 300));
  const table = matrixOf(900, 10, (row, j) => (j < 6 ? X.data[row * 6 + j] : Number(levelOf(row) === j - 6)));
  const model = await newProbabilistic().fit(table);
  expect(model.nComponents).toBeLessThan(9);
  expect(model.noiseVariance).toBeGreaterThan(1e-4);
});

test("two vast columns of different sizes leave the others their components", async () => {
  const draw = uniforms(2);
  for (const seed of [1, 2, 3]) {
    const X = factorData(1500, 12, seed, 3, 0.3);
    const { shown, rmse } = holdOut(X);
    const vast = (column) => (column === 12 ? 1.7e9 + 3e7 * draw() : 1e5 * draw());
    const wide = matrixOf(1500, 14, (row, j) => (j < 12 ? shown.data[row * 12 + j] : vast(j)));
    const filled = await (await newProbabilistic().fit(wide)).impute(wide);
    const alone = rmse(await (await newProbabilistic().fit(shown)).impute(shown));
    expect(rmse(matrixOf(1500, 12, (row, j) => filled.data[row * 14 + j]))).toBeLessThan(1.1 * alone);
  }
});

test("a column with one cell is drawn towards the others", async () => {
  const draw = uniforms(1);
  const X = matrixOf(200, 21, (row, column) =>
    column === 20 ? (row === 0 ? 5 : Number.NaN) : draw() < 0.5 ? Number.NaN : 2 + 3 * draw(),
  );
  const filled = await (await newProbabilistic().fit(X)).impute(X);
  expectClose([filled.data[21 + 20]], [3.5], 0.2);
});

test('"auto" goes past 32 components where the data has more', async () => {
  const model = await newProbabilistic().fit(factorData(500, 120, 1, 40, 0.05));
  expect(model.nComponents).toBe(40);
});
