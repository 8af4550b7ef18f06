// The scenarios of choice.test.ts and release.test.ts. scenarios.cjs runs them, and lends its helpers.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const { statSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Worker } = require("node:worker_threads");
const pca = require("../../dist");
const { addon } = require("../../dist/native/addon");
const { pretendRates, timedDevices } = require("./known-rates.cjs");

const { PCA, devices, load } = pca;

function exitWith(result) {
  console.log(JSON.stringify(result));
  process.exit(0);
}

module.exports = ({ counters, create, distance, held, heldOnceFreed, sample }) => {
  const X = sample("PCA", 900, 24);
  const auto = (kind, options) => create(kind, { device: "auto", threads: 1, ...options });

  async function untilHung() {
    // The file is made when the stand-in is first used.
    const isCounting = () => statSync(process.env.PCA_STAND_IN_COUNTERS, { throwIfNoEntry: false })?.size > 0;
    while (!isCounting() || counters().injected === 0) await sleep(1);
  }

  return {
    /** A fit that the CPU would take 4 × 10⁹ operations for, if the stream were as long as is assumed. */
    async autoFit(rates, isSync) {
      pretendRates(rates);
      const stream = [sample("PCA", 20, 200)].values();
      const model = isSync ? auto("PCA").fitSync(stream) : await auto("PCA").fit(stream);
      const timed = timedDevices();
      const { handles } = model.device === "cpu" && timed.includes("cuda") ? await heldOnceFreed() : {};
      return { device: model.device, timed, handles };
    },

    /** Where each call ran. One is 2 × 10⁸ operations. */
    async autoRun(rates, calls, form) {
      pretendRates(rates);
      const batch = sample("PCA", 6104, 128);
      const [model, onCpu] = [auto("IncrementalPCA"), auto("IncrementalPCA", { device: "cpu" })];
      const places = [];
      for (let call = 0; call < calls; call++) {
        places.push(
          (await model.partialFit({ matrix: batch, array: [batch], stream: [batch].values() }[form])).device,
        );
        await onCpu.partialFit(batch);
      }
      return { places, distance: distance(model, onCpu) };
    },

    /** Where each fit would run beside each number of cores, once the card is warm. No fit gets its rows. */
    async warmChoices(card, core, coreCounts, fits) {
      const { Job } = addon();
      const stop = new Error("The device is chosen.");
      pretendRates(card);
      await create("PCA").fit(X);
      const places = fits.map(() => []);
      for (const threads of coreCounts) {
        pretendRates({ ...card, cpu: core.map((rate) => rate * threads) });
        addon().describeDevices(threads, "card");
        for (const [index, [kind, rows, cols, options]] of fits.entries()) {
          addon().Job = class {
            constructor(settings, models) {
              const job = new Job({ ...settings, rows, firstRows: rows, threads }, models);
              places[index].push(job.start().value.device);
              job.close();
              throw stop;
            }
          };
          const fit = new pca[kind](options).fit(sample(kind, 100, cols));
          await assert.rejects(fit, stop);
        }
      }
      return places;
    },

    /** The event loop must turn for this to see that the card has hung. */
    async hangWhileOpening(device) {
      pretendRates();
      create("PCA", { device, threads: 1 }).fit([sample("PCA", 20, 200)].values());
      await untilHung();
      exitWith(counters());
    },

    async hangWhileTiming() {
      pretendRates();
      const warm = await create("PCA").fit(X);
      process.env.PCA_STAND_IN_FAIL = "hang:10";
      auto("PCA").fit([sample("PCA", 20, 200)].values());
      await untilHung();
      exitWith(warm.device);
    },

    async shownRates() {
      const before = devices().rates;
      const timed = devices({ timeCard: true });
      return {
        before,
        timed: timed.rates,
        after: devices().rates,
        cuda: timed.cuda,
        held: await heldOnceFreed(),
      };
    },

    async hangWhileClosing() {
      const model = await create("PCA").fit(X);
      process.env.PCA_STAND_IN_FAIL = "hang:1";
      model.dispose();
      await untilHung();
      exitWith("returned");
    },

    /** What is held before and after another user of the card comes and goes, and after the last has gone. */
    async otherUser(where) {
      const model = await create("PCA").fit(X);
      const before = counters().streamsCreated;
      if (where === "this thread") (await create("PCA").fit(X)).dispose();
      else if (where === "a loaded model") (await load(await model.toBuffer())).dispose();
      else if (where === "a second copy of the package") {
        for (const path of Object.keys(require.cache))
          if (!path.endsWith(".node")) delete require.cache[path];
        (await new (require("../../dist").PCA)({ device: "cuda" }).fit(X)).dispose();
      } else {
        const code = `
          const { PCA } = require(${JSON.stringify(require.resolve("../../dist"))});
          const model = new PCA({ device: "cuda" }).fitSync([[1, 2], [3, 5], [4, 4]]);
          ${where === "a worker that disposes" ? "model.dispose();" : ""}`;
        await once(new Worker(code, { eval: true }), "exit");
      }
      // Time for a release, had there been one, to take effect.
      await sleep(50);
      await model.fit(X);
      const newStreams = counters().streamsCreated - before;
      model.dispose();
      return { newStreams, after: await heldOnceFreed() };
    },

    async workerEndedInMidFit() {
      const code = `
        const { parentPort, workerData } = require("node:worker_threads");
        const { LogisticPCA } = require(${JSON.stringify(require.resolve("../../dist"))});
        const onProgress = () => setImmediate(() => parentPort.postMessage(0));
        new LogisticPCA({ device: "cuda", maxIter: 1e5, tol: 0 }).fit(workerData, { onProgress });`;
      const worker = new Worker(code, { eval: true, workerData: sample("LogisticPCA", 4000, 40) });
      await once(worker, "message");
      await worker.terminate();
      (await create("PCA").fit(X)).dispose();
      return heldOnceFreed();
    },

    /** The streams that a worker makes for each of two fits, of three shards and a merge. */
    async cluster(connection, device) {
      pretendRates();
      const { fitDistributed, startWorker } = require("../../dist/tools/bullmq");
      const loader = (seed) => [sample("PCA", 300, 200, seed)];
      const worker = await startWorker({ connection, device, threads: 1, loader });
      const streams = [];
      for (let fit = 0; fit < 2; fit++) {
        await fitDistributed(new PCA({ nComponents: 3, device: "cpu" }), [1, 2, 3], { connection });
        await sleep(50);
        streams.push(counters().streamsCreated);
      }
      const { handles } = held();
      await worker.close();
      return { streams, handles, after: await heldOnceFreed() };
    },
  };
};
