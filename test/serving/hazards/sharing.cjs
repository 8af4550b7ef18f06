// A server goes on with its other work during fits. These fits never end, so no clock is needed.
const assert = require("node:assert/strict");
const { readFile } = require("node:fs/promises");
const { setTimeout: sleep } = require("node:timers/promises");
const { load, PCA } = require("../../../dist");
const { addon } = require("../../../dist/native/addon");
const { forever, makers, matrix, midDecomposition, midFit } = require("./support.cjs");

exports.eightFits = async () => {
  const controller = new AbortController();
  const batch = matrix(2000, 100);
  const row = batch.data.subarray(0, 100);
  const models = await Promise.all(
    Array.from({ length: 8 }, (_, i) => makers[i % 2]().fit(matrix(50, 100, i))),
  );
  const answers = () =>
    Promise.all(models.flatMap((model) => [model.transformRow(row), model.transform([row])]));
  const before = await answers();
  const fits = await Promise.all(
    models.map((model) => midFit(model, forever(batch), { signal: controller.signal })),
  );
  for (let round = 0; round < 5; round++) {
    assert.match(await readFile(__filename, "utf8"), /eightFits/);
    assert.deepEqual(await answers(), before);
    await sleep(1);
  }
  controller.abort("enough");
  await Promise.all(fits.map(([fit]) => assert.rejects(fit, /^enough$/)));
  assert.deepEqual(await answers(), before);
};

exports.abortWithinABatch = async () => {
  for (const make of makers) {
    const controller = new AbortController();
    let pulled = 0;
    const batches = function* () {
      for (;;) {
        if (++pulled === 5) controller.abort("enough");
        yield matrix(500, 16);
      }
    };
    await assert.rejects(make().partialFit(batches(), { signal: controller.signal }), /^enough$/);
    assert.equal(pulled, 5);
  }
};

exports.abortInLapack = async () => {
  const controller = new AbortController();
  const [fit, model] = await midDecomposition({ signal: controller.signal });
  controller.abort("enough");
  await assert.rejects(fit, /^enough$/);
  assert.equal((await model.fit(matrix(100, 5))).nSamplesSeen, 100);
};

/** The most cells that were copied between two turns of the event loop. */
async function mostCopiedInATurn(work) {
  const prototype = Object.getPrototypeOf(Float64Array.prototype);
  const { set } = prototype;
  const clock = performance.now;
  let [copied, sinceTurn, most] = [0, 0, 0];
  const note = (cells) => {
    copied += cells;
    sinceTurn += cells;
    most = Math.max(most, sinceTurn);
  };
  prototype.set = function (cells, offset) {
    note(cells.length);
    set.call(this, cells, offset);
  };
  const { Job } = addon();
  addon().Job = class extends Job {
    constructor(settings, models) {
      super(settings, models);
      const write = this.write.bind(this);
      const value = (...args) => {
        const written = write(...args);
        note((written.taken ?? written) * settings.cols);
        return written;
      };
      Object.defineProperty(this, "write", { value });
    }
  };
  // Time is made to pass with the copying, so that the outcome does not depend on the machine.
  performance.now = () => copied / 100_000;
  let next = setImmediate(function turn() {
    sinceTurn = 0;
    next = setImmediate(turn);
  });
  await work();
  clearImmediate(next);
  [prototype.set, performance.now, addon().Job] = [set, clock, Job];
  assert.ok(copied >= 8e6);
  return most;
}

exports.largeCopiesYield = async () => {
  const batches = Array(100).fill(matrix(5000, 16));
  assert.ok((await mostCopiedInATurn(() => makers[1]({ batchSize: 400_000 }).fit(batches.values()))) < 2e6);
  const ones = new Float64Array(1100).fill(1);
  const model = PCA.from({ components: matrix(1100, 1100), mean: ones, explainedVariance: ones });
  assert.ok((await mostCopiedInATurn(async () => load(await model.toBuffer()))) < 2e6);
};
