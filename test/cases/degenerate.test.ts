import {
  expectClose,
  expectFinite,
  expectOrthonormal,
  expectRelative,
  expectShape,
} from "../support/assertions";
import { factorData, mapCells, matrixOf, noise, rowOf, sliceRows, transpose } from "../support/data";
import { exactRoutes, newPca } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { expectSpectrum } from "../support/spectrum";

describe.each(exactRoutes)("$name", ({ create }) => {
  // The mean of many copies of 0.1 is not 0.1 when it is summed naively.
  test.each([0, 0.1, 1e9 / 3])(
    "all columns constant at %d: ratios of 0, orthonormal components",
    async (value) => {
      const X = matrixOf(47, 4, (_, column) => value * (column + 1));
      const model = await create({ nComponents: 3, whiten: true }).fit(X);
      expectClose(model.explainedVarianceRatio, [0, 0, 0], 0);
      expectOrthonormal(model.components);
      expectFinite(model.singularValues, model.explainedVariance, model.variance, [model.noiseVariance]);
      expectRelative(model.mean, rowOf(X, 0), 1e-15);
      expectClose(
        await model.transform(noise(2, 4, 1)),
        matrixOf(2, 3, () => 0),
        0,
      );
    },
  );

  test.each([
    ["constant", (_, column) => column / 10],
    ["duplicate", (row, column) => row[column - 3]],
  ])("%s columns with whiten: null components score 0, for new rows too", async (_, extraCell) => {
    const base = factorData(60, 3, 1);
    const X = matrixOf(60, 5, (row, column) =>
      column < 3 ? rowOf(base, row)[column] : extraCell(rowOf(base, row), column),
    );
    const model = await create({ whiten: true }).fit(X);
    for (const rows of [X, noise(9, 5, 2)]) {
      const scores = transpose(await model.transform(rows));
      expectFinite(scores);
      expectClose(
        sliceRows(scores, 3),
        matrixOf(2, rows.rows, () => 0),
        0,
      );
    }
    expectRelative(jacobiPca(await model.transform(X), 3).explainedVariance, [1, 1, 1], 1e-9);
  });

  test.each([Int8Array, Uint16Array, Int32Array])("integer arrays work: %p", async (Type) => {
    const X = mapCells(factorData(40, 5, 3), (value) => Math.round(3 * value) + 60);
    expectSpectrum(await create().fit({ ...X, data: Type.from(X.data) }), jacobiPca(X));
  });

  test("d = 1 works", async () => {
    const model = await create().fit([[1], [2], [6]]);
    expectClose(model.components, { data: [1], rows: 1, cols: 1 }, 1e-15);
    expectRelative(
      [...model.explainedVariance, ...model.explainedVarianceRatio, model.noiseVariance],
      [7, 1, 0],
      1e-14,
    );
    expectClose(await model.transform([[5], [1]]), [2, -2], 1e-14);
  });

  test("a one-row transform works", async () => {
    const X = factorData(40, 5, 4);
    const model = await create({ nComponents: 3 }).fit(X);
    const Z = await model.transform([rowOf(X, 7)]);
    expectShape(Z, 1, 3);
    expectClose(Z, rowOf(await model.transform(X), 7), 1e-12);
  });

  test.each([false, true])(
    "fitTransform equals fit then transform, signs too (whiten %s)",
    async (whiten) => {
      for (const X of [factorData(80, 6, 5), factorData(9, 30, 6)]) {
        const options = { nComponents: 4, whiten };
        expectClose(
          await create(options).fitTransform(X),
          await (await create(options).fit(X)).transform(X),
          1e-10,
        );
      }
    },
  );
});

test.each(["auto", "covariance", "gram", "svd"])(
  "[[1,5],[2,5],[3,5]] with scale, solver %s: variances 1 and 0",
  async (solver) => {
    const X = matrixOf(3, 2, (row, column) => (column === 0 ? row + 1 : 5));
    const model = await newPca({ scale: true, solver }).fit(X);
    expectClose(model.explainedVariance, [1, 0], 1e-14);
    expectClose(model.scale, [1, 1], 1e-14);
  },
);
