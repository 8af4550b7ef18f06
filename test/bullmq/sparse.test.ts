// Sparse shards, each of which lacks some columns, against the same cells fitted here as a dense table.
import { load } from "../../lib";
import { fitDistributed } from "../../lib/tools/bullmq";
import { commandLineIn } from "../cli/support";
import { ratings, toLibsvm, toLongTable, toMatrixMarket } from "../io/sparse-files";
import { scratchFolder } from "../io/support";
import { expectClose, expectError, expectRelative } from "../support/assertions";
import { newPca, newProbabilistic } from "../support/estimators";
import { useCluster } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const triplets = ["user", "item", "rating"];
const distribute = (model, shards, readOptions = {}, onNotice = (_notice) => {}) =>
  fitDistributed(model, shards, { connection: cluster.url, readOptions, onNotice });

// The first shard lacks the first and last column, and the second the first.
const LACKING = [[0, 7], [0], []];
const parts = LACKING.map((lacking, shard) =>
  ratings(120, 8)
    .slice(40 * shard, 40 * shard + 40)
    .map((row) => row.map((cell, col) => (lacking.includes(col) ? 0 : cell))),
);
const X = parts.flat();
const shardsAs = (kind, write) => parts.map((part, shard) => save(write(part, shard), `${shard}.${kind}`));
const longTables = shardsAs("csv", (part, shard) => toLongTable(part, 40 * shard));

beforeAll(() => cluster.commandWorker(folder, { keep: true }));

test.each([
  ["Matrix Market files", shardsAs("mtx", toMatrixMarket), {}],
  ["libsvm files from 0", shardsAs("from-0", (part) => toLibsvm(part, 0)), {}],
  ["libsvm files from 1", shardsAs("from-1", (part) => toLibsvm(part, 1)), {}],
  ["long tables", longTables, { triplets }],
])("PCA of %s", async (_, shards, readOptions) => {
  const model = await distribute(newPca({ nComponents: 3 }), shards, readOptions);
  expectClose(model.components, (await newPca({ nComponents: 3 }).fit(X)).components, 1e-9);
});

test("featureNames pick and order the columns of long tables, and a few shards' others are reported", async () => {
  const notices = [];
  const shards = [...longTables, save("user,item,rating\nzoe,novel,5\n", "zoe.csv")];
  const model = newPca({ featureNames: ["item 7", "item 2"] });
  await distribute(model, shards, { triplets }, (notice) => void notices.push(notice));
  const picked = [...X.map((row) => [row[7], row[2]]), [0, 0]];
  expectClose(model.components, (await newPca().fit(picked)).components, 1e-9);
  expect(notices).toEqual(new Array(3).fill(expect.stringMatching(/left out \d+ of \d+ entries/)));
});

test("the command line saves the items and the meaning of an absent cell", async () => {
  const flags = ["--triplets", triplets.join(), "--absent", "missing", "-m", "probabilistic", "-k", "1"];
  commandLineIn(folder).succeed([
    "fit",
    ...longTables,
    ...flags,
    "--redis",
    cluster.url,
    "-o",
    "ratings.model",
  ]);
  const model = await load(`${folder}/ratings.model`);
  expect(model.featureNames).toEqual(X[0].map((_, item) => `item ${item}`));
  expect(model.absent).toBe("missing");
  const gappy = X.map((row) => row.map((cell) => cell || Number.NaN));
  const local = await newProbabilistic({ nComponents: 1 }).fit(gappy);
  expectRelative(model.lowerBounds.slice(-1), local.lowerBounds.slice(-1), 2e-3);
});

test("a PCA whose state could not cross Redis is refused before it is made", async () => {
  const wide = save("%%MatrixMarket matrix coordinate real general\n3 50000 1\n1 1 1\n", "wide.mtx");
  await expectError(() => distribute(newPca({ nComponents: 2 }), [wide]), "ERR_LIMIT_EXCEEDED", {
    mentions: ["wide.mtx", 8 * 50_000 ** 2, "IncrementalPCA"],
  });
});

test("a user in two shards is refused, with or without featureNames", async () => {
  const shards = [...longTables, save("user,item,rating\nuser 3,item 0,5\n", "late.csv")];
  for (const options of [{}, { featureNames: ["item 1", "item 2"] }]) {
    const fit = () => distribute(newPca(options), shards, { triplets });
    await expectError(fit, "ERR_INVALID_INPUT", { mentions: [/"user".*more than one shard/] });
  }
});

test("a ProbabilisticPCA asks what an absent cell is, and a model keeps the shards' names", async () => {
  await expectError(() => distribute(newProbabilistic(), longTables, { triplets }), "ERR_INVALID_INPUT", {
    mentions: ['absent: "missing"'],
  });
  const model = await distribute(newPca({ nComponents: 1 }), longTables, { triplets });
  expect(model.featureNames).toEqual(X[0].map((_, item) => `item ${item}`));
});

test("no notice or failure that quotes a file stays in Redis", async () => {
  const notices = [];
  const noted = save("a,b,hushed\n1,2,x\n3,5,y\n4,1,z\n", "noted.csv");
  await distribute(newPca(), [noted], {}, (notice) => void notices.push(notice));
  const bad = save("user,item,rating\nann,item 1,hushed\n", "bad.csv");
  await expectError(() => distribute(newPca(), [bad], { triplets }), "ERR_INVALID_INPUT", {
    mentions: ["hushed"],
  });
  expect(notices.join()).toContain("hushed");
  const events = await cluster.redis.xrange("bull:pca-native:events", "-", "+");
  expect(events.length).toBeGreaterThan(0);
  expect(String(events)).not.toContain("hushed");
});
