import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { fitDistributed } from "../../lib/tools/bullmq";
import { scratchFolder } from "../io/support";
import { expectClose, expectError } from "../support/assertions";
import { batchesOf, binaryData } from "../support/data";
import { newLogistic, newPca, stateOf } from "../support/estimators";
import { toNpy, until, useCluster } from "./support";

const cluster = useCluster();
const { folder, save } = scratchFolder();
const X = binaryData(1000, 8, 1);
const shards = batchesOf(X, 100).map((part, index) => {
  save(toNpy(part), `${index}.npy`);
  return `${index}.npy`;
});
const distribute = (model, names = shards, options = {}) =>
  fitDistributed(model, names, { connection: cluster.url, ...options });

const twoWorkers = () => Promise.all([1, 2].map(() => cluster.holdingWorker(folder)));

/** The first worker to be partway through the shard. The others will not stop there. */
async function holderOf(shard, workers) {
  for (const worker of workers) worker.send({ hold: shard });
  const holder = await Promise.race(workers.map((worker) => once(worker, "holding").then(() => worker)));
  for (const worker of workers) if (worker !== holder) worker.send({});
  return holder;
}

test("a PCA has the same bits when a worker is killed in the middle of a shard", async () => {
  const workers = await twoWorkers();
  const undisturbed = await distribute(newPca());
  const killing = holderOf("4.npy", workers).then((holder) => holder.kill("SIGKILL"));
  const [model] = await Promise.all([distribute(newPca()), killing]);
  expect(stateOf(model)).toEqual(stateOf(undisturbed));
  expect(model.nSamplesSeen).toBe(1000);
  expectClose(model.components, (await newPca().fit(X)).components, 1e-10);
});

test("so has a LogisticPCA, with the kill in a later iteration", async () => {
  const workers = await twoWorkers();
  const create = () => newLogistic({ maxIter: 6, tol: 0 });
  const undisturbed = await distribute(create());
  let holder = undefined as Promise<{ signalCode }>;
  const onProgress = ({ done }) => {
    if (done === 2) holder ??= holderOf("4.npy", workers).then((worker) => worker.kill("SIGKILL") && worker);
  };
  expect(stateOf(await distribute(create(), shards, { onProgress }))).toEqual(stateOf(undisturbed));
  expect((await holder).signalCode).toBe("SIGKILL");
});

test("a worker that freezes, and finishes its shard after another has, adds nothing", async () => {
  const workers = await twoWorkers();
  const holding = holderOf("0.npy", workers);
  const done = [];
  const fitting = distribute(newPca({ featureNames: [..."abcdefgh"] }), ["0.npy", "1.npy"], {
    onProgress: (progress) => done.push(progress.done),
  });
  const frozen = await holding;
  frozen.kill("SIGSTOP");
  const model = await fitting;
  frozen.kill("SIGCONT");
  frozen.send({});
  // BullMQ refuses its result.
  await until(() => frozen.notices.some((notice) => /Missing (key|lock) for job/.test(notice)));
  expect([model.nSamplesSeen, done]).toEqual([200, [100, 200]]);
  expect(await cluster.leftovers()).toEqual([]);
});

test("a job that outlasts its lock keeps it", async () => {
  const loader = jest.fn(async () => delay(4000, X));
  await Promise.all([1, 2].map(() => cluster.worker({ loader, lockDuration: 1500 })));
  await distribute(newPca({ featureNames: [..."abcdefgh"] }), ["slow"]);
  expect(loader).toHaveBeenCalledTimes(1);
});

test("a shard that kills each worker that takes it fails the fit, and is named", async () => {
  const workers = await Promise.all([1, 2, 3, 4].map(() => cluster.holdingWorker(folder)));
  for (const worker of workers) worker.once("holding", () => worker.kill("SIGKILL")).send({ hold: "4.npy" });
  await expectError(() => distribute(newPca()), "ERR_CLUSTER_FAILURE", { mentions: ["4.npy", "died"] });
  expect(workers.filter(({ killed }) => !killed)).toHaveLength(1);
});

test("a worker that is closed hands its job back at once, and tells its loader", async () => {
  const signals = [];
  const loader = (_, { signal }) => new Promise(() => signals.push(signal));
  const leaving = await cluster.worker({ loader, lockDuration: 600_000 });
  const fitting = distribute(newPca());
  await until(() => signals.length > 0);
  await leaving.close();
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  await cluster.worker({ root: folder });
  expect((await fitting).nSamplesSeen).toBe(1000);
});

test("pca-native worker stops by itself on SIGTERM", async () => {
  const worker = await cluster.commandWorker(folder);
  worker.kill("SIGTERM");
  expect(await worker.exited).toEqual([143, null]);
});
