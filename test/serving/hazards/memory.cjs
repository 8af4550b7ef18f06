const assert = require("node:assert/strict");
const fs = require("node:fs");
const { constants } = require("node:perf_hooks");
const { setTimeout: sleep } = require("node:timers/promises");
const { IncrementalPCA, load, PCA } = require("../../../dist");
const { forever, makers, matrix } = require("./support.cjs");

const MB = 1 << 20;
const peak = () => process.resourceUsage().maxRSS * 1024;

async function expectFlat(warmUp, work, mostMegabytes) {
  await warmUp();
  const before = peak();
  await work();
  assert.ok(peak() - before < mostMegabytes * MB, `It grew by ${(peak() - before) / MB} MB.`);
}

/** Each model is 1 MB that V8 cannot see, and nothing disposes of them or calls the collector. */
exports.undisposedModels = async (method) => {
  const row = matrix(1, 360);
  const fits = async (count) => {
    for (let i = 0; i < count; i++)
      await new PCA({ device: "cpu", nComponents: 360, solver: "covariance" })[method](row);
  };
  await expectFlat(
    () => fits(100),
    () => fits(500),
    150,
  );
};

/** The JavaScript is the same for small models and large, so only their native size can prompt a collection. */
exports.collectorSeesModels = async () => {
  let collections = 0;
  new PerformanceObserver((list) => {
    const isFull = ({ detail }) => detail.kind !== constants.NODE_PERFORMANCE_GC_MINOR;
    collections += list.getEntries().filter(isFull).length;
  }).observe({ type: "gc" });
  const kept = [];
  async function collectionsOver(cols) {
    gc();
    await sleep(20);
    collections = 0;
    for (let i = 0; i < 16; i++) {
      kept.push(await new PCA({ device: "cpu", solver: "covariance" }).partialFit(matrix(1, cols)));
    }
    await sleep(20);
    return collections;
  }
  assert.equal(await collectionsOver(10), 0);
  assert.ok((await collectionsOver(1200)) > 0);
};

exports.longStream = async () => {
  const batch = matrix(10_000, 8);
  for (const make of makers.slice(0, 2)) {
    const stream = (batches) =>
      make({ ...(make === makers[1] && { batchSize: 10_000 }) }).fit(Array(batches).fill(batch).values());
    await expectFlat(
      () => stream(50),
      () => stream(500),
      40,
    );
  }
};

/** Stands in for a container with 256 MB left, in which other processes hold 3 GB. */
function confine() {
  const { readFileSync } = fs;
  const others = 3 * 2 ** 30;
  const limit = others + process.memoryUsage.rss() + 256 * MB;
  process.constrainedMemory = () => limit;
  require("node:os").totalmem = () => 2 * limit;
  fs.readFileSync = (path, ...rest) => {
    if (path === "/proc/self/cgroup") return "0::/service\n";
    if (path !== "/sys/fs/cgroup/service/memory.stat") return readFileSync(path, ...rest);
    return `anon ${process.memoryUsage.rss() + others / 2}\nfile ${limit}\nshmem ${others / 2}\nanon_thp ${others}\n`;
  };
}

const refusal = (advice) => ({
  code: "ERR_LIMIT_EXCEEDED",
  message: new RegExp(`needs (about )?\\d{8,} bytes.*${advice}`),
});

exports.containerLimit = async () => {
  confine();
  await assert.rejects(new PCA({ solver: "covariance" }).fit(forever(matrix(2, 4000))), refusal("solver"));
  const tall = { data: new Float64Array(64 * MB), rows: MB, cols: 64 };
  await assert.rejects(new IncrementalPCA({ batchSize: MB }).fit(tall), refusal("batchSize"));
  await assert.rejects(new IncrementalPCA().partialFit(tall), refusal("copy: false"));
  await assert.rejects(makers[2]({ nComponents: 20 }).fit(tall), refusal("nComponents|function"));
  const model = await new PCA().fit(matrix(100, 64));
  await assert.rejects(model.transform(tall), refusal("fewer rows"));
  assert.equal((await load(await model.toBuffer())).nSamplesSeen, 100);
};

exports.burstPastTheLimit = async () => {
  const batch = matrix(MB / 8, 32);
  confine();
  const model = makers[0]();
  const before = process.memoryUsage.rss();
  const updates = Array.from({ length: 30 }, () => model.partialFit(batch));
  assert.ok(process.memoryUsage.rss() - before <= 256 * MB);
  const codes = (await Promise.allSettled(updates)).map(({ reason }) => reason?.code);
  assert.deepEqual([...new Set(codes)].sort(), ["ERR_LIMIT_EXCEEDED", undefined]);
  assert.equal(model.nSamplesSeen, batch.rows * codes.filter((code) => !code).length);
};

exports.endlessStreamThatMustBeHeld = async () => {
  confine();
  const before = process.memoryUsage.rss();
  await assert.rejects(new PCA({ solver: "gram" }).fit(forever(matrix(1000, 100))), refusal("solver"));
  await assert.rejects(makers[2]().fit(forever(matrix(1000, 100))), refusal("function"));
  assert.ok(peak() - before < 300 * MB, `It grew by ${(peak() - before) / MB} MB.`);
};
