import { logisticPca } from "../../lib";
import { expectClose, expectError, expectFinite, expectNeverFalls, MISMATCH } from "../support/assertions";
import { binaryData, mapCells, matrixOf, rowOf, withCell } from "../support/data";
import { device } from "../support/device";
import { newLogistic } from "../support/estimators";

const X = binaryData(60, 8, 1);

async function expectSoundFit(model, data) {
  await model.fit(data);
  expectNeverFalls(model.lowerBounds);
  const { means, covariances } = await model.posterior(data);
  const probabilities = await model.predictProba(data);
  expectFinite(model.components, model.bias, model.explainedDevianceRatio, means, covariances, probabilities);
  expectFinite(await model.scoreSamples(data));
  return probabilities;
}

describe.each(["svd", "random"])("from the %s start", (init) => {
  test.each([
    ["all 0", 0, 0],
    ["all 1", 1, 1],
    ["all 0.5", 0.5, 0.5],
    ["all missing", Number.NaN, 0.5],
  ])("a column of %s: finite, and the bound never falls", async (_, value, probability) => {
    const data = mapCells(X, (x, _, column) => (column === 3 ? value : x));
    const predicted = await expectSoundFit(newLogistic({ init, method: "tipping" }), data);
    await expectSoundFit(newLogistic({ init }), data);
    expectClose(rowOf(predicted, 0).subarray(3, 4), [probability], 0.02);
  });

  test.each([0, 0.5, 1])("every cell %d: finite, and the bound never falls", async (value) => {
    await expectSoundFit(
      newLogistic({ init }),
      mapCells(X, () => value),
    );
  });
});

test.each([0.01, 0])(
  "separable data for 3,000 iterations with ridge %d: finite, and the bound never falls",
  async (ridge) => {
    const separable = matrixOf(20, 6, (row, column) => (row + column) % 2);
    const model = newLogistic({ maxIter: 3000, tol: 0, ridge });
    expectClose(await expectSoundFit(model, separable), separable, 0.05);
    expect(model.nIter).toBe(3000);
  },
);

test("a row that is all missing has score 0 and covariance I", async () => {
  const data = mapCells(X, (x, row) => (row === 17 ? Number.NaN : x));
  const model = newLogistic();
  expectClose(rowOf(await model.fitTransform(data), 17), [0, 0], 0);
  const { means, covariances } = await model.posterior(data);
  expectClose(rowOf(means, 17), [0, 0], 0);
  expectClose(rowOf(covariances, 17), [1, 0, 0, 1], 1e-15);
  expectClose(await model.scoreSamples([Array(8).fill(null)]), [0], 1e-15);
});

test.each([
  ["±1", 1, -1],
  ["1/2", 1, 2],
  ["0/255", 0, 255],
])("cells coded %s: the error names the cell and the expected range", async (_, valid, invalid) => {
  const data = withCell(
    mapCells(X, (x, row) => (row > 13 && x ? invalid : valid)),
    13,
    5,
    invalid,
  );
  const details = { row: 13, column: 5, mentions: [13, 5, invalid, /0.{1,6}1/] };
  const fitted = await newLogistic({ maxIter: 3 }).fit(X);
  for (const method of [
    "fit",
    "partialFit",
    "transform",
    "posterior",
    "predictProba",
    "impute",
    "scoreSamples",
  ]) {
    await expectError(() => fitted[method](data), "ERR_INVALID_INPUT", details);
  }
  await expectError(() => logisticPca(data, { device }), "ERR_INVALID_INPUT", details);
});

test.each([
  [5, 20],
  [20, 5],
])("k = 6 on %i × %i, above min(n, d): the error names nComponents", async (rows, cols) => {
  const [data, details] = [binaryData(rows, cols, 2), { mentions: ["nComponents", 6, 5] }];
  await expectError(() => newLogistic({ nComponents: 6 }).fit(data), MISMATCH, details);
  await expectError(() => logisticPca(data, { nComponents: 6, device }), MISMATCH, details);
});

test("a k whose k² memory cannot fit: the error names nComponents", async () => {
  // One packed 5,000 × 5,000 matrix for each column is 500 GB.
  const data = { data: new Uint8Array(5000 * 5000), rows: 5000, cols: 5000 };
  const details = { mentions: ["nComponents"] };
  await expectError(() => newLogistic({ nComponents: 5000 }).fit(data), "ERR_LIMIT_EXCEEDED", details);
  await expectError(() => logisticPca(data, { device }), "ERR_LIMIT_EXCEEDED", details);
});
