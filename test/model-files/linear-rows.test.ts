// The file of a PCA or an IncrementalPCA holds sums and canonical factors, and no row.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "../../lib";
import { loadDataset } from "../../scripts/datasets";
import { toCsr } from "../sparse/support";
import { dot, expectClose, expectRelative, sum } from "../support/assertions";
import {
  batchesOf,
  factorData,
  mapCells,
  matrixOf,
  noise,
  rowOf,
  sliceRows,
  transpose,
} from "../support/data";
import { linearEstimators, newPca, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { takeApart } from "./support";

const tensorsOf = async (model, options?) => takeApart(await model.toBuffer(options)).tensors;
const cell = (X, i, j) => X.data[i * X.cols + j];
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

function shuffled(X) {
  const keys = noise(X.rows, 1, 9).data;
  const order = Array.from(keys.keys()).sort((a, b) => keys[a] - keys[b]);
  return matrixOf(X.rows, X.cols, (i, j) => cell(X, order[i], j));
}

/** The summary for the limits follows which rows came in which update. */
const apartFromLimits = ({ "limits.fitted": _, "limits.ofUnlikeShards": __, ...others }) => others;

function expectSameTensors(ours, theirs) {
  const [actual, expected] = [ours, theirs].map(apartFromLimits);
  expect(Object.keys(actual)).toEqual(Object.keys(expected));
  for (const [name, { shape, values }] of Object.entries(expected)) {
    expect([name, actual[name].shape]).toEqual([name, shape]);
    expectClose(actual[name].values, values, 1e-9 * Math.max(1, largest(values)), name);
  }
}

/** Each column less its mean, which is found about the first cell so that an offset costs no digits. */
function centredColumns(X) {
  const columns = transpose(mapCells(X, (value, _, j) => value - cell(X, 0, j)));
  return Array.from({ length: X.cols }, (_, j) => {
    const mean = sum(rowOf(columns, j)) / X.rows;
    return rowOf(columns, j).map((value) => value - mean);
  });
}

const [tall, wide] = [factorData(90, 7, 1), factorData(40, 70, 2)];
const tables = Object.entries({
  tall,
  wide,
  square: factorData(8, 8, 3),
  "one-hot, so with equal values": matrixOf(6, 9, (i, j) => Number(i === j)),
  "one-hot and tall": matrixOf(40, 8, (i, j) => Number(i % 8 === j)),
  "of repeated rows": matrixOf(12, 20, (i, j) => cell(wide, i % 4, j)),
  "wide, with constant and equal columns": mapCells(wide, (x, i, j) =>
    j < 3 ? 5 : j < 6 ? cell(wide, i, 9) : x,
  ),
  "tall, with constant and equal columns": mapCells(tall, (x, i, j) =>
    j < 1 ? 5 : j < 4 ? cell(tall, i, 6) : x,
  ),
  "constant at first": mapCells(tall, (x, i) => (i < 30 ? 1 : x)),
  constant: matrixOf(4, 6, () => 3),
});

const inBatches = async (model, X) => {
  for (const batch of batchesOf(X, 5)) await model.partialFit(batch);
  return model;
};
const ways = Object.entries({
  fit: (model, X) => model.fit(X),
  "sparse fit": (model, X) => model.fit(toCsr(X)),
  partialFit: inBatches,
  async merge(model, X, options) {
    for (const shard of batchesOf(X, Math.ceil(X.rows / 3)))
      await model.merge(await newPca(options).partialFit(shard));
    return model;
  },
});

describe.each(tables)("the order of the rows leaves no trace in the file of a table that is %s", (_, X) => {
  const check = async (options, train) => {
    const [first, second] = [
      await train(newPca(options), X, options),
      await train(newPca(options), shuffled(X), options),
    ];
    for (const resumable of [true, false])
      expectSameTensors(await tensorsOf(second, { resumable }), await tensorsOf(first, { resumable }));
  };

  test.each(ways)("by %s", async (_, train) => {
    for (const options of [
      {},
      { nComponents: 2 },
      { nComponents: 0.5 },
      { scale: true },
      { center: false },
      { solver: "svd" },
      { solver: "covariance" },
    ])
      await check(options, train);
  });

  test.each(["gram", "randomized"])("by the %s solver", (solver) =>
    check({ solver, nComponents: 2 }, (model, rows) => model.fit(rows)),
  );
});

test("nor in that of a model that cannot be read yet", async () => {
  const X = sliceRows(wide, 0, 6);
  const [first, second] = await Promise.all(
    [X, shuffled(X)].map((rows) => inBatches(newPca({ nComponents: 9 }), rows)),
  );
  expect(first.isFitted).toBe(false);
  expectSameTensors(await tensorsOf(second), await tensorsOf(first));
});

test("nor in what one fit measures of up to 2,048 rows", async () => {
  const X = mapCells(factorData(2048, 30, 4), (x, i) => x + i / 10_000);
  const [first, second] = await Promise.all(
    [X, shuffled(X)].map(async (rows) =>
      tensorsOf(await newPca({ solver: "gram", nComponents: 2, threads: 1 }).fit(rows)),
    ),
  );
  expect(first).toHaveProperty("residualMoments");
  expectSameTensors(second, first);
  expectClose(second["limits.fitted"].values, first["limits.fitted"].values, 1e-6);
});

describe.each(linearEstimators)("$name", ({ create }) => {
  test.each([
    ["tall", tall],
    ["wide", wide],
  ])("saves no cell of a %s table, and its mean in two parts", async (_, X) => {
    const tensors = await tensorsOf(await create().fit(X));
    const saved = new Set(Object.values(tensors).flatMap(({ values }) => values));
    expect(X.data.filter((value) => saved.has(value))).toHaveLength(0);
    expectClose(tensors["resume.meanOrigin"].values, jacobiPca(X, 1).mean, 1e-13);
    expect(largest(tensors["resume.meanOffset"].values)).toBeLessThan(1e-14);
  });

  test.each(tables)("goes on through a file after every batch to the same bits: %s", async (_, X) => {
    const unbroken = create();
    let resumed = create();
    for (const batch of batchesOf(X, 3)) {
      await unbroken.partialFit(batch);
      resumed = await load(await (await resumed.partialFit(batch)).toBuffer());
    }
    expect(stateOf(resumed)).toEqual(stateOf(unbroken));
    expect((await resumed.toBuffer()).equals(await unbroken.toBuffer())).toBe(true);
  });
});

/** The file's root gives the correlations of X, and none of its rows lies along one of X's. */
function expectRootOf(X, { shape: [rows, cols], values }) {
  const toUnit = (vector) => vector.map((value) => value / Math.hypot(...vector));
  const flipped = transpose({ rows, cols, data: Float64Array.from(values) });
  const [truth, saved] = [centredColumns(X), Array.from({ length: cols }, (_, j) => rowOf(flipped, j))].map(
    (columns) => columns.map(toUnit),
  );
  const products = (columns) => columns.flatMap((a) => columns.map((b) => dot(a, b)));
  expectClose(products(saved), products(truth), 1e-13);
  const directions = (columns) =>
    Array.from(columns[0], (_, i) => toUnit(columns.map((column) => column[i])));
  expect(largest(directions(saved).flatMap((a) => directions(truth).map((b) => dot(a, b))))).toBeLessThan(
    0.999,
  );
}

test("a wide table's root keeps each column's digits, whatever its scale and offset", async () => {
  const X = mapCells(wide, (x, _, j) => x * 10 ** (3 * (j % 9) - 12) + (j % 9 === 4 ? 1e9 : 0));
  expectRootOf(X, (await tensorsOf(await inBatches(newPca(), X)))["resume.root"]);
});

test("a wide table keeps its small singular values through a file", async () => {
  const X = mapCells(noise(12, 14, 5), (x, _, j) => x * 10 ** (7 - j));
  const model = await load(
    await (await newPca({ nComponents: 11 }).partialFit(sliceRows(X, 0, 8))).toBuffer(),
  );
  expectRelative(
    (await model.partialFit(sliceRows(X, 8))).singularValues,
    jacobiPca(X, 11).singularValues,
    1e-9,
  );
});

test.each(["pca", "pca-wide", "incremental", "incremental-unready"])(
  "a file of format 1 loses its rows when it is saved again: %s",
  async (name) => {
    const file = readFileSync(join(__dirname, "version-1", `${name}.safetensors`));
    const model = await load(file);
    const X = sliceRows(loadDataset("wine").matrix, 0, model.nSamplesSeen);
    expect(takeApart(file).tensors["resume.meanOrigin"].values).toEqual([...rowOf(X, 0)]);
    const tensors = await tensorsOf(model);
    expectRelative(tensors["resume.meanOrigin"].values, jacobiPca(X, 1).mean, 1e-14);
    if (name === "pca-wide") expectRootOf(X, tensors["resume.root"]);
  },
);
