// Users hold files like these, so they are never made again: a new format adds a folder beside this one.
// Each holds the first rows of the wine or votes data, as many as its metadata says.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "../../lib";
import { loadDataset } from "../../scripts/datasets";
import { expectClose, expectRelative } from "../support/assertions";
import { matrixOf, rareOnes, sliceRows } from "../support/data";
import { device } from "../support/device";
import { newIncremental, newLogistic, newPca, stateOf } from "../support/estimators";
import { takeApart } from "./support";

const [wine, votes] = [loadDataset("wine"), loadDataset("votes")];
const pathOf = (name) => join(__dirname, "version-1", `${name}.safetensors`);
const open = (name) => load(pathOf(name), { device });

test.each([
  ["pca", "pca", "80619d672b74"],
  ["pca-wide", "pca", "55c4579f87ab"],
  ["incremental", "incremental", "2cd86140ad5e"],
  ["logistic", "logistic", "81136a570dc3"],
  ["logistic-warming", "logistic", "b99cecb51f2f"],
])("%s loads with the attributes that it holds", async (name, kind, checksum) => {
  const { fields, tensors } = takeApart(readFileSync(pathOf(name)));
  expect([fields.version, fields.sha256.slice(0, 12)]).toEqual(["1", checksum]);
  const model = await open(name);
  expect([model.kind, model.metadata]).toEqual([kind, { rows: model.nSamplesSeen }]);
  for (const [attribute, values] of Object.entries(stateOf(model))) {
    expect([values].flat()).toEqual(tensors[attribute].values);
  }
});

test.each([
  ["pca", () => newPca({ nComponents: 3, scale: true, whiten: true })],
  ["pca-wide", () => newPca({ nComponents: 3 })],
  ["incremental", () => newIncremental({ nComponents: 3 })],
  ["incremental-unready", () => newIncremental({ nComponents: 3 })],
])("%s transforms and goes on as a model fitted today", async (name, create) => {
  const X = wine.matrix;
  const model = await open(name);
  const today = await create().partialFit(sliceRows(X, 0, model.metadata.rows));
  expect(model.isFitted).toBe(today.isFitted);
  if (today.isFitted) expectClose(await model.transform(X), await today.transform(X), 1e-7);
  for (const each of [model, today]) await each.partialFit(sliceRows(X, model.metadata.rows));
  expectRelative(model.singularValues, today.singularValues, 1e-9);
  expectClose(await model.transform(X), await today.transform(X), 1e-7);
});

test("pca keeps its featureNames", async () => {
  expect((await open("pca")).featureNames).toEqual(wine.featureNames);
});

test.each([
  ["logistic", (rows) => newLogistic({ method: "tipping" }).fit(rows)],
  [
    "logistic-warming",
    (rows) => {
      const W = matrixOf(16, 2, (i, j) => (((i + 3 * j) % 5) - 2) / 4);
      return newLogistic({ init: { W, b: Array(16).fill(0) } }).partialFit(rows);
    },
  ],
])("%s predicts and goes on as a model fitted today", async (name, train) => {
  // These fits stop at a tolerance, so another route to the optimum may end a little way off.
  const TOLERANCE = 0.01;
  const X = votes.matrix;
  const model = await open(name);
  const today = await train(sliceRows(X, 0, model.metadata.rows));
  expectClose(await model.predictProba(X), await today.predictProba(X), TOLERANCE);
  for (const each of [model, today]) await each.partialFit(sliceRows(X, model.metadata.rows));
  expect(model.nSamplesSeen).toBe(X.rows);
  expectClose(await model.predictProba(X), await today.predictProba(X), TOLERANCE);
});

test.each(["logistic", "logistic-warming"])(
  "%s is Tipping's, and stays so when ones turn rare",
  async (name) => {
    const model = await open(name);
    expect(model.method).toBe("tipping");
    expect((await model.partialFit(rareOnes(3000, 16))).method).toBe("tipping");
  },
);

test("imported transforms", async () => {
  expectClose((await open("imported")).transformRow([4, 6]), [2.5], 1e-15);
});
