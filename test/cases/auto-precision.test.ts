// At the default precision, narrow cells take faster products, and their singular values stay right to 1e-5.
import * as fc from "fast-check";
import { load } from "../../lib";
import { expectRelative } from "../support/assertions";
import { batchesOf, mapCells, matrixOf, noise, rowOf, sliceRows } from "../support/data";
import { newIncremental, newPca } from "../support/estimators";

const [ROWS, COLS, K] = [30_000, 64, 12];
const EXACT = { precision: "float64", solver: "svd" };
const scores = noise(ROWS, COLS, 1);
const narrowed = (X, Type = Float32Array) => ({ ...X, data: Type.from(X.data) });

/** Rows whose deviation along the i-th Walsh function is size(i). */
function withSpectrum(size) {
  const sizes = Array.from({ length: COLS }, (_, i) => size(i) / Math.sqrt(COLS));
  const { data } = mapCells(scores, (score, _, i) => score * sizes[i]);
  for (let half = 1; half < COLS; half *= 2) {
    for (let at = 0; at < data.length; at++) {
      if (at & half) continue;
      const [first, second] = [data[at], data[at + half]];
      data[at] = first + second;
      data[at + half] = first - second;
    }
  }
  return { data, rows: ROWS, cols: COLS };
}

const ordinary = withSpectrum((i) => (i + 1) ** -0.7);
const changed = (change) => () => mapCells(ordinary, change);
const common = (row) => scores.data[row * COLS + COLS - 1];
const worstError = (found, expected) =>
  Math.max(...found.singularValues.map((value, i) => Math.abs(value / expected.singularValues[i] - 1)));

let warnings: jest.SpyInstance;
beforeEach(() => {
  warnings = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
});
afterEach(() => jest.restoreAllMocks());

describe.each([
  ["an ordinary spectrum", () => ordinary],
  ["a steep one", () => withSpectrum((i) => 0.5 ** Math.min(i, 14))],
  ["one whose values all tie", () => newPca({ ...EXACT, whiten: true }).fitTransformSync(ordinary)],
  ["k directions and faint noise", () => withSpectrum((i) => (i < K ? 1 : 1e-3))],
  ["one more direction than k, and faint noise", () => withSpectrum((i) => (i <= K ? 1 : 1e-2))],
  ["a large mean", changed((cell) => cell + 1000)],
  ["one huge row", changed((cell, row) => (row === 21_234 ? cell * 1e4 : cell))],
  [
    "a huge direction that starts late",
    changed((cell, row) => cell + (row > 15_000 ? 300 * common(row) : 0)),
  ],
  [
    "first rows that are unlike the rest",
    changed((cell, row, j) => (row < 300 ? cell : 0.1 * common(row) * (1 + (j % 3)))),
  ],
  ["cells of two values", changed((cell) => (cell > 0.1 ? 0.1 : 0))],
  ["a few rows, again and again", changed((_, row, j) => ordinary.data[(row % 512) * COLS + j])],
  [
    "two large rows in turn, after a varied start",
    changed((cell, row, j) => (row < 7000 ? cell : 10 * scores.data[(row % 2) * COLS + j])),
  ],
  ["columns in many units", changed((cell, _, j) => cell * 10 ** ((j % 5) - 2))],
  ["tiny cells", changed((cell) => cell * 1e-25)],
  ["vast cells", changed((cell) => cell * 1e25)],
])("float32 rows with %s", (_, make) => {
  test.each([false, true])("PCA, with scale %s, however they come", async (scale) => {
    const X = narrowed(make());
    const options = { nComponents: K, scale };
    const exact = await newPca({ ...options, ...EXACT }).fit(X);
    const halves = batchesOf(X, ROWS / 2);
    const resumed = await load(await (await newPca(options).partialFit(X)).toBuffer());
    const merged = await (await newPca(options).fit(halves[0])).merge(await newPca(options).fit(halves[1]));
    for (const model of [
      await newPca(options).fit(X),
      await newPca(options).fit(halves.values()),
      resumed,
      merged,
    ]) {
      expectRelative(model.singularValues, exact.singularValues, 1e-5);
      expectRelative([model.noiseVariance], [exact.noiseVariance], 1e-3);
    }
    expect(warnings).not.toHaveBeenCalled();
  });

  test("IncrementalPCA", async () => {
    const X = narrowed(make());
    const options = { nComponents: K, batchSize: 1000 };
    const [model, exact] = [
      await newIncremental(options).fit(X),
      await newIncremental({ ...options, ...EXACT }).fit(X),
    ];
    expectRelative(model.singularValues, exact.singularValues, 1e-5);
    expectRelative([model.noiseVariance], [exact.noiseVariance], 1e-3);
  });
});

test("so it is for any power law, mean, k and cut into calls", () => {
  const cases = fc.record({
    decay: fc.integer({ min: 0, max: 20 }),
    mean: fc.constantFrom(0, 1, 30),
    nComponents: fc.integer({ min: 1, max: COLS }),
    center: fc.boolean(),
    cut: fc.integer({ min: 1, max: ROWS - 1 }),
  });
  fc.assert(
    fc.property(cases, ({ decay, mean, cut, ...options }) => {
      const X = narrowed(
        mapCells(
          withSpectrum((i) => (i + 1) ** (-decay / 10)),
          (cell) => cell + mean,
        ),
      );
      const exact = newPca({ ...options, ...EXACT }).fitSync(X);
      const inTwo = newPca(options)
        .partialFitSync(sliceRows(X, 0, cut))
        .partialFitSync(sliceRows(X, cut));
      for (const model of [newPca(options).fitSync(X), inTwo])
        expectRelative(model.singularValues, exact.singularValues, 1e-5);
    }),
    { seed: 1, numRuns: 8 },
  );
});

describe.each([
  ["PCA", (options) => newPca({ nComponents: K, ...options })],
  ["IncrementalPCA", (options) => newIncremental({ nComponents: K, batchSize: 1000, ...options })],
])("%s", (_, create) => {
  test("takes a faster product for float32 rows, with the same bits each time", async () => {
    const X = narrowed(ordinary);
    const model = await create().fit(X);
    expect(worstError(model, await create(EXACT).fit(X))).toBeGreaterThan(1e-11);
    expect(create().fitSync(X).components).toEqual(model.components);
  });

  test('gives for float64 rows what "float64" gives', async () => {
    const [model, exact] = [
      await create().fit(ordinary),
      await create({ precision: "float64" }).fit(ordinary),
    ];
    expect(model.components).toEqual(exact.components);
    expect(await model.transform(ordinary)).toEqual(await exact.transform(ordinary));
  });

  test.each([Uint8Array, Int8Array, Float32Array])("is exact on bytes in a %p", async (Type) => {
    const X = narrowed(
      mapCells(ordinary, (cell) => Math.round(60 + 100 * cell)),
      Type,
    );
    expectRelative(
      (await create().fit(X)).singularValues,
      (await create(EXACT).fit(X)).singularValues,
      1e-11,
    );
  });

  test.each([
    ["one row", (row) => row === 21_234],
    ["the later half of the rows", (row) => row >= ROWS / 2],
  ])("keeps the directions that lie far under a fill value in %s", async (_, isFilled) => {
    const X = narrowed(mapCells(ordinary, (cell, row) => (isFilled(row) ? 3.3e8 : cell)));
    expectRelative((await create().fit(X)).singularValues, (await create(EXACT).fit(X)).singularValues, 1e-5);
  });

  test("does not lower faint directions by leaving out fainter ones", async () => {
    const X = narrowed(withSpectrum((i) => (i < 4 ? 1 : i < K ? 5e-6 : 1.5e-7)));
    expectRelative((await create().fit(X)).singularValues, (await create(EXACT).fit(X)).singularValues, 1e-5);
  });

  test("reports 0 for directions that hold only the cells' rounding", async () => {
    const X = narrowed(withSpectrum((i) => (i < 5 ? 1 / (i + 1) : 0)));
    const [model, exact] = [await create().fit(X), await create(EXACT).fit(X)];
    expectRelative(model.singularValues.subarray(0, 5), exact.singularValues.subarray(0, 5), 1e-5);
    expect([...model.singularValues.subarray(5)]).toEqual(Array(K - 5).fill(0));
  });
});

test("a column that varies by a few units in its last place is kept, where it is the largest", async () => {
  const low = withSpectrum((i) => (i < 5 ? 1 : 0));
  const X = narrowed(mapCells(low, (cell, row, j) => (j === 0 ? 1.7e9 + 128 * (row % 3) : cell)));
  const [model, exact] = [
    await newPca({ nComponents: K }).fit(X),
    await newPca({ nComponents: K, ...EXACT }).fit(X),
  ];
  expectRelative(model.singularValues.subarray(0, 6), exact.singularValues.subarray(0, 6), 1e-5);
});

test("a merge that wants far smaller components than its shard was rounded for says so", async () => {
  const X = narrowed(withSpectrum((i) => (i < 20 ? 1 : 1e-4)));
  const shard = await load(await (await newPca({ nComponents: 2 }).fit(X)).toBuffer());
  await newPca({ nComponents: 10 }).merge(shard);
  expect(warnings).not.toHaveBeenCalled();
  await newPca({ nComponents: 40 }).merge(shard);
  expect(warnings.mock.calls).toEqual([
    [expect.any(String), { type: "PcaWarning", code: "PCA_PRECISION_LOST" }],
  ]);
});

test.each([
  ["plain", {}, ordinary],
  ["whitened", { whiten: true }, ordinary],
  ["whitened and steep", { whiten: true }, withSpectrum((i) => 0.4 ** Math.min(i, 12))],
  ["whitened beside one large direction", { whiten: true }, withSpectrum((i) => (i === 0 ? 160 : 1))],
  ["on a large mean", {}, mapCells(ordinary, (cell) => cell + 1000)],
])("scores that are %s are right to 1e-5 of their row's length", async (_, options, data) => {
  const X = narrowed(data);
  const model = await newPca({ nComponents: K, ...options }).fit(X);
  const { components, mean, explainedVariance } = model;
  const some = sliceRows(X, 0, 300);
  const expected = matrixOf(some.rows, K, (row, i) => {
    const score = mean.reduce(
      (sum, centre, j) => sum + (X.data[row * COLS + j] - centre) * components.data[i * COLS + j],
      0,
    );
    return options.whiten ? score / Math.sqrt(explainedVariance[i]) : score;
  });
  const found = await model.transform(some);
  for (let row = 0; row < some.rows; row++) {
    const errors = rowOf(expected, row).map((score, i) => Math.abs(score - found.data[row * K + i]));
    expect(Math.max(...errors)).toBeLessThan(1e-5 * Math.hypot(...rowOf(expected, row)));
  }
});
