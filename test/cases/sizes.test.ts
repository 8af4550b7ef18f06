import {
  expectClose,
  expectError,
  expectFinite,
  expectNeverFalls,
  expectRelative,
  expectShape,
} from "../support/assertions";
import { binaryData, factorData, mapCells, matrixOf } from "../support/data";
import { estimators, linearEstimators, newIncremental, newLogistic, newPca } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { expectSpectrum } from "../support/spectrum";

const COPIES = 10_000;

/** 16 columns become 160,000, whose square in doubles is 205 GB. */
function repeatColumns({ data, rows, cols }) {
  return matrixOf(rows, cols * COPIES, (row, column) => data[row * cols + (column % cols)]);
}

describe("far more columns than rows: no d × d allocation", () => {
  const narrow = factorData(8, 16, 1, 3, 0);
  const X = repeatColumns(narrow);

  test.each([
    ["PCA", () => newPca({ nComponents: 3 })],
    ["PCA, solver gram", () => newPca({ nComponents: 3, solver: "gram" })],
    ["PCA, solver svd", () => newPca({ nComponents: 3, solver: "svd" })],
    ["PCA, solver randomized", () => newPca({ nComponents: 3, solver: "randomized" })],
    ["IncrementalPCA", () => newIncremental({ nComponents: 3 })],
    ["IncrementalPCA in batches", () => newIncremental({ nComponents: 3, batchSize: 4 })],
    ["IncrementalPCA, solver svd", () => newIncremental({ nComponents: 3, batchSize: 4, solver: "svd" })],
  ])("%s", async (_, create) => {
    const expected = jacobiPca(narrow, 3);
    const model = await create().fit(X);
    expectRelative(
      model.singularValues,
      expected.singularValues.map((value) => value * Math.sqrt(COPIES)),
      1e-9,
    );
    expectClose(
      model.components,
      repeatColumns(mapCells(expected.components, (value) => value / Math.sqrt(COPIES))),
      1e-9,
    );
    model.dispose();
  });

  test("PCA with solver covariance, which needs one, is refused", async () => {
    await expectError(() => newPca({ nComponents: 3, solver: "covariance" }).fit(X), "ERR_LIMIT_EXCEEDED");
  });

  test("LogisticPCA, in the SVD start either", async () => {
    const model = await newLogistic({ init: "svd", maxIter: 2 }).fit(repeatColumns(binaryData(6, 16, 2)));
    expectShape(model.components, 2, 16 * COPIES);
    expectFinite(model.components, model.bias);
    expectNeverFalls(model.lowerBounds);
  });
});

describe.each(linearEstimators)("$name counts past 2³¹", ({ create }) => {
  test.each([2 ** 31, 2 ** 32, 2 ** 40])(
    "merged with copies of itself to more than %d rows",
    async (limit) => {
      const X = factorData(50, 4, 3);
      const once = jacobiPca(X);
      let [model, other] = await Promise.all([0, 1].map(() => create({ nComponents: 4 }).fit(X)));
      let [copies, otherCopies] = [1, 1];
      while (copies * X.rows <= limit) {
        [model, other] = [await other.merge(model), model];
        [copies, otherCopies] = [copies + otherCopies, copies];
      }
      await model.partialFit(X);
      copies += 1;

      const n = copies * X.rows;
      expect(model.nSamplesSeen).toBe(n);
      expectSpectrum(model, {
        ...once,
        singularValues: once.singularValues.map((value) => value * Math.sqrt(copies)),
      });
      expectRelative(
        model.explainedVariance,
        once.singularValues.map((value) => (value ** 2 * copies) / (n - 1)),
        1e-11,
      );
      expectClose(model.mean, once.mean, 1e-12, "mean");

      // One far row moves the mean by its distance over n + 1, which a wrapped count would get wrong.
      await model.partialFit([once.mean.map((value) => value + n + 1)]);
      expectClose(
        model.mean,
        once.mean.map((value) => value + 1),
        1e-9,
        "mean",
      );
    },
  );
});

describe.each(estimators)("$name", ({ create }) => {
  test.each([
    ["columns", 1, 2 ** 31],
    ["rows", 2 ** 31, 1],
  ])("refuses 2³¹ %s in one matrix instead of narrowing the count", async (_, rows, cols) => {
    // Pages that are never touched take no memory.
    const X = { data: new Uint8Array(2 ** 31), rows, cols };
    await expectError(() => create({ nComponents: 1 }).partialFit(X), "ERR_LIMIT_EXCEEDED");
    await expectError(() => create({ nComponents: 1 }).partialFitSync(X), "ERR_LIMIT_EXCEEDED");
  });
});
