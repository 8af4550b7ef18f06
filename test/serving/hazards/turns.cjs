// Jobs that do not all fit in memory at once. The free memory is a stand-in, so the jobs can be small.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const { readdirSync } = require("node:fs");
const os = require("node:os");
const { setTimeout: sleep } = require("node:timers/promises");
const { isMainThread, parentPort, Worker, workerData } = require("node:worker_threads");
const { freeMemory } = require("../../../dist/native/resources");
const { bitsOf, makers, matrix, MB } = require("./support.cjs");

const COLS = 400;
const row = matrix(1, COLS);
const X = matrix(COLS + 1, COLS);
/** Enough to fill a slice, so that a stream reserves its memory. */
const firstItem = matrix(5000, COLS);
const make = () => makers[0]({ solver: "covariance", threads: 1 });

/** Of so little free memory, jobs may take a third. */
function allow(bytes) {
  os.freemem = () => 3 * bytes;
  assert.equal(freeMemory({ afresh: true }), Math.floor(bytes));
}

/** Leaves room for this many fits of `COLS` columns, and gives what one needs. */
async function allowFits(count) {
  allow(2 * MB);
  const { message } = await make()
    .fit(X)
    .then(assert.fail, (error) => error);
  const need = Number(/needs about (\d+)/.exec(message)[1]);
  allow(Math.floor(count * need));
  return need;
}

/** Starts a fit that holds its memory and keeps moving. Gives a function that lets it end. */
async function hold() {
  let isHeld = true;
  async function* source() {
    for (yield firstItem; isHeld; await sleep(10)) yield row;
  }
  let fit;
  await new Promise((onProgress, reject) => {
    fit = make().partialFit(source(), { onProgress });
    fit.catch(reject);
  });
  return () => {
    isHeld = false;
    return fit;
  };
}

const expectWaiting = async (...calls) =>
  assert.equal(await Promise.race([...calls, sleep(400, "waiting")]), "waiting");

async function startWorker(method, need) {
  const worker = new Worker(__filename, { workerData: { method, need } });
  await once(worker, "message");
  return { worker, fitted: once(worker, "message") };
}

if (!isMainThread) {
  allow(1.5 * workerData.need);
  parentPort.postMessage("fitting");
  Promise.resolve(make()[workerData.method](X)).then((model) => parentPort.postMessage(bitsOf(model)));
}

exports.takeTurns = async () => {
  const alone = await make().fit(X);
  await allowFits(1.5);
  const letGo = await hold();
  // More than the executor has threads. A stream asks for its memory in the middle of a step.
  const fits = [X, X, X, [X].values(), [X].values(), [X].values()].map((source) => make().fit(source));
  await expectWaiting(...fits);
  await make().fit(matrix(50, 5));
  await alone.transform(X);
  await assert.rejects(make().fit(matrix(3 * COLS, 3 * COLS)), { code: "ERR_LIMIT_EXCEEDED" });
  await expectWaiting(...fits);
  await letGo();
  const models = await Promise.all(fits);
  assert.deepEqual(bitsOf(models[0]), bitsOf(alone));
  for (const model of models) assert.equal(model.nSamplesSeen, X.rows);
};

exports.heldMemoryCountsOnce = async () => {
  const need = await allowFits(2.01);
  const letGo = await hold();
  // As the system sees it, now that the first fit has made its scatter matrix.
  allow(Math.floor(2.01 * need) - 8 * COLS ** 2);
  await make().fit(X);
  await letGo();
};

exports.memoryTakenMeanwhile = async () => {
  await allowFits(1.5);
  const letGo = await hold();
  const fit = make().fit(X);
  await expectWaiting(fit);
  const refused = assert.rejects(fit, { code: "ERR_LIMIT_EXCEEDED" });
  allow(2 * MB);
  await letGo();
  await refused;
};

/** The first fit's model fills the memory, until its caller has had time to dispose of it. */
exports.memoryFreedSoonAfter = async () => {
  const need = await allowFits(1.5);
  const letGo = await hold();
  const fit = make().fit(X);
  // Long enough for a job that had no step to be taken for stuck.
  for (let i = 0; i < 4; i++) await expectWaiting(fit);
  os.freemem = () => 3 * 0.9 * need;
  await letGo();
  await sleep(100);
  allow(Math.floor(1.5 * need));
  await fit;
};

exports.abortWhileWaiting = async () => {
  await allowFits(1.5);
  const letGo = await hold();
  const threads = () => readdirSync("/proc/self/task").length;
  const before = threads();
  const stop = new AbortController();
  const disposed = make();
  const fits = [disposed.fit(X)];
  for (let i = 0; i < 60; i++) fits.push(makers[0]({ copy: i % 2 === 0 }).fit(X, { signal: stop.signal }));
  await expectWaiting(...fits);
  assert.ok(threads() - before < 30, `Waiting jobs took ${threads() - before} threads.`);
  disposed.dispose();
  stop.abort({ code: "stopped" });
  const codes = (await Promise.allSettled(fits)).map(({ reason }) => reason.code);
  assert.deepEqual(codes, ["ERR_DISPOSED", ...Array(60).fill("stopped")]);
  await letGo();
  await make().fit(X);
};

exports.exitWhileWaiting = async () => {
  const need = await allowFits(1.5);
  await hold();
  const { fitted } = await startWorker("fitSync", need);
  await expectWaiting(make().fit(X), fitted);
  console.log("survived");
  process.exit(7);
};

exports.workersTakeTurns = async (method) => {
  const expected = bitsOf(await make().fit(X));
  const need = await allowFits(1.5);
  const letGo = await hold();
  const [kept, ended] = await Promise.all([startWorker(method, need), startWorker(method, need)]);
  await expectWaiting(kept.fitted, ended.fitted);
  await ended.worker.terminate();
  await letGo();
  assert.deepEqual(await kept.fitted, [expected]);
};

exports.blockingCall = async () => {
  const need = await allowFits(1.5);
  const letGo = await hold();
  assert.equal(make().fitSync(X).nSamplesSeen, X.rows);
  // Now the other fit has really taken its share.
  allow(Math.floor(0.5 * need));
  assert.throws(() => make().fitSync(X), { code: "ERR_LIMIT_EXCEEDED", message: /Other jobs hold/ });
  await letGo();
};

exports.sourceThatAwaitsAJob = async () => {
  const reducer = await makers[0]({ nComponents: COLS }).fit(X);
  await allowFits(1.5);
  // As many rows as the first item, in pieces whose scores fit in the memory.
  const pieces = Array(5).fill(matrix(firstItem.rows / 5, COLS));
  async function* source() {
    let rows = 0;
    for await (const scores of reducer.transformStream([...pieces, X])) {
      rows += scores.rows;
      yield scores;
      if (rows >= firstItem.rows) await make().fit(X);
    }
  }
  assert.equal((await make().partialFit(source())).nSamplesSeen, firstItem.rows + X.rows);
};

exports.sourceThatAwaitsAJobWithNoRoom = async () => {
  const need = await allowFits(1.5);
  let onProgress;
  const hasBegun = new Promise((resolve) => {
    onProgress = resolve;
  });
  async function* source() {
    yield firstItem;
    await hasBegun;
    allow(Math.floor(0.5 * need));
    await assert.rejects(make().fit(X), { code: "ERR_LIMIT_EXCEEDED", message: /Other jobs hold/ });
    yield X;
  }
  assert.equal((await make().partialFit(source(), { onProgress })).nSamplesSeen, firstItem.rows + X.rows);
};

/** Each holds its rows, and fits alone but not beside another. */
exports.growingStreams = async () => {
  const rows = matrix(1000, 50);
  const fit = () => makers[4]({ maxIter: 1 }).fit(Array(100).fill(rows).values());
  const start = process.memoryUsage.rss();
  os.freemem = () => Math.max(0, 230 * MB - (process.memoryUsage.rss() - start));
  for (const model of await Promise.all([fit(), fit(), fit()])) assert.equal(model.nSamplesSeen, 100_000);
};
