import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { IncrementalPCA, LogisticPCA, load, PCA, ProbabilisticPCA } from "../../lib";
import { expectClose, expectError } from "../support/assertions";
import {
  batchesOf,
  binaryData,
  factorData,
  mapCells,
  noise,
  rowOf,
  sliceRows,
  withMissing,
} from "../support/data";
import { device } from "../support/device";
import {
  estimators,
  linearEstimators,
  newIncremental,
  newLogistic,
  newPca,
  newProbabilistic,
  stateOf,
} from "../support/estimators";
import { edited, newPath, putTogether, takeApart } from "./support";

const X = binaryData(120, 6, 1);
const [A, B, C] = batchesOf(X, 40);
const wide = binaryData(5, 30, 2);
const gappy = withMissing(factorData(120, 6, 2), 0.2, 3);
const featureNames = ["a", 'quote "', "größe", "😀", "\ud800", "__proto__"];
const init = { W: noise(6, 2, 3), b: [0, 0.1, 0.2, 0.3, 0.4, 0.5] };

test.each([
  ["PCA", newPca, {}, X],
  ["PCA, scaled and whitened", newPca, { scale: true, whiten: true, nComponents: 3, featureNames }, X],
  ["PCA, uncentred, by a fraction", newPca, { center: false, nComponents: 0.8 }, X],
  ["PCA in float32", newPca, { precision: "float32", threads: 1 }, X],
  ["PCA by svd", newPca, { solver: "svd" }, X],
  ["PCA by gram", newPca, { solver: "gram" }, wide],
  ["PCA by randomized", newPca, { solver: "randomized", nComponents: 2, seed: 5 }, X],
  ["PCA of wide data", newPca, {}, wide],
  ["PCA of constant data", newPca, { whiten: true }, mapCells(X, () => 3)],
  ["PCA whose variance overflows", newPca, {}, mapCells(X, (x) => x * 1e200)],
  ["IncrementalPCA", newIncremental, { batchSize: 25, whiten: true, featureNames }, X],
  ["IncrementalPCA of wide data", newIncremental, {}, wide],
  ["IncrementalPCA of constant data", newIncremental, { nComponents: 2 }, mapCells(X, () => 3)],
  ["LogisticPCA", newLogistic, { maxIter: 9, ridge: 0.5, featureNames }, X],
  ["LogisticPCA from a given start", newLogistic, { maxIter: 3, tol: 0, init }, X],
  ["LogisticPCA by bayes, from a given start", newLogistic, { method: "bayes", maxIter: 3, init }, X],
  ["LogisticPCA with automatic components", newLogistic, { nComponents: "auto", maxComponents: 4 }, X],
  ["LogisticPCA with unsupported components", newLogistic, { method: "bayes", nComponents: 6 }, X],
  ["ProbabilisticPCA", newProbabilistic, { featureNames }, gappy],
  ["ProbabilisticPCA, scaled, with column noise", newProbabilistic, { scale: true, noise: "column" }, gappy],
  ["ProbabilisticPCA in float32", newProbabilistic, { nComponents: 6, precision: "float32" }, gappy],
  ["ProbabilisticPCA whose variance overflows", newProbabilistic, {}, mapCells(gappy, (x) => x * 1e200)],
  ["a model of many pieces", newPca, { nComponents: 2 }, factorData(420, 400, 4)],
])("%s comes back with the same bits and options", async (_, create, options, data) => {
  const model = await create(options).fit(data);
  const path = newPath();
  await model.save(path);
  const file = await model.toBuffer();
  expect(readFileSync(path).equals(file)).toBe(true);

  const loaded = await load(path);
  expect(loaded.constructor).toBe(model.constructor);
  expect(stateOf(loaded)).toEqual(stateOf(model));
  expect(loaded.featureNames).toEqual(options.featureNames);
  expectClose(await loaded.transform(data), await model.transform(data), 0);
  expectClose(loaded.transformRow(rowOf(data, 1)), model.transformRow(rowOf(data, 1)), 0);
  expect((await loaded.toBuffer()).equals(file)).toBe(true);
  expect((await (await loaded.fit(data)).toBuffer()).equals(file)).toBe(true);
});

describe.each(estimators)("$name", ({ create, kind, arrays }) => {
  test("writes the documented format, with tensors named as the attributes", async () => {
    const model = await create().fit(X);
    const file = await model.toBuffer();
    const { fields, tensors } = takeApart(file);
    expect(fields).toMatchObject({ format: "pca-native", version: "4", kind });
    expect(JSON.parse(fields.options)).toMatchObject({ nComponents: 2 });
    expect(tensors.components).toEqual({ shape: [2, 6], values: [...model.components.data] });
    expect(tensors.nSamplesSeen).toEqual({ shape: [], values: [120] });
    for (const name of arrays) {
      expect(tensors[name]).toEqual({ shape: [model[name].length], values: [...model[name]] });
    }
    expect(putTogether({ fields, tensors }).equals(file)).toBe(true);
  });

  test("loads through its own class only", async () => {
    const file = await (await create().fit(X)).toBuffer();
    for (const [own, Class] of Object.entries({
      pca: PCA,
      incremental: IncrementalPCA,
      logistic: LogisticPCA,
      probabilistic: ProbabilisticPCA,
    })) {
      if (own === kind) expect(await Class.load(file)).toBeInstanceOf(Class);
      else
        await expectError(() => Class.load(file), "ERR_BAD_MODEL_FILE", { mentions: [kind, own, "load()"] });
    }
  });

  test("with resumable: false, reads the same from a smaller file, but cannot go on", async () => {
    const model = await create().partialFit(X);
    const file = await model.toBuffer({ resumable: false });
    expect(file.length).toBeLessThan((await model.toBuffer()).length);
    expect(Object.keys(takeApart(file).tensors).filter((name) => /^(resume|init)\./.test(name))).toEqual([]);
    const loaded = await load(file);
    expect(stateOf(loaded)).toEqual(stateOf(model));
    expectClose(await loaded.transform(A), await model.transform(A), 0);
    await expectError(() => loaded.partialFit(A), "ERR_NOT_RESUMABLE", { mentions: ["resumable: false"] });
    const unread = [A].values();
    await expectError(() => loaded.partialFit(unread), "ERR_NOT_RESUMABLE");
    expect(unread.next().value).toBe(A);
    expect(stateOf(await load(await loaded.toBuffer()))).toEqual(stateOf(model));
    expect(stateOf(await loaded.fit(B))).toEqual(stateOf(await create().fit(B)));
  });

  test("is saved before it can be read, and goes on from there", async () => {
    const [first, rest] = [sliceRows(X, 0, 3), sliceRows(X, 3)];
    const model = await create({ nComponents: 4 }).partialFit(first);
    const loaded = await load(await model.toBuffer({ rows: true }));
    expect([loaded.isFitted, loaded.nSamplesSeen]).toEqual([false, 3]);
    await expectError(() => loaded.components, "ERR_NOT_FITTED");
    await expectError(() => model.toBuffer({ resumable: false }), "ERR_NOT_FITTED", { mentions: [3, 4] });
    expect(stateOf(await loaded.partialFit(rest))).toEqual(stateOf(await model.partialFit(rest)));
  });

  test("has nothing to save before a fit or after dispose", async () => {
    const model = create();
    await expectError(() => model.save(newPath()), "ERR_NOT_FITTED");
    (await model.fit(X)).dispose();
    await expectError(() => model.toBuffer(), "ERR_DISPOSED");
  });
});

test.each(linearEstimators)("$name merges loaded shards as it does live ones", async ({ create }) => {
  const shards = await Promise.all([A, sliceRows(B, 0, 1), C].map((rows) => create().partialFit(rows)));
  const loaded = await Promise.all(shards.map(async (shard) => load(await shard.toBuffer())));
  for (const [first, ...others] of [shards, loaded]) for (const other of others) await first.merge(other);
  expect(stateOf(loaded[0])).toEqual(stateOf(shards[0]));
  const stripped = await load(await shards[2].toBuffer({ resumable: false }));
  await expectError(() => shards[0].merge(stripped), "ERR_NOT_RESUMABLE");
});

describe("load", () => {
  const model = newPca({ threads: 1, copy: false }).fitSync(X);
  const optionsOf = async (estimator) => JSON.parse(takeApart(await estimator.toBuffer()).fields.options);

  test("takes a URL, an ArrayBuffer, an unaligned view and a pipe", async () => {
    const [url, pipe, file] = [pathToFileURL(`${newPath()} #%`), newPath(), await model.toBuffer()];
    await model.save(url);
    execFileSync("mkfifo", [pipe]);
    const sources = [
      url,
      Uint8Array.from(file).buffer,
      Buffer.concat([Buffer.alloc(3), file]).subarray(3),
      pipe,
    ];
    const [, ...loaded] = await Promise.all([
      writeFile(pipe, file),
      ...sources.map((source) => load(source)),
    ]);
    expect(loaded.map(stateOf)).toEqual(sources.map(() => stateOf(model)));
  });

  test("replaces device and threads when asked, and never inherits copy: false", async () => {
    const file = await model.toBuffer();
    expect(await optionsOf(await load(file))).toMatchObject({ device, threads: 1 });
    const replaced = await load(file, { device: "auto", threads: 3 });
    expect(await optionsOf(replaced)).toMatchObject({ device: "auto", threads: 3 });
    expect(await optionsOf(model)).not.toHaveProperty("copy");
  });

  test("runs a model from a card that is not here, unless it is told to use that card", async () => {
    const file = edited(await model.toBuffer(), ({ fields }) => {
      fields.options = JSON.stringify({ ...JSON.parse(fields.options), device: "cuda:99" });
    });
    expectClose(await (await load(file)).transform(A), await model.transform(A), 1e-12);
    const insisting = await load(file, { device: "cuda:99" });
    await expectError(() => insisting.transform(A), "ERR_DEVICE_UNAVAILABLE");
  });

  test("refuses what is no file, and passes the file system's errors on", async () => {
    for (const file of [undefined, 3, "", "a\0b", {}, new URL("https://example.com/model")]) {
      await expectError(() => load(file), "ERR_INVALID_OPTION");
      await expectError(() => model.save(file), "ERR_INVALID_OPTION");
    }
    await expectError(() => load(newPath(), { thread: 1 }), "ERR_INVALID_OPTION", { mentions: ["threads"] });
    await expect(load(newPath())).rejects.toMatchObject({ code: "ENOENT" });
  });
});

describe("metadata", () => {
  const model = newIncremental().fitSync(X);

  test.each([
    [{ cursor: { offset: 2 ** 53 - 1 }, notes: ['"\\\n', "\udc00😀", null] }],
    [0],
    [""],
    [null],
    [false],
  ])("comes back as %j", async (metadata) =>
    expect((await load(await model.toBuffer({ metadata }))).metadata).toEqual(metadata),
  );

  test("is taken when save is called", async () => {
    const metadata = { offset: 1 };
    const file = model.toBuffer({ metadata });
    metadata.offset = 2;
    expect((await load(await file)).metadata).toEqual({ offset: 1 });
    expect(model.metadata).toBeUndefined();
  });

  test("is saved again only with the model that it came with", async () => {
    const loaded = await load(await model.toBuffer({ metadata: { offset: 120 } }));
    const saved = async (options) => (await load(await loaded.toBuffer(options))).metadata;
    expect(await saved()).toEqual({ offset: 120 });
    expect(await saved({ metadata: null })).toBeNull();
    await loaded.partialFit(A);
    expect(await saved()).toBeUndefined();
    expect(loaded.metadata).toEqual({ offset: 120 });
  });

  test("is refused where JSON would lose it", async () => {
    const circle = {};
    circle.self = circle;
    for (const value of [
      1n,
      Number.NaN,
      new Map([[1, 2]]),
      new Float64Array(2),
      () => {},
      Symbol(),
      circle,
    ]) {
      await expectError(() => model.toBuffer({ metadata: { value } }), "ERR_INVALID_OPTION", {
        mentions: ["metadata"],
      });
    }
  });
});

describe("PCA.from", () => {
  const arrays = {
    components: [
      [0.6, 0.8, 0],
      [0, 0, -1],
    ],
    mean: [1, 2, 3],
    explainedVariance: [4, 0.25],
  };

  test.each([
    [{}, [9, -2]],
    [{ whiten: true }, [4.5, -4]],
    [{ scale: [5, 2.5, 4] }, [3, -0.5]],
    [{ scale: [5, 2.5, 4], whiten: true }, [1.5, -1]],
  ])("with %j transforms, before and after a save", async (options, scores) => {
    const model = PCA.from({ ...arrays, ...options, device });
    for (const each of [model, await PCA.load(await model.toBuffer())]) {
      expectClose((await each.transform([[6, 9.5, 5]])).data, scores, 1e-14);
      const rebuilt = await each.inverseTransform([scores]);
      expectClose(each.transformRow(rebuilt.data), scores, 1e-14);
      expect([each.isFitted, each.nComponents, each.nFeaturesIn, each.nSamplesSeen]).toEqual([true, 2, 3, 0]);
      await expectError(() => each.partialFit([[1, 2, 3]]), "ERR_NOT_RESUMABLE");
      await expectError(() => each.singularValues, "ERR_NOT_FITTED", { mentions: ["imported"] });
    }
  });

  test("rebuilds a fitted model from its attributes, and copies them", async () => {
    const fitted = await newPca({ nComponents: 3, scale: true, whiten: true }).fit(X);
    const { components, mean, explainedVariance, scale } = fitted;
    const model = PCA.from({ components, mean, explainedVariance, scale, whiten: true, device });
    for (const array of [components.data, mean, scale]) array.fill(7);
    expectClose(await model.transform(X), await fitted.transform(X), 1e-13);
  });

  test.each([
    ["components", undefined],
    ["components", [[1, 2, Number.NaN]]],
    ["mean", [1, 2]],
    ["explainedVariance", [4]],
    ["explainedVariance", [4, -1]],
    ["scale", [1, 0, 1]],
    ["featureNames", ["a"]],
  ])("refuses %s of %j", (name, value) =>
    expectError(() => PCA.from({ ...arrays, [name]: value }), "ERR_INVALID_OPTION", { mentions: [name] }),
  );
});
