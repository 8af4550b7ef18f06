// Streams against a fit in memory, for the models whose weights have posteriors.
import { expectNeverFalls } from "../support/assertions";
import { batchesOf, factorData, mapCells, sliceRows, streamOf, withMissing } from "../support/data";
import { newLogistic, newProbabilistic } from "../support/estimators";
import { columnMeans, holdOut, logisticTable } from "../support/held-out";

const newBayes = (options) => newLogistic({ method: "bayes", ...options });

/** The rows in rising order of their first column. */
function sortedRows(X) {
  const order = [...Array(X.rows).keys()].sort((a, b) => X.data[a * X.cols] - X.data[b * X.cols]);
  return mapCells(X, (_, row, column) => X.data[order[row] * X.cols + column]);
}

const real = (rows) => factorData(rows, 16, 1, 3, 1);
const choosing = { nComponents: "auto", maxComponents: 5 };

// The warm-up ends after some 4,000 of these rows, or with rare ones 32,000.
describe.each([
  ["binary cells", newBayes, { nComponents: 3 }, () => logisticTable(30_000, 16, 3, -1, 1).X],
  ['binary cells and "auto"', newBayes, choosing, () => logisticTable(8000, 16, 2, -1, 2).X],
  ["rare ones", newLogistic, {}, () => logisticTable(50_000, 16, 2, -4.2, 3).X],
  ["real cells", newProbabilistic, choosing, () => real(30_000)],
  [
    "real cells, half missing",
    newProbabilistic,
    { ...choosing, noise: "column" },
    () => withMissing(real(12_000), 0.5, 2),
  ],
  [
    "real cells in sorted rows",
    newProbabilistic,
    { ...choosing, scale: true },
    () => sortedRows(real(12_000)),
  ],
])("on %s", (_, create, options, table) => {
  let [batches, scoreOf, expected] = [[], undefined, 0];
  beforeAll(async () => {
    const { shown, logLoss, rmse } = holdOut(table());
    const score = create === newProbabilistic ? rmse : logLoss;
    batches = batchesOf(shown, 500);
    scoreOf = async (model) => score(await model.impute(shown));
    expected = await scoreOf(await create(options).fit(shown));
    expect(expected).toBeLessThan(0.97 * score(columnMeans(shown)));
  });

  test("partialFit is within 1% of fit", async () => {
    const model = await create(options).partialFit(streamOf(batches));
    expect((await scoreOf(model)) / expected).toBeLessThan(1.01);
  });

  test("the multi-pass fit is within 0.2% of it", async () => {
    const model = await create(options).fit(() => streamOf(batches));
    expect(model.converged).toBe(true);
    expectNeverFalls(model.lowerBounds);
    expect(Math.abs((await scoreOf(model)) / expected - 1)).toBeLessThan(0.002);
  });
});

test("with 99% missing, LogisticPCA's partialFit is within 1% of fit", async () => {
  const { shown, logLoss } = holdOut(withMissing(logisticTable(20_000, 300, 2, 0, 1).X, 0.99, 2));
  const batch = await newLogistic().fit(shown);
  const stepwise = await newLogistic().partialFit(batchesOf(shown, 500));
  const found = logLoss(await stepwise.impute(shown));
  expect(found).toBeLessThan(logLoss(columnMeans(shown)));
  expect(found / logLoss(await batch.impute(shown))).toBeLessThan(1.01);
});

describe.each([
  ["LogisticPCA", newBayes, withMissing(logisticTable(6000, 12, 2, 0, 1).X, 0.1, 2)],
  ["ProbabilisticPCA", newProbabilistic, withMissing(factorData(6000, 12, 1, 2, 1), 0.1, 2)],
])("%s", (_, create, X) => {
  test.each([1, 500, 5000])("saved with its rows after %i, goes on to the same bits", async (rows) => {
    const model = await create(choosing).partialFit(sliceRows(X, 0, rows));
    const loaded = await model.constructor.load(await model.toBuffer({ rows: true }));
    const rest = batchesOf(sliceRows(X, rows), 250);
    await Promise.all([model.partialFit(rest), loaded.partialFit(rest)]);
    expect(await loaded.transform(X)).toEqual(await model.transform(X));
    expect(loaded.lowerBounds).toEqual(model.lowerBounds);
  });

  test("goes on from a fit, and keeps what that knew", async () => {
    const { shown, rmse } = holdOut(X);
    const model = await create(choosing).fit(sliceRows(shown, 0, 5990));
    const before = rmse(await model.impute(shown));
    await model.partialFit(sliceRows(shown, 5990));
    expect(model.nSamplesSeen).toBe(6000);
    expect(Math.abs(rmse(await model.impute(shown)) / before - 1)).toBeLessThan(1e-3);
  });

  test("learns a column that was empty for the whole warm-up", async () => {
    const { shown, rmse } = holdOut(X);
    const late = mapCells(shown, (cell, row, column) => (column === 0 && row < 4500 ? Number.NaN : cell));
    const [model, batch] = [
      await create(choosing).partialFit(batchesOf(late, 100)),
      await create(choosing).fit(late),
    ];
    expect(rmse(await model.impute(shown)) / rmse(await batch.impute(shown))).toBeLessThan(1.01);
  });
});

describe.each([
  ["LogisticPCA", newBayes, { nComponents: 3 }, 20, logisticTable(5000, 16, 3, -1, 1).X],
  ["ProbabilisticPCA", newProbabilistic, { nComponents: 3 }, 5, real(5000)],
  ['ProbabilisticPCA with "auto"', newProbabilistic, choosing, 5, real(5000)],
])("after a tiny fit, %s", (_, create, options, rows, X) => {
  const { shown, logLoss, rmse } = holdOut(X);
  const score = create === newProbabilistic ? rmse : logLoss;
  const live = (model) => (model.explainedVariance ?? model.explainedDevianceRatio).filter(Boolean).length;
  const tinyFit = () => create(options).fit(sliceRows(shown, 0, rows));

  test("partialFit recovers the components that were dropped", async () => {
    const model = await tinyFit();
    expect(live(model)).toBeLessThan(3);
    await model.partialFit(batchesOf(sliceRows(shown, rows), 500));
    expect([live(model), model.nSamplesSeen]).toEqual([3, 5000]);
    const batch = await create(options).fit(shown);
    expect(score(await model.impute(shown)) / score(await batch.impute(shown))).toBeLessThan(1.01);
  });

  test("a model saved with its rows a little later goes on to the same bits", async () => {
    const batches = [sliceRows(shown, rows, rows + 3), sliceRows(shown, rows + 3, 400)];
    const whole = await (await tinyFit()).partialFit(batches);
    const cut = await (await tinyFit()).partialFit(batches[0]);
    const loaded = await cut.constructor.load(await cut.toBuffer({ rows: true }));
    await loaded.partialFit(batches[1]);
    expect(await loaded.transform(shown)).toEqual(await whole.transform(shown));
  });
});

test("a small fit is not forgotten for rows that lack one of its columns", async () => {
  const X = real(3000);
  const model = await newProbabilistic().fit(sliceRows(X, 0, 100));
  const lacking = mapCells(X, (cell, _, column) => (column === 0 ? Number.NaN : cell));
  await model.partialFit(sliceRows(lacking, 100));
  const { data } = await model.impute(lacking);
  const squares = X.data.reduce((total, cell, at) => total + (cell - data[at]) ** 2, 0);
  // The noise's variance is 1.
  expect(squares / X.rows).toBeLessThan(1.5);
});

test("with 99% missing, ProbabilisticPCA finds the noise that the table was drawn with", async () => {
  const X = withMissing(factorData(14_000, 300, 1, 3, 0.5), 0.99, 2);
  const { noiseVariance, nIter } = await newProbabilistic({ nComponents: 3 }).fit(X);
  expect(Math.abs(noiseVariance / 0.5 ** 2 - 1)).toBeLessThan(0.1);
  expect(nIter).toBeLessThan(40);
});
