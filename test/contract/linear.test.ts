import { PCA, toRows } from "../../lib";
import { expectClose, expectError, expectRelative, expectShape, MISMATCH, sum } from "../support/assertions";
import { batchesOf, factorData, mapCells, matrixOf, noise, rowOf, sliceRows } from "../support/data";
import { linearEstimators, newIncremental, newPca, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";

const X = factorData(60, 6, 1);
const unseen = noise(9, 6, 2);

describe.each(linearEstimators)("$name", ({ create }) => {
  test.each([false, true])("reconstructionError is each row's squared error (whiten %s)", async (whiten) => {
    const model = await create({ whiten }).fit(X);
    const restored = await model.inverseTransform(await model.transform(unseen));
    const squares = mapCells(unseen, (value, row, column) => (value - rowOf(restored, row)[column]) ** 2);
    expectRelative(await model.reconstructionError(unseen), toRows(squares).map(sum), 1e-10);
    await expectError(() => model.reconstructionError([[1, 2]]), "ERR_INVALID_INPUT");
    await expectError(() => create().reconstructionError(unseen), "ERR_NOT_FITTED");
  });

  test("whiten divides each score by the root of explainedVariance, in transformRow too", async () => {
    const [plain, whitened] = [await create().fit(X), await create({ whiten: true }).fit(X)];
    const expected = mapCells(
      await plain.transform(unseen),
      (score, _, j) => score / Math.sqrt(plain.explainedVariance[j]),
    );
    expectClose(whitened.components, plain.components, 0);
    expectClose(await whitened.transform(unseen), expected, 1e-12);
    expectClose(whitened.transformRow(rowOf(unseen, 2)), rowOf(expected, 2), 1e-12);
  });

  test("makes the first of two equally large entries the positive one", async () => {
    const model = await create({ nComponents: 1 }).fit(
      matrixOf(20, 3, (row, column) => (row / 7) * [0.5, -1, 1][column]),
    );
    expectClose(model.components, [-1 / 3, 2 / 3, -2 / 3], 1e-12);
  });

  test("needs two rows before it can be read, even with k = 1", async () => {
    const model = await create({ nComponents: 1 }).partialFit([[0, 0]]);
    expect(model.isFitted).toBe(false);
    expectClose((await model.partialFit([[3, 4]])).components, [0.6, 0.8], 1e-14);
  });
});

test("IncrementalPCA's batchSize defaults to 5 · d", async () => {
  const fitWith = async (batchSize) => stateOf(await newIncremental({ nComponents: 2, batchSize }).fit(X));
  expect(await fitWith(undefined)).toEqual(await fitWith(30));
  expect(await fitWith(undefined)).not.toEqual(await fitWith(31));
});

describe("PCA", () => {
  test("keeps min(n, d) components by default", async () => {
    expectShape((await newPca().fit(X)).components, 6, 6);
    expectShape((await newPca().fit(sliceRows(X, 0, 4))).components, 4, 6);
  });

  test("keeps the fewest components that explain more than a fraction", async () => {
    const share = sum(jacobiPca(X, 2).explainedVarianceRatio);
    const counts = [1e-9, share - 1e-9, share + 1e-9, 1 - 1e-12].map(
      (nComponents) => newPca({ nComponents }).fitSync(X).nComponents,
    );
    expect(counts).toEqual([1, 2, 3, 6]);
  });

  test("has a mean of zeros when it does not centre", async () => {
    expectClose((await newPca({ center: false }).fit(X)).mean, new Float64Array(6), 0);
  });

  test("with solver auto, can go on from wide data", async () => {
    const wide = factorData(12, 200, 3);
    const [first, second] = batchesOf(wide, 6);
    const model = await (await newPca({ nComponents: 3 }).fit(first)).partialFit(second);
    expectClose(
      model.components,
      (await newPca({ nComponents: 3, solver: "svd" }).fit(wide)).components,
      1e-9,
    );
  });

  test.each([
    ["solver gram", () => newPca({ nComponents: 2, solver: "gram" }).fit(X)],
    ["solver randomized", () => newPca({ nComponents: 2, solver: "randomized" }).fit(X)],
    ["PCA.from", () => PCA.from(arraysOf(jacobiPca(X, 2)))],
  ])("refuses partialFit and merge after %s", async (_, make) => {
    const [model, resumable] = [await make(), await newPca({ nComponents: 2 }).fit(X)];
    const scores = await model.transform(unseen);
    await expectError(() => model.partialFit(X), "ERR_NOT_RESUMABLE");
    await expectError(() => model.merge(resumable), "ERR_NOT_RESUMABLE");
    await expectError(() => resumable.merge(model), "ERR_NOT_RESUMABLE");
    expectClose(await model.transform(unseen), scores, 0);
  });
});

function arraysOf({ components, mean, explainedVariance }) {
  return { components, mean, explainedVariance };
}

describe("PCA.from", () => {
  const arrays = {
    components: [
      [0.6, 0.8, 0],
      [0, 0, -1],
    ],
    mean: [1, 2, 3],
    explainedVariance: [25, 4],
  };

  test.each([
    [{}, [5, -4]],
    [{ whiten: true }, [1, -2]],
    [{ scale: [0.5, 0.5, 4] }, [10, -1]],
    [{ scale: [0.5, 0.5, 4], whiten: true }, [2, -0.5]],
  ])("applies the arrays as given, signs too, with %j", async (options, scores) => {
    const model = PCA.from({ ...arrays, ...options });
    expect([model.kind, model.isFitted, model.nComponents, model.nFeaturesIn]).toEqual(["pca", true, 2, 3]);
    expectClose(await model.transform([[4, 6, 7]]), scores, 1e-14);
    expectClose(model.transformRow([4, 6, 7]), scores, 1e-14);
    expectClose(await model.inverseTransform([scores]), [4, 6, 7], 1e-14);
  });

  test("takes a fitted model's attributes, and copies them", async () => {
    const fitted = await newPca({ nComponents: 3, scale: true, whiten: true }).fit(X);
    const model = PCA.from({ ...arraysOf(fitted), scale: fitted.scale, whiten: true });
    for (const array of [fitted.components.data, fitted.mean, fitted.scale]) array.fill(9);
    expectClose(await model.transform(unseen), await fitted.transform(unseen), 1e-12);
  });

  test.each([
    ["mean", [1, 2]],
    ["mean", undefined],
    ["mean", [1, Number.NaN, 3]],
    ["explainedVariance", [25, 4, 1]],
    ["explainedVariance", [25, -4]],
    ["scale", [1, 0, 1]],
    ["explained_variance", [25, 4]],
  ])("refuses %s: %j", async (name, value) => {
    await expectError(() => PCA.from({ ...arrays, [name]: value }), MISMATCH, { mentions: [name] });
  });
});
