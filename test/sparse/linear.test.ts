import * as fc from "fast-check";
import { PCA } from "../../lib";
import { expectClose, expectError, expectOrthonormal, expectRelative } from "../support/assertions";
import { batchesOf, factorData, mapCells, matrixOf, noise, uniforms } from "../support/data";
import { device } from "../support/device";
import { newIncremental, newPca, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { counts, expectSameModel, expectSameValues, thinned, toCoo, toCsr, withColumn } from "./support";

const TOLERANCE = 1e-9;
/** On sparse rows this solver keeps no state, and so takes the Krylov route at any width. */
const KRYLOV = { solver: "gram" };
const wobble = noise(3000, 2, 9).data;
const exactFit = (X, options) => newPca({ device: "cpu", solver: "svd", ...options }).fit(X);

const awkward = {
  plain: (X) => X,
  "a dense column with a large mean": (X) => withColumn(X, 5, (i) => 1e9 + wobble[i]),
  "a constant column": (X) => withColumn(X, 5, () => 0.1),
  "timestamps that dwarf the rest": (X) => withColumn(X, 5, (i) => 1.7e12 + 1e10 * wobble[i]),
  "a sparse column that dwarfs the rest": (X) => withColumn(X, 5, (i) => (i % 9 ? 0 : 1e7 * wobble[i])),
  "huge values": (X) => mapCells(X, (cell) => cell * 1e150),
  "tiny values": (X) => mapCells(X, (cell) => cell * 1e-150),
};

describe.each([
  ["the scatter matrix", counts(900, 150, 4), {}],
  ["the Krylov solver, on tall rows", counts(500, 260, 6), KRYLOV],
  ["the Krylov solver, on wide rows", counts(60, 4200, 40), {}],
])("PCA by %s", (_, base, route) => {
  test.each(Object.keys(awkward))("equals the dense fit: %s", async (name) => {
    const X = awkward[name](base);
    const [sparse, dense] = [
      await newPca({ nComponents: 6, ...route }).fit(toCoo(X)),
      await exactFit(X, { nComponents: 6 }),
    ];
    expectSameModel(sparse, dense, TOLERANCE);
    expectOrthonormal(sparse.components);
    expectRelative([sparse.noiseVariance], [dense.noiseVariance], TOLERANCE);
  });

  test.each([
    { scale: true },
    { center: false },
    { center: false, scale: true },
    { nComponents: 0.3 },
    { nComponents: 0.99 },
    { nComponents: 1 },
  ])("equals the dense fit with %j", async (given) => {
    const [X, options] = [
      withColumn(base, 5, (i) => 1e3 + wobble[i]),
      { nComponents: 4, whiten: true, ...given },
    ];
    const [sparse, dense] = [
      await newPca({ ...options, ...route }).fit(toCsr(X)),
      await exactFit(X, options),
    ];
    expectSameModel(sparse, dense, TOLERANCE);
    expectSameValues(await sparse.transform(toCsr(X)), await dense.transform(X), 1e-8);
  });

  test("gives the same bits however a stream is chunked, and whatever the form", async () => {
    const fit = async (source) => stateOf(await newPca({ nComponents: 3, ...route }).fit(source));
    const whole = await fit(toCsr(base));
    expect(await fit(batchesOf(base, 7, 1, 30).map((batch) => toCoo(batch)))).toEqual(whole);
    expect(await fit(batchesOf(base, 11).map((batch, i) => (i % 2 ? batch : toCsr(batch))))).toEqual(whole);
  });
});

describe("the Krylov solver", () => {
  test("finds every copy of a repeated value", async () => {
    // Uncentred one-hot rows: a column that is hot c times has the singular value √c.
    const hot = Array.from({ length: 300 }, (_, j) => (j < 21 ? 9 : j < 40 ? 4 : 1 + (j % 3)));
    const col = hot.flatMap((times, j) => Array(times).fill(j));
    const X = { format: "coo", row: col.map((_, i) => i), col, rows: col.length, cols: 300 };
    const model = await newPca({ nComponents: 45, center: false, ...KRYLOV }).fit(X);
    expectRelative(
      model.singularValues,
      hot
        .toSorted((a, b) => b - a)
        .slice(0, 45)
        .map(Math.sqrt),
      1e-12,
    );
    expectOrthonormal(model.components);
  });

  test("finds a repeated value among values that all differ", async () => {
    const data = Array.from({ length: 900 }, (_, j) => (j < 12 ? 2.01 : 2 - j / 900));
    const places = data.map((_, j) => j);
    const X = { format: "coo", row: places, col: places, data, rows: 900, cols: 900 };
    const model = await newPca({ nComponents: 15, center: false, ...KRYLOV }).fit(X);
    expectRelative(model.singularValues, data.slice(0, 15), 1e-12);
  });

  test("gives zeros past the rank, and a basis all the same", async () => {
    const few = counts(3, 400, 30);
    const X = matrixOf(120, 400, (i, j) => few.data[(i % 3) * 400 + j]);
    const model = await newPca({ nComponents: 6, whiten: true, ...KRYLOV }).fit(toCsr(X));
    const { singularValues } = await exactFit(X, { nComponents: 2 });
    expectClose(model.singularValues, [...singularValues, 0, 0, 0, 0], 1e-12 * singularValues[0]);
    expectOrthonormal(model.components);
    expect([...(await model.transform(toCsr(X))).data.subarray(2, 6)]).toEqual([0, 0, 0, 0]);
  });

  test.each([1, 2, 3])("takes no rounding of many equal rows for a component: %i", async (seed) => {
    const [pattern, rows, draw] = [counts(1, 16, 4, seed).data, 200_000, uniforms(seed)];
    const isOn = Array.from({ length: rows }, () => +(draw() < 0.45));
    const X = toCsr(matrixOf(rows, 16, (i, j) => isOn[i] * pattern[j]));
    const on = isOn.reduce((a, b) => a + b);
    const model = await newPca({ nComponents: 3, ...KRYLOV }).fit(X);
    const first = Math.hypot(...pattern) * Math.sqrt((on * (rows - on)) / rows);
    expectClose(model.singularValues, [first, 0, 0], (i) => (i === 0 ? 1e-11 * first : 0));
    expectOrthonormal(model.components);
  });

  test("takes a matrix with no entries", async () => {
    const X = { format: "coo", row: [], col: [], rows: 50, cols: 5000 };
    const model = await newPca({ nComponents: 2 }).fit(X);
    expect([...model.singularValues, ...(await model.transform(X)).data]).toEqual(Array(102).fill(0));
  });

  test("agrees with Jacobi's method on small tables of any shape", () =>
    fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 8, max: 40 }),
        fc.integer({ min: 8, max: 40 }),
        fc.double({ min: 0.02, max: 1, noNaN: true }),
        fc.nat(),
        async (rows, cols, share, seed) => {
          const X = thinned(noise(rows, cols, seed), share, "zero", seed);
          const k = 1 + (seed % Math.floor(Math.min(rows, cols) / 4));
          const model = await newPca({ nComponents: k, ...KRYLOV }).fit(toCoo(X));
          expectSameValues(model.explainedVariance, jacobiPca(X, k).explainedVariance, 1e-11);
          expectOrthonormal(model.components);
        },
      ),
      { seed: 1950, numRuns: 60 },
    ));

  // Each of these runs out of directions long before its basis is full.
  const degenerate = {
    "few entries": (X) => thinned(X, 0.005),
    "a low rank": (X) => mapCells(X, (_, i, j) => (j % 5 === i % 4 ? X.data[j] * X.data[i * X.cols] : 0)),
    "repeated columns": (X) => mapCells(X, (_, i, j) => X.data[i * X.cols + (j >> 1)]),
    "a few huge columns": (X) =>
      mapCells(thinned(X, 0.01), (cell, i, j) => (j < 3 ? X.data[i * X.cols + j] * 100 ** (j + 1) : cell)),
  };

  test.each(Object.keys(degenerate))("agrees with the SVD on tables with %s", (name) =>
    fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 60, max: 200 }),
        fc.integer({ min: 60, max: 200 }),
        fc.boolean(),
        fc.nat(),
        async (rows, cols, center, seed) => {
          const X = degenerate[name](noise(rows, cols, seed));
          const options = { nComponents: 1 + (seed % (Math.min(rows, cols) >> 2)), center };
          const model = await newPca({ ...options, ...KRYLOV }).fit(toCsr(X));
          const { singularValues } = await exactFit(X, options);
          expectClose(
            model.singularValues,
            singularValues,
            (i) => TOLERANCE * singularValues[i] + 1e-12 * singularValues[0],
          );
          expectOrthonormal(model.components);
        },
      ),
      { seed: 1950, numRuns: 8 },
    ),
  );

  test("keeps no state to go on from, and says so", async () => {
    const X = toCsr(counts(60, 4200, 40));
    const model = await newPca({ nComponents: 2 }).fit([X, X]);
    await expectError(() => model.partialFit(X), "ERR_NOT_RESUMABLE", { mentions: ["sparse"] });
    expect(stateOf(await PCA.load(await model.toBuffer()))).toEqual(stateOf(model));
  });

  test("refuses at once to find every component of a large table", () => {
    const X = { format: "coo", row: [0], col: [0], rows: 1e6, cols: 1e6 };
    return expectError(() => newPca().fit(X), "ERR_LIMIT_EXCEEDED", { mentions: ["nComponents"] });
  });
});

test("a few components of a large dense table are the planted ones, and the model can go on", async () => {
  // Rows in opposite pairs, one for each column: column j's singular value is √2 times its cell.
  const cells = Array.from({ length: 1700 }, (_, j) => (j < 10 ? 3 : 2 / Math.sqrt(j)));
  const X = matrixOf(3400, 1700, (i, j) => (i >> 1 === j ? (i % 2 ? -1 : 1) * cells[j] : 0));
  const model = await newPca({ nComponents: 5, device: "cpu" }).fit(X);
  expectRelative(model.singularValues, Array(5).fill(3 * Math.SQRT2), 1e-12);
  expectOrthonormal(model.components);
  expectRelative((await model.partialFit(X)).singularValues, Array(5).fill(6), 1e-12);
});

test.each(["auto", "covariance", "svd"])(
  "PCA by %s goes on from sparse rows, and merges them",
  async (solver) => {
    const X = withColumn(counts(600, 100, 3), 5, (i) => 1e6 + i + wobble[i]);
    const [a, b, c] = batchesOf(X, 40, 300, 260);
    const model = await newPca({ nComponents: 5, solver }).partialFit(toCsr(a));
    await model.partialFit(toCoo(b));
    await model.merge(await newPca({ nComponents: 5, solver }).fit(toCsr(c)));
    expectSameModel(model, await exactFit(X, { nComponents: 5 }), TOLERANCE);
  },
);

describe("IncrementalPCA equals its dense result", () => {
  test.each([
    ["on small batches", counts(200, 30, 3), 25],
    ["on tall batches", counts(2 * 8200, 260, 3), 8200],
    ["on wide batches", counts(3 * 220, 10000, 30), 220],
  ])("%s", async (_, base, batchSize) => {
    const X = withColumn(base, 5, (i) => 1e9 + wobble[i % 6000]);
    const options = { nComponents: 5, batchSize };
    const dense = await newIncremental({ ...options, device: "cpu" }).fit(X);
    expectSameModel(await newIncremental(options).fit(toCoo(X)), dense, TOLERANCE);
    const batches = batchesOf(X, batchSize).map((batch) => toCsr(batch));
    expectSameModel(await newIncremental(options).partialFit(batches), dense, TOLERANCE);
  });
});

test("scores keep their digits beside a large mean, in a fitted model and an imported one", async () => {
  const X = withColumn(thinned(factorData(80, 12, 1), 0.3), 5, (i) => 1e12 + wobble[i]);
  const fitted = await newPca({ nComponents: 4 }).fit(X);
  const { components, mean, explainedVariance } = fitted;
  for (const model of [fitted, PCA.from({ components, mean, explainedVariance, device })]) {
    expectSameValues(await model.transform(toCsr(X)), await model.transform(X), 1e-12);
    expectSameValues(await model.reconstructionError(toCsr(X)), await model.reconstructionError(X), 1e-12);
  }
});

describe("a PCA of many sparse columns that keeps its scatter matrix", () => {
  const base = counts(3000, 1600, 5);
  const options = { nComponents: 3 };

  test.each([
    ["plain", { center: false }],
    ["a dense column with a large mean", {}],
    ["a constant column", { scale: true }],
    ["a sparse column that dwarfs the rest", {}],
  ])("finds from the entries what it finds from that matrix, and goes on: %s, %j", async (name, given) => {
    const rows = toCsr(awkward[name](base));
    const model = await newPca({ ...options, ...given }).fit(rows);
    const squared = await newPca({ ...options, ...given, solver: "covariance" }).fit(rows);
    expectSameModel(model, squared, TOLERANCE);
    expectOrthonormal(model.components);
    expectSameModel(await model.partialFit(rows), await squared.partialFit(rows), TOLERANCE);
  });
});
