import type { Job, Worker } from "bullmq";
import type { Redis } from "ioredis";
import {
  commonRules,
  noteCardUser,
  openDevice,
  PcaError,
  parseOptions,
  releaseCardUser,
  show,
  usageError,
} from "../../internal";
import { runJob } from "./jobs";
import {
  type RunningWorker,
  type Shard,
  type WorkerOptions,
  type WorkerSettings,
  workerRules,
} from "./options";
import { encodeFailure, type JobData, QUEUE, type Receipt } from "./protocol";
import { addressOf, connect, createClient, disconnect, peers, settlesWithin } from "./redis";
import { checkRoot } from "./root";
import { LostStateError, Store } from "./store";

/** How often a running job looks whether its fit still wants it. */
const CHECK_MS = 1000;
const CLOSING_MS = 2000;
/** A shard that kills the workers that take it must not get them all. */
const MOST_LOST_WORKERS = 2;

/** Whether another try, perhaps on another machine, would end the same way. */
function isLasting({ code, cause }: PcaError): boolean {
  return cause === undefined && ["ERR_INVALID_INPUT", "ERR_INVALID_OPTION", "ERR_NUMERICAL"].includes(code);
}

class QueueWorker {
  readonly #worker: Worker<JobData, Receipt>;
  #running: AbortController | undefined;
  #closing: Promise<void> | undefined;
  #isOffline = false;

  constructor(
    private readonly redis: Redis,
    private readonly settings: WorkerSettings,
  ) {
    const { lockDuration } = settings;
    this.#worker = new (peers().Worker)<JobData, Receipt>(QUEUE, (job, token) => this.#process(job, token), {
      connection: redis,
      lockDuration,
      stalledInterval: Math.ceil(lockDuration / 2),
      maxStalledCount: MOST_LOST_WORKERS,
    });
    this.#worker.on("error", (error) => {
      if (!this.#isOffline && !("syscall" in error)) this.#notify(error.message);
    });
    redis.on("reconnecting", () => this.#setOffline(true)).on("ready", () => this.#setOffline(false));
  }

  ready(): Promise<void> {
    return this.#worker.waitUntilReady();
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const closed = this.#worker.close(this.redis.status !== "ready");
    this.#running?.abort();
    await settlesWithin(CLOSING_MS, closed);
  }

  async #process(job: Job<JobData>, token: string | undefined): Promise<Receipt> {
    const { UnrecoverableError, WaitingError } = peers();
    const store = new Store(this.redis, job.data.fit);
    const running = new AbortController();
    this.#running = running;
    if (this.#closing) running.abort();
    const isWanted = (): Promise<boolean> => store.exists().catch(() => true);
    const timer = setInterval(async () => (await isWanted()) || running.abort(), CHECK_MS);
    try {
      return await runJob(job.id as string, job.data, store, this.settings, running.signal);
    } catch (cause) {
      // The fit has failed or was aborted, so nobody is left to tell.
      if (!(await isWanted())) return { rows: 0, notices: [], touched: 0 };
      if (this.#closing) {
        await job.moveToWait(token);
        throw new WaitingError();
      }
      const error =
        cause instanceof PcaError
          ? cause
          : new PcaError(
              "ERR_CLUSTER_FAILURE",
              `A worker failed: ${(cause as Error)?.message ?? show(cause)}`,
            );
      // A job that fails sets off the merge above it, which then misses a part. The fit reports the real cause.
      if (!(error instanceof LostStateError)) this.#notify(error.message);
      throw new (isLasting(error) ? UnrecoverableError : Error)(encodeFailure(error));
    } finally {
      clearInterval(timer);
    }
  }

  #setOffline(isOffline: boolean): void {
    if (isOffline === this.#isOffline) return;
    this.#isOffline = isOffline;
    const place = `Redis at ${addressOf(this.redis)}`;
    this.#notify(isOffline ? `Lost the connection to ${place}, and will keep trying.` : `${place} is back.`);
  }

  #notify(message: string): void {
    if (!this.#closing) this.settings.onNotice(message);
  }
}

/** Takes jobs, one at a time, until it is closed. Resolves once it is connected. */
export async function startWorker<Key = Shard>(options: WorkerOptions<Key>): Promise<RunningWorker> {
  const settings = parseOptions("startWorker", workerRules, options);
  const { root, loader, device, threads } = settings;
  if (Boolean(root) === Boolean(loader)) {
    throw usageError("startWorker needs either a root or a loader, and not both.");
  }
  const redis = createClient(settings.connection);
  // A device that does not work shows now, and one that does stays set up between jobs.
  const cardUser = parseOptions("startWorker", commonRules, { device, threads });
  let worker: QueueWorker | undefined;
  async function close(): Promise<void> {
    await worker?.close();
    disconnect(redis);
    releaseCardUser(cardUser);
  }
  try {
    const folder = root && (await checkRoot(root));
    if (cardUser.device !== "cpu") noteCardUser(cardUser);
    await openDevice(cardUser);
    await connect(redis);
    worker = new QueueWorker(redis, { ...settings, root: folder });
    await worker.ready();
    return { close };
  } catch (error) {
    await close();
    throw error;
  }
}
