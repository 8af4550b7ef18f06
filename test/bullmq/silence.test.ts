// A Redis that stops answering, and what only looks like one.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { fitDistributed } from "../../lib/tools/bullmq";
import {
  connect as connectClient,
  createClient,
  disconnect,
  watchTraffic,
} from "../../lib/tools/bullmq/redis";
import { batchesOf, binaryData } from "../support/data";
import { newPca } from "../support/estimators";
import { until, useCluster } from "./support";

const cluster = useCluster();
const parts = batchesOf(binaryData(40, 4, 1), 10);
const keys = [...parts.keys()];

/** Stands between clients and Redis. While it is frozen its connections stay open, and it reads nothing. */
async function startRelay(port: number) {
  const links = [];
  const server = createServer((client) => {
    const redis = connect(port, "127.0.0.1");
    links.push([client, redis]);
    for (const socket of [client, redis]) socket.on("error", () => {});
    client.pipe(redis).pipe(client);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    connection: { host: "127.0.0.1", port: (server.address() as AddressInfo).port },
    freeze: () => links.map(([client, redis]) => client.unpipe(redis)),
    thaw: () => links.map(([client, redis]) => client.pipe(redis)),
    close() {
      for (const socket of links.flat()) socket.destroy();
      server.close();
    },
  };
}

test("a Redis that freezes fails the fit after 10 seconds", async () => {
  const { port, url } = await cluster.server();
  const relay = await startRelay(port);
  const loader = jest.fn(() => new Promise(() => {}));
  await cluster.worker({ connection: url, loader });
  const fitting = fitDistributed(newPca(), keys, { connection: relay.connection }).catch((error) => error);
  await until(() => loader.mock.calls.length > 0);
  relay.freeze();
  // Counted as the fit counts them, so that load on the machine delays both.
  let seconds = 0;
  const timer = setInterval(() => seconds++, 1000);
  const error = await fitting;
  clearInterval(timer);
  relay.close();
  expect(error).toMatchObject({
    code: "ERR_CLUSTER_UNAVAILABLE",
    message: expect.stringContaining("stopped answering"),
  });
  expect(seconds).toBeGreaterThanOrEqual(8);
  expect(seconds).toBeLessThanOrEqual(13);
});

test("an event loop that is blocked for longer does not", async () => {
  let hasBlocked = false;
  async function loader(key) {
    if (!hasBlocked) {
      hasBlocked = true;
      spawnSync("sleep", ["11"]);
      await delay(1500);
    }
    return parts[key];
  }
  await cluster.worker({ loader });
  expect((await fitDistributed(newPca(), keys, { connection: cluster.url })).nSamplesSeen).toBe(40);
});

test("a long upload counts as an answer while it moves, and a short one never does", async () => {
  const relay = await startRelay((await cluster.server()).port);
  const client = createClient(relay.connection);
  try {
    await connectClient(client);
    const hasAnswered = watchTraffic(client);
    relay.freeze();
    hasAnswered();
    client.ping().catch(() => {});
    await delay(50);
    expect(hasAnswered()).toBe(false);
    relay.thaw();
    await client.ping();

    relay.freeze();
    client.set("state", Buffer.alloc(64 << 20)).catch(() => {});
    await until(() => !hasAnswered());
    const { bytesRead } = client.stream;
    await until(async () => {
      relay.thaw();
      await new Promise(setImmediate);
      relay.freeze();
      return hasAnswered();
    });
    expect(client.stream.bytesRead).toBe(bytesRead);
  } finally {
    disconnect(client);
    relay.close();
  }
});
