// Limits that come from the data, on rows that are far from Gaussian.
import { testTable } from "../../bench/data/tables";
import { toRows } from "../../lib";
import { takeApart } from "../model-files/support";
import { toCsr } from "../sparse/support";
import { expectClose, expectError, expectRelative, expectShape, sum } from "../support/assertions";
import {
  batchesOf,
  factorData,
  mapCells,
  matrixOf,
  sliceRows,
  streamOf,
  withCell,
  withMissing,
} from "../support/data";
import { newIncremental, newPca, newProbabilistic } from "../support/estimators";
import { gaussian, listOf, reloaded, withSpectrum } from "./support";

const [COLS, K] = [14, 3];
const normal = withSpectrum(
  listOf(COLS, (j) => [30, 20, 10][j] ?? 0.3),
  16_000,
  1,
);
const sizes = gaussian(normal.rows, 1, 2).data;
const centre = listOf(COLS, (j) => sum(listOf(normal.rows, (i) => normal.data[i * COLS + j])) / normal.rows);
const [X, clean] = batchesOf(
  mapCells(normal, (x, i, j) => (x - centre[j]) * Math.exp(0.4 * sizes[i])),
  6000,
  10_000,
);

async function sharesOf(model, rows, options?) {
  const { t2, q, flagged, t2Limit, qLimit } = await model.diagnose(rows, options);
  return [t2.filter((x) => x > t2Limit), q.filter((x) => x > qLimit), flagged.filter(Boolean)].map(
    ({ length }) => length / t2.length,
  );
}
const expectNearAlpha = async (model, rows = clean) =>
  expectClose(await sharesOf(model, rows), [0.012, 0.012, 0.012], 0.007);

const kinds = [
  ["PCA", (more = {}) => newPca({ nComponents: K, ...more })],
  ["IncrementalPCA", (more = {}) => newIncremental({ nComponents: K, ...more })],
  ["ProbabilisticPCA", (more = {}) => newProbabilistic({ nComponents: K, maxIter: 20, ...more })],
] as const;

describe.each(kinds)("%s", (name, create) => {
  test("flags about alpha of heavy-tailed rows, where Gaussian limits flag far more", async () => {
    const model = await create().fit(X);
    await expectNearAlpha(model);
    await expectNearAlpha(model, withMissing(clean, 0.05, 3));
    expect((await sharesOf(model, clean, { limits: "gaussian" }))[2]).toBeGreaterThan(0.03);
    expect(await (await reloaded(model, { resumable: false })).diagnose(clean)).toEqual(
      await model.diagnose(clean),
    );
  });

  test("does so from every kind of source", async () => {
    await expectNearAlpha(await create().fit(streamOf(batchesOf(X, 700))));
    await expectNearAlpha(await create().fit(() => batchesOf(X, 700)));
    await expectNearAlpha(await create().fit({ ...toCsr(X), absent: "zero" }));
    await expectNearAlpha(await create({ halfLife: 2000 }).fit(X));
    const model = create();
    for (const batch of batchesOf(X, 4, 6, 90, 300)) await model.partialFit(batch);
    await expectNearAlpha(model);
    if (name === "ProbabilisticPCA") return;
    const [first, second] = await Promise.all(batchesOf(X, 3000).map((part) => create().fit(part)));
    await expectNearAlpha(await first.merge(await reloaded(second)));
  });

  test("has the same limits whether or not it passed through a file, or was diagnosed on the way", async () => {
    const [first, second] = batchesOf(X, 3000);
    const [direct, saved] = [await create().fit(first), await reloaded(await create().fit(first))];
    await direct.diagnose(second);
    for (const model of [direct, saved]) await model.partialFit(second);
    expect(await saved.diagnose(clean)).toEqual(await direct.diagnose(clean));
  });

  test("a small alpha gets a fitted tail", async () => {
    const shares = await sharesOf(await create().fit(X), clean, { alpha: 0.001 });
    expectClose(shares, [0.0015, 0.0015, 0.0015], 0.0014);
  });

  test("calibrate takes the limits from other rows, until the next update", async () => {
    const model = await create().fit(X);
    const [before, scores] = [await model.diagnose(clean), await model.transform(clean)];
    const [some, others] = batchesOf(
      mapCells(clean, (x) => 3 * x),
      5000,
    );
    expect(await model.calibrate(streamOf(batchesOf(withMissing(some, 0.02, 1), 999)))).toBe(model);
    await expectNearAlpha(model, others);
    await expectNearAlpha(await reloaded(model, { resumable: false }), others);
    expect([await model.transform(clean), model.nSamplesSeen]).toEqual([scores, X.rows]);
    const { q, qLimit } = await model.diagnose(withMissing(some, 0.02, 1), { alpha: 0.1 });
    expectRelative([qLimit], [q.toSorted()[4500]], 0.02);

    await expectError(() => model.calibrate(sliceRows(X, 0, 5)), "ERR_INVALID_INPUT", {
      mentions: ["30 rows"],
    });
    await expectError(() => model.calibrate(factorData(50, 3, 1)), "ERR_INVALID_INPUT");
    await expectError(() => create().calibrate(X), "ERR_NOT_FITTED");
    await model.partialFit(sliceRows(X, 0, 10));
    expectRelative([(await model.diagnose(clean)).qLimit], [before.qLimit], 0.05);
  });

  test("contributions are shares, of which the worst column has the largest and a gap none", async () => {
    const model = await create().fit(X);
    const rows = withCell(withCell(sliceRows(clean, 0, 20), 3, 5, 500), 3, 6, Number.NaN);
    expect(await model.diagnose(rows)).not.toHaveProperty("contributions");
    const { contributions, worstColumn, flagged } = await model.diagnose(rows, { contributions: true });
    expectShape(contributions, 20, COLS);
    const shares = toRows(contributions);
    expectClose(shares.map(sum), Array(20).fill(1), 1e-12);
    expect(shares.map((row) => row.indexOf(Math.max(...row)))).toEqual([...worstColumn]);
    expect([worstColumn[3], flagged[3], shares[3][6]]).toEqual([5, 1, 0]);
    expect(flagged).toBeInstanceOf(Uint8Array);
  });

  test("a constant column changes neither the limits nor the blame", async () => {
    const stuck = (rows) =>
      matrixOf(rows.rows, COLS + 1, (i, j) => (j === 0 ? 7 : rows.data[i * COLS + j - 1]));
    const some = sliceRows(clean, 0, 300);
    const plain = await (
      await create({ ...(name === "IncrementalPCA" && { batchSize: 500 }) }).fit(X)
    ).diagnose(some);
    const found = await (
      await create({ ...(name === "IncrementalPCA" && { batchSize: 500 }) }).fit(stuck(X))
    ).diagnose(stuck(some));
    expectRelative([found.t2Limit, found.qLimit], [plain.t2Limit, plain.qLimit], 0.01);
    expect(found.worstColumn.filter((j, row) => j - 1 !== plain.worstColumn[row]).length).toBeLessThan(5);
  });
});

test("with far fewer rows than columns, new rows are flagged at about alpha", async () => {
  const [few, fresh] = batchesOf(factorData(3300, 400, 1, 6, 1), 300, 3000);
  for (const options of [{}, { scale: true }, { solver: "gram" }])
    expect(
      Math.max(...(await sharesOf(await newPca({ nComponents: 6, ...options }).fit(few), fresh))),
    ).toBeLessThan(0.03);
});

async function fed(model, rows, batchRows) {
  for (const batch of batchesOf(rows, batchRows)) await model.partialFit(batch);
  return model;
}

test("a model with few rows for its components keeps its limits through an update", async () => {
  const [few, one, fresh] = batchesOf(factorData(1301, 300, 1, 5, 1), 300, 1, 1000);
  const model = await newPca({ nComponents: 100 }).fit(few);
  const before = await model.diagnose(fresh);
  const after = await (await model.partialFit(one)).diagnose(fresh);
  expectRelative([after.t2Limit, after.qLimit], [before.t2Limit, before.qLimit], 0.02);
});

test("an IncrementalPCA of short batches has honest limits where k cuts a flat spectrum", async () => {
  const [rows, fresh] = batchesOf(gaussian(6000, 100, 5), 3000);
  const model = await fed(newIncremental({ nComponents: 30 }), rows, 32);
  expect(Math.max(...(await sharesOf(model, fresh)))).toBeLessThan(0.03);
});

test("so has one whose batches are very wide", async () => {
  const cells = gaussian(300, 33_000, 6);
  const [rows, fresh] = batchesOf(
    mapCells(cells, (x, i) => x * Math.exp(0.1 * sizes[i])),
    200,
  );
  const model = await fed(newIncremental({ nComponents: 2 }), rows, 50);
  expect((await sharesOf(model, fresh))[2]).toBeLessThan(0.06);
  // Q is log-normal, and 1% of normal draws lie over 2.326.
  expectRelative([(await model.diagnose(fresh)).qLimit], [33_000 * Math.exp(0.2 * 2.326)], 0.15);
});

test("the rows of one batch count alike, as they do in a model that forgets", async () => {
  const uneven = mapCells(X, (x, i) => (i < 3000 ? 3 * x : x));
  await expectNearAlpha(await newPca({ nComponents: K, halfLife: 200 }).partialFit(uneven), uneven);
});

test("gaps in rows with a total raise no alarm, and a broken total still does", async () => {
  const withTotal = (rows) =>
    matrixOf(rows.rows, COLS + 1, (i, j) =>
      j < COLS ? rows.data[i * COLS + j] : sum(rows.data.subarray(i * COLS, (i + 1) * COLS)),
    );
  const model = await newPca().fit(withTotal(X));
  expect((await sharesOf(model, withMissing(withTotal(clean), 0.1, 1)))[2]).toBeLessThan(0.025);
  const broken = mapCells(withTotal(sliceRows(clean, 0, 20)), (x, _, j) => x + (j === COLS ? 1e-3 : 0));
  expect([...(await model.diagnose(broken)).flagged]).toEqual(Array(20).fill(1));
});

test.each([1e-3, 1e3])("rows with gaps get the same statistics in units of %d", async (unit) => {
  const gappy = withMissing(sliceRows(clean, 0, 300), 0.3, 2);
  for (const [, create] of kinds) {
    const [plain, scaled] = await Promise.all(
      [1, unit].map(async (by) =>
        (await create().fit(mapCells(X, (x) => by * x))).diagnose(mapCells(gappy, (x) => by * x)),
      ),
    );
    expectRelative(
      scaled.q.map((q) => q / scaled.qLimit),
      plain.q.map((q) => q / plain.qLimit),
      1e-4,
    );
  }
});

test.each([1e4, 1e7])("a gap hides no fault beside a column that is %d times as wide", async (width) => {
  const [rows, fresh] = batchesOf(
    mapCells(gaussian(1050, 6, 3), (x, _, j) => (j === 0 ? width * x : x)),
    1000,
  );
  const model = await newPca({ nComponents: 1 }).fit(rows);
  const faulty = mapCells(fresh, (x, _, j) => (j === 1 ? Number.NaN : j === 5 ? x + 10 : x));
  expect([...(await model.diagnose(faulty)).flagged]).toEqual(Array(50).fill(1));
});

test("gaps raise no alarm under a ProbabilisticPCA of rows without noise", async () => {
  const [rows, fresh] = batchesOf(factorData(2000, 12, 1, 3, 0), 1000);
  const model = await newProbabilistic({ nComponents: 3 }).fit(rows);
  expect((await sharesOf(model, withMissing(fresh, 0.1, 1)))[2]).toBeLessThan(0.025);
});

test("the rounding of a total of columns with large means raises no alarm", async () => {
  const rows = toRows(factorData(3000, 6, 1, 2, 0.5)).map((row) => row.map((x) => x + 1000));
  const withTotals = rows.map((row) => [...row, sum(row)]);
  const model = await newPca().fit(withTotals.slice(0, 2000));
  expect((await sharesOf(model, withTotals.slice(2000)))[1]).toBe(0);
});

test("a merge of unlike rows says that its limits are doubtful, until it is calibrated", async () => {
  const warnings = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
  const [first, second] = batchesOf(X, 3000);
  const merged = async (other) =>
    reloaded(
      await (await newPca({ nComponents: K }).fit(first)).merge(await newPca({ nComponents: K }).fit(other)),
    );
  await (await merged(second)).diagnose(clean);
  await (await (await merged(mapCells(second, (x) => 2 * x))).calibrate(clean)).diagnose(clean);
  expect(warnings).not.toHaveBeenCalled();
  for (const change of [(x) => 2 * x, (x) => x + 1])
    await (await merged(mapCells(second, change))).diagnose(clean);
  expect(warnings.mock.calls.map(([, { code }]) => code)).toEqual(Array(2).fill("PCA_UNLIKE_SHARDS"));
  warnings.mockRestore();
});

test("a model whose rows cannot be measured says once that its limits are Gaussian", async () => {
  const warnings = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
  const model = await newPca({ nComponents: K }).fit(X);
  await model.truncate(2).diagnose(clean);
  expect(warnings).not.toHaveBeenCalled();
  const truncated = (await reloaded(model)).truncate(2);
  for (const alpha of [0.01, 0.05]) await truncated.diagnose(clean, { alpha });
  expect(warnings.mock.calls).toEqual([
    [expect.stringContaining("Calibrate"), { type: "PcaWarning", code: "PCA_GAUSSIAN_LIMITS" }],
  ]);
  warnings.mockRestore();
});

test("on the digits, each alarm marks about alpha of the rows that were held out", async () => {
  const digits = toRows(testTable("digits"));
  const totals = [0, 0, 0];
  for (let fold = 0; fold < 4; fold++) {
    const model = await newPca({ nComponents: 10 }).fit(digits.filter((_, i) => i % 4 !== fold));
    for (const [at, share] of (
      await sharesOf(
        model,
        digits.filter((_, i) => i % 4 === fold),
      )
    ).entries())
      totals[at] += share / 4;
  }
  expectClose(totals, [0.0145, 0.0145, 0.0145], 0.0105);
});

test("components that take up all the rows' directions are refused, until it is truncated or calibrated", async () => {
  const [few, fresh] = batchesOf(factorData(1040, 60, 1, 3, 1), 40, 1000);
  const twice = await newPca().fit([few, sliceRows(few, 0, 5)]);
  await expectError(() => twice.diagnose(fresh), "ERR_NUMERICAL");
  const model = await newPca().fit(few);
  await expectError(() => model.diagnose(fresh), "ERR_NUMERICAL", { mentions: ["nComponents", "calibrate"] });
  expect((await sharesOf(model.truncate(3), fresh))[2]).toBeLessThan(0.1);
  await expectNearAlpha(await model.calibrate(fresh), fresh);
});

test.each([
  ["PCA", newPca],
  ["ProbabilisticPCA", newProbabilistic],
])("%s blames the cell that breaks a total, and not the total", async (_, create) => {
  const rows = toRows(factorData(900, 6, 1, 2, 0.5)).map((row) => [...row, row[0] + row[1] + row[2]]);
  const model = await create().fit(rows.slice(0, 600));
  const faulty = rows.slice(600).map((row) => row.with(1, row[1] + 40));
  const { worstColumn, flagged } = await model.diagnose(faulty);
  expect([new Set(worstColumn), new Set(flagged)]).toEqual([new Set([1]), new Set([1])]);
  expect((await sharesOf(model, rows.slice(600)))[2]).toBeLessThan(0.04);
});

test("a row of gaps is not flagged by a linear model", async () => {
  const model = await newPca({ nComponents: K }).fit(X);
  const { t2, q, worstColumn, flagged } = await model.diagnose([Array(COLS).fill(null)]);
  expect([t2[0], q[0], worstColumn[0], flagged[0]]).toEqual([0, 0, -1, 0]);
});

test("the file holds a summary of one size, whatever the rows", async () => {
  const sizeOf = async (rows) =>
    takeApart(await (await newPca({ nComponents: K }).fit(rows)).toBuffer()).tensors["limits.fitted"].shape;
  expect(await sizeOf(X)).toEqual(await sizeOf(sliceRows(X, 0, 9)));
});
