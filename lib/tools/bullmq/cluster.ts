// The workers as one fit sees them: it gives them rounds of jobs.
import type { Call, ColumnMeaning, Configuration, Progress, Steps } from "../../internal";
import { mayGainColumns } from "../io/sparse/join";
import type { MissingStrategy } from "../io/table/gaps";
import type { DistributedProgress, Shard } from "./options";
import { type ClusterPlan, type Columns, VERSION } from "./protocol";
import type { RedisSession } from "./session";
import { surveyedColumns } from "./survey";

export class Cluster {
  /** The rows dropped or the cells filled for missing values, over all passes. */
  touched = 0;
  readonly #plan: ClusterPlan;

  constructor(
    readonly call: Call,
    readonly configuration: Configuration,
    private readonly session: RedisSession,
    private shards: Shard[],
    reading: Pick<ClusterPlan, "readOptions" | "gaps">,
  ) {
    // Options that are arrays reach the workers only through each pass's request.
    const { device, threads, copy, featureNames, ...options } =
      configuration.arrayOptions?.rest ?? configuration.options;
    this.#plan = { version: VERSION, kind: configuration.kind, options, ...reading };
  }

  /**
   * Lists the folders among the shards, and settles which columns every shard must have: the model's if it names them, or else the first shard's, or all
   * the shards' where each has only some.
   */
  *agreeOnColumns({ names, absent, categories }: ColumnMeaning): Steps<Columns> {
    const plan = this.#plan;
    if (this.shards.some((shard) => typeof shard === "string")) {
      const listed = String(yield* this.onOneWorker("list"));
      plan.hasParts = listed !== JSON.stringify(this.shards);
      this.shards = JSON.parse(listed);
    }
    plan.usualAbsent = absent;
    const named: Columns | undefined = names && { count: names.length, names, categories };
    plan.columns = named;
    // Only the models that are fitted in passes have a choice of what an absent cell is.
    const isKnown = named && this.configuration.sharding.method === "onePass";
    const first: Columns = isKnown ? named : JSON.parse(String(yield* this.onOneWorker("describe")));
    const columns = named ? { ...named, absent: first.absent } : first;
    plan.usualAbsent = first.absent;
    const isOpen = mayGainColumns(columns) && !plan.readOptions.columns;
    plan.columns = isOpen ? undefined : columns;
    if (this.shards.length > 1 && (isOpen || plan.readOptions.triplets)) {
      const leaves = this.shards.map((shard) => ({ step: "shard", shard }) as const);
      const all = surveyedColumns(yield* this.session.run({ plan: { ...plan, isSurvey: true }, leaves }));
      plan.columns ??= { count: all.length, names: all, sparse: columns.sparse, absent: first.absent };
    }
    plan.columns ??= columns;
    return plan.columns;
  }

  /** For every later round. */
  handleMissing(strategy: MissingStrategy): void {
    this.#plan.gaps = strategy;
  }

  onOneWorker(step: "list" | "describe" | "start"): Steps<Buffer> {
    return this.session.run({ plan: this.#plan, leaves: [{ step, shards: this.shards }] });
  }

  /** The last round, over rows that have been counted. */
  *measure(model: Buffer, progress: Progress): Steps<Buffer> {
    const { touched } = this;
    this.#plan.isMeasuring = true;
    try {
      return yield* this.overShards(() => progress, model);
    } finally {
      this.touched = touched;
    }
  }

  /** Gives the merged summary of all the shards. */
  overShards(progressAfter: (shard: Shard, rows: number) => Progress, request?: Buffer): Steps<Buffer> {
    let done = 0;
    return this.session.run({
      plan: this.#plan,
      leaves: this.shards.map((shard) => ({ step: "shard", shard })),
      request,
      onShard: (shard, { rows, touched }) => {
        this.touched += touched;
        const shards = { done: ++done, total: this.shards.length };
        const progress: DistributedProgress = { ...progressAfter(shard, rows), shards };
        this.call.report(progress);
      },
    });
  }
}
