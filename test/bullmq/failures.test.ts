import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import { Queue } from "bullmq";
import { fitDistributed, startWorker } from "../../lib/tools/bullmq";
import { freePort } from "../../scripts/toolchain/redis";
import { projectRoot } from "../../scripts/toolchain/run";
import { scratchFolder } from "../io/support";
import { expectClose, expectError } from "../support/assertions";
import { batchesOf, binaryData, mapCells, sliceRows, withCell } from "../support/data";
import { newIncremental, newLogistic, newPca, stateOf } from "../support/estimators";
import { toCsv, toNpy, until, useCluster } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const distribute = (model, shards, options = {}) =>
  fitDistributed(model, shards, { connection: cluster.url, ...options });
const X = binaryData(200, 4, 1);
const parts = batchesOf(X, 10);
const keys = [...parts.keys()];
const named = () => newPca({ featureNames: [..."abcd"] });
const never = () => new Promise(() => {});

describe("under a root", () => {
  const root = join(folder, "root");
  mkdirSync(join(root, "inner"), { recursive: true });
  mkdirSync(join(folder, "root-2"));
  for (const name of ["outside.csv", "root-2/rows.csv", "root/good.csv", "root/..dots.csv"])
    save(toCsv(X), name);
  save(toCsv(withCell(X, 150, 2, Number.NaN)), "root/gap.csv");
  save(toNpy(binaryData(20, 5, 1)), "root/wide.npy");
  save(toNpy(X).subarray(0, 1000), "root/cut.npy");
  symlinkSync("../outside.csv", join(root, "out.csv"));
  symlinkSync("../root-2", join(root, "away"));
  symlinkSync("../good.csv", join(root, "inner", "in.csv"));
  symlinkSync("root", join(folder, "link"));

  test("paths may be absolute, or pass through links that stay inside", async () => {
    await cluster.worker({ root: join(folder, "link") });
    const shards = ["inner/in.csv", "inner/../good.csv", "..dots.csv", join(root, "good.csv")];
    expect((await distribute(newPca(), [...shards, join(folder, "link", "good.csv")])).nSamplesSeen).toBe(
      1000,
    );
  });

  test.each([
    ["../outside.csv", "outside"],
    ["../nothing.csv", "outside"],
    [join(folder, "root-2", "rows.csv"), "outside"],
    ["out.csv", "outside"],
    ["away/rows.csv", "outside"],
    ["inner", "not a regular file"],
    ["absent.csv", "no such file"],
    ["gap.csv", "line 152"],
    ["wide.npy", "the first shard has 4"],
    ["cut.npy", "cut.npy"],
  ])("the shard %s fails the fit, which changes nothing", async (shard, fault) => {
    await cluster.worker({ root });
    const model = await newPca().fit(parts[0]);
    const before = stateOf(model);
    const shards = ["good.csv", shard, ...Array(20).fill("good.csv")];
    await expectError(() => distribute(model, shards), "ERR_INVALID_INPUT", {
      mentions: [`${shard}: `, fault],
    });
    expect(stateOf(model)).toEqual(before);
  });

  test("a worker reports only the bad shard, however slow the caller is to clear up", async () => {
    save(toNpy(X), "root/good.npy");
    save(toNpy(withCell(X, 3, 1, Infinity)), "root/bad.npy");
    const { notices } = await cluster.holdingWorker(root);
    // Long enough for the worker to fail the next shard and to take the merge.
    const onProgress = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    await expectError(
      () => distribute(named(), ["good.npy", "bad.npy"], { onProgress }),
      "ERR_INVALID_INPUT",
    );
    await until(() => notices.length > 0);
    expect(notices).toEqual([expect.stringContaining("bad.npy: ")]);
  });
});

describe("through a loader", () => {
  test("shards are any JSON, sources of any kind, and may be empty", async () => {
    const sources = {
      none: [],
      matrix: parts[0],
      stream: parts.slice(1, 9).values(),
      opener: () => parts.slice(9),
    };
    await cluster.worker({ loader: async ({ kind }) => sources[kind] });
    const shards = Object.keys(sources).map((kind) => ({ kind }));
    expectClose((await distribute(newPca(), shards)).components, (await newPca().fit(X)).components, 1e-10);
  });

  test("a shard's columns are matched to featureNames", async () => {
    const featureNames = [..."abcd"];
    const reversed = (part) => ({
      ...mapCells(part, (_, row, column) => part.data[4 * row + 3 - column]),
      columns: featureNames.toReversed(),
    });
    await cluster.worker({ loader: (key) => (key % 2 ? reversed(parts[key]) : parts[key]) });
    const model = await distribute(newPca({ featureNames }), keys);
    expectClose(model.components, (await newPca().fit(X)).components, 1e-10);
  });

  describe.each([
    ["PCA", newPca],
    ["IncrementalPCA", newIncremental],
    ["LogisticPCA", newLogistic],
  ])("%s", (_, create) => {
    test("names the shard, row and column of a bad cell, and does not try again", async () => {
      const loader = (key) => (key === 7 ? withCell(parts[key], 3, 1, Infinity) : parts[key]);
      const { notices } = await cluster.worker({ loader });
      const details = { row: 3, column: 1, mentions: ["shard 7: "] };
      await expectError(() => distribute(create(), keys), "ERR_INVALID_INPUT", details);
      expect(notices).toEqual([expect.stringContaining("shard 7: ")]);
    });

    test.each([
      [[0, 0], "0 rows"],
      [[0, 1], "1 row"],
      [[1, 0, 1], "nComponents"],
    ])("refuses shards of %j rows", async (sizes, fault) => {
      await cluster.worker({ loader: (rows) => sliceRows(X, 0, rows) });
      const model = create({ nComponents: 3, featureNames: [..."abcd"] });
      await expectError(() => distribute(model, sizes), "ERR_INVALID_INPUT", { mentions: [fault] });
    });
  });

  test("a shard of another width is named", async () => {
    await cluster.worker({ loader: (cols) => binaryData(10, cols, 1) });
    await expectError(() => distribute(newLogistic(), [4, 5]), "ERR_INVALID_INPUT", {
      mentions: ["shard 5: ", 4],
    });
  });

  test("a shard that changes between passes is named", async () => {
    let rows = 20;
    await cluster.worker({ loader: (key) => (key === "growing" ? sliceRows(X, 0, rows++) : X) });
    await expectError(() => distribute(newLogistic(), ["fixed", "growing"]), "ERR_INVALID_INPUT", {
      mentions: ["growing: ", "stay the same"],
    });
  });

  const failing = (times) => {
    let failures = 0;
    return async function* loader(key) {
      yield parts[key];
      if (key === 7 && failures++ < times) throw new Error("the store timed out");
    };
  };

  test("a shard that fails twice after its rows is tried again, and counts once", async () => {
    const { notices } = await cluster.worker({ loader: failing(2) });
    const model = await distribute(newPca(), keys);
    expect([model.nSamplesSeen, notices.length]).toEqual([200, 2]);
    expectClose(model.components, (await newPca().fit(X)).components, 1e-10);
  });

  test("a third failure ends the fit", async () => {
    await cluster.worker({ loader: failing(3) });
    await expectError(() => distribute(newPca(), keys), "ERR_INVALID_INPUT", {
      mentions: ["shard 7: ", "timed out"],
    });
  });
});

describe("a fit that is stopped", () => {
  test("by its signal stops the running job, and leaves only that", async () => {
    const signals = [];
    const loader = (key, { signal }) => (key < 3 ? parts[key] : signals.push(signal) && never());
    const { notices } = await cluster.worker({ loader });
    const controller = new AbortController();
    const fitting = distribute(newPca(), keys, { signal: controller.signal }).catch((error) => error);
    await until(() => signals.length > 0);

    const [state] = await cluster.redis.keys("pca-native:*");
    expect(await cluster.redis.ttl(state)).toBeGreaterThan(0);
    controller.abort("enough");
    expect(await fitting).toBe("enough");
    expect((await cluster.leftovers()).filter((key) => !/-3(:lock)?$|:active$/.test(key))).toEqual([]);
    await cluster.drained();
    expect([signals.map(({ aborted }) => aborted), notices]).toEqual([[true], []]);
  });

  test("by dispose, or by a callback that throws, rejects", async () => {
    const model = newPca();
    await expectError(() => distribute(model, keys, { onNotice: () => model.dispose() }), "ERR_DISPOSED");
    await cluster.worker({ loader: (key) => parts[key] });
    const onProgress = () => {
      throw "mine";
    };
    await expect(distribute(newPca(), keys, { onProgress })).rejects.toBe("mine");
  });

  test("by its process's death leaves jobs that the workers drop once its state expires", async () => {
    const script = `
      const onNotice = () => process.exit();
      const model = new (require("./dist").PCA)({ featureNames: ["a"] });
      require("./dist/tools/bullmq").fitDistributed(model, [${keys}], { connection: "${cluster.url}", onNotice });`;
    spawnSync(process.execPath, ["-e", script], { cwd: projectRoot });
    expect((await cluster.leftovers()).length).toBeGreaterThan(keys.length);
    const [state] = await cluster.redis.keys("pca-native:*");
    expect(await cluster.redis.pexpire(state, 1, "XX")).toBe(1);
    const loader = jest.fn();
    await cluster.worker({ loader });
    await cluster.drained();
    expect(loader).not.toHaveBeenCalled();
  });
});

describe("with no worker", () => {
  async function waitingFit(options = {}) {
    const onNotice = jest.fn();
    const fitting = distribute(named(), keys, { onNotice, ...options });
    await until(() => onNotice.mock.calls.length > 0);
    return { fitting, onNotice };
  }

  test("a fit says so, though another database has one, and goes on when one comes", async () => {
    await cluster.worker({ connection: `${cluster.url}/1`, loader: never });
    const { fitting, onNotice } = await waitingFit();
    await cluster.worker({ loader: (key) => parts[key] });
    expect((await fitting).nSamplesSeen).toBe(200);
    expect(onNotice.mock.calls).toEqual([[expect.stringMatching(/No worker .*pca-native worker/)]]);
  });

  test("a fit whose jobs are removed fails", async () => {
    const { fitting } = await waitingFit();
    await new Queue("pca-native", { connection: cluster.redis }).obliterate();
    await expectError(() => fitting, "ERR_CLUSTER_FAILURE", { mentions: ["gone from Redis"] });
  });
});

describe("Redis", () => {
  const uses = [
    (connection) => distribute(newPca(), keys, { connection }),
    (connection) => cluster.worker({ connection, root: folder }),
  ];

  test.each(uses)("that is not running is an error that gives its address", async (use) => {
    const address = `127.0.0.1:${await freePort()}`;
    const mentions = [address, "ECONNREFUSED"];
    await expectError(() => use(`redis://${address}`), "ERR_CLUSTER_UNAVAILABLE", { mentions });
  });

  test("that refuses the password is an error that does not repeat it", async () => {
    const { port } = await cluster.server(["--requirepass", "right"]);
    for (const use of uses) {
      const error = await use(`redis://:mistyped@127.0.0.1:${port}`).catch((reason) => reason);
      expect(error).toMatchObject({
        code: "ERR_CLUSTER_UNAVAILABLE",
        message: expect.stringContaining("WRONGPASS"),
      });
      expect(inspect(error, { depth: 9 })).not.toContain("mistyped");
    }
  });

  test("that is full is an error", async () => {
    const { url } = await cluster.server(["--maxmemory", "1"]);
    await expectError(() => uses[0](url), "ERR_CLUSTER_FAILURE", { mentions: ["OOM"] });
  });

  test("that drops its connections delays a fit, and no more", async () => {
    await cluster.worker({ loader: (key) => parts[key] });
    const onProgress = ({ shards }) => shards.done === 5 && cluster.redis.client("KILL", "TYPE", "normal");
    expect((await distribute(newPca(), keys, { onProgress })).nSamplesSeen).toBe(200);
  });

  // Side by side, as each takes seconds.
  test("that never answers, goes away or comes back empty fails the fit; a worker carries on", async () => {
    async function stoppedDuringFit(loader) {
      const server = await cluster.server();
      const worker = await cluster.worker({ connection: server.url, loader });
      const fitting = distribute(named(), keys, { connection: server.url }).catch((error) => error);
      await until(() => loader.mock.calls.length > 0);
      await server.stop();
      return { server, worker, failure: async () => Promise.reject(await fitting) };
    }
    async function silent() {
      const server = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
      await once(server, "listening");
      const connection = { host: "127.0.0.1", port: (server.address() as { port }).port };
      await expectError(() => uses[0](connection), "ERR_CLUSTER_UNAVAILABLE", { mentions: ["no answer"] });
      await once(server.close(), "close");
    }
    async function gone() {
      const { failure, worker } = await stoppedDuringFit(jest.fn(never));
      await expectError(failure, "ERR_CLUSTER_UNAVAILABLE", { mentions: ["Lost the connection"] });
      await worker.close();
    }
    async function restarted() {
      const loader = jest.fn((key) => parts[key]).mockImplementationOnce(never);
      const { failure, worker, server } = await stoppedDuringFit(loader);
      await cluster.server([], server.port);
      await expectError(failure, "ERR_CLUSTER_FAILURE", { mentions: ["restarted"] });
      expect((await distribute(named(), keys, { connection: server.url })).nSamplesSeen).toBe(200);
      expect(worker.notices.slice(0, 2)).toEqual([
        expect.stringMatching(/^Lost/),
        expect.stringMatching(/back/),
      ]);
    }
    await Promise.all([silent(), gone(), restarted()]);
  });
});

test.each([
  ["no estimator", () => distribute({}, keys), "ERR_INVALID_INPUT"],
  ["no shards", () => distribute(newPca(), []), "ERR_INVALID_INPUT"],
  ["one path for a list", () => distribute(newPca(), "rows.csv"), "ERR_INVALID_INPUT"],
  ["rows for shards", () => distribute(newPca(), parts), "ERR_INVALID_INPUT"],
  ["an undefined shard", () => distribute(newPca(), ["a", undefined]), "ERR_INVALID_INPUT"],
  ["a solver that cannot merge", () => distribute(newPca({ solver: "gram" }), keys), "ERR_NOT_RESUMABLE"],
  ["an unknown option", () => distribute(newPca(), keys, { onprogress() {} }), "ERR_INVALID_OPTION"],
  [
    "bad readOptions",
    () => distribute(newPca(), keys, { readOptions: { decimal: ";" } }),
    "ERR_INVALID_OPTION",
  ],
  [
    "another kind of URL",
    () => distribute(newPca(), keys, { connection: cluster.url.replace("redis", "http") }),
    "ERR_INVALID_OPTION",
  ],
  ["a worker with no root", () => cluster.worker({}), "ERR_INVALID_OPTION"],
  [
    "a root that is not there",
    () => startWorker({ connection: cluster.url, root: join(folder, "no") }),
    "ERR_INVALID_OPTION",
  ],
  [
    "a card that is not there",
    () => cluster.worker({ root: folder, device: "cuda:99" }),
    "ERR_DEVICE_UNAVAILABLE",
  ],
])("%s is refused", (_, action, code) => expectError(action, code));

test("the main entry loads none of this, and without the peers the error gives the command", () => {
  const copy = join(folder, "package");
  cpSync(join(projectRoot, "dist"), join(copy, "dist"), { recursive: true });
  cpSync(join(projectRoot, "package.json"), join(copy, "package.json"));
  mkdirSync(join(copy, "node_modules"));
  for (const name of Object.keys(require("../../package.json").dependencies)) {
    mkdirSync(join(copy, "node_modules", name, ".."), { recursive: true });
    symlinkSync(join(projectRoot, "node_modules", name), join(copy, "node_modules", name));
  }
  const script = `
    require("pca-native");
    console.log(Object.keys(require.cache).filter((file) => /bullmq|ioredis/.test(file)));
    const cluster = require("pca-native/bullmq");
    console.log(Object.keys(cluster).sort());
    cluster.startWorker({ connection: "${cluster.url}", root: "." }).catch((e) => console.log(e.code, e.message));`;
  const { stdout } = spawnSync(process.execPath, ["-e", script], { cwd: copy, encoding: "utf8" });
  expect(stdout.split("\n").slice(0, 3)).toEqual([
    "[]",
    "[ 'fitDistributed', 'startWorker' ]",
    expect.stringMatching(/^ERR_CLUSTER_UNAVAILABLE .*npm install bullmq ioredis$/),
  ]);
});
