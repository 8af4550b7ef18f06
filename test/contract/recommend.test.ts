import { toRows } from "../../lib";
import { thinned, toCsr } from "../sparse/support";
import { expectClose, expectError, expectShape } from "../support/assertions";
import { binaryData, factorData, mapCells, sliceRows, withMissing } from "../support/data";
import { estimators, isLatent, newPca, newProbabilistic } from "../support/estimators";

const clicks = binaryData(120, 14, 1);

/** By sorting each row of the dense predictions. */
function expectTop({ indices, values }, X, predictions, n, lacks) {
  expectShape(indices, X.rows, n);
  expect(indices.data).toBeInstanceOf(Int32Array);
  for (const [i, predicted] of toRows(predictions).entries()) {
    const columns = [...predicted.keys()].filter((j) => lacks(X.data[i * X.cols + j]));
    const best = columns.sort((a, b) => predicted[b] - predicted[a]).slice(0, n);
    const row = ({ data }) => [...data.subarray(i * n, (i + 1) * n)];
    expect(row(indices)).toEqual([...best, ...Array(n - best.length).fill(-1)]);
    expectClose(
      row(values).slice(0, best.length),
      best.map((j) => predicted[j]),
      1e-8,
    );
    expect(row(values).slice(best.length).every(Number.isNaN)).toBe(true);
  }
}

describe.each(estimators)("$name", ({ kind, create }) => {
  const predict = async (model, X) =>
    kind === "logistic" ? model.predictProba(X) : model.inverseTransform(await model.transform(X));

  test.each([3, 20])(
    "gives the best %d of the columns that are 0 or missing, from either form",
    async (n) => {
      const X = isLatent(kind) ? withMissing(clicks, 0.1, 2) : clicks;
      const model = await create().fit(X);
      for (const form of [X, toCsr(X)])
        expectTop(await model.recommend(form, { n }), X, await predict(model, X), n, (cell) => !cell);
    },
  );

  test("gives ten by default, and refuses a bad call", async () => {
    await expectError(() => create().recommend(clicks), "ERR_NOT_FITTED");
    const model = await create().fit(clicks);
    expectShape((await model.recommend(clicks)).values, clicks.rows, 10);
    expectShape((await model.recommend(sliceRows(clicks, 0, 0))).values, 0, 10);
    await expectError(() => model.recommend(clicks, { n: 0 }), "ERR_INVALID_OPTION", { mentions: ["n"] });
    await expectError(() => model.recommend([[1, 0]]), "ERR_INVALID_INPUT");
  });
});

test("where absent cells were missing, a rating of 0 is held", async () => {
  const ratings = thinned(mapCells(factorData(200, 14, 1, 2), Math.round), 0.6, "missing");
  const model = await newProbabilistic().fit(toCsr(ratings, "missing"));
  expect(ratings.data).toContain(0);
  expectTop(await model.recommend(ratings, { n: 4 }), ratings, await model.impute(ratings), 4, Number.isNaN);
});

test("scaling, whitening and unit scores change no prediction's meaning", async () => {
  const plain = await newPca({ nComponents: 3, scale: true }).fit(clicks);
  const model = await newPca({ nComponents: 3, scale: true, whiten: true, normalize: true }).fit(clicks);
  const predictions = await plain.inverseTransform(await plain.transform(clicks));
  expectTop(await model.recommend(clicks, { n: 4 }), clicks, predictions, 4, (cell) => cell === 0);
});

test.each([clicks, sliceRows(clicks, 0, 8)])(
  "a PCA that reproduces its rows has nothing to recommend",
  async (X) => {
    const model = await newPca().fit(X);
    await expectError(() => model.recommend(X), "ERR_NUMERICAL", { mentions: ["nComponents"] });
    expectShape((await model.truncate(2).recommend(X)).values, X.rows, 10);
  },
);
