// One fit's dealings with Redis: it adds flows, follows them, and clears up.
import { randomUUID } from "node:crypto";
import type { FlowProducer, Queue, QueueEvents } from "bullmq";
import type { Redis } from "ioredis";
import { type Call, PcaError, type Spelling, type Steps } from "../../internal";
import { mergeTree } from "./flow";
import { Notices } from "./notices";
import type { FitSettings, Shard } from "./options";
import {
  type Assignment,
  type ClusterPlan,
  decodeFailure,
  PASS_REQUEST,
  QUEUE,
  type Receipt,
} from "./protocol";
import { addressOf, connect, createClient, disconnect, peers, settlesWithin, watchTraffic } from "./redis";
import { LostStateError, Store } from "./store";

const CHECK_MS = 1000;
/** An outage of fewer checks than this is waited out. They are counted, not timed, as none runs while the event loop is blocked. */
const MOST_SILENT_CHECKS = 10;
/** After this the connection for events, which no check uses, is made anew. It must exceed BullMQ's blocking reads. */
const SILENCE_MS = 20_000;
const CLEAN_UP_MS = 5000;

export type SessionSettings = FitSettings & { spell?: Spelling };

export interface Round {
  plan: ClusterPlan;
  leaves: Assignment[];
  request?: Buffer;
  /** Told once of each shard that has finished. */
  onShard?: (shard: Shard, receipt: Receipt) => void;
}

interface RunningFlow extends Pick<Round, "onShard"> {
  rootId: string;
  unfinished: Map<string, Assignment>;
  added: Promise<unknown>;
  finish(): void;
  /** Whether the last check found no root job. */
  wasMissing?: boolean;
}

const ignore = (): void => {};

export class RedisSession {
  readonly #fit = randomUUID();
  readonly #redis: Redis;
  readonly #hasAnswered: () => boolean;
  readonly #store: Store;
  readonly #notices: Notices;
  #queue!: Queue;
  #producer!: FlowProducer;
  #events: QueueEvents | undefined;
  #flow: RunningFlow | undefined;
  #timer: NodeJS.Timeout | undefined;
  #rounds = 0;
  #silentChecks = 0;
  #hadWorkers = true;
  #closed = false;

  private constructor(
    private readonly call: Call,
    private readonly settings: SessionSettings,
  ) {
    this.#redis = createClient(settings.connection, { socketTimeout: SILENCE_MS });
    this.#hasAnswered = watchTraffic(this.#redis);
    this.#store = new Store(this.#redis, this.#fit);
    this.#notices = new Notices(settings.onNotice, settings.spell);
  }

  static *during<Result>(
    call: Call,
    settings: SessionSettings,
    body: (session: RedisSession) => Steps<Result>,
  ): Steps<Result> {
    const session = new RedisSession(call, settings);
    try {
      yield* session.#open();
      return yield* body(session);
    } finally {
      yield session.#close();
    }
  }

  /** Gives what the flow's root stored. */
  *run({ plan, leaves, request, onShard }: Round): Steps<Buffer> {
    yield* this.#ask(this.#store.writePlan(plan));
    if (request) yield* this.#ask(this.#store.write(PASS_REQUEST, request));
    const { root, jobs } = mergeTree(this.#fit, this.#rounds++, leaves);
    const rootId = root.opts.jobId;
    const added = this.#producer.add(root);
    const finished = new Promise<void>((finish) => {
      this.#flow = { rootId, unfinished: jobs, added, finish, onShard };
    });
    yield* this.#ask(Promise.all([added, finished]));
    this.#flow = undefined;
    const bytes = yield* this.#ask(this.#store.read(rootId));
    yield* this.#ask(this.#store.forget([rootId]));
    return bytes;
  }

  *#open(): Steps<void> {
    const { FlowProducer, Queue, QueueEvents } = peers();
    const connection = this.#redis;
    yield* this.call.waitFor(connect(connection));
    this.#queue = new Queue(QUEUE, { connection }).on("error", ignore);
    this.#producer = new FlowProducer({ connection });
    this.#timer = setInterval(() => this.#guard(() => this.#check()), CHECK_MS);
    yield* this.#ask(this.#store.create());
    // Listening "from now" would miss a job that ends before the listener's first read.
    const [latest] = yield* this.#ask(
      connection.xrevrange(this.#queue.toKey("events"), "+", "-", "COUNT", 1),
    );
    this.#events = new QueueEvents(QUEUE, { connection, lastEventId: latest?.[0] ?? "0" })
      .on("error", ignore)
      .on("completed", ({ jobId, returnvalue }, event) => {
        const receipt = returnvalue as unknown as Receipt;
        if (receipt?.notices?.length > 0) this.#eraseEvent(jobId, event);
        this.#guard(() => this.#completed(jobId, receipt));
      })
      .on("failed", ({ jobId, failedReason }, event) => {
        this.#eraseEvent(jobId, event);
        const work = this.#flow?.unfinished.get(jobId);
        if (work) this.call.abort(decodeFailure(failedReason, work));
      });
    yield* this.#ask(this.#events.waitUntilReady());
  }

  /** Its text may quote a cell, and the queue's events outlive the fit. */
  #eraseEvent(jobId: string, event: string): void {
    if (jobId.startsWith(this.#fit)) this.#redis.xdel(this.#queue.toKey("events"), event).catch(ignore);
  }

  #completed(id: string, receipt: Receipt): void {
    const flow = this.#flow;
    const work = flow?.unfinished.get(id);
    if (!flow || !work) return;
    flow.unfinished.delete(id);
    for (const notice of receipt.notices) this.#notices.add(notice);
    // Not before now, as a merge that is run again needs its parts. A failure here only delays their removal.
    if (work.step === "merge") this.#store.forget(work.parts).catch(ignore);
    if (work.step === "shard") flow.onShard?.(work.shard, receipt);
    if (id === flow.rootId) flow.finish();
  }

  async #check(): Promise<void> {
    const address = addressOf(this.#redis);
    // Each check asks something, so a server that is well has answered by the next.
    this.#silentChecks = this.#hasAnswered() ? 0 : this.#silentChecks + 1;
    const isConnected = this.#redis.status === "ready";
    if (this.#silentChecks >= MOST_SILENT_CHECKS) {
      const what = isConnected
        ? `Redis at ${address} has stopped answering.`
        : `Lost the connection to Redis at ${address}, and it has not come back.`;
      throw new PcaError("ERR_CLUSTER_UNAVAILABLE", `${what} Check that it runs, and fit again.`);
    }
    if (!isConnected) return;
    // A check that gets no answer is no verdict: the next one asks again.
    if (!(await this.#store.prolong().catch(() => true))) throw new LostStateError();
    await this.#checkRoot().catch(ignore);
    const hasWorkers = await this.#hasWorkers().catch(() => true);
    if (this.#hadWorkers && !hasWorkers && !this.#closed) {
      this.settings.onNotice(
        `No worker is connected to Redis at ${address}, so the fit is waiting. ` +
          "Start one with: pca-native worker --redis URL --root DIR",
      );
    }
    this.#hadWorkers = hasWorkers;
  }

  /** Redis keeps only the latest events, and jobs can be removed by hand. Either way, the store tells the rest. */
  async #checkRoot(): Promise<void> {
    const flow = this.#flow;
    if (!flow) return;
    await flow.added;
    if (await this.#redis.exists(this.#queue.toKey(flow.rootId))) return;
    if (flow.wasMissing) flow.finish();
    flow.wasMissing = true;
  }

  async #hasWorkers(): Promise<boolean> {
    const ours = String(this.#redis.options.db ?? 0);
    // A server that hides its clients gives one entry, with no database.
    return (await this.#queue.getWorkers()).some(({ db = ours }) => db === ours);
  }

  /** For what runs outside the call's own steps, the caller's callbacks included. */
  async #guard(action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      if (!this.#closed) this.call.abort(error);
    }
  }

  #ask<Value>(reply: Promise<Value>): Steps<Value> {
    const explained = reply.catch((cause) => {
      if (cause instanceof PcaError) throw cause;
      const message = `Redis at ${addressOf(this.#redis)} refused the fit: ${cause.message}`;
      throw new PcaError("ERR_CLUSTER_FAILURE", message, { cause });
    });
    return this.call.waitFor(explained);
  }

  /** A job that is running cannot be removed. Its worker sees that the store is gone, and drops it. */
  async #removeAll(): Promise<void> {
    await this.#store.destroy();
    await this.#flow?.added.catch(ignore);
    // Parents first, as losing its last child would set one off.
    const ids = [...(this.#flow?.unfinished.keys() ?? [])].reverse();
    await Promise.all(ids.map((id) => this.#queue.remove(id, { removeChildren: false })));
  }

  /** Never fails: what cannot be removed now expires. */
  async #close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    const isReachable = this.#redis.status === "ready" && this.#silentChecks < MOST_SILENT_CHECKS;
    if (isReachable) await settlesWithin(CLEAN_UP_MS, this.#removeAll()).catch(ignore);
    this.#events?.close().catch(ignore);
    disconnect(this.#redis);
  }
}
