// One method of one model state: what it takes and gives, and a job on the CPU that is kept for it.

import type { CommonOptions } from "../input/common-options";
import type { FloatArray } from "../input/matrix";
import { addon, type KeptJob, type Snapshot, toError, unwrap } from "../native/addon";
import type { Absent, Entries } from "../native/arrays";
import type { Effort, Sparsity } from "../native/cuda-cost";
import type { ApplySpec } from "../native/tasks";
import type { Call } from "./call";
import type { SliceTaker } from "./feeder";
import { jobSettings } from "./start-job";

export interface ApplyPlan extends Effort {
  spec: ApplySpec;
  /** Where the work on sparse rows grows with their entries, and not with their width. */
  flopsPerEntry?: Partial<Record<Absent, number>>;
}

/** About what handing a call to another thread and back costs. */
const MOST_FLOPS_OF_A_SMALL_CALL = 1 << 22;
/** With so little arithmetic for each cell, a copy would hold this thread as long as the work does. */
const THIN = { flopsPerCell: { float64: 32, float32: 64 }, mostCols: 8192 };

export class Reader {
  readonly cols: number;
  readonly outputCols: number[];
  readonly #plan: ApplyPlan;
  readonly #kept: Partial<Record<Absent | "dense", KeptJob>> = {};

  constructor(
    private readonly snapshot: Snapshot,
    private readonly options: CommonOptions,
    plan: ApplyPlan,
  ) {
    ({ inputCols: this.cols, outputCols: this.outputCols } = unwrap(
      addon().applyWidths(plan.spec, snapshot),
    ));
    this.#plan = { ...plan, resultCols: this.outputCols.reduce((sum, cols) => sum + cols, 0) };
  }

  planFor(sparse: Sparsity | undefined): ApplyPlan {
    const perEntry = sparse && this.#plan.flopsPerEntry?.[sparse.absent];
    return perEntry ? { ...this.#plan, flopsPerRow: perEntry * (sparse.entriesPerRow + 1) } : this.#plan;
  }

  /** Whether this thread had better wait for the work than hand it over. */
  isQuick(rows: number, sparse: Sparsity | undefined): boolean {
    const { cols, options } = this;
    const { flopsPerRow } = this.planFor(sparse);
    const isThin =
      !sparse && cols <= THIN.mostCols && flopsPerRow <= cols * THIN.flopsPerCell[options.precision];
    const isSmall = rows * flopsPerRow <= MOST_FLOPS_OF_A_SMALL_CALL;
    // Neither kind gains from a card, for which the rows would have to be copied too.
    return (isSmall || isThin) && (options.device === "auto" || options.device === "cpu");
  }

  /** At once. `names` are for messages. */
  apply(
    data: FloatArray | Entries,
    rows: number,
    firstRow: number,
    outputs: FloatArray[],
    names?: readonly string[],
    sparse?: Sparsity,
  ): void {
    const outcome = this.snapshot.apply(this.#job(sparse).index, firstRow, rows, data, ...outputs);
    if (outcome) throw toError(outcome.failure, names);
  }

  /** Takes the place of a job, and is done with each slice when it returns. */
  takerFor(call: Call, names: readonly string[] | undefined, sparse: Sparsity | undefined): SliceTaker {
    return {
      device: "cpu",
      blockRows: this.#job(sparse).blockRows,
      push: ({ data, rows, firstRow, outputs }, _, whenDone) => {
        this.apply(data as FloatArray | Entries, rows, firstRow, outputs, names, sparse);
        whenDone();
        return call.yieldToEventLoop();
      },
      drain: () => call.yieldToEventLoop(),
    };
  }

  #job(sparse: Sparsity | undefined): KeptJob {
    const { options, cols } = this;
    const form = sparse?.absent ?? "dense";
    this.#kept[form] ??= unwrap(
      this.snapshot.keepJob({ ...jobSettings(options, { cols, rows: 1, sparse }, null), ...this.#plan.spec }),
    );
    return this.#kept[form];
  }
}
