import { PCA } from "../../lib";
import { toCsr } from "../sparse/support";
import { expectClose, expectError, expectFinite, expectRelative, sum } from "../support/assertions";
import { batchesOf, factorData, mapCells, rowOf, sliceRows, withCell, withMissing } from "../support/data";
import { linearEstimators, newIncremental, newPca, newProbabilistic } from "../support/estimators";
import { gaussian, inWildUnits, listOf, reloaded, timesTransposed, withSpectrum } from "./support";

const [COLS, K, TRAINING, CLEAN] = [20, 4, 3000, 6000];
const FACTORS = [40, 30, 20, 10];
const split = (X) => ({ X: sliceRows(X, 0, TRAINING), clean: sliceRows(X, TRAINING) });
const drawn = (variance, seed) => withSpectrum(listOf(COLS, variance), TRAINING + CLEAN, seed);
const factors = drawn((j) => FACTORS[j] ?? 0.2, 1);
const tables = {
  "equal noise": split(factors),
  "wild units": { ...split(inWildUnits(factors)), scale: true },
  "a smooth decay": split(drawn((j) => 0.7 ** j, 2)),
  "a left-over factor": split(drawn((j) => [...FACTORS, 5][j] ?? 0.2, 3)),
};

const shareAbove = (values, limit) => values.filter((value) => value > limit).length / values.length;

async function expectFlagRates(model, clean, label = "") {
  for (const limits of ["data", ...(label === "with gaps" ? [] : ["gaussian"])]) {
    const { t2, q, flagged, t2Limit, qLimit } = await model.diagnose(clean, { limits });
    const shares = [shareAbove(t2, t2Limit), shareAbove(q, qLimit), shareAbove(flagged, 0)];
    expectClose(shares, [0.0125, 0.0125, 0.0125], 0.0075, `${label} shares under ${limits} limits`);
  }
}

const cases = Object.entries(tables).flatMap(([table, { X, clean, scale }]) => [
  ["PCA", table, (nComponents = K) => newPca({ nComponents, scale }), X, clean],
  ...(scale
    ? []
    : [
        [
          "IncrementalPCA",
          table,
          (nComponents = K) => newIncremental({ nComponents, batchSize: 300 }),
          X,
          clean,
        ],
      ]),
]);

describe("each limit flags 0.5 to 2% of clean rows", () => {
  test.each(cases)("for %s on %s, however the model came about", async (_, __, create, X, clean) => {
    const [first, second] = batchesOf(X, TRAINING / 2);
    const model = await create().fit(X);
    const light = (each) => reloaded(each, { resumable: false });
    const models = {
      fitted: model,
      streamed: await create().partialFit(batchesOf(X, 100)),
      merged: await (await create().fit(first)).merge(await create().fit(second)),
      truncated: (await create(K + 3).fit(X)).truncate(K),
      loaded: await reloaded(model),
      "loaded without its state": await light(model),
      "that, truncated": (await light(await create(K + 3).fit(X))).truncate(K),
      resumed: await (await reloaded(await create().fit(first))).partialFit(second),
    };
    for (const [name, each] of Object.entries(models)) await expectFlagRates(each, clean, name);
  });

  test.each([
    ["PCA by gram", 400, () => newPca({ nComponents: K, solver: "gram" }), (X) => X],
    ["PCA by svd", TRAINING, () => newPca({ nComponents: K, solver: "svd" }), (X) => X],
    ["PCA by randomized", TRAINING, () => newPca({ nComponents: K, solver: "randomized" }), (X) => X],
    ["PCA of sparse rows", TRAINING, () => newPca({ nComponents: K }), toCsr],
    ["PCA with a half-life", TRAINING, () => newPca({ nComponents: K, halfLife: 500 }), (X) => X],
    [
      "IncrementalPCA with a half-life",
      TRAINING,
      () => newIncremental({ nComponents: K, halfLife: 500 }),
      (X) => X,
    ],
  ])("for %s, with a left-over factor", async (_, rows, create, convert) => {
    const { X, clean } = tables["a left-over factor"];
    await expectFlagRates(await create().fit(convert(sliceRows(X, 0, rows))), clean);
  });

  const extra = gaussian(factors.rows, COLS, 4).data;
  const uneven = mapCells(factors, (x, row, column) => x + (extra[row * COLS + column] * (column % 4)) / 2);

  test.each([
    ["shared noise", { noise: "shared" }, factors],
    ["column noise", { noise: "column" }, uneven],
    ["column noise in wild units", { noise: "column", scale: true }, inWildUnits(uneven)],
  ])("for ProbabilisticPCA with %s, also in rows with gaps", async (_, options, table) => {
    const { X, clean } = split(table);
    const model = await newProbabilistic({ nComponents: K, maxIter: 40, ...options }).fit(
      withMissing(sliceRows(X, 0, 1500), 0.1, 1),
    );
    await expectFlagRates(await reloaded(model, { resumable: false }), clean, "complete");
    for (const missing of [0.1, 0.3])
      await expectFlagRates(model, withMissing(clean, missing, 2), "with gaps");
  });
});

test.each([
  ["PCA", () => newPca({ nComponents: K, scale: true })],
  ["ProbabilisticPCA", () => newProbabilistic({ nComponents: K, scale: true, noise: "column", maxIter: 20 })],
])("%s catches a reading that is off by four deviations, and blames its column", async (_, create) => {
  const { X, clean } = tables["wild units"];
  const model = await create().fit(X);
  const shift = (row, column) => (row % COLS === column ? (row % 3 ? 4 : -4) * model.scale[column] : 0);
  const faulty = mapCells(sliceRows(clean, 0, 2000), (x, row, column) => x + shift(row, column));
  const { q, qLimit, worstColumn } = await model.diagnose(faulty);
  const right = worstColumn.filter((column, row) => column === row % COLS && q[row] > qLimit);
  expect(right.length / faulty.rows).toBeGreaterThanOrEqual(0.97);
});

const X = factorData(90, 7, 1, 3);

test.each([{}, { scale: true }, { whiten: true }, { center: false }, { nComponents: 1 }])(
  "with %j, t2 and q are those of plain loops",
  async (options) => {
    const model = await newPca({ nComponents: 3, ...options }).fit(X);
    const { mean, scale, components, explainedVariance } = model;
    const centred = mapCells(X, (x, _, column) => (x - mean[column]) / (scale?.[column] ?? 1));
    const Z = timesTransposed(centred, components);
    const squares = (M, row, unit = () => 1) => sum(rowOf(M, row).map((x, j) => (x * x) / unit(j)));
    const t2 = listOf(X.rows, (row) => squares(Z, row, (j) => explainedVariance[j]));
    const q = listOf(X.rows, (row) => squares(centred, row) - squares(Z, row));
    for (const [input, type, tolerance] of [
      [X, "Float64Array", 1e-9],
      [toCsr(X), "Float64Array", 1e-9],
      [{ ...X, data: Float32Array.from(X.data) }, "Float32Array", 1e-4],
    ]) {
      const found = await model.diagnose(input);
      expect([found.t2, found.q, found.worstColumn].map((array) => array.constructor.name)).toEqual([
        type,
        type,
        "Int32Array",
      ]);
      expectRelative(found.t2, t2, tolerance, "t2");
      expectRelative(found.q, q, tolerance, "q");
    }
  },
);

describe.each([
  ...linearEstimators,
  {
    name: "ProbabilisticPCA",
    create: (options = {}) => newProbabilistic({ nComponents: 2, maxIter: 12, ...options }),
  },
])("$name", ({ create }) => {
  test("alpha moves the limits alone, and alignment moves nothing", async () => {
    const model = await create().fit(X);
    const found = await Promise.all([0.999, 0.5, 0.01, 1e-12].map((alpha) => model.diagnose(X, { alpha })));
    for (const limit of ["t2Limit", "qLimit"]) {
      const limits = [0, ...found.map((each) => each[limit]), Infinity];
      expect(limits.slice(1).map((value, i) => value > limits[i])).not.toContain(false);
    }
    expect(found[0].q).toEqual(found[3].q);
    await model.alignTo(await create().fit(factorData(60, 7, 2)));
    expect(await model.diagnose(X)).toEqual(found[2]);
  });

  test.each([1e-140, 1e140])("units of %d scale q and its limit, and nothing else", async (size) => {
    const sized = mapCells(X, (x) => x * size);
    const expected = await (await create().fit(X)).diagnose(X);
    const model = await create().fit(sized);
    for (const each of [model, await reloaded(model, { resumable: false })]) {
      const { t2, q, worstColumn, t2Limit, qLimit } = await each.diagnose(sized);
      expectRelative([...t2, t2Limit], [...expected.t2, expected.t2Limit], 1e-6);
      expectRelative(
        [...q, qLimit].map((x) => x / size ** 2),
        [...expected.q, expected.qLimit],
        1e-6,
      );
      expect(worstColumn).toEqual(expected.worstColumn);
    }
  });

  test("a constant column that moves is blamed", async () => {
    const stuck = mapCells(X, (x, _, column) => (column === 4 ? 1 : x));
    const { q, qLimit, worstColumn } = await (await create().fit(stuck)).diagnose(withCell(stuck, 6, 4, 30));
    expect([worstColumn[6], q[6] > qLimit]).toEqual([4, true]);
  });

  test.each([
    ["rows of a lower rank", factorData(60, 7, 1, 1, 0)],
    ["constant rows", mapCells(X, () => 0.1)],
  ])("%s give finite figures, and are not themselves flagged", async (_, rows) => {
    const { t2, q, t2Limit, qLimit } = await (await create().fit(rows)).diagnose(rows);
    expectFinite(t2, q, [t2Limit, qLimit]);
    expect(q.filter((value, row) => value > qLimit || t2[row] > t2Limit).length).toBeLessThan(5);
  });

  test("bad calls are refused", async () => {
    await expectError(() => create().diagnose(X), "ERR_NOT_FITTED");
    const model = await create().fit(X);
    for (const options of [...[0, 1, -1, Number.NaN, "0.01"].map((alpha) => ({ alpha })), { alfa: 0.1 }]) {
      await expectError(() => model.diagnose(X, options), "ERR_INVALID_OPTION");
    }
    await expectError(() => model.diagnose(withCell(X, 4, 2, Infinity)), "ERR_INVALID_INPUT", {
      row: 4,
      column: 2,
    });
    await expectError(() => model.diagnose(withCell(X, 4, 2, 1e200)), "ERR_NUMERICAL");
    await expect(model.diagnose(X, {}, { signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
    expect((await model.diagnose(sliceRows(X, 0, 0))).q).toHaveLength(0);
  });
});

test.each(linearEstimators)("$name with k = d has no residual", async ({ create }) => {
  const { q, qLimit } = await (await create({ nComponents: 7 }).fit(X)).diagnose(X);
  expectClose([...q, qLimit], Array(X.rows + 1).fill(0), 0);
});

test("a gap is never blamed, and a row of gaps is not flagged", async () => {
  const model = await newProbabilistic({ nComponents: 2, maxIter: 12 }).fit(X);
  const gappy = mapCells(withMissing(X, 0.3, 1), (x, row) => (row === 0 ? Number.NaN : x));
  const { t2, q, worstColumn } = await model.diagnose(gappy);
  expectClose([t2[0], q[0]], [0, 0], 1e-12);
  expectFinite(
    t2,
    q,
    listOf(X.rows - 1, (row) => rowOf(gappy, row + 1)[worstColumn[row + 1]]),
  );
});

test("an imported model has no limits to give", async () => {
  const { components, mean, explainedVariance } = await newPca({ nComponents: 2 }).fit(X);
  await expectError(() => PCA.from({ components, mean, explainedVariance }).diagnose(X), "ERR_NOT_FITTED");
});
