import { expectClose, expectError, expectRelative, MISMATCH } from "../support/assertions";
import { batchesOf, factorData, mapCells, withCell } from "../support/data";
import { linearEstimators, newIncremental, newLogistic, newPca, stateOf } from "../support/estimators";
import { gatedSource } from "../support/gate";
import { jacobiPca } from "../support/jacobi";
import { EXACT, expectSpectrum } from "../support/spectrum";

// The shards' means differ, so that the correction for them matters.
const X = mapCells(factorData(90, 6, 1), (value, row, column) => value + (row * (column - 2)) / 20);
const [A, B, C] = batchesOf(X, 30);

async function mergeShards(create, shards) {
  const model = create();
  for (const shard of shards) await model.merge(await create().partialFit(shard));
  return model;
}

describe.each(linearEstimators)("$name's merge", ({ create, kind }) => {
  test("resolves to the model, and leaves the other as it was", async () => {
    const [model, other] = [await create().fit(A), await create().fit(B)];
    const before = stateOf(other);
    expect(await model.merge(other)).toBe(model);
    expect(model.nSamplesSeen).toBe(60);
    await model.partialFit(C);
    expect(stateOf(other)).toEqual(before);
  });

  test.each([[[30]], [[1]], [[2, 57, 1]]])("is exact when k = d, with shard sizes %j", async (sizes) => {
    const model = await mergeShards(() => create({ nComponents: 6 }), batchesOf(X, ...sizes));
    const expected = jacobiPca(X);
    expect(model.nSamplesSeen).toBe(90);
    expectSpectrum(model, expected, { ...EXACT, values: 1e-10, components: 1e-10 });
    expectClose(model.mean, expected.mean, 1e-12, "mean");
    expectRelative(model.variance, (await create().fit(X)).variance, 1e-12, "variance");
  });

  test("of a model that has seen nothing changes nothing", async () => {
    const model = await create().fit(A);
    expectClose((await model.merge(create())).components, (await create().fit(A)).components, 1e-12);
    expect(model.nSamplesSeen).toBe(30);
  });

  test("holds the other's updates that were called before it, and no later ones", async () => {
    const [model, other] = [await create().fit(A), create()];
    const gate = gatedSource([B], [C]);
    const calls = [other.partialFit(gate.source), model.merge(other), other.partialFit(A)];
    await gate.reached;
    gate.open();
    await Promise.all(calls);
    expect([model.nSamplesSeen, other.nSamplesSeen]).toEqual([90, 90]);
  });

  test("rejects if an update that it waited for failed", async () => {
    const [model, other] = [await create().fit(A), await create().fit(B)];
    const outcomes = await Promise.allSettled([
      other.partialFit([withCell(C, 29, 0, Number.NaN)].values()),
      model.merge(other),
    ]);
    expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    expect(model.nSamplesSeen).toBe(30);
  });

  test("of two models into each other does not deadlock", async () => {
    const [first, second] = [await create().fit(A), await create().fit(B)];
    await Promise.all([first.merge(second), second.merge(first)]);
    expect([first.nSamplesSeen, second.nSamplesSeen]).toEqual([60, 90]);
  });

  test.each([
    ["other columns", () => create().fit(factorData(30, 4, 2)), [6, 4]],
    ["other featureNames", () => create({ featureNames: [..."fedcbz"] }).fit(B), []],
    ["the other estimator", () => (kind === "pca" ? newIncremental : newPca)({ nComponents: 2 }).fit(B), []],
    ["a LogisticPCA", () => newLogistic(), []],
    ["a matrix", () => B, []],
    ["undefined", () => undefined, []],
  ])("refuses %s", async (_, makeOther, mentions) => {
    const model = await create({ featureNames: [..."abcdef"] }).fit(A);
    const before = stateOf(model);
    await expectError(async () => model.merge(await makeOther()), MISMATCH, { mentions });
    expect(stateOf(model)).toEqual(before);
  });

  test("refuses a disposed model", async () => {
    const other = await create().fit(B);
    other.dispose();
    await expectError(() => create().merge(other), "ERR_DISPOSED");
  });
});

test.each([{}, { scale: true }, { center: false }, { nComponents: 0.9 }])(
  "PCA's merge equals one fit on all rows when k < d, with %j",
  async (options) => {
    const create = () => newPca({ nComponents: 2, ...options });
    const [merged, whole] = [await mergeShards(create, [C, A, B]), await create().fit(X)];
    expectClose(merged.components, whole.components, 1e-10);
    expectRelative(
      [...merged.singularValues, merged.noiseVariance],
      [...whole.singularValues, whole.noiseVariance],
      1e-10,
    );
  },
);

test("IncrementalPCA's merge is the PCA of what the two bases keep of their rows", async () => {
  const models = await Promise.all([A, B].map((shard) => newIncremental({ nComponents: 2 }).fit(shard)));
  const kept = [A, B].flatMap((shard, i) => [
    ...models[i].inverseTransformSync(models[i].transformSync(shard)).data,
  ]);
  const expected = jacobiPca({ data: kept, rows: 60, cols: 6 }, 2);
  const merged = await models[0].merge(models[1]);
  expectRelative(merged.singularValues, expected.singularValues, 1e-9);
  expectClose(merged.components, expected.components, 1e-7);
});
