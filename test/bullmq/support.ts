import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Redis } from "ioredis";
import { toRows } from "../../lib";
import { startWorker } from "../../lib/tools/bullmq";
import { npyHeader } from "../../lib/tools/cli/writers";
import { startRedis } from "../../scripts/toolchain/redis";
import { PROGRAM } from "../cli/support";
import { device } from "../support/device";

export const toNpy = ({ data, rows, cols }) =>
  Buffer.concat([npyHeader("<f8", rows, cols), Buffer.from(data.buffer)]);

/** `order` picks and orders the columns, which are named a, b, c and so on. */
export function toCsv(X, order = [...Array(X.cols).keys()]) {
  const lines = [[..."abcdefghijklmnopqrstuvwxyz"], ...toRows(X)];
  return lines.map((cells) => `${order.map((column) => cells[column]).join(",")}\n`).join("");
}

export async function until(isReached) {
  for (const start = Date.now(); !(await isReached()); await delay(20)) {
    if (Date.now() - start > 30_000) throw new Error(`Gave up waiting for ${isReached}`);
  }
}

/** What BullMQ keeps for a queue, whatever its jobs. */
const QUEUE_KEY = /^bull:pca-native:(meta|events|id|marker|stalled|stalled-check)$/;

/** A Redis for the test file. The workers that it starts last for one test, or with `keep` for the file. */
export function useCluster() {
  const [ofFile, ofTest] = [[], []];
  const stopAll = async (stops) => {
    for (const stop of stops.splice(0).reverse()) await stop();
  };
  const adopt = (child, keep) => {
    const exited = once(child, "exit");
    (keep ? ofFile : ofTest).push(() => child.kill("SIGKILL") && exited);
    return Object.assign(child, { exited });
  };

  const cluster = {
    url: "",
    redis: undefined,

    async server(settings?, port?) {
      const server = await startRedis(settings, port);
      ofTest.push(server.stop);
      return server;
    },

    /** In this process. */
    async worker(options) {
      const notices = [];
      const onNotice = (notice) => notices.push(notice);
      const worker = await startWorker({ connection: cluster.url, device, onNotice, ...options });
      ofTest.push(worker.close);
      return { ...worker, notices };
    },

    /** `pca-native worker`. */
    async commandWorker(root, { keep = false } = {}) {
      const args = ["worker", "--redis", cluster.url, "--root", root, "--device", device, "--threads", "1"];
      const child = adopt(spawn(process.execPath, [PROGRAM, ...args]), keep);
      const [said] = await once(child.stderr, "data");
      expect(String(said)).toContain("ready");
      return child;
    },

    /** See holding-worker.cjs. It emits "holding", and collects its notices. */
    async holdingWorker(root) {
      const child = adopt(fork(join(__dirname, "holding-worker.cjs"), [cluster.url, root, device]), false);
      await once(child, "message");
      const notices = [];
      child.on("message", (said) => (said === "holding" ? child.emit(said) : notices.push(said)));
      return Object.assign(child, { notices });
    },

    leftovers: async () => (await cluster.redis.keys("*")).filter((key) => !QUEUE_KEY.test(key)),
    drained: () => until(async () => (await cluster.leftovers()).length === 0),
  };

  beforeAll(async () => {
    const server = await startRedis();
    Object.assign(cluster, { url: server.url, redis: new Redis(server.url) });
    ofFile.push(server.stop, () => cluster.redis.disconnect());
  });
  // A job that was running when its fit ended takes a moment to go.
  afterEach(() => cluster.drained().finally(() => stopAll(ofTest)));
  afterAll(() => stopAll(ofFile));
  return cluster;
}
