// All of one fit's bytes, as fields of one Redis hash. The fit keeps putting off its expiry, so the hash's
// presence also tells the workers that their work is still wanted.
import type { Redis } from "ioredis";
import { message, option, PcaError } from "../../internal";
import { type ClusterPlan, QUEUE } from "./protocol";

const LIFETIME_SECONDS = 300;
/** Redis drops the connection of a client that sends more, and the client would send it again for ever. */
const MOST_BYTES = 512 * 2 ** 20;
const PLAN = "plan";

/** A late worker must not bring the hash back, with no expiry. */
const WRITE_IF_PRESENT = `
  if redis.call("EXISTS", KEYS[1]) == 1 then redis.call("HSET", KEYS[1], ARGV[1], ARGV[2]) end`;
const CREATE = `redis.call("HSET", KEYS[1], ARGV[1], "") redis.call("EXPIRE", KEYS[1], ARGV[2])`;

export function checkStateSize(bytes: number): void {
  if (bytes <= MOST_BYTES) return;
  throw new PcaError(
    "ERR_LIMIT_EXCEEDED",
    message`The model's state is ${bytes} bytes, but Redis takes at most ${MOST_BYTES}. \
Use IncrementalPCA, or a lower ${option("nComponents")}.`,
  );
}

export class LostStateError extends PcaError {
  constructor() {
    super(
      "ERR_CLUSTER_FAILURE",
      "The fit's state or jobs are gone from Redis. It was restarted or flushed, evicts keys, or heard nothing " +
        `from the fit for ${LIFETIME_SECONDS / 60} minutes. Fit again.`,
    );
  }
}

export class Store {
  readonly #key: string;

  constructor(
    private readonly redis: Redis,
    fit: string,
  ) {
    this.#key = `${QUEUE}:fit:${fit}`;
  }

  async create(): Promise<void> {
    await this.redis.eval(CREATE, 1, this.#key, PLAN, LIFETIME_SECONDS);
  }

  /** False if it is gone. */
  async prolong(): Promise<boolean> {
    return (await this.redis.expire(this.#key, LIFETIME_SECONDS)) === 1;
  }

  async exists(): Promise<boolean> {
    return (await this.redis.exists(this.#key)) === 1;
  }

  async destroy(): Promise<void> {
    await this.redis.unlink(this.#key);
  }

  async write(field: string, bytes: Buffer): Promise<void> {
    checkStateSize(bytes.length);
    await this.redis.eval(WRITE_IF_PRESENT, 1, this.#key, field, bytes);
  }

  async read(field: string): Promise<Buffer> {
    const bytes = await this.redis.hgetBuffer(this.#key, field);
    if (!bytes) throw new LostStateError();
    return bytes;
  }

  async forget(fields: string[]): Promise<void> {
    await this.redis.hdel(this.#key, ...fields);
  }

  writePlan(plan: ClusterPlan): Promise<void> {
    return this.write(PLAN, Buffer.from(JSON.stringify(plan)));
  }

  async readPlan(): Promise<ClusterPlan> {
    return JSON.parse(String(await this.read(PLAN)));
  }
}
