import { LogisticPCA, logisticPca } from "../../lib";
import { batchesOf, binaryData, factorData, mapCells, noise, withCell } from "../support/data";
import { device } from "../support/device";
import { newLogistic, newProbabilistic, stateOf } from "../support/estimators";
import { expectSameModel, expectSameValues, thinned, toCoo, toCsr, withColumn } from "./support";

const TOLERANCE = 1e-6;
const binary = binaryData(700, 24, 3);
const real = factorData(700, 24, 3, 2, 0.3);
const wobble = noise(700, 1, 9).data;

const models = [
  ["LogisticPCA by tipping", (options) => newLogistic({ method: "tipping", ...options }), binary],
  ["LogisticPCA by bayes", (options) => newLogistic({ method: "bayes", ...options }), binary],
  ["LogisticPCA on fractions", newLogistic, mapCells(binary, (cell, i) => (i % 4 ? cell : 0.9 * cell))],
  ["ProbabilisticPCA", newProbabilistic, real],
  [
    "ProbabilisticPCA with noise for each column",
    (options) => newProbabilistic({ noise: "column", ...options }),
    real,
  ],
];

describe.each(["zero", "missing"])("where absent cells are %s", (absent) => {
  describe.each(models)("%s", (_, createModel, whole) => {
    const create = (options = {}) =>
      createModel({ nComponents: 2, maxIter: 15, precision: "float64", ...options });
    let X = withCell(thinned(whole, absent === "zero" ? 0.8 : 0.4, absent), 7, 7, Number.NaN);
    if (whole === real) X = withColumn(X, 5, (i) => 1e6 + wobble[i]);

    test("fits and reads as from the dense form", async () => {
      const [sparse, dense] = [await create().fit(toCoo(X, absent)), await create().fit(X)];
      expectSameModel(sparse, dense, TOLERANCE);
      for (const method of ["transform", "impute", "scoreSamples", "predictProba"].filter(
        (name) => name in dense,
      )) {
        expectSameValues(await dense[method](toCsr(X, absent)), await dense[method](X), 1e-9, method);
      }
      const [got, wanted] = [await dense.posterior(toCoo(X, absent)), await dense.posterior(X)];
      expectSameValues(got.covariances, wanted.covariances, 1e-9);
    });

    test("fits in passes as from the dense form", async () => {
      const batches = batchesOf(X, 300);
      const sparse = await create({ maxIter: 5 }).fit(() => batches.map((batch) => toCsr(batch, absent)));
      expectSameModel(sparse, await create({ maxIter: 5 }).fit(() => batches), TOLERANCE);
    });

    test("streams as from the dense form, past its warm-up", async () => {
      const batches = [X, X];
      const sparse = await create({ maxIter: 5 }).partialFit(batches.map((batch) => toCsr(batch, absent)));
      expectSameModel(sparse, await create({ maxIter: 5 }).partialFit(batches), TOLERANCE);
    });
  });

  const X = thinned(binaryData(150, 12, 3), 0.7, absent);

  test("dense batches may follow a sparse one", async () => {
    const fit = async (source) => stateOf(await newLogistic({ maxIter: 3 }).fit(source));
    const batches = batchesOf(X, 33, 1, 60).map((batch, i) => (i % 2 ? batch : toCoo(batch, absent)));
    expect(await fit(batches)).toEqual(await fit(toCsr(X, absent)));
  });

  test("selectComponents hides the same cells", async () => {
    const select = async (form) => {
      const { scores } = await LogisticPCA.selectComponents(form, { candidates: [1, 2], maxIter: 8, device });
      return scores.map(({ logLoss }) => logLoss);
    };
    expectSameValues(await select(toCsr(X, absent)), await select(X), TOLERANCE);
  });

  test("logisticPca gives the same result", async () => {
    const options = { nComponents: 2, nIter: 6, device };
    const [sparse, dense] = [await logisticPca(toCsr(X, absent), options), await logisticPca(X, options)];
    for (const name of ["W", "mu", "b"]) expectSameValues(sparse[name], dense[name], TOLERANCE, name);
  });
});

test("ProbabilisticPCA at its defaults keeps the same components of a table that is mostly missing", async () => {
  const X = thinned(factorData(600, 80, 4, 3, 0.2), 0.15, "missing");
  const dense = await newProbabilistic().fit(X);
  expect(dense.nComponents).toBe(3);
  expectSameModel(await newProbabilistic().fit(toCsr(X, "missing")), dense, TOLERANCE);
});
