// Clients that fail at once if Redis is not there, and reconnect if it goes away later.
import { setTimeout as delay } from "node:timers/promises";
import type { Redis, RedisOptions } from "ioredis";
import { PcaError, show, usageError } from "../../internal";
import type { Connection } from "./options";
import { QUEUE } from "./protocol";

const CONNECT_MS = 5000;
/** The connections that BullMQ has made from a client, for its blocking reads. */
const copies = new WeakMap<Redis, Redis[]>();

/** BullMQ and ioredis are optional, so they are loaded at first use. */
export function peers(): typeof import("bullmq") & Pick<typeof import("ioredis"), "Redis"> {
  try {
    return { ...require("bullmq"), Redis: require("ioredis").Redis };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw cause;
    const message = "Fitting on a cluster needs two more packages. Run: npm install bullmq ioredis";
    throw new PcaError("ERR_CLUSTER_UNAVAILABLE", message, { cause });
  }
}

/** The options that ioredis and BullMQ know, beside those that have defaults. */
const MORE_OPTIONS =
  `url skipVersionCheck path tls Connector commandTimeout blockingTimeout blockingTimeoutGrace socketTimeout
  clientInfoTag monitor offlineQueue commandQueue scripts himportFieldsets showFriendlyErrorStack keyPrefix preferredSlaves
  sentinelUsername sentinelPassword sentinelCommandTimeout sentinelTLS`.split(/\s+/);

/** ioredis passes by what it does not know, and would connect to localhost. */
function checkKeys(given: object): void {
  const known = [...Object.keys(new (peers().Redis)({ lazyConnect: true }).options), ...MORE_OPTIONS];
  const unknown = Object.entries(given).find(([key, value]) => value !== undefined && !known.includes(key));
  if (!unknown) return;
  throw usageError(
    `The connection has ${show(unknown[0])}, which is no option of ioredis. Give a URL such as redis://HOST:PORT/DB, ` +
      "or { host, port, db, username, password }.",
  );
}

/** Not yet connected. `ofCopies` are options for the connections that BullMQ makes from it. */
export function createClient(
  connection: Connection,
  ofCopies: Pick<RedisOptions, "socketTimeout"> = {},
): Redis {
  const { Redis } = peers();
  const given = "duplicate" in (connection as object) ? (connection as Redis).options : connection;
  // An ioredis client has reached its server with whatever it was given.
  if (!("defineCommand" in (connection as object))) checkKeys(given as object);
  const { url, ...theirs } = given as RedisOptions & { url?: string };
  const options = {
    ...theirs,
    lazyConnect: true,
    // BullMQ's blocking reads need commands to wait out a reconnection.
    maxRetriesPerRequest: null,
    enableOfflineQueue: true,
    commandTimeout: undefined,
    // It would cut off a long upload, during which Redis says nothing.
    socketTimeout: undefined,
    retryStrategy: (tries: number) => Math.min(100 * tries, 1000),
    // Closing a socket that is already dead would otherwise hold the process for two seconds.
    disconnectTimeout: 100,
  };
  const client = (url ? new Redis(url, options) : new Redis(options)) as Redis;
  const made: Redis[] = [];
  const duplicate = client.duplicate.bind(client);
  client.duplicate = ((override?: RedisOptions) => {
    const copy = duplicate({ ...override, ...ofCopies } as typeof options).on("error", () => {}) as Redis;
    made.push(copy);
    return copy;
  }) as Redis["duplicate"];
  copies.set(client, made);
  // Without a listener, ioredis prints each failed try.
  return client.on("error", () => {});
}

/** With BullMQ's copies, whose own closing waits for a server that may be gone. */
export function disconnect(client: Redis): void {
  for (const each of [client, ...(copies.get(client) ?? [])]) each.disconnect();
}

interface StreamHandle {
  writeQueueSize?: number;
  /** Under TLS, that of the plain socket. */
  _parent?: StreamHandle;
}

/**
 * Gives a test of whether the server has sent anything, or taken more of a long write, since the last test.
 * A short write proves nothing, as the kernel takes it for a server that is frozen.
 */
export function watchTraffic(client: Redis): () => boolean {
  let last = { read: 0, unsent: 0 };
  return () => {
    if (client.status !== "ready") return false;
    // Node has no public count of a write's progress. Its own socket timeouts read this one.
    const handle = (client.stream as { _handle?: StreamHandle })._handle;
    const before = last;
    last = { read: client.stream.bytesRead, unsent: (handle?._parent ?? handle)?.writeQueueSize ?? 0 };
    return last.read !== before.read || last.unsent !== before.unsent;
  };
}

/** Never with the password. */
export function addressOf({ options }: Redis): string {
  return options.path ?? `${options.host}:${options.port}`;
}

/** Whether `work` settles in time. A rejection is passed on. */
export function settlesWithin(milliseconds: number, work: Promise<unknown>): Promise<boolean> {
  return Promise.race([work.then(() => true), delay(milliseconds, false, { ref: false })]);
}

async function checkPermissions(client: Redis): Promise<void> {
  await client.eval("return 1", 2, `bull:${QUEUE}:meta`, `${QUEUE}:fit:`);
  // INFO counts as dangerous, and BullMQ asks it only for the version.
  await client.info("server").catch(() => Object.assign(client.options, { skipVersionCheck: true }));
}

/** The caller disconnects the client if this fails. */
export async function connect(client: Redis): Promise<void> {
  try {
    const ready = new Promise((resolve, reject) => {
      // The event says why; the promise says only that the connection closed.
      client
        .once("error", reject)
        .connect()
        .then(() => checkPermissions(client))
        .then(resolve, reject);
    });
    if (!(await settlesWithin(CONNECT_MS, ready)))
      throw new Error(`no answer in ${CONNECT_MS / 1000} seconds`);
  } catch (cause) {
    // Not kept as the cause: a refused login carries its password.
    const { message, code } = cause as NodeJS.ErrnoException;
    const advice = message?.includes("NOPERM")
      ? `Its user needs the permissions ~bull:${QUEUE}:* ~${QUEUE}:* +@all -@dangerous.`
      : "Check that it runs, and the address and password.";
    throw new PcaError(
      "ERR_CLUSTER_UNAVAILABLE",
      `Cannot use Redis at ${addressOf(client)} (${message || code}). ${advice}`,
    );
  }
}
