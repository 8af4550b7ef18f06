import { FACTORS, population } from "../../bench/data/population";
import { LogisticPCA } from "../../lib";
import {
  expectClose,
  expectError,
  expectFalling,
  expectFinite,
  expectLargestEntriesPositive,
  rowProducts,
} from "../support/assertions";
import { batchesOf, mapCells, sliceRows, withCell, withMissing } from "../support/data";
import { newLogistic, stateOf } from "../support/estimators";

const create = (options = {}) => newLogistic({ nComponents: FACTORS, ...options });
const people = population(6000, 12);
const X = withMissing(people.X, 0.1, 5);

test("the bits do not depend on how the batches are grouped into calls", async () => {
  const batches = batchesOf(X, 1, 1, 7, 300, 90);
  const [stepped, blocking] = [create(), create()];
  for (const batch of batches) {
    stepped.partialFit(batch);
    blocking.partialFitSync(batch);
  }
  await stepped.toBuffer();
  const expected = stateOf(await create().partialFit(batches));
  expect(stateOf(stepped)).toEqual(expected);
  expect(stateOf(blocking)).toEqual(expected);
});

test.each([
  ["before it can be read", 2],
  ["while it still holds its first rows", 500],
  ["later", 3000],
])("a model saved with rows: true %s goes on to the same bits", async (_, rows) => {
  const model = await create().partialFit(sliceRows(X, 0, rows));
  const loaded = await LogisticPCA.load(await model.toBuffer({ rows: true }));
  const rest = batchesOf(sliceRows(X, rows), 250);
  expect(stateOf(await loaded.partialFit(rest))).toEqual(stateOf(await model.partialFit(rest)));
});

test("it can be read once it has seen nComponents rows", async () => {
  const model = await create().partialFit(sliceRows(X, 0, FACTORS - 1));
  expect(model).toMatchObject({ isFitted: false, nSamplesSeen: FACTORS - 1 });
  await expectError(() => model.bias, "ERR_NOT_FITTED");
  await model.partialFit(sliceRows(X, FACTORS - 1, FACTORS));
  expectFinite(model.components, model.bias, await model.transform(X));
});

test("its attributes have the form that fit gives them, and similar values", async () => {
  const [model, batch] = [await create().partialFit(batchesOf(X, 100)), await create().fit(X)];
  expect(model).toMatchObject({ nIter: 1, converged: false, nSamplesSeen: 6000 });
  const products = rowProducts(model.components);
  expectClose([products[0][1], products[0][2], products[1][2]], [0, 0, 0], 1e-9);
  expectFalling(products.map((row, i) => row[i]));
  expectLargestEntriesPositive(model.components);
  expectClose(model.explainedDevianceRatio, batch.explainedDevianceRatio, 0.03);
  expectClose(model.lowerBounds, [batch.lowerBounds.at(-1)], -0.01 * batch.lowerBounds.at(-1));
});

test("the state stops growing", async () => {
  const model = await create().partialFit([X, X]);
  const { length } = await model.toBuffer();
  expect(await (await model.partialFit([X, X, X])).toBuffer()).toHaveLength(length);
});

test.each([
  ["a matrix", (rows) => rows],
  ["a source that reopens", (rows) => () => [rows]],
])("it goes on from a fit of %s, and keeps what that knew", async (_, sourceOf) => {
  const model = await create().fit(sourceOf(sliceRows(X, 0, 5990)));
  const before = await people.heldOutLoss(model);
  await model.partialFit(sliceRows(X, 5990));
  expect(model.nSamplesSeen).toBe(6000);
  expectClose([await people.heldOutLoss(model)], [before], 1e-3 * before);
});

test("it learns a column that was empty for the first half of the rows", async () => {
  const late = mapCells(X, (cell, row, column) => (column === 0 && row < 3000 ? Number.NaN : cell));
  const [model, batch] = [await create().partialFit(batchesOf(late, 100)), await create().fit(late)];
  expect((await people.heldOutLoss(model)) / (await people.heldOutLoss(batch))).toBeLessThan(1.01);
});

test.each([100, 3000])("a bad cell after %i rows is named, and changes nothing", async (rows) => {
  const model = await create().partialFit(sliceRows(X, 0, rows));
  const before = await model.toBuffer();
  const batches = batchesOf(withCell(X, 4321, 5, 2), 2000);
  await expectError(() => model.partialFit(batches), "ERR_INVALID_INPUT", { row: 4321, column: 5 });
  expect(await model.toBuffer()).toEqual(before);
});

test("a model saved with resumable: false refuses to go on", async () => {
  const model = await LogisticPCA.load(await (await create().partialFit(X)).toBuffer({ resumable: false }));
  await expectError(() => model.partialFit(X), "ERR_NOT_RESUMABLE");
});
