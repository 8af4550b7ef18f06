// Two `pca-native worker` processes against the same rows fitted here.
import { Redis } from "ioredis";
import { population } from "../../bench/data/population";
import { load } from "../../lib";
import { fitDistributed } from "../../lib/tools/bullmq";
import { commandLineIn } from "../cli/support";
import { scratchFolder } from "../io/support";
import { expectClose, expectError, expectNeverFalls, expectRelative } from "../support/assertions";
import { batchesOf, factorData, mapCells, noise, rareOnes, withMissing } from "../support/data";
import { newIncremental, newLogistic, newPca, newProbabilistic, stateOf } from "../support/estimators";
import { jacobiPca } from "../support/jacobi";
import { toCsv, toNpy, useCluster } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const distribute = (model, shards, options = {}) =>
  fitDistributed(model, shards, { connection: cluster.url, ...options });

function saveShards(prefix, parts) {
  const names = parts.map((_, index) => `${prefix}-${index}.npy`);
  for (const [index, name] of names.entries()) save(toNpy(parts[index]), name);
  return names;
}

// The shards' means differ, and some have fewer rows than columns. 78 of them make three levels of merges.
const X = mapCells(factorData(2800, 8, 1), (value, row, column) => 1000 + value + (row * (column - 2)) / 900);
const shards = saveShards("linear", batchesOf(X, 1, 100, 7));
const binary = withMissing(population(6000, 16).X, 0.05, 1);
const binaryShards = saveShards("binary", batchesOf(binary, 1, 1200));

beforeAll(() => Promise.all([1, 2].map(() => cluster.commandWorker(folder, { keep: true }))));

function expectSameSpectrum(model, expected) {
  expectClose(model.components.data, expected.components.data ?? expected.components, 1e-10, "components");
  expectRelative(model.singularValues, expected.singularValues, 1e-10, "singularValues");
  expectClose(model.mean, expected.mean, 1e-10, "mean");
}

test.each([{}, { nComponents: 3, scale: true }, { nComponents: 0.9, whiten: true }, { solver: "svd" }])(
  "PCA with %j equals the local fit to 1e-10",
  async (options) => {
    const model = newPca(options);
    expect(await distribute(model, shards)).toBe(model);
    expect(await cluster.leftovers()).toEqual([]);
    const local = await newPca(options).fit(X);
    expect(model.nSamplesSeen).toBe(X.rows);
    expectSameSpectrum(model, local);
    expectRelative(model.variance, local.variance, 1e-10);
  },
);

test.each([
  ["PCA", newPca],
  ["IncrementalPCA with k = d", newIncremental],
])("%s equals Jacobi's method, and partialFit goes on from it", async (_, create) => {
  const model = await distribute(create(), shards.slice(0, 12));
  await model.partialFit(batchesOf(X, model.nSamplesSeen, X.rows)[1]);
  expectSameSpectrum(model, jacobiPca(X));
});

test("IncrementalPCA with k < d equals a fit of each shard, merged in order", async () => {
  const create = () => newIncremental({ nComponents: 3, batchSize: 50 });
  const parts = batchesOf(X, 700);
  const local = create();
  for (const part of parts) await local.merge(await create().fit(part));
  expectSameSpectrum(await distribute(create(), saveShards("quarter", parts)), local);
});

test("one shard needs no merge, and a fit starts afresh", async () => {
  const model = await newPca().fit(noise(20, 3, 1));
  expectSameSpectrum(await distribute(model, saveShards("whole", [X])), jacobiPca(X));
});

test("LogisticPCA's bound is within 0.1% of the local fit's", async () => {
  const model = await distribute(newLogistic({ nComponents: 3 }), binaryShards);
  expect(await cluster.leftovers()).toEqual([]);
  const local = await newLogistic({ nComponents: 3 }).fit(binary);
  expect(model).toMatchObject({ converged: true, nSamplesSeen: 6000 });
  expectNeverFalls(model.lowerBounds);
  expectRelative([model.lowerBounds.at(-1)], [local.lowerBounds.at(-1)], 1e-3);
  expectClose(model.explainedDevianceRatio, local.explainedDevianceRatio, 1e-3);
  expect((await model.partialFit(binary)).nSamplesSeen).toBe(12_000);
});

const gappy = withMissing(
  mapCells(factorData(1500, 10, 3, 3), (x) => 1000 + x),
  0.2,
  1,
);

test.each([
  ["LogisticPCA by bayes", newLogistic, { nComponents: "auto", maxComponents: 4 }, binary],
  ["ProbabilisticPCA", newProbabilistic, { maxComponents: 4 }, gappy],
  [
    "ProbabilisticPCA in float32",
    newProbabilistic,
    { nComponents: 3, scale: true, noise: "column", precision: "float32" },
    gappy,
  ],
])("%s keeps the local fit's components, and its bound to 0.1%", async (_, create, options, data) => {
  const model = await distribute(create(options), saveShards("posterior", batchesOf(data, 1, data.rows / 2)));
  const local = await create(options).fit(data);
  expect(model).toMatchObject({ converged: true, nSamplesSeen: data.rows, nComponents: local.nComponents });
  expectRelative([model.lowerBounds.at(-1)], [local.lowerBounds.at(-1)], 1e-3);
  expectClose(await model.impute(data), await local.impute(data), 0.05);
  expect((await model.partialFit(data)).nSamplesSeen).toBe(2 * data.rows);
});

test.each([
  ["PCA", newPca],
  ["IncrementalPCA", newIncremental],
  ["ProbabilisticPCA", newProbabilistic],
])("%s takes its limits from the shards' rows", async (_, create) => {
  const skewed = mapCells(factorData(9000, 10, 3, 3), (x, row) => x * (row % 30 ? 1 : 2 + (row % 7) / 3));
  const [rows, clean] = batchesOf(skewed, 3000, 6000);
  const model = await distribute(create({ nComponents: 3 }), saveShards("limits", batchesOf(rows, 1000)));
  const share = async (limits) =>
    (await model.diagnose(clean, { limits })).flagged.filter(Boolean).length / clean.rows;
  expectClose([await share("data")], [0.011], 0.007);
  expect(await share("gaussian")).toBeGreaterThan(0.02);
});

test("rare ones choose bayes, and under tipping give one warning", async () => {
  const names = saveShards("rare", batchesOf(rareOnes(1500, 30), 750));
  const emitted = jest.spyOn(process, "emitWarning").mockImplementation(() => {});
  expect((await distribute(newLogistic({ maxIter: 2 }), names)).method).toBe("bayes");
  await distribute(newLogistic({ method: "tipping" }), names);
  expect(emitted.mock.calls).toEqual([
    [expect.stringContaining("bayes"), { type: "PcaWarning", code: "PCA_NOTHING_LEARNT" }],
  ]);
  emitted.mockRestore();
});

test("from a given start, LogisticPCA takes the steps of the local multi-pass fit", async () => {
  const options = { init: { W: noise(16, 2, 1), b: new Float64Array(16) }, maxIter: 4 };
  const reports = [];
  const model = await distribute(newLogistic(options), binaryShards, { onProgress: (p) => reports.push(p) });
  const local = await newLogistic(options).fit(() => [binary]);
  // Each tile's E-steps stop together, and the shards cut the tiles elsewhere.
  expectRelative(model.lowerBounds, local.lowerBounds, 1e-4);
  expect(reports).toHaveLength(5 * 10);
  expect(reports.at(-1)).toEqual({ done: 4, total: 4, unit: "iterations", shards: { done: 10, total: 10 } });
});

test("progress counts rows and shards", async () => {
  const reports = [];
  await distribute(newPca(), shards.slice(0, 6), { onProgress: (progress) => reports.push(progress) });
  expect(reports.map(({ shards }) => shards.done)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(reports.at(-1)).toEqual({ done: 216, unit: "rows", shards: { done: 6, total: 6 } });
});

test("fits that run at once give the bits that they give alone", async () => {
  const fits = [
    () => distribute(newPca(), shards.slice(0, 20)),
    () => distribute(newPca({ scale: true }), shards.slice(20, 40)),
    () => distribute(newLogistic({ maxIter: 2 }), binaryShards),
  ];
  const together = await Promise.all(fits.map((start) => start()));
  for (const [index, start] of fits.entries())
    expect(stateOf(await start())).toEqual(stateOf(together[index]));
});

test("it takes its place among the estimator's updates", async () => {
  const model = newPca();
  await Promise.all([model.partialFit(X), distribute(model, shards.slice(0, 3)), model.partialFit(X)]);
  expect(model.nSamplesSeen).toBe(108 + X.rows);
});

test("the connection may be options, or a client that is left as it was", async () => {
  const client = new Redis(cluster.url);
  const { host, port } = client.options;
  for (const connection of [client, { host, port }, { url: cluster.url }]) {
    expect((await distribute(newPca(), shards.slice(0, 2), { connection })).nSamplesSeen).toBe(101);
  }
  expect(await client.quit()).toBe("OK");
});

describe("with named columns", () => {
  const [first, second] = batchesOf(factorData(200, 4, 2), 100);
  const expected = jacobiPca(factorData(200, 4, 2));
  save(toCsv(first), "first.csv");
  save(toCsv(second, [3, 1, 0, 2]), "shuffled.csv");
  save(toCsv(second, [0, 1, 3]), "lacking.csv");
  const files = ["first.csv", "shuffled.csv"];

  test("the first shard's order holds for all", async () => {
    expectSameSpectrum(await distribute(newPca(), files), expected);
  });

  test("featureNames pick the columns, and so do readOptions", async () => {
    expectSameSpectrum(await distribute(newPca({ featureNames: [..."abcd"] }), files.toReversed()), expected);
    const model = await distribute(newPca(), files, { readOptions: { columns: ["d", "a"] } });
    expectClose(model.mean, [expected.mean[3], expected.mean[0]], 1e-12);
  });

  test("a shard that lacks one is named, with the column", async () => {
    const mentions = ["lacking.csv", '"c"'];
    await expectError(() => distribute(newPca(), ["first.csv", "lacking.csv"]), "ERR_INVALID_INPUT", {
      mentions,
    });
  });

  test("what the readers set aside is told once, and not for every shard", async () => {
    const labelled = [..."012345"].map((digit) => `labelled-${digit}.csv`);
    for (const name of labelled) save(`name,x,y\n${"ann,1,0\nbob,0,1\ncy,1,1\n".repeat(5)}`, name);
    const onNotice = jest.fn();
    await distribute(newLogistic({ maxIter: 2 }), labelled, { onNotice });
    expect(onNotice.mock.calls.flat()).toEqual(
      [/^labelled-0\.csv: .*"name"/, /^labelled-[1-5]/, /^labelled-[1-5]/, /not listed/].map(
        expect.stringMatching,
      ),
    );
  });

  describe("pca-native fit --redis", () => {
    const elsewhere = commandLineIn(scratchFolder().folder);
    const redis = () => ["--redis", cluster.url];

    test("gives the model of the local command, from a folder without the files", async () => {
      const args = ["fit", ...files, "--label", "b", "--scale", "-k", "2", "-o", "model"];
      const here = commandLineIn(folder);
      here.succeed(args);
      elsewhere.succeed([...args, ...redis()]);
      const model = await load(elsewhere.bytesOf("model"));
      expect(model.featureNames).toEqual(["a", "c", "d"]);
      expectSameSpectrum(model, await load(here.bytesOf("model")));
    });

    test.each(["drop", "mean"])("--on-missing %s gives the local model and count", (action) => {
      // The first shard has no complete row.
      const names = saveShards("gappy", [
        mapCells(first, (x, _, j) => (j === 1 ? Number.NaN : x)),
        withMissing(first, 0.1, 1),
        second,
      ]);
      const args = ["fit", ...names, "--on-missing", action, "--json"];
      const [local, remote] = [commandLineIn(folder).run(args), elsewhere.run([...args, ...redis()])];
      expect(local.stderr).toMatch(/^note: (left out|filled) 1\d\d /);
      expect(remote.stderr).toBe(local.stderr);
      expectSameSpectrum(JSON.parse(remote.stdout), JSON.parse(local.stdout));
    });

    test.each([
      [["first.csv", "-m", "logistic", "--json"], 1, /first\.csv: line 2, .*from 0 to 1/],
      [["first.csv", "-m", "logistic", "--json"], 1, /^error: first\.csv: line 2, .*use --label a\.$/m],
      [["first.csv", "-k", "5", "--json"], 2, /^error: -k is 5, but the data has only 4/],
      [["first.csv", "--report", "page.html"], 2, /--report/],
      [["-", "--json"], 2, /standard input/],
    ])("refuses %j", async (args, status, stderr) => {
      expect(elsewhere.run(["fit", ...args, ...redis()])).toMatchObject({
        status,
        stderr: expect.stringMatching(stderr),
      });
    });
  });
});
