// A model that is saved during partialFit's warm-up: what its file holds, and how well it goes on.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { load } from "../../lib";
import { dot, expectFinite, sum } from "../support/assertions";
import { batchesOf, factorData, mapCells, sliceRows, withMissing } from "../support/data";
import { newLogistic, newProbabilistic } from "../support/estimators";
import { columnMeans, holdOut, logisticTable } from "../support/held-out";

const dataStart = (file: Buffer) => 8 + Number(file.readBigUInt64LE());

function entriesOf(file: Buffer): Record<string, { shape: number[]; data_offsets: number[] }> {
  const { __metadata__, ...entries } = JSON.parse(file.toString("utf8", 8, dataStart(file)));
  return entries;
}

function tensorsOf(file: Buffer): Record<string, Float64Array> {
  const data = file.subarray(dataStart(file));
  return Object.fromEntries(
    Object.entries(entriesOf(file)).map(([name, { data_offsets: offsets }]) => [
      name,
      new Float64Array(new Uint8Array(data.subarray(...offsets)).buffer),
    ]),
  );
}

function sparseOf({ data, rows, cols }) {
  const [indptr, indices, values] = [[0], [], []];
  for (const [at, cell] of data.entries()) {
    if (!Number.isNaN(cell)) {
      indices.push(at % cols);
      values.push(cell);
    }
    if (at % cols === cols - 1) indptr.push(values.length);
  }
  return {
    format: "csr",
    indptr: Int32Array.from(indptr),
    indices: Int32Array.from(indices),
    data: Float64Array.from(values),
    rows,
    cols,
    absent: "missing",
  };
}

const reloaded = async (model) => model.constructor.load(await model.toBuffer());
const live = (model) => (model.explainedVariance ?? model.explainedDevianceRatio).filter(Boolean).length;

const choosing = { nComponents: "auto", maxComponents: 5 };
const real = withMissing(factorData(1000, 16, 1, 3, 1), 0.1, 2);
const binary = logisticTable(1000, 16, 2, -0.5, 1).X;

describe.each([
  ['"tipping"', newLogistic, { method: "tipping" }, binary],
  ['"bayes"', newLogistic, { method: "bayes" }, binary],
  ['"auto" on rare ones', newLogistic, {}, logisticTable(1000, 40, 2, -4.2, 3).X],
  ['binary cells and "auto" components', newLogistic, choosing, binary],
  ["real cells", newProbabilistic, choosing, real],
  [
    "scaled columns",
    newProbabilistic,
    { nComponents: 3, scale: true },
    mapCells(real, (cell, _, column) => 1e6 + cell * (1 + column / 4)),
  ],
  ["sparse rows", newProbabilistic, choosing, withMissing(factorData(1000, 40, 1, 2, 1), 0.8, 2), sparseOf],
])("%s", (...[, create, options, X, asGiven = (rows) => rows]) => {
  const { shown, logLoss, rmse } = holdOut(X);
  const score = create === newProbabilistic ? rmse : logLoss;
  const batches = (from, size) => batchesOf(sliceRows(shown, from), size).map(asGiven);
  const unbroken = create(options);
  beforeAll(async () => {
    await unbroken.partialFit(batches(0, 250));
    expect(score(await unbroken.impute(shown))).toBeLessThan(0.99 * score(columnMeans(shown)));
  });

  async function expectAsGoodAsUnbroken(model) {
    expect(model.nSamplesSeen).toBe(X.rows);
    expect(live(model)).toBeGreaterThanOrEqual(live(unbroken));
    expect(score(await model.impute(shown)) / score(await unbroken.impute(shown))).toBeLessThan(1.02);
  }

  test.each([1, 10, 500])("killed after %i rows, it ends within 2%% of an unbroken fit", async (rows) => {
    const model = await reloaded(await create(options).partialFit(asGiven(sliceRows(shown, 0, rows))));
    await expectAsGoodAsUnbroken(await model.partialFit(batches(rows, 250)));
  });

  test("so does a job that loads, takes 5 rows and saves, every time", async () => {
    let model = create(options);
    for (const batch of batches(0, 5)) model = await reloaded(await model.partialFit(batch));
    await expectAsGoodAsUnbroken(model);
  });

  test("the loaded model gives the saved one's results", async () => {
    const loaded = await reloaded(unbroken);
    expect(loaded.components).toEqual(unbroken.components);
    expect(await loaded.transform(shown)).toEqual(await unbroken.transform(shown));
  });
});

test("a job that saves after every single row still learns", async () => {
  const { shown, rmse } = holdOut(sliceRows(real, 0, 300));
  let model = newProbabilistic({ nComponents: 3 });
  for (const row of batchesOf(shown, 1)) model = await reloaded(await model.partialFit(row));
  const unbroken = await newProbabilistic({ nComponents: 3 }).partialFit(shown);
  expect(rmse(await model.impute(shown)) / rmse(await unbroken.impute(shown))).toBeLessThan(1.02);
});

test("the components that a tiny fit dropped come back in such a job", async () => {
  let model = await newProbabilistic(choosing).fit(sliceRows(real, 0, 5));
  expect(live(model)).toBeLessThan(3);
  for (const batch of batchesOf(sliceRows(real, 5, 400), 10))
    model = await reloaded(await model.partialFit(batch));
  expect([live(model), model.nSamplesSeen]).toEqual([3, 400]);
});

test("the warm-up ends, and its sums go with it", async () => {
  const model = await reloaded(
    await newLogistic({ method: "tipping" }).partialFit(sliceRows(binary, 0, 900)),
  );
  const names = Object.keys(tensorsOf(await (await model.partialFit(binary)).toBuffer()));
  expect(names.filter((name) => name.startsWith("resume."))).toEqual(["resume.totals"]);
});

describe("the file", () => {
  const complete = factorData(500, 16, 1, 3, 1);

  test.each([1, 2, 4, 10, 500])("holds no cell of %i rows", async (rows) => {
    const X = sliceRows(complete, 0, rows);
    const model = await newProbabilistic({ nComponents: 5 }).partialFit(X);
    const stored = new Set(Object.values(tensorsOf(await model.toBuffer())).flatMap((values) => [...values]));
    expect([...X.data].filter((cell) => stored.has(cell))).toEqual([]);
    expect((await reloaded(model)).nSamplesSeen).toBe(rows);
  });

  test("does not grow with the rows, nor with those of a fit before them", async () => {
    const sizeAfter = async (model, rows) => (await (await model.partialFit(rows)).toBuffer()).length;
    const create = () => newProbabilistic({ nComponents: 5 });
    const most = 1.1 * (await sizeAfter(create(), sliceRows(complete, 0, 100)));
    expect(await sizeAfter(create(), complete)).toBeLessThan(most);
    expect(await sizeAfter(await create().fit(complete), sliceRows(real, 0, 3))).toBeLessThan(most);
  });

  test("holds the rows' means, and a factor of their scatter, over several saves", async () => {
    let model = newProbabilistic({ nComponents: 4, scale: true });
    for (const batch of batchesOf(complete, 170)) model = await reloaded(await model.partialFit(batch));
    const { rows: n, cols: d, data } = complete;
    const sums = tensorsOf(await model.toBuffer())["resume.rowSums"];
    const column = (values, j) => values.filter((_, at) => at % d === j);
    const centred = (j) => column(data, j).map((cell) => cell - sums[1 + d + j]);
    const factor = sums.subarray(1 + 3 * d);
    expect(sums[0]).toBe(n);
    for (const [i, j] of [
      [0, 0],
      [0, 1],
      [7, 15],
    ]) {
      const [x, y] = [centred(i), centred(j)];
      expect(sum(x)).toBeCloseTo(0, 8);
      const correlation = dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y));
      expect(dot(column(factor, i), column(factor, j)) / (n - 1)).toBeCloseTo(correlation, 8);
    }
  });

  test("keeps an aligned model's reference and scores", async () => {
    const reference = await newProbabilistic({ nComponents: 3 }).fit(complete);
    const model = newProbabilistic({ nComponents: 3 });
    await model.alignTo(reference);
    const loaded = await reloaded(await model.partialFit(sliceRows(real, 0, 100)));
    expect(await loaded.transform(real)).toEqual(await model.transform(real));
    await loaded.partialFit(sliceRows(real, 100, 200));
    expect(Object.keys(tensorsOf(await loaded.toBuffer()))).toEqual(
      expect.arrayContaining(["reference.weights", "alignment.rotation"]),
    );
  });

  test("with rows: true goes on to the same bits, also from a model that has sums", async () => {
    const model = await reloaded(await newProbabilistic(choosing).partialFit(sliceRows(real, 0, 50)));
    await model.partialFit(sliceRows(real, 50, 55));
    const loaded = await load(await model.toBuffer({ rows: true }));
    for (const each of [model, loaded]) await each.partialFit(sliceRows(real, 55, 300));
    expect(await loaded.transform(real)).toEqual(await model.transform(real));
  });

  test.each([
    "version-1/logistic-warming",
    "version-2/bayes-warming",
    "version-2/probabilistic-warming",
    "version-2/probabilistic-unready",
  ])("%s loses its rows when it is saved again, and goes on", async (name) => {
    const old = await load(await readFile(join(__dirname, "../model-files", `${name}.safetensors`)));
    const file = await old.toBuffer();
    expect(Object.keys(tensorsOf(file))).not.toContain("resume.firstRows");
    const X = logisticTable(100, entriesOf(file).components.shape[1], 2, 0, 1).X;
    const model = await (await load(file)).partialFit(X);
    expect(model.nSamplesSeen).toBe(old.nSamplesSeen + 100);
    expectFinite(await model.transform(X));
  });
});
