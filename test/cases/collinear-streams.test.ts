// Rows that are read only once keep the small singular value of nearly collinear columns.
import { load, toRows } from "../../lib";
import { toCsr } from "../sparse/support";
import { expectRelative } from "../support/assertions";
import { batchesOf, factorData, mapCells, noise, sliceRows } from "../support/data";
import { newPca, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";

const base = noise(1000, 4, 1);
const X = mapCells(base, (x, i, j) => (j === 3 ? base.data[4 * i] + 1e-8 * x : x));
const truth = jacobiPca(X).singularValues;
// The cells' own rounding is 1e-8 of the smallest value.
const TOLERANCE = 1e-7;

async function inBatches(batches, options = {}, between = (model) => model) {
  let model = newPca(options);
  for (const batch of batches) model = await between(await model.partialFit(batch));
  return model;
}

test.each(
  Object.entries({
    "a one-shot stream": () => newPca().fit(toRows(X).values()),
    "a one-shot stream under float32": () => newPca({ precision: "float32" }).fit(toRows(X).values()),
    "a one-shot stream of sparse rows": () =>
      newPca().fit(
        batchesOf(X, 300)
          .map((batch) => toCsr(batch))
          .values(),
      ),
    partialFit: () => inBatches(batchesOf(X, 250)),
    "partialFit of two rows at a time": () =>
      inBatches([...batchesOf(sliceRows(X, 0, 20), 2), sliceRows(X, 20)]),
    "partialFit that forgets next to nothing": () => inBatches(batchesOf(X, 250), { halfLife: 1e15 }),
    "a one-shot stream that forgets next to nothing": () =>
      newPca({ halfLife: 1e15 }).fit(toRows(X).values()),
    "partialFit through files": () =>
      inBatches(batchesOf(X, 250), {}, async (model) => load(await model.toBuffer())),
    "partialFit after fit": async () =>
      (await newPca().fit(sliceRows(X, 0, 600))).partialFit(sliceRows(X, 600)),
    merge: async () => (await inBatches([sliceRows(X, 0, 600)])).merge(await inBatches([sliceRows(X, 600)])),
  }),
)("%s", async (_, train) => expectRelative((await train()).singularValues, truth, TOLERANCE));

test("small columns do not hide that the large ones are collinear", async () => {
  const graded = mapCells(X, (x, _, j) => (j === 0 || j === 3 ? 1e10 * x : x));
  const model = await newPca({ nComponents: 2 }).fit(toRows(graded).values());
  expectRelative(model.singularValues, jacobiPca(graded, 2).singularValues, TOLERANCE);
});

test.each([
  ["ordinary rows", factorData(400, 12, 2), {}],
  ["rows whose first are all alike", mapCells(factorData(400, 12, 2), (x, i) => (i < 50 ? 1 : x)), {}],
  ["collinear rows whose small value is not wanted", X, { nComponents: 3 }],
])("%s take the matrix's quick route, to the same bits", async (_, rows, options) => {
  expect(stateOf(await newPca(options).fit(toRows(rows).values()))).toEqual(
    stateOf(await newPca(options).fit(rows)),
  );
});

describe("rows that swamp the scatter matrix of those before them", () => {
  const plain = factorData(3000, 8, 2);
  const common = noise(3000, 1, 5).data;
  const swamped = {
    "one vast row": mapCells(plain, (x, i) => (i === 2100 ? 1e9 * x : x)),
    "a far mean": mapCells(plain, (x, i) => (i >= 1500 ? x + 1e8 : x)),
    "a direction that grows from batch to batch": mapCells(
      plain,
      (x, i) => x + 5 ** Math.floor(i / 250) * common[i],
    ),
  };
  describe.each(Object.entries(swamped))("%s", (_, rows) => {
    const halves = () => Promise.all(batchesOf(rows, 1500).map((half) => inBatches([half])));
    test.each(
      Object.entries({
        "in a stream": () => newPca().fit(batchesOf(rows, 100).values()),
        "in sparse batches": () => inBatches(batchesOf(rows, 250).map((batch) => toCsr(batch))),
        "in partialFit through files": () =>
          inBatches(batchesOf(rows, 250), {}, async (model) => load(await model.toBuffer())),
        "merged second": () => halves().then(([first, second]) => first.merge(second)),
        "merged first": () => halves().then(([first, second]) => second.merge(first)),
      }),
    )("%s", async (_, train) => {
      expectRelative((await train()).singularValues, jacobiPca(rows).singularValues, 1e-5);
    });
  });

  test("in a long stream of float32 rows", async () => {
    const wide = mapCells(factorData(40_000, 64, 6), (x, i) => (i === 33_000 ? 1e8 * x : x));
    const rows = { ...wide, data: Float32Array.from(wide.data) };
    const model = await newPca({ nComponents: 6 }).fit(batchesOf(rows, 1000).values());
    const exact = await newPca({ nComponents: 6, solver: "svd", precision: "float64" }).fit(rows);
    expectRelative(model.singularValues, exact.singularValues, 1e-5);
  });
});
