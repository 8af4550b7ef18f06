// The public types, which name neither peer so that they compile without them, and their checks.
import {
  type CallOptions,
  callRules,
  commonRules,
  count,
  type EstimatorOptions,
  invalidInput,
  invalidOption,
  option,
  optional,
  type PcaError,
  type Progress,
  type Resolved,
  type Rule,
  type Rules,
  rule,
  type Source,
  show,
  usageError,
  withDefault,
} from "../../internal";
import { checkReadOptions, type ReadOptions, warnOfNotice } from "../io/table/options";

/** A `redis://` or `rediss://` URL, ioredis's options, or an ioredis client whose options are copied. */
export type Connection = string | object;

/** A path under the workers' `root`, or any JSON that their `loader` understands. */
export type Shard = string | number | object;

/** Gives a shard's rows, the same ones each time. `signal` aborts once they are no longer wanted. */
export type Loader<Key = Shard> = (shard: Key, call: { signal: AbortSignal }) => Source | Promise<Source>;

export interface DistributedProgress extends Progress {
  /** In the current pass. */
  shards: { done: number; total: number };
}

export interface DistributedOptions extends Pick<CallOptions, "signal"> {
  connection: Connection;
  onProgress?: (progress: DistributedProgress) => void;
  /** Told when no worker is running, and of what the readers set aside. By default, a process warning. */
  onNotice?: (message: string) => void;
  /** How the workers read files. */
  readOptions?: Omit<ReadOptions, "onNotice">;
}

export interface WorkerOptions<Key = Shard> extends Pick<EstimatorOptions, "device" | "threads"> {
  connection: Connection;
  /** The folder that holds the shards. No file outside it is read. */
  root?: string;
  /** In place of `root`. */
  loader?: Loader<Key>;
  /** For how many milliseconds a worker may be silent before its job goes to another. Defaults to 30,000. */
  lockDuration?: number;
  /** Told of failed jobs and of trouble with Redis. By default, a process warning. */
  onNotice?: (message: string) => void;
}

export interface RunningWorker {
  /** Hands the job in progress back to the queue, and disconnects. */
  close(): Promise<void>;
}

export type FitSettings = Resolved<DistributedOptions, "signal" | "onProgress">;
export type WorkerSettings = Resolved<WorkerOptions, "threads" | "root" | "loader">;

function isRedisUrl(text: unknown): boolean {
  return typeof text === "string" && /^rediss?:\/\/[^/]/.test(text) && URL.canParse(text);
}

/** Its messages never show the value, which may hold a password. */
const connection: Rule<Connection> = (value) => {
  const given = (typeof value === "object" && value !== null ? value : { url: String(value) }) as {
    url?: unknown;
    isCluster?: boolean;
    keyPrefix?: string;
    options?: { keyPrefix?: string };
  };
  if (given.url !== undefined && !isRedisUrl(given.url)) {
    throw usageError(
      "The connection must be a URL such as redis://HOST:PORT, or ioredis's options or client.",
    );
  }
  if (given.isCluster) throw usageError("Redis Cluster is not supported. Connect to a single server.");
  if (given.keyPrefix || given.options?.keyPrefix) {
    throw usageError("BullMQ cannot work under a keyPrefix. Use a database number to keep its keys apart.");
  }
  return given;
};

const callback = <Value>(): Rule<Value> => rule("a function", (value) => typeof value === "function");
const onNotice = withDefault(warnOfNotice, callback<typeof warnOfNotice>());

export const fitRules: Rules<FitSettings> = {
  connection,
  signal: callRules.signal,
  onProgress: optional(callback()),
  onNotice,
  readOptions: withDefault({}, (value) => {
    checkReadOptions(value as ReadOptions);
    if ((value as ReadOptions).onNotice) {
      throw usageError("Pass onNotice beside readOptions, not inside it.");
    }
    return structuredClone(value as ReadOptions);
  }),
};

export const workerRules: Rules<WorkerSettings> = {
  connection,
  root: optional(rule("the path of a folder", (value) => typeof value === "string" && value !== "")),
  loader: optional(callback()),
  device: commonRules.device,
  threads: commonRules.threads,
  lockDuration: withDefault(30_000, (value, name) => {
    // Past this, Node's timers fire at once.
    if (count(value, name) >= 2 ** 31) throw invalidOption(option(name), "below 2 ** 31", value);
    return value as number;
  }),
  onNotice,
};

/** A copy, as the workers will see it. */
export function parseShards(shards: unknown): Shard[] {
  if (!Array.isArray(shards) || shards.length === 0) {
    throw invalidInput(`The shards must be an array of at least one path, but are ${show(shards)}.`);
  }
  return Array.from(shards, (shard, index) => {
    const refusal = (cause?: unknown): PcaError =>
      invalidInput(`Shard ${index} must be a path or JSON, but is ${show(shard)}.`, { cause });
    const isName =
      typeof shard === "string" || Number.isFinite(shard) || (shard && typeof shard === "object");
    if (!isName) throw refusal();
    if (ArrayBuffer.isView(shard) || ArrayBuffer.isView(shard.data)) {
      throw invalidInput(
        `Shard ${index} holds rows, which never cross Redis. Give its path, or a loader's key.`,
      );
    }
    try {
      return JSON.parse(JSON.stringify(shard));
    } catch (cause) {
      throw refusal(cause);
    }
  });
}
