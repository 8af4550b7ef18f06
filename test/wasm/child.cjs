// Runs one scenario, named by the first argument, on the build that the environment chooses. It must end by itself.
const assert = require("node:assert/strict");
const { writeFileSync } = require("node:fs");
const { setTimeout: delay } = require("node:timers/promises");
const { Worker } = require("node:worker_threads");
const api = require("../../dist");
const { addon } = require("../../dist/native/addon");

const { devices, IncrementalPCA, load, LogisticPCA, PCA, ProbabilisticPCA } = api;
const table = (rows, cols) => ({
  data: Float64Array.from({ length: rows * cols }, (_, at) => +(Math.sin(at * at) + Math.sin(at / cols) > 0)),
  rows,
  cols,
});
const X = table(200, 12);
const endless = () => new LogisticPCA({ maxIter: 1e9, tol: 0 });
const kinds = { PCA, IncrementalPCA, LogisticPCA, ProbabilisticPCA };

const scenarios = {
  async save(folder) {
    for (const [name, Estimator] of Object.entries(kinds)) {
      const model = await new Estimator({ nComponents: 2 }).fit(X);
      await model.save(`${folder}/${name}`, { metadata: [...model.transformSync(X).data] });
    }
    return devices().build.kind;
  },

  async open(folder) {
    for (const name of Object.keys(kinds)) {
      const model = await load(`${folder}/${name}`);
      const { data } = await model.transform(X);
      assert.ok(
        model.metadata.every((score, at) => Math.abs(score - data[at]) < 1e-9),
        name,
      );
      assert.equal((await model.partialFit(X)).nSamplesSeen, 400);
    }
    return devices().build.kind;
  },

  async abort() {
    const controller = new AbortController();
    const fitting = endless().fit(table(4000, 40), { signal: controller.signal });
    // The timers run only if the fit leaves the event loop free.
    for (let tick = 0; tick < 20; tick++) await delay(5);
    controller.abort("enough");
    return [await fitting.catch((reason) => reason), new PCA().fitSync(X).nComponents];
  },

  async exitMidFit() {
    endless().fit(table(4000, 40));
    await delay(200);
    writeFileSync(1, JSON.stringify("exiting"));
    process.exit(0);
  },

  async inWorker() {
    const code = `const { PCA } = require(${JSON.stringify(require.resolve("../../dist"))});
      new PCA().fit([[1], [3]]).then(({ mean }) => require("node:worker_threads").parentPort.postMessage(mean[0]));`;
    return new Promise((resolve, reject) =>
      new Worker(code, { eval: true }).on("message", resolve).on("error", reject),
    );
  },

  async afterBeforeExit() {
    await new PCA().fit(X);
    await new Promise((resolve) => process.once("beforeExit", resolve));
    return (await new PCA().fit(X)).nComponents;
  },

  async globals() {
    const before = Object.keys(globalThis);
    await new PCA().fit(X);
    return Object.keys(globalThis).filter((name) => !before.includes(name));
  },

  async pastTheAddressSpace() {
    const sparse = { format: "coo", row: [0], col: [0], rows: 2, cols: 11_000 };
    const refusal = await new PCA({ solver: "covariance" }).fit(sparse).catch(({ code }) => code);
    return [refusal, (await new PCA().fit(X)).nComponents];
  },

  /** Empty tensors reserve the heap past the addresses that 31 bits hold, and then wholly. */
  async fullHeap() {
    const held = new (addon().Model)();
    let count = 0;
    const reserve = (values) => !held.append(`${count++}`, 1, values, new Float64Array(1)).failure;
    const large = table(3000, 100);
    const fit = () => new PCA({ nComponents: 2 }).fitTransform(large).catch(({ code }) => code);
    for (let bytes = 0; bytes < 2.5e9; bytes += 8 << 22) assert.ok(reserve(1 << 22));
    const high = await fit();
    for (const values of [1 << 22, 1 << 15]) while (reserve(values));
    const refusal = await fit();
    held.release();
    assert.deepEqual(high, await fit());
    return [refusal, high.rows];
  },
};

const [name, ...args] = process.argv.slice(2);
scenarios[name](...args).then((result) => console.log(JSON.stringify(result)));
