const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { IncrementalPCA, load, PCA } = require("../../../dist");
const { forever, makers, matrix, MB, peak, simulateCgroups } = require("./support.cjs");

/** Stands in for a container with 256 MB left, in which other processes hold 3 GB. Returns a check of its limit. */
function confine() {
  const others = 3 * 2 ** 30;
  const limit = others + process.memoryUsage.rss() + 256 * MB;
  simulateCgroups({
    "/proc/self/cgroup": "0::/service",
    "service/memory.max": limit,
    "service/memory.stat": () =>
      `anon ${process.memoryUsage.rss() + others / 2}\nfile ${limit}\nshmem ${others / 2}\nanon_thp ${others}`,
  });
  return () =>
    assert.ok(others + peak() < limit, `It went ${(others + peak() - limit) / MB} MB over the limit.`);
}

/** On a machine with 180 MB free. Of so little, a job may take a third. */
exports.freeUnder = async (files, megabytes) => {
  simulateCgroups(JSON.parse(files));
  require("node:os").freemem = () => 180 * MB;
  // As Node 20 reports a soft limit.
  process.constrainedMemory = () => MB;
  await new PCA({ device: "cpu" }).fit(matrix(3, 2));
  await assert.rejects(makers[0]({ solver: "covariance" }).fit(forever(matrix(2, 4000))), {
    code: "ERR_LIMIT_EXCEEDED",
    message: new RegExp(`only ${(megabytes * MB) / 3} are free`),
  });
};

/** Each fits alone, and all at once would pass the limit. */
exports.concurrentFits = async () => {
  const X = matrix(200, 10_000);
  const expectNeverOverLimit = confine();
  const fit = async () => (await makers[1]({ batchSize: 200 }).fit(X)).dispose();
  await Promise.all(Array.from({ length: 16 }, fit));
  expectNeverOverLimit();
};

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
  const expectNeverOverLimit = confine();
  await assert.rejects(new PCA({ solver: "gram" }).fit(forever(matrix(1000, 100))), refusal("solver"));
  await assert.rejects(makers[2]().fit(forever(matrix(1000, 100))), refusal("function"));
  expectNeverOverLimit();
};

/** Repeated rows have a low rank, which sends PCA down its hungriest route. */
const repeated = (batch, times) => Array(Math.ceil(times)).fill(batch).values();

/** Each takes a size, at 1 of which it needs more than the container has. */
const jobs = {
  "wide PCA": (size) => new PCA({ device: "cpu" }).fit(repeated(matrix(10, 20_000), 50 * size)),
  "PCA by SVD": (size) =>
    makers[0]({ solver: "svd" }).fit(repeated(matrix(100, Math.ceil(1600 * size)), 100 * size)),
  "PCA by Gram matrix": (size) => makers[0]({ solver: "gram" }).fit(repeated(matrix(1000, 100), 300 * size)),
  IncrementalPCA: (size) =>
    makers[1]({ batchSize: Math.ceil(1500 * size) }).fit(repeated(matrix(20, 8000), 225 * size)),
  LogisticPCA: (size) => makers[2]().fit(repeated(matrix(1000, 100), 400 * size)),
  "LogisticPCA by bayes": (size) => makers[3]().fit(repeated(matrix(1000, 100), 400 * size)),
  ProbabilisticPCA: (size) => makers[4]().fit(repeated(matrix(1000, 100), 400 * size)),
};

exports.largestJobAllowed = async (name) => {
  const expectNeverOverLimit = confine();
  const isRefused = (size) =>
    jobs[name](size).then(
      () => false,
      (error) => error.code === "ERR_LIMIT_EXCEEDED" || Promise.reject(error),
    );
  let size = 1;
  for (; await isRefused(size); size *= 0.85) {
    // What a refused job left behind would count against the next.
    await sleep(10);
    gc();
    await sleep(10);
  }
  assert.ok(size < 1 && size > 0.02, `The first size allowed was ${size}.`);
  expectNeverOverLimit();
};
